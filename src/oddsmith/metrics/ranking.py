"""How well scores rank positives above negatives: the ROC curve, the area under it, and their kin."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import stdtrit

from oddsmith.arrays import Floats, Ints, logit, sigmoid
from oddsmith.data.inputs import check_weights, matched
from oddsmith.metrics.counts import Counts, pool
from oddsmith.metrics.intervals import Figure, Z
from oddsmith.metrics.predictions import Predictions, scored
from oddsmith.metrics.variance import TAIL, sums_by_label, variance
from oddsmith.threads import row_blocks

_BLOCK = 1 << 16  # scores that are worked on at once, so that the temporaries stay in the cache


@dataclass(frozen=True, eq=False)
class Roc:
    """The shares of negatives and of positives that are flagged at each threshold, from none to all."""

    threshold: Floats
    false_alarm_rate: Floats
    hit_rate: Floats


def auc(y: Any, prob: Any, *, weight: Any = None, positive: Any = None, classes: Any = None) -> float:
    """The chance that a positive outranks a negative, ties counting half. It is NaN with only one class.

    Parameters
    ----------
    y, prob : column
        The outcomes, of two classes, and a score that rises with the risk.
    weight, positive, classes : optional
        As in `oddsmith.audit`.

    Returns
    -------
    float

    Examples
    --------
    >>> auc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.75
    """
    return _area(_counts(y, prob, weight, positive, classes))


def roc(y: Any, prob: Any, *, weight: Any = None, positive: Any = None, classes: Any = None) -> Roc:
    """The ROC curve, with a point for every distinct score.

    Parameters
    ----------
    y, prob : column
        The outcomes, of two classes, and a score that rises with the risk.
    weight, positive, classes : optional
        As in `oddsmith.audit`.

    Returns
    -------
    Roc
        Its `false_alarm_rate` and `hit_rate` at each `threshold`. `plots.roc` draws it.

    Examples
    --------
    >>> roc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8]).hit_rate.tolist()
    [0.0, 0.5, 0.5, 1.0, 1.0]
    """
    return roc_of(_counts(y, prob, weight, positive, classes))


def auc_of(rows: Predictions) -> Figure:
    return _auc(rows, _Ranks.of(rows.cells))


def ranking_of(rows: Predictions) -> dict[str, Figure]:
    ranks = _Ranks.of(rows.cells)
    area = _auc(rows, ranks)
    return {
        "auc": area,
        "gini": Figure(2 * area.value - 1, 2 * area.low - 1, 2 * area.high - 1),
        "ks": _kolmogorov_smirnov(rows, ranks),
        "average_precision": _average_precision(rows, ranks),
    }


def auc_contributions(rows: Predictions) -> Floats:
    """Each row's contribution to the AUC. Those of two models, subtracted, give DeLong's paired variance."""
    return _Ranks.of(rows).auc_contributions()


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
    y, score, weight = matched(y=y, prob=score, weight=weight).values()
    outcome, values = scored(y, score, positive=positive, classes=classes)
    return pool(values, outcome, *check_weights(weight, None, len(values)))


@dataclass(frozen=True, eq=False)
class _Ranks:
    """Each row's place among the distinct scores, lowest first, and the weight of each class at each."""

    labels: Ints
    place: Ints
    mass: Floats  # (2, distinct scores)

    @classmethod
    def of(cls, rows: Predictions) -> "_Ranks":
        scores, place = np.unique(rows.ranking, return_inverse=True)
        return cls(rows.labels, place, sums_by_label(rows, place, len(scores))[0])

    @property
    def totals(self) -> Floats:
        return self.mass.sum(axis=1, keepdims=True)

    def by_row(self, by_label_and_place: Any) -> Floats:
        return by_label_and_place[self.labels, self.place]

    def auc_contributions(self) -> Floats:
        """From the share of the other class that each row outranks (DeLong and others 1988)."""
        below = (self.mass.cumsum(axis=1) - self.mass / 2) / self.totals
        area = self.mass[1] @ below[0] / self.totals[1]
        return self.by_row((np.array([1 - below[1], below[0]]) - area) / self.totals)


