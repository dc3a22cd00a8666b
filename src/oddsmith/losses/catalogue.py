"""The named losses. Each is stable at any margin: no overflow unless the value itself overflows."""

from functools import lru_cache
from typing import Any

import numpy as np

from oddsmith.arrays import Array, namespace, sigmoid
from oddsmith.losses.base import Loss


def _indicator(xp: Any, u: Array, condition: Array) -> Array:
    return xp.astype(condition, u.dtype)


def _exp(xp: Any, u: Array) -> Array:
    with np.errstate(over="ignore"):
        return xp.exp(u)


class LogisticLoss(Loss):
    name = "logistic"
    formula = "log(1 + exp(-u))"
    has_link = True
    score_is_log_odds = True

    def value_and_slope(self, u: Array) -> tuple[Array, Array]:
        xp = namespace(u)
        odds = xp.abs(u)
        xp.exp(xp.negative(odds, out=odds), out=odds)
        value, slope = xp.log1p(odds), u.clip(max=0.0)
        value -= slope
        xp.maximum(odds, u < 0, out=slope)
        odds += 1
        slope /= odds
        return value, xp.negative(slope, out=slope)

    def _value(self, xp: Any, u: Array) -> Array:
        return xp.log1p(xp.exp(-xp.abs(u))) - xp.clip(u, None, 0.0)

    def _slope(self, xp: Any, u: Array) -> Array:
        return -sigmoid(-u)

    def _curvature(self, xp: Any, u: Array) -> Array:
        odds = xp.exp(-xp.abs(u))
        return odds / (1 + odds) ** 2

    def _probability(self, xp: Any, score: Array) -> Array:
        return sigmoid(score)


class HingeLoss(Loss):
    name = "hinge"
    formula = "max(0, 1 - u)"
    kinks = (1.0,)

    def _value(self, xp: Any, u: Array) -> Array:
        return xp.clip(1 - u, 0.0, None)

    def _slope(self, xp: Any, u: Array) -> Array:
        return -_indicator(xp, u, u < 1)

    def _curvature(self, xp: Any, u: Array) -> Array:
        return xp.zeros_like(u)


class _LinkedWithinOne(Loss):
    """A loss whose best scores fill [-1, 1]; a score beyond that means certainty."""

    has_link = True

    def _probability(self, xp: Any, score: Array) -> Array:
        return xp.abs(super()._probability(xp, xp.clip(score, -1.0, 1.0)))


class SquaredHingeLoss(_LinkedWithinOne):
    name = "squared_hinge"
    formula = "max(0, 1 - u)**2"

    def _value(self, xp: Any, u: Array) -> Array:
        return xp.clip(1 - u, 0.0, None) ** 2

    def _slope(self, xp: Any, u: Array) -> Array:
        return 2 * xp.clip(u - 1, None, 0.0)

    def _curvature(self, xp: Any, u: Array) -> Array:
        return 2 * _indicator(xp, u, u < 1)


class SquaredLoss(_LinkedWithinOne):
    name = "squared"
    formula = "(1 - u)**2"
    decreasing = False

    def _value(self, xp: Any, u: Array) -> Array:
        return (1 - u) ** 2

    def _slope(self, xp: Any, u: Array) -> Array:
        return 2 * (u - 1)

    def _curvature(self, xp: Any, u: Array) -> Array:
        return xp.full_like(u, 2.0)


class ExponentialLoss(Loss):
    name = "exponential"
    formula = "exp(-u)"
    has_link = True

    def _value(self, xp: Any, u: Array) -> Array:
        return _exp(xp, -u)

    def _slope(self, xp: Any, u: Array) -> Array:
        return -_exp(xp, -u)

    def _curvature(self, xp: Any, u: Array) -> Array:
        return _exp(xp, -u)

    def _probability(self, xp: Any, score: Array) -> Array:
        return sigmoid(2 * score)


class _RoundedHinge(_LinkedWithinOne):
    """`height * (1 - u)**2` for `width` below a margin of one, and its tangent beyond."""

    height: float
    width: float

    def _value(self, xp: Any, u: Array) -> Array:
        shortfall = xp.clip(1 - u, 0.0, None)
        curved = xp.clip(shortfall, None, self.width)
        return self.height * curved * (2 * shortfall - curved)

    def _slope(self, xp: Any, u: Array) -> Array:
        return 2 * self.height * xp.clip(u - 1, -self.width, 0.0)

    def _curvature(self, xp: Any, u: Array) -> Array:
        return 2 * self.height * _indicator(xp, u, (u < 1) & (u >= 1 - self.width))


