"""The conditional risk C(eta, t) = eta * loss(t) + (1 - eta) * loss(-t), and its least value over t."""

from collections.abc import Callable
from functools import cached_property, lru_cache

import numpy as np

from oddsmith.arrays import Array, Floats, Ints
from oddsmith.losses import Loss
from oddsmith.losses.catalogue import in_catalogue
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
    """The loss, with overflow capped and with rounding below zero removed, as searches need it."""
    return np.maximum(np.fmin(loss.value(u), 1e300), 0.0)


def bounded_risk(loss: Loss, eta: Array, score: Array) -> Floats:
    return eta * bounded_value(loss, score) + (1 - eta) * bounded_value(loss, -score)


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

    def __init__(self, loss: Loss, low: float = -np.inf, high: float = np.inf) -> None:
        self.loss = loss
        self.scores = np.unique(loss.margins.clip(low, high))
        if_positive, if_negative = bounded_value(loss, self.scores), bounded_value(loss, -self.scores)
        order = np.lexsort((if_negative, if_positive))
        cheapest_yet = np.minimum.accumulate(if_negative[order])
        undominated = order[np.diff(cheapest_yet, prepend=np.inf) < 0]
        corners, self.slopes = lower_hull(if_positive[undominated], if_negative[undominated])
        self.corners = undominated[corners]

    def __call__(self, eta: Floats) -> Floats:
        blocks = np.array_split(eta.ravel(), 1 + eta.size // _BLOCK)
        return np.concatenate([self._search(block) for block in blocks]).reshape(eta.shape)

    def _search(self, eta: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            corner = np.searchsorted(self.slopes, -eta / (1 - eta))
        # Without convexity, the next corner may lie in another dip, which polishing shows to be deeper.
        rivals = corner + np.array([[0]] if self.loss.convex else [[-1], [0], [1]])
        at = self.corners.take(rivals, mode="clip")
        return polish(lambda score: bounded_risk(self.loss, eta, score), self.scores, at)[0].min(axis=0)


def difference(larger: Floats, smaller: Floats) -> Floats:
    """larger - smaller, or exactly 0 where they differ by no more than rounding."""
    return np.where(larger - smaller > 2e-15 * smaller, larger - smaller, 0.0)


class Risks:
    """The best risk H and the gap G = H- - H of one loss, by search or from its closed form."""

    def __init__(self, loss: Loss) -> None:
        self.loss = loss
        self.closed_form = CLOSED_FORMS.get(loss.name) if in_catalogue(loss) else None

    @cached_property
    def _any_sign(self) -> LeastRisk:
        return LeastRisk(self.loss)

    @cached_property
    def _not_negative(self) -> LeastRisk:
        return LeastRisk(self.loss, low=0.0)

    def best(self, eta: Floats) -> Floats:
        rarer = np.minimum(eta, 1 - eta)
        return self.closed_form.best_risk(rarer) if self.closed_form else self._any_sign(rarer)

    def gap(self, z: Floats) -> Floats:
        """The least excess of a score with the wrong sign, or of 0, where |2 eta - 1| = z."""
        if self.closed_form:
            return self.closed_form.psi(z)
        eta = (1 - z) / 2
        return np.where(z > 0, difference(self._not_negative(eta), self._any_sign(eta)), 0.0)


@lru_cache(maxsize=64)
def risks_of(loss: Loss) -> Risks:
    return Risks(loss)
