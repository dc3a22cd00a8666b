"""How well scores rank positives above negatives: the ROC curve and the area under it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from oddsmith.arrays import Floats, logit, sigmoid
from oddsmith.data.inputs import check_weights
from oddsmith.metrics.counts import Counts, pool
from oddsmith.metrics.intervals import TAIL, Figure
from oddsmith.metrics.predictions import Predictions, scored

_CELLS = 50_000


@dataclass(frozen=True, eq=False)
class Roc:
    """The shares of negatives and of positives that are flagged at each threshold, from none to all."""

    threshold: Floats
    false_alarm_rate: Floats
    hit_rate: Floats


def auc(y: Any, prob: Any, *, weight: Any = None, positive: Any = None, classes: Any = None) -> float:
    """The chance that a positive outranks a negative, ties counting half. Any score will do for `prob`.

    It is NaN where only one class is present.
    """
    return _area(_counts(y, prob, weight, positive, classes)).value


def roc(y: Any, prob: Any, *, weight: Any = None, positive: Any = None, classes: Any = None) -> Roc:
    """The ROC curve, with a point for every distinct score."""
    return roc_of(_counts(y, prob, weight, positive, classes))


def auc_of(rows: Predictions) -> Figure:
    return _area(rows.ranked)


def roc_of(counts: Counts, points: int | None = None) -> Roc:
    """The curve, thinned if asked to about `points` that are evenly spread along each of its axes."""
    cuts = np.arange(len(counts.score) + 1) if points is None else even_cuts(counts, points)
    cuts = cuts[::-1]
    false_alarms, hits = (1 - below[cuts] / (below[-1] or np.nan) for below in counts.below)
    return Roc(counts.thresholds(cuts), false_alarms, hits)


def even_cuts(counts: Counts, points: int) -> Any:
    """About `points` cuts, from none of the scores to all, that divide each class into equal shares."""
    shares = np.linspace(0, 1, points // 2) * (1 - 1e-12)
    found = [np.searchsorted(below, shares * below[-1]) for below in counts.below]
    return np.unique(np.concatenate([[0, len(counts.score)], *found]))


def _counts(y: Any, score: Any, weight: Any, positive: Any, classes: Any) -> Counts:
    outcome, values = scored(y, score, positive=positive, classes=classes)
    return pool(values, outcome, *check_weights(weight, None, len(values)))


def _area(counts: Counts) -> Figure:
    """With the variance of DeLong, DeLong and Clarke-Pearson (1988), on the log-odds scale."""
    negatives, positives = counts.totals
    if not (negatives and positives):
        return Figure()
    wins = counts.positives @ counts.below[0][:-1] + counts.positives @ counts.negatives / 2
    area = min(float(wins / negatives / positives), 1.0)
    # The variance needs the share of the other class that each row outranks, to no more than a few digits.
    cuts = np.linspace(0, len(counts.score), min(len(counts.score), _CELLS) + 1).round().astype(int)
    beaten, beaten_by = ((below[cuts[:-1]] + below[cuts[1:]]) / (2 * below[-1]) for below in counts.below)
    squares = [np.add.reduceat(square, cuts[:-1]) for square in counts.squared]
    variance = squares[1] @ np.square(beaten - area) / positives**2
    variance += squares[0] @ np.square(1 - beaten_by - area) / negatives**2
    pairs = min(total / row for total, row in zip(counts.totals, counts.typical_weights, strict=True))
    # However clean the ranking, it rests on only so many independent pairs.
    cleanest = TAIL ** (1 / pairs)
    low, high = min(area, cleanest), max(area, 1 - cleanest)
    if 1e-12 < area < 1 - 1e-12:
        spare = max(pairs - 1, 1)
        reach = stdtrit(spare, 1 - TAIL) * math.sqrt(variance * pairs / spare) / (area * (1 - area))
        low, high = min(low, sigmoid(logit(area) - reach)), max(high, sigmoid(logit(area) + reach))
    return Figure(area, float(low), float(high))
