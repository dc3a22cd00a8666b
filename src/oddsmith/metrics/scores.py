"""Proper scores: the mean penalty for the probability that was given to what happened."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from oddsmith.arrays import Floats, log_softmax
from oddsmith.metrics.counts import Counts
from oddsmith.metrics.intervals import Figure, mean_of, rate_of
from oddsmith.metrics.predictions import Predictions, predictions

Penalty = Callable[[Any], Any]  # of a negative and of a positive outcome, given P(positive)


def _log(prob: Any) -> tuple[Any, Any]:
    with np.errstate(divide="ignore"):
        return -np.log1p(-prob), -np.log(prob)


def _misclassification(prob: Any) -> tuple[Any, Any]:
    flagged = (np.sign(prob - 0.5) + 1) / 2  # exactly one half is half an error either way
    return flagged, 1 - flagged


PENALTIES: dict[str, Penalty] = {
    "brier": lambda prob: (np.square(prob), np.square(1 - prob)),
    "log": _log,
    "misclassification": _misclassification,
}


def log_loss(y: Any, prob: Any, *, weight: Any = None, positive: Any = None, classes: Any = None) -> float:
    """The mean of -log(the probability given to what happened). Nothing is clipped, so it can be infinite."""
    return log_loss_of(predictions(y, prob, weight=weight, positive=positive, classes=classes)).value


def brier(y: Any, prob: Any, *, weight: Any = None, positive: Any = None, classes: Any = None) -> float:
    """The mean squared error of P(positive); with three or more classes, summed over the classes."""
    return brier_of(predictions(y, prob, weight=weight, positive=positive, classes=classes)).value


def log_loss_of(rows: Predictions) -> Figure:
    worst = math.log(rows.rows + 1)  # the penalty of an outcome too rare to have been seen
    if rows.binary and rows.ranked is rows.counts:
        return mean_penalty(rows.counts, _log, worst)
    own = np.arange(len(rows.prob)), rows.outcome
    if rows.logits is None:
        penalties = _log(rows.prob[own])[1]
    elif rows.binary:
        penalties = np.logaddexp(0, np.where(rows.outcome, -rows.logits, rows.logits))
    else:
        penalties = -log_softmax(rows.logits)[own]
    return mean_of(penalties, rows.mass, rows.squares, worst=worst)


def brier_of(rows: Predictions) -> Figure:
    if rows.binary:
        return mean_penalty(rows.counts, PENALTIES["brier"], 1).within(0, 1)
    own = rows.prob[np.arange(len(rows.prob)), rows.outcome]
    penalties = np.maximum(np.einsum("ij,ij->i", rows.prob, rows.prob) - own**2, 0) + (1 - own) ** 2
    return mean_of(penalties, rows.mass, rows.squares, worst=2).within(0, 2)


def accuracy_of(rows: Predictions) -> Figure:
    """How often the top class is right."""
    return base_rate(rows.counts)


def mean_penalty(counts: Counts, penalty: Penalty, worst: float) -> Figure:
    """The exact mean, inside an interval whose width is worked out on the coarse cells."""
    value = total_penalty(penalty, counts.score, counts.negatives, counts.positives) / counts.total
    if math.isinf(value):
        return Figure(value, value, value)
    penalties, weight, squares = by_outcome(counts.coarse, penalty(counts.coarse.score))
    rough = mean_of(penalties, weight, squares, worst=worst)
    shift = value - rough.value
    return Figure(value, rough.low + shift, rough.high + shift).within(0, math.inf)


def total_penalty(penalty: Penalty, prob: Any, negatives: Any, positives: Any) -> float:
    """The sum over outcomes. One that never happened adds nothing, even where its penalty is infinite."""
    total = 0.0
    for start in range(0, len(prob), 2**16):  # in blocks, so that the temporaries stay in the cache
        block = slice(start, start + 2**16)
        for cost, weight in zip(penalty(prob[block]), (negatives[block], positives[block]), strict=True):
            total += float(
                np.einsum("i,i", weight, np.where(weight > 0, cost, 0) if cost.max() == np.inf else cost)
            )
    return total


def by_outcome(cells: Counts, amounts: Any) -> tuple[Floats, Floats, Floats]:
    """The amounts of the negatives and positives that occur, with their weights and squared weights."""
    weight = np.concatenate([cells.negatives, cells.positives])
    present = weight > 0
    return np.concatenate(amounts)[present], weight[present], np.concatenate(cells.squared)[present]


def base_rate(counts: Counts) -> Figure:
    rate = counts.totals[1] / counts.total
    rows = counts.total / counts.row_weight(rate)
    return rate_of(rate * rows, rows)
