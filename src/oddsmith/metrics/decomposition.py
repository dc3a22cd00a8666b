"""A score's miscalibration, discrimination and uncertainty (Dimitriadis, Gneiting and Jordan, 2021).

Recalibrate by isotonic regression. Miscalibration is what that gains over the predictions, discrimination
what it gains over the base rate, and uncertainty is the score of the base rate.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.errors import InputError
from oddsmith.metrics.intervals import Figure, Z
from oddsmith.metrics.predictions import Predictions, predictions
from oddsmith.metrics.scores import (
    PENALTIES,
    Penalty,
    base_rate,
    incurred,
    log_loss_of,
    mean_penalty,
    total_penalty,
)
from oddsmith.metrics.variance import mean_and_variance


@dataclass(frozen=True)
class Decomposition:
    """score = miscalibration - discrimination + uncertainty. `intervals` has a Figure for each."""

    score: float
    miscalibration: float
    discrimination: float
    uncertainty: float
    intervals: dict[str, Figure]


def decompose(
    y: Any, prob: Any, *, score: str = "brier", weight: Any = None, positive: Any = None, classes: Any = None
) -> Decomposition:
    """Split the "brier", "log" or "misclassification" score of two classes into its three parts.

    Parameters
    ----------
    y, prob : column
        The outcomes, of two classes, and P(positive).
    score : {"brier", "log", "misclassification"}, default "brier"
    weight, positive, classes : optional
        As in `oddsmith.audit`.

    Returns
    -------
    Decomposition
        Its `score` is `miscalibration - discrimination + uncertainty`.

    Examples
    --------
    >>> parts = decompose([0, 0, 1, 1], [0.25, 0.25, 0.75, 0.75])
    >>> parts.miscalibration, parts.discrimination, parts.uncertainty
    (0.0625, 0.25, 0.25)
    """
    rows = predictions(y, prob, weight=weight, positive=positive, classes=classes)
    score = "log" if score == "log_loss" else score
    if score not in PENALTIES:
        raise InputError(f"No score is called {score!r}. Choose from {', '.join(PENALTIES)}.")
    return decomposition_of(rows.needs_two_classes("The decomposition"), score)


def decomposition_of(rows: Predictions, name: str, score: Figure | None = None) -> Decomposition:
    """The parts of the score called `name`, whose Figure may be passed in if it is already known."""
    penalty, counts, steps = PENALTIES[name], rows.counts, rows.steps
    score = score or (log_loss_of(rows) if name == "log" else mean_penalty(rows, penalty, 1).within(0, 1))
    recalibrated = total_penalty(penalty, steps.rate, steps.weight - steps.positives, steps.positives)
    recalibrated /= counts.total
    base = base_rate(rows)
    cells = rows.cells
    fitted, margin = _shrunk_rates(rows)
    overfit = float(steps.weight @ _overfit(penalty, steps.rate, fitted, margin)) / counts.total
    after = incurred(penalty, replace(steps, positives=fitted * steps.weight).at(cells.prob), cells.labels)

    def gain(value: float, prob: Any) -> Figure:
        """What recalibration gains over `prob`. Fitting on the same rows inflates it by up to `overfit`."""
        if math.isinf(value):
            return Figure(value, value, value)
        spread = mean_and_variance(cells, incurred(penalty, prob, cells.labels) - after)[1]
        # Rows too rare to be here could move it either way.
        unseen = 2 * max(counts.typical_weights) * spread.design_effect / counts.total
        reach = Z * math.sqrt(spread.adjusted + unseen**2)
        return Figure(max(value, 0.0), value - overfit - reach, value + reach).within(0, math.inf)

    uncertainty = _uncertainty(penalty, base)
    parts = {
        "score": score,
        "miscalibration": gain(score.value - recalibrated, cells.prob),
        "discrimination": gain(uncertainty.value - recalibrated, np.float64(base.value)),
        "uncertainty": uncertainty,
    }
    return Decomposition(**{part: figure.value for part, figure in parts.items()}, intervals=parts)


def _expected(penalty: Penalty, rate: Any, prob: Any) -> Any:
    if_negative, if_positive = penalty(prob)
    return (1 - rate) * np.where(rate < 1, if_negative, 0) + rate * np.where(rate > 0, if_positive, 0)


def _uncertainty(penalty: Penalty, base: Figure) -> Figure:
    rates = np.array([base.value, base.low, base.high, np.clip(0.5, base.low, base.high)])
    scores = _expected(penalty, rates, rates)
    return Figure(float(scores[0]), float(scores.min()), float(scores.max()))


def _shrunk_rates(rows: Predictions) -> tuple[Floats, Floats]:
    """Each step's rate drawn in from 0 and 1, and 1.5 standard errors of it: Wilson's interval."""
    rate = rows.steps.rate
    size = rows.steps.weight / rows.counts.row_weight(rate) / rows.design_effect
    z = 1.5
    centre = (rate * size + z**2 / 2) / (size + z**2)
    return centre, z * np.sqrt(rate * (1 - rate) * size + z**2 / 4) / (size + z**2)


def _overfit(penalty: Penalty, rate: Floats, centre: Floats, reach: Floats) -> Floats:
    """How much better each step's own rate scores than a true rate that its rows do not rule out."""
    ends = np.clip([centre - reach, centre + reach], 1e-15, 1 - 1e-15)
    return np.maximum(*(_expected(penalty, rate, end) for end in ends)) - _expected(penalty, rate, rate)
