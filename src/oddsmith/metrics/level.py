"""Are the probabilities right on average? Observed events over expected, in all or group by group."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from oddsmith.arrays import Floats, Ints, logit, sigmoid
from oddsmith.metrics.intervals import Figure, total_limits, typical_weights
from oddsmith.metrics.predictions import Predictions, predictions
from oddsmith.metrics.variance import TAIL, mean_and_variance, sums_by_label

_BLOCK = 1 << 21  # cells of a matrix that are worked on at once; narrower strips of it are slower to read


@dataclass(frozen=True, eq=False)
class Levels:
    """Each group's mean prediction and observed rate, with limits on the rate that hold for all together."""

    predicted: Floats
    observed: Floats
    low: Floats
    high: Floats


def observed_expected(
    y: Any, prob: Any, *, weight: Any = None, positive: Any = None, classes: Any = None
) -> float:
    """The events that happened over the events predicted. Above 1, the probabilities are too low.

    Parameters
    ----------
    y, prob : column
        The outcomes, and P(positive) or a matrix with a column for each class.
    weight, positive, classes : optional
        As in `oddsmith.audit`.

    Returns
    -------
    float

    Examples
    --------
    >>> observed_expected([0, 1, 0, 1], [0.25] * 4)
    2.0
    """
    return observed_expected_of(predictions(y, prob, weight=weight, positive=positive, classes=classes)).value


def observed_expected_of(rows: Predictions) -> Figure:
    level = overall_level(rows)
    rates = np.concatenate([level.observed, level.low, level.high])
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        return Figure(*(rates / level.predicted).tolist())


def calibration_in_the_large_of(rows: Predictions) -> Figure:
    """What must be added to every log odds for the average to be right. Exact 0 and 1 take no part."""
    finite = (rows.cells.prob > 0) & (rows.cells.prob < 1)
    if not finite.any():
        return Figure()
    level, cells = levels_of(rows.cells.take(np.flatnonzero(finite))), rows.counts.coarse
    inside = (cells.score > 0) & (cells.score < 1)
    odds, share = logit(cells.score[inside]), cells.weight[inside] / cells.weight[inside].sum()
    shift, low, high = [
        _shift(odds, share, float(rate[0])) for rate in (level.observed, level.low, level.high)
    ]
    return Figure(shift, low, high) if math.isfinite(shift) else Figure()


def overall_level(rows: Predictions) -> Levels:
    return levels_of(rows.cells)


def levels_of(claims: Predictions, by: Ints | None = None, parts: int = 1, *, tested: int = 1) -> Levels:
    """The level of each part, with limits widened by Bonferroni's rule for `tested` comparisons."""
    tail = TAIL / tested
    _, spread = mean_and_variance(claims, claims.labels - claims.prob, by=by, parts=parts, tail=tail)
    mass, squares = sums_by_label(claims, 0 if by is None else by, parts)
    prob = claims.prob if claims.mass is None else claims.prob * claims.mass
    expected = prob.sum(keepdims=True) if by is None else np.bincount(by, prob, parts)
    return _levels(mass, squares, expected, spread.adjusted, spread.design_effect, tail)


def class_levels(rows: Predictions, *, tested: int) -> Levels:
    """The level of each of three or more classes, against the rest."""
    tail, spreads = TAIL / tested, []
    for start in range(0, rows.classes, step := max(_BLOCK // len(rows), 1)):
        own = np.arange(start, min(start + step, rows.classes))
        residuals = (rows.labels[:, None] == own) - rows.prob[:, start : start + step]
        spreads.append(mean_and_variance(rows, residuals, tail=tail)[1])
    mass, squares = (
        None if sums is None else np.array([sums.sum() - sums[:, 0], sums[:, 0]])
        for sums in sums_by_label(rows, 0, 1)
    )
    expected = rows.prob.sum(axis=0) if rows.mass is None else rows.mass @ rows.prob
    adjusted, effect = np.hstack([[spread.adjusted, spread.design_effect] for spread in spreads])
    return _levels(mass, squares, expected, adjusted, effect, tail)


def _levels(mass: Any, squares: Any, expected: Any, variance: Any, design_effect: Any, tail: float) -> Levels:
    """`mass[y]` is each part's weight with outcome y, and `variance` that of its mean residual."""
    total, events = mass.sum(axis=0), mass[1]
    # Whichever outcome is the rarer is counted, since it is the one whose total is skewed.
    flipped = events > total / 2
    typical = np.ones(2) if squares is None else typical_weights(mass, squares)
    rare, step = np.where(flipped, mass[0], events), design_effect * np.where(flipped, *typical)
    low, high = total_limits(rare, (variance * total**2 + step**2) * rare / (rare + step), step, tail)
    low, high = np.where(flipped, total - high, low), np.where(flipped, total - low, high)
    return Levels(expected / total, events / total, np.clip(low / total, 0, 1), np.clip(high / total, 0, 1))


def _shift(odds: Floats, share: Floats, rate: float) -> float:
    """The shift of the log odds that makes their mean probability `rate`, by Newton's method in a bracket."""
    if not 0 < rate < 1:
        return math.copysign(math.inf, rate - 0.5)
    low, high = logit(rate) - odds.max(), logit(rate) - odds.min()
    shift = float(np.clip(0, low, high))
    for _ in range(100):
        prob = sigmoid(odds + shift)
        excess = float(share @ prob) - rate
        if abs(excess) <= 1e-11 * min(rate, 1 - rate):
            break
        low, high = (low, shift) if excess > 0 else (shift, high)
        newton = shift - excess / max(float(share @ (prob * (1 - prob))), 1e-300)
        shift = newton if low < newton < high else float(low + high) / 2
    return shift
