"""Are the probabilities right on average? Observed events over expected, in all or group by group."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.metrics.intervals import TAIL, Figure, total_limits
from oddsmith.metrics.predictions import Predictions, predictions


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
    """The events that happened over the events predicted. Above 1, the probabilities are too low."""
    return observed_expected_of(predictions(y, prob, weight=weight, positive=positive, classes=classes)).value


def observed_expected_of(rows: Predictions) -> Figure:
    level = overall_level(rows)
    rates = np.concatenate([level.observed, level.low, level.high])
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        return Figure(*(rates / level.predicted).tolist())


def overall_level(rows: Predictions) -> Levels:
    cells = rows.counts.coarse
    powers = cells.score ** np.arange(3)[:, None]
    mass = np.array([powers @ cells.negatives, powers @ cells.positives])
    squares = np.array([powers @ square for square in cells.squared])
    return _levels(mass[..., None], squares[..., None], TAIL)


def group_levels(rows: Predictions, group: Ints, groups: int, *, tested: int) -> Levels:
    """The level of each group, with limits widened by Bonferroni's rule for `tested` comparisons."""
    prob, outcome = rows.claims
    cell = group.astype(np.intp) + groups * outcome.astype(np.intp)

    def moments(weight: Floats) -> Floats:
        amounts = (weight, weight * prob, weight * prob * prob)
        return np.stack([np.bincount(cell, amount, 2 * groups).reshape(2, groups) for amount in amounts], 1)

    mass = moments(rows.mass)
    return _levels(mass, mass if rows.weight is None else moments(rows.squares), TAIL / tested)


def class_levels(rows: Predictions, *, tested: int) -> Levels:
    """The level of each of three or more classes, against the rest."""
    width, own = rows.prob.shape[1], rows.prob[np.arange(len(rows.prob)), rows.outcome]

    def moments(weight: Floats) -> Floats:
        squared = np.einsum("i,ij,ij->j", weight, rows.prob, rows.prob)
        everyone = np.array([np.full(width, weight.sum()), weight @ rows.prob, squared])
        members = np.array([np.bincount(rows.outcome, weight * own**power, width) for power in range(3)])
        return np.array([np.maximum(everyone - members, 0), members])

    mass = moments(rows.mass)
    return _levels(mass, mass if rows.weight is None else moments(rows.squares), TAIL / tested)


def _levels(mass: Floats, squares: Floats, tail: float) -> Levels:
    """`mass[y, k]` sums weight * prob**k over the rows of outcome y, and `squares` does for weight**2."""
    total, expected = mass[:, 0].sum(axis=0), mass[:, 1].sum(axis=0)
    events = mass[1, 0]
    overall = squares[:, 0].sum(axis=0) / total
    typical = np.divide(squares[:, 0], mass[:, 0], out=np.array([overall, overall]), where=mass[:, 0] > 0)
    seen = squares[0, 2] + squares[1, 0] - 2 * squares[1, 1] + squares[1, 2]
    # What is seen includes the bias itself, which is the thing measured and no part of its noise.
    seen = np.maximum(seen - overall * (events - expected) ** 2 / total, 0)
    # Whichever outcome is the rarer is counted, since it is the one whose total is skewed.
    flipped = events > total / 2
    rare, step = np.where(flipped, mass[0, 0], events), np.where(flipped, typical[0], typical[1])
    low, high = total_limits(rare, (seen + step**2) * rare / (rare + step), step, tail)
    low, high = np.where(flipped, total - high, low), np.where(flipped, total - low, high)
    return Levels(expected / total, events / total, np.clip(low / total, 0, 1), np.clip(high / total, 0, 1))
