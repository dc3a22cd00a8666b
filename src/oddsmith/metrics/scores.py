"""Proper scores: the mean penalty for the probability that was given to what happened."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from oddsmith.arrays import Floats, Ints, at_labels, log_softmax
from oddsmith.metrics.intervals import Figure, Z, mean_of, rate_of
from oddsmith.metrics.predictions import Predictions, predictions
from oddsmith.metrics.variance import mean_and_variance
from oddsmith.threads import row_blocks

_BLOCK = 1 << 16  # scores that are worked on at once, so that the temporaries stay in the cache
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
    """The mean of -log(the probability given to what happened). Nothing is clipped, so it can be infinite.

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
    >>> round(log_loss([0, 1], [0.5, 0.5]), 4)
    0.6931
    """
    return log_loss_of(predictions(y, prob, weight=weight, positive=positive, classes=classes)).value


def brier(y: Any, prob: Any, *, weight: Any = None, positive: Any = None, classes: Any = None) -> float:
    """The mean squared error of P(positive); with three or more classes, summed over the classes.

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
    >>> brier([0, 1], [0.25, 0.75])
    0.0625
    """
    return brier_of(predictions(y, prob, weight=weight, positive=positive, classes=classes)).value


def log_loss_of(rows: Predictions) -> Figure:
    unseen = math.log(rows.cases + 1)  # the penalty of an outcome too rare to have been seen
    if rows.binary and (rows.logits is None or rows.ranking is rows.prob):
        return mean_penalty(rows, _log, unseen)
    return mean_of(rows, log_losses(rows, rows.labels), unseen=unseen)


def brier_of(rows: Predictions) -> Figure:
    if rows.binary:
        return mean_penalty(rows, PENALTIES["brier"], 1).within(0, 1)
    return mean_of(rows, brier_losses(rows, rows.labels), unseen=2).within(0, 2)


def log_losses(rows: Predictions, outcomes: Ints) -> Floats:
    """Each row's log loss, were these its outcomes."""
    if rows.logits is None:
        return incurred(_log, rows.prob, outcomes) if rows.binary else _log(at_labels(rows.prob, outcomes))[1]
    if rows.binary:
        return np.logaddexp(0, np.where(outcomes, -rows.logits, rows.logits))
    return -at_labels(log_softmax(rows.logits), outcomes)


def brier_losses(rows: Predictions, outcomes: Ints) -> Floats:
    """Each row's Brier score, were these its outcomes."""
    if rows.binary:
        return np.square(rows.prob - outcomes)
    own = at_labels(rows.prob, outcomes)
    others = np.maximum(np.einsum("ij,ij->i", rows.prob, rows.prob) - own**2, 0)
    return others + (1 - own) ** 2


def scaled_brier_of(rows: Predictions, brier: float) -> Figure:
    """One less the Brier score over that of the base rate, with limits on the log of that ratio."""
    cells, rate = rows.cells, rows.counts.totals[1] / rows.counts.total
    if not (0 < rate < 1 and brier > 1e-12):
        return Figure()
    reference = rate - rate**2
    relative = np.square(cells.labels - cells.prob) / brier - np.square(cells.labels - rate) / reference
    spread = mean_and_variance(cells, relative)[1]
    rarer = cells.effective_size * min(rate, 1 - rate) / spread.design_effect
    unseen = 1 / rarer  # one more event could have gone either way
    reach, ratio = min(Z * math.sqrt(spread.adjusted + unseen**2), 50), brier / reference
    return Figure(1 - ratio, 1 - ratio * math.exp(reach), 1 - ratio * math.exp(-reach))


def base_rate(rows: Predictions) -> Figure:
    """The share of positives; with three or more classes, how often the top class is right."""
    return rate_of(rows.cells)


def mean_penalty(rows: Predictions, penalty: Penalty, unseen: float) -> Figure:
    """The exact mean, inside an interval whose width is worked out on the cells."""
    counts, cells = rows.counts, rows.cells
    value = total_penalty(penalty, counts.score, counts.negatives, counts.positives) / counts.total
    if math.isinf(value):
        return Figure(value, value, value)
    on_cells = mean_of(cells, incurred(penalty, cells.prob, cells.labels), unseen=unseen)
    return on_cells.moved_to(value).within(0, math.inf)


def incurred(penalty: Penalty, prob: Any, labels: Ints) -> Floats:
    if_negative, if_positive = penalty(prob)
    return np.where(labels, if_positive, if_negative)


def total_penalty(penalty: Penalty, prob: Any, negatives: Any, positives: Any) -> float:
    """The sum over outcomes. One that never happened adds nothing, even where its penalty is infinite."""
    total = 0.0
    for block in row_blocks(len(prob), _BLOCK) if len(prob) else ():
        for cost, weight in zip(penalty(prob[block]), (negatives[block], positives[block]), strict=True):
            finite = np.where(weight > 0, cost, 0) if cost.max() == np.inf else cost
            total += float(np.einsum("i,i", weight, finite))
    return total
