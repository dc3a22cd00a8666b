"""The conditional risk C(eta, t) = eta * loss(t) + (1 - eta) * loss(-t), and its least value over t."""

from collections.abc import Callable
from functools import cached_property, lru_cache

import numpy as np

from oddsmith.arrays import Array, Bools, Floats, Ints
from oddsmith.errors import InputError
from oddsmith.losses import BinaryLoss, Loss
from oddsmith.theory.closed_forms import CLOSED_FORMS
from oddsmith.theory.hull import lower_hull

_GOLDEN = (3 - 5**0.5) / 2
_BLOCK = 8192  # probabilities searched at a time, so that the work stays in cache


def mix(eta: Array, if_positive: Array, if_negative: Array) -> Floats:
    """The mean over the label, in which an impossible label costs nothing even if its loss overflowed."""
    with np.errstate(invalid="ignore"):
        return np.where(eta > 0, eta * if_positive, 0.0) + np.where(eta < 1, (1 - eta) * if_negative, 0.0)


def risk_slope(loss: Loss, eta: Array, score: Array) -> Floats:
    return mix(eta, loss.slope(score), -loss.slope(-score))


def bounded_value(loss: Loss, u: Array) -> Floats:
    """The loss, with overflow capped and with rounding below its lower bound removed, as searches need it."""
    values = np.maximum(np.fmin(loss.value(u), 1e300), max(loss.lower_bound, -1e300))
    # Where huge values of opposite signs cancel, their rounding must not pass for a gain.
    return values + 1e-15 * np.abs(values) if loss.lower_bound == -np.inf else values


def bounded_risk(loss: BinaryLoss, eta: Array, score: Array) -> Floats:
    positive, negative = loss.by_class
    if positive is negative:  # one call, since a search's arrays are small and the calls are most of its time
        if_positive, if_negative = bounded_value(positive, np.array([score, -score]))
    else:
        if_positive, if_negative = bounded_value(positive, score), bounded_value(negative, -score)
    return eta * if_positive + (1 - eta) * if_negative


def falls_without_limit(loss: BinaryLoss, eta: Array, direction: float) -> Bools:
    """Whether the risk tends to minus infinity as the score goes to `direction` times infinity."""
    positive = loss.by_class[0]
    far = direction * positive.margins[-1]
    drop = bounded_risk(loss, eta, far / 1e3) - bounded_risk(loss, eta, far)
    return (drop > 1e-3 * positive.scale.height) & (not has_lower_bound(loss))


def has_lower_bound(loss: BinaryLoss) -> bool:
    return all(own.lower_bound > -np.inf for own in loss.by_class)


def require_lower_bound(loss: BinaryLoss) -> None:
    if not has_lower_bound(loss):
        raise InputError(
            f"The loss {loss.name} has no lower bound, so its least risk can be minus infinity and an excess "
            "risk bounds nothing. Give it a floor, with max(0, ...)."
        )


def polish(function: Callable[[Floats], Floats], grid: Floats, at: Ints) -> tuple[Floats, Floats]:
    """The least value near each `grid[at]`, and where it is, by golden-section search."""
    low, high = grid[np.maximum(at - 2, 0)], grid[np.minimum(at + 2, len(grid) - 1)]
    best = low + _GOLDEN * (high - low)
    least = function(best)
    for _ in range(34):  # `high` is always the end that is farther from `best`
        trial = best + _GOLDEN * (high - best)
        value = function(trial)
        better = value < least
        low, high = np.where(better, best, trial), np.where(better, high, low)
        best, least = np.where(better, trial, best), np.minimum(value, least)
    on_grid = function(grid[at])  # a kink is on the grid, where a search would only get close to it
    return np.minimum(least, on_grid), np.where(on_grid <= least, grid[at], best)