def _area(counts: Counts) -> float:
    negatives, positives = counts.totals
    if not (negatives and positives):
        return math.nan
    wins = counts.positives @ counts.below[0][:-1] + counts.positives @ counts.negatives / 2
    return min(float(wins / negatives / positives), 1.0)


def _class_sizes(counts: Counts) -> Floats:
    """The effective number of negatives and of positives, were the rows independent."""
    return np.divide(counts.totals, counts.typical_weights)


def _auc(rows: Predictions, ranks: _Ranks) -> Figure:
    if math.isnan(area := _area(rows.ranked)):
        return Figure()
    spread = variance(rows.cells, ranks.auc_contributions())
    return _share(area, spread.adjusted, _class_sizes(rows.ranked).min() / spread.design_effect)


def _share(value: float, variance: float, cases: float) -> Figure:
    """Limits on the log-odds scale for a mean over `cases` independent shares, however clean they all are."""
    cleanest = TAIL ** (1 / cases)
    low, high = min(value, cleanest), max(value, 1 - cleanest)
    if 1e-12 < value < 1 - 1e-12:
        spare = max(cases - 1, 1)
        reach = stdtrit(spare, 1 - TAIL) * math.sqrt(variance * (spare + 1) / spare) / (value * (1 - value))
        low, high = min(low, sigmoid(logit(value) - reach)), max(high, sigmoid(logit(value) + reach))
    return Figure(value, float(low), float(high))


def _kolmogorov_smirnov(rows: Predictions, ranks: _Ranks) -> Figure:
    """The widest gap between the classes' distributions of the score.

    Picking the widest inflates it, so the lower limit allows for chance at every threshold at once.
    """
    counts = rows.ranked
    if not all(counts.totals):
        return Figure()
    negatives, positives = counts.below
    gap = max(
        float(np.abs(negatives[block] / negatives[-1] - positives[block] / positives[-1]).max())
        for block in row_blocks(len(negatives), _BLOCK)
    )
    shares = ranks.mass.cumsum(axis=1) / ranks.totals
    widest = int(np.abs(shares[0] - shares[1]).argmax())
    below = np.arange(shares.shape[1]) <= widest
    contributions = ranks.by_row((below - shares[:, [widest]]) / ranks.totals * [[1], [-1]])
    error = math.sqrt(variance(rows.cells, contributions).design_effect * (1 / _class_sizes(counts)).sum())
    return Figure(gap, gap - math.sqrt(-math.log(TAIL) / 2) * error, gap + Z * error / 2).within(0, 1)


def _average_precision(rows: Predictions, ranks: _Ranks) -> Figure:
    """The mean over positives of the precision at their score, with no interpolation."""
    counts = rows.ranked
    (negatives, positives), value = counts.totals, 0.0
    if not (negatives and positives):
        return Figure()
    for block in row_blocks(len(counts.score), _BLOCK):
        false_alarms, hits = (below[-1] - below[:-1][block] for below in counts.below)
        value += float(counts.positives[block] @ (hits / np.maximum(hits + false_alarms, 1e-300))) / positives
    flagged = ranks.mass[:, ::-1].cumsum(axis=1)[:, ::-1]
    precision, step = flagged[1] / flagged.sum(axis=0), ranks.mass[1] / flagged.sum(axis=0)
    # A row changes the precision at every threshold that flags it, and a positive adds one of its own.
    effects = [-np.cumsum(step * precision), np.cumsum(step * (1 - precision)) + precision - value]
    spread = variance(rows.cells, ranks.by_row(np.array(effects) / positives))
    found = _share(min(value, 1.0), spread.adjusted, _class_sizes(counts)[1] / spread.design_effect)
    # Negatives that stand for many are seldom seen at the top, so the lower limit allows for one more there.
    heavy = counts.typical_weights[0] * ranks.totals.sum() / (negatives + positives)
    unseen = float(ranks.mass[1] @ (precision * heavy / (flagged.sum(axis=0) + heavy)) / ranks.mass[1].sum())
    return replace(found, low=max(found.value - math.hypot(found.value - found.low, unseen), 0.0))