class ModifiedHuberLoss(_RoundedHinge):
    name = "modified_huber"
    formula = "-4*u if u < -1 else max(0, 1 - u)**2"
    height, width = 1.0, 2.0


class SmoothedHingeLoss(_RoundedHinge):
    name = "smoothed_hinge"
    formula = "1/2 - u if u < 0 else max(0, 1 - u)**2/2"
    height, width = 0.5, 1.0


class SigmoidLoss(Loss):
    name = "sigmoid"
    formula = "1 - tanh(u)"
    convex = False

    def _value(self, xp: Any, u: Array) -> Array:
        return 2 * sigmoid(-2 * u)

    def _slope(self, xp: Any, u: Array) -> Array:
        return -4 * sigmoid(2 * u) * sigmoid(-2 * u)

    def _curvature(self, xp: Any, u: Array) -> Array:
        return -2 * xp.tanh(u) * self._slope(xp, u)


class RampLoss(Loss):
    name = "ramp"
    formula = "min(1, max(0, 1 - u))"
    convex = False
    kinks = (0.0, 1.0)

    def _value(self, xp: Any, u: Array) -> Array:
        return xp.clip(1 - u, 0.0, 1.0)

    def _slope(self, xp: Any, u: Array) -> Array:
        return -_indicator(xp, u, (u >= 0) & (u < 1))

    def _curvature(self, xp: Any, u: Array) -> Array:
        return xp.zeros_like(u)


class SavageLoss(Loss):
    name = "savage"
    formula = "1/(1 + exp(2*u))**2"
    convex = False
    has_link = True

    def _value(self, xp: Any, u: Array) -> Array:
        return sigmoid(-2 * u) ** 2

    def _slope(self, xp: Any, u: Array) -> Array:
        return -4 * sigmoid(-2 * u) ** 2 * sigmoid(2 * u)

    def _curvature(self, xp: Any, u: Array) -> Array:
        return self._slope(xp, u) * (2 - 6 * sigmoid(2 * u))

    def _probability(self, xp: Any, score: Array) -> Array:
        return sigmoid(2 * score)


class USquaredLoss(Loss):
    name = "u_squared"
    formula = "u**2"
    decreasing = False

    def _value(self, xp: Any, u: Array) -> Array:
        return u**2

    def _slope(self, xp: Any, u: Array) -> Array:
        return 2 * u

    def _curvature(self, xp: Any, u: Array) -> Array:
        return xp.full_like(u, 2.0)


class ExpIncreasingLoss(Loss):
    name = "exp_increasing"
    formula = "exp(u)"
    decreasing = False

    def _value(self, xp: Any, u: Array) -> Array:
        return _exp(xp, u)

    _slope = _curvature = _value


class PerceptronLoss(Loss):
    name = "perceptron"
    formula = "max(0, -u)"
    kinks = (0.0,)

    def _value(self, xp: Any, u: Array) -> Array:
        return xp.clip(-u, 0.0, None)

    def _slope(self, xp: Any, u: Array) -> Array:
        return -_indicator(xp, u, u < 0)

    def _curvature(self, xp: Any, u: Array) -> Array:
        return xp.zeros_like(u)


CATALOGUE: dict[str, Loss] = {
    loss.name: loss
    for loss in (
        LogisticLoss(),
        HingeLoss(),
        SquaredHingeLoss(),
        SquaredLoss(),
        ExponentialLoss(),
        ModifiedHuberLoss(),
        SmoothedHingeLoss(),
        SigmoidLoss(),
        RampLoss(),
        SavageLoss(),
        USquaredLoss(),
        ExpIncreasingLoss(),
        PerceptronLoss(),
    )
}


@lru_cache(maxsize=256)
def catalogue_equivalent(loss: Loss) -> Loss:
    """The catalogue's loss that has the same values and slopes, but for rounding, or else `loss` itself."""
    probes = np.array([-2.5, -0.3, 0.6])
    values = loss.value(probes)
    for named in CATALOGUE.values():
        if np.abs(named.value(probes) - values).max() < 1e-12 and _agree(named, loss):
            return named
    return loss


def _agree(named: Loss, other: Loss) -> bool:
    u = np.union1d(named.margins, other.margins)
    smooth = u[~np.isin(u, other.breakpoints + named.breakpoints)]  # at a kink either slope will do
    for expected, found, at in ((named.value, other.value, u), (named.slope, other.slope, smooth)):
        wanted, got = (function(at).clip(-1e300, 1e300) for function in (expected, found))
        rounding = 2 * np.finfo(float).eps * (1 + np.abs(wanted) + np.abs(at)) * np.abs(at).clip(1, 1e3)
        if not (np.abs(wanted - got) <= rounding).all():
            return False
    return True
