"""A loss that goes negative, raised for the solvers, whose tolerances are shares of the objective."""

from typing import Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.errors import InputError
from oddsmith.losses.base import Loss


def non_negative(loss: Loss) -> Loss:
    """A loss with the same minimisers that is never below 0."""
    if loss.lower_bound == -np.inf:
        raise InputError(
            f"The loss {loss.name} has no lower bound, so an intercept, which is never penalised, can lower "
            "it for ever. Give it a floor, with max(0, ...)."
        )
    return ShiftedLoss(loss) if loss.lower_bound < 0 else loss


class ShiftedLoss(Loss):
    def __init__(self, loss: Loss) -> None:
        self.loss, self.name, self.formula = loss, loss.name, loss.formula
        self.convex, self.decreasing, self.has_link = loss.convex, loss.decreasing, loss.has_link
        self.kinks, self.jumps = loss.kinks, loss.jumps

    def _value(self, xp: Any, u: Array) -> Array:
        return self.loss.value(u) - self.loss.lower_bound

    def _slope(self, xp: Any, u: Array) -> Array:
        return self.loss.slope(u)

    def _curvature(self, xp: Any, u: Array) -> Array:
        return self.loss.curvature(u)

    def _probability(self, xp: Any, score: Array) -> Array:
        return self.loss.probability(score)
