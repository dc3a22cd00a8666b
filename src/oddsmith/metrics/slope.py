"""Are the probabilities too extreme or too timid? A logistic regression of the outcome on their log-odds."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from oddsmith.arrays import Floats, logit, sigmoid
from oddsmith.metrics.intervals import Figure, Z
from oddsmith.metrics.likelihood import LogisticLikelihood
from oddsmith.metrics.predictions import Predictions, predictions
from oddsmith.metrics.variance import variance
from oddsmith.solvers import newton


@dataclass(frozen=True)
class CalibrationLine:
    """logit(observed) = intercept + slope * logit(predicted). Ideally they are 0 and 1.

    A slope under 1 means probabilities that are too extreme. Both are NaN where no finite line fits.
    """

    slope: Figure = field(default_factory=Figure)
    intercept: Figure = field(default_factory=Figure)


def calibration_line(
    y: Any, prob: Any, *, weight: Any = None, positive: Any = None, classes: Any = None
) -> CalibrationLine:
    """The slope and intercept, fitted together. Probabilities of exactly 0 or 1 take no part.

    Parameters
    ----------
    y, prob : column
        The outcomes, and P(positive) or a matrix with a column for each class.
    weight, positive, classes : optional
        As in `oddsmith.audit`.

    Returns
    -------
    CalibrationLine
        Its `slope` and `intercept` each have a `value`, and the 95% limits `low` and `high`.

    Examples
    --------
    >>> y, prob = [1, 0, 0, 0, 1, 1, 1, 0], [0.1] * 4 + [0.9] * 4  # odds of 9 to 1 where 3 to 1 are right
    >>> round(calibration_line(y, prob).slope.value, 3)
    0.5
    """
    return line_of(predictions(y, prob, weight=weight, positive=positive, classes=classes))


def line_of(rows: Predictions) -> CalibrationLine:
    cells = rows.counts.coarse
    finite = (cells.score > 0) & (cells.score < 1)
    odds, negatives, positives = logit(cells.score[finite]), cells.negatives[finite], cells.positives[finite]
    negative, positive = odds[negatives > 0], odds[positives > 0]
    if not (len(negative) and len(positive) and negative[0] < positive[-1] and positive[0] < negative[-1]):
        return CalibrationLine()  # the classes are separated, or the predictions are constant
    weight = negatives + positives
    centre = float(np.average(odds, weights=weight))
    spread = float(np.abs(odds - centre).max())
    if spread < 1e-9:
        return CalibrationLine()
    x = np.column_stack([(odds - centre) / spread, np.ones(len(odds))])
    likelihood = LogisticLikelihood(x.T, 0.0, negatives, positives, np.zeros((2, 2)))
    # The predictions as they are make a near start, unless even the base rate is likelier.
    starts = np.array([[spread, centre], [0, np.log(positives.sum()) - np.log(negatives.sum())]])
    coef = newton(likelihood, min(starts, key=lambda start: likelihood.evaluate(start).value)).coef
    fitted = sigmoid(x @ coef)
    information = weight * fitted * (1 - fitted)
    unscale = np.array([[1 / spread, 0], [-centre / spread, 1]])
    bread = np.linalg.pinv(x.T * information @ x) @ unscale.T
    # The sandwich holds under weights and groups, and where the true curve is not a line. With few events it
    # runs low, so the variance that the line itself implies is a floor.
    seen = variance(rows.cells, _gradients(rows.cells, centre, spread, coef) @ bread)
    implied = (information * cells.row_weight(fitted)) @ np.square(x @ bread)
    reaches = Z * np.sqrt(np.maximum(seen.adjusted, implied * seen.design_effect))
    figures = zip((unscale @ coef).tolist(), reaches.tolist(), strict=True)
    return CalibrationLine(*(Figure(value, value - reach, value + reach) for value, reach in figures))


def _gradients(rows: Predictions, centre: float, spread: float, coef: Floats) -> Floats:
    finite = (rows.prob > 0) & (rows.prob < 1)
    x = np.where(finite, (logit(rows.prob) - centre) / spread, 0)
    residual = (rows.labels - sigmoid(coef[0] * x + coef[1])) * finite
    return np.column_stack([residual * x, residual])
