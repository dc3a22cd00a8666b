"""Are the probabilities too extreme or too timid? A logistic regression of the outcome on their log-odds."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from oddsmith import losses
from oddsmith.arrays import logit, sigmoid
from oddsmith.design import ArrayDesign
from oddsmith.metrics.counts import Counts
from oddsmith.metrics.intervals import Figure, Z
from oddsmith.metrics.predictions import Predictions, predictions
from oddsmith.solvers import Margin, Problem, solve


@dataclass(frozen=True)
class CalibrationLine:
    """logit(observed) = intercept + slope * logit(predicted). Ideally they are 0 and 1.

    A slope under 1 means probabilities that are too extreme. Both are NaN where no finite line fits.
    """

    slope: Figure
    intercept: Figure


def calibration_line(
    y: Any, prob: Any, *, weight: Any = None, positive: Any = None, classes: Any = None
) -> CalibrationLine:
    """The slope and intercept, fitted together. Probabilities of exactly 0 or 1 take no part."""
    return line_of(predictions(y, prob, weight=weight, positive=positive, classes=classes))


def line_of(rows: Predictions) -> CalibrationLine:
    return _fit(rows.counts.coarse)


@lru_cache(maxsize=1)  # the slope and the intercept are asked for one after the other
def _fit(cells: Counts) -> CalibrationLine:
    uncertain = (cells.score > 0) & (cells.score < 1)
    sides = [uncertain & (weight > 0) for weight in (cells.negatives, cells.positives)]
    negative, positive = (logit(cells.score[side]) for side in sides)
    if not (len(negative) and len(positive) and negative[0] < positive[-1] and positive[0] < negative[-1]):
        return CalibrationLine(
            Figure(), Figure()
        )  # the classes are separated, or the predictions are constant
    outcome = np.repeat([0, 1], [len(negative), len(positive)])
    weight = np.concatenate([cells.negatives[sides[0]], cells.positives[sides[1]]])
    squares = np.concatenate([cells.squared[0][sides[0]], cells.squared[1][sides[1]]])
    odds = np.concatenate([negative, positive])
    centre = float(np.average(odds, weights=weight))
    spread = float(np.abs(odds - centre).max())
    if spread < 1e-9:
        return CalibrationLine(Figure(), Figure())
    x = np.column_stack([(odds - centre) / spread, np.ones(len(odds))])
    problem = Problem(ArrayDesign(x[:, :1].copy(), outcome, weight), Margin(losses.get("logistic")))
    coef = np.ravel(solve(problem, tolerance=1e-14).coef)
    # The sandwich estimate holds under weights, and where the true curve is not a line.
    fitted = sigmoid(x @ coef)
    bread = np.linalg.pinv(x.T * (weight * fitted * (1 - fitted)) @ x)
    seen = bread @ (x.T * (squares * (outcome - fitted) ** 2) @ x) @ bread
    implied = bread @ (x.T * (weight * fitted * (1 - fitted) * cells.row_weight(fitted)) @ x) @ bread
    unscale = np.array([[1 / spread, 0], [-centre / spread, 1]])
    variances = np.maximum(*(np.diag(unscale @ covariance @ unscale.T) for covariance in (seen, implied)))
    values, reaches = (unscale @ coef).tolist(), (Z * np.sqrt(np.abs(variances))).tolist()
    return CalibrationLine(*(Figure(v, v - r, v + r) for v, r in zip(values, reaches, strict=True)))
