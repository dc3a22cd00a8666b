"""Logistic regression on a few features of pooled rows, as the calibration line and the calibrators need it.

With so few coefficients, the general solvers' preparations would take longer than Newton's steps do.
"""

from dataclasses import dataclass

import numpy as np

from oddsmith.arrays import Floats, sigmoid
from oddsmith.losses import CATALOGUE
from oddsmith.solvers import L1Bounds, Objective, Point

_LOSS = CATALOGUE["logistic"]


@dataclass
class LogisticLikelihood(Objective):
    """Minus the log likelihood, plus half the quadratic form `penalty`."""

    features: Floats  # (coefficients, cells)
    offset: Floats | float
    negatives: Floats  # the weight of each class in each cell
    positives: Floats
    penalty: Floats
    bounds: L1Bounds | None = None

    def evaluate(self, coef: Floats) -> Point:
        weight, shrinkage = self.negatives + self.positives, self.penalty @ coef
        with np.errstate(over="ignore", invalid="ignore"):
            log_odds = coef @ self.features + self.offset
            # Both classes pay the loss of the likelier one, and the other pays the log-odds on top.
            wrong = np.where(log_odds > 0, self.negatives, -self.positives)
            value = weight @ _LOSS.value(np.abs(log_odds)) + wrong @ log_odds
            slopes = weight * sigmoid(log_odds) - self.positives
            return Point(float(value + shrinkage @ coef / 2), self.features @ slopes + shrinkage)

    def hessian(self, coef: Floats) -> Floats:
        curvature = _LOSS.curvature(coef @ self.features + self.offset) * (self.negatives + self.positives)
        return (self.features * curvature) @ self.features.T + self.penalty