class LeastRisk:
    """The infimum of the conditional risk over the scores from `low` to `high`, as a function of eta.

    C(eta, t) is linear in the point (loss(t), loss(-t)), so its minimum lies on the lower convex hull of
    those points, at the corner where the hull's slope passes -eta / (1 - eta). This finds the global
    minimum whether or not the loss is convex.
    """

    def __init__(self, loss: BinaryLoss, low: float = -np.inf, high: float = np.inf) -> None:
        positive, negative = loss.by_class
        self.loss = loss
        self.escapes = [] if has_lower_bound(loss) else [np.sign(end) for end in (low, high) if np.isinf(end)]
        self.scores = np.unique(np.union1d(positive.margins, negative.margins).clip(low, high))
        if_positive, if_negative = bounded_value(positive, self.scores), bounded_value(negative, -self.scores)
        order = np.lexsort((if_negative, if_positive))
        cheapest_yet = np.minimum.accumulate(if_negative[order])
        undominated = order[np.diff(cheapest_yet, prepend=np.inf) < 0]
        corners, self.slopes = lower_hull(if_positive[undominated], if_negative[undominated])
        self.corners = undominated[corners]

    def __call__(self, eta: Floats) -> Floats:
        blocks = np.array_split(eta.ravel(), 1 + eta.size // _BLOCK)
        least = np.concatenate([self._search(block) for block in blocks]).reshape(eta.shape)
        for direction in self.escapes:
            least = np.where(falls_without_limit(self.loss, eta, direction), -np.inf, least)
        return least

    def _search(self, eta: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            corner = np.searchsorted(self.slopes, -eta / (1 - eta))
        # Without convexity, the next corner may lie in another dip, which polishing shows to be deeper.
        rivals = corner + np.array([[0]] if self.loss.convex else [[-1], [0], [1]])
        at = self.corners.take(rivals, mode="clip")
        return polish(lambda score: bounded_risk(self.loss, eta, score), self.scores, at)[0].min(axis=0)


def difference(loss: BinaryLoss, larger: Floats, smaller: Floats) -> Floats:
    """larger - smaller for two risks, or exactly 0 where they differ by no more than rounding."""
    offset = sum(-own.lower_bound for own in loss.by_class if own.lower_bound > -np.inf)
    with np.errstate(invalid="ignore"):
        excess = larger - smaller
    return np.where(excess > 2e-15 * (np.nan_to_num(np.abs(smaller)) + offset), excess, 0.0)


class Risks:
    """The best risk H and the gap G = H- - H of one loss, by search or from its closed form."""

    def __init__(self, loss: Loss) -> None:
        self.loss = loss
        # By its exact type, since a subclass may have changed the formula.
        self.closed_form = CLOSED_FORMS.get(type(loss))

    @cached_property
    def _any_sign(self) -> LeastRisk:
        return LeastRisk(self.loss)

    @cached_property
    def _not_negative(self) -> Callable[[Floats], Floats]:
        """For eta up to 1/2, where such scores are wrong. Of a convex loss that falls at 0, the best is 0."""
        if self.loss.convex and self.loss.limits_at_zero()[1][1] < 0:
            return lambda eta: np.full_like(eta, bounded_value(self.loss, 0.0))
        return LeastRisk(self.loss, low=0.0)

    def best(self, eta: Floats) -> Floats:
        rarer = np.minimum(eta, 1 - eta)
        return self.closed_form.best_risk(rarer) if self.closed_form else self._any_sign(rarer)

    def wrong_sign(self, eta: Floats) -> Floats:
        rarer = np.minimum(eta, 1 - eta)
        return self.best(rarer) + self.gap(1 - 2 * rarer) if self.closed_form else self._not_negative(rarer)

    def gap(self, z: Floats) -> Floats:
        """The least excess of a score with the wrong sign, or of 0, where |2 eta - 1| = z."""
        if self.closed_form:
            return self.closed_form.psi(z)
        eta = (1 - z) / 2
        return np.where(z > 0, difference(self.loss, self._not_negative(eta), self._any_sign(eta)), 0.0)


@lru_cache(maxsize=64)
def risks_of(loss: Loss) -> Risks:
    return Risks(loss)
