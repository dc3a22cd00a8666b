"""What every threshold on a score would have cost, and which would have been best."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from oddsmith.arrays import Floats, Ints, logit, sigmoid
from oddsmith.data.inputs import check_weights, matched
from oddsmith.decisions.costs import ErrorCosts, error_costs
from oddsmith.metrics.counts import Counts, pool, row_mass, running
from oddsmith.metrics.intervals import Z
from oddsmith.metrics.predictions import predictions, scored
from oddsmith.metrics.ranking import even_cuts

_POINTS = 400
_TRIFLE = 0.01  # a share of the least cost that is not worth moving a threshold for


@dataclass(frozen=True)
class BestThreshold:
    """The threshold that was cheapest on these rows, and its cost per row. Infinity flags nobody."""

    threshold: float
    cost: float


@dataclass(frozen=True, eq=False)
class CostCurve:
    """The cost per row of flagging at each `threshold`, beside flagging everyone and nobody.

    Thresholds within `similar` cost no more than the best by what chance explains (95%), or by 1%.
    """

    threshold: Floats
    cost: Floats
    flag_all: float
    flag_none: float
    best: BestThreshold
    similar: tuple[float, float]


@dataclass(frozen=True, eq=False)
class NetBenefit:
    """Vickers and Elkin's (2006) decision curve: hits per row, less false alarms at the threshold's odds."""

    threshold: Floats
    model: Floats
    flag_all: Floats


@dataclass(frozen=True, eq=False)
class Stakes:
    """Sorted counts with their prices. Costs that differ by row are folded into the counts' weights."""

    counts: Counts
    miss: float
    false_alarm: float
    total: float  # the weight of all the rows

    def cost(self, cuts: Any = slice(None)) -> Any:
        """The cost per row of leaving unflagged the lowest `cuts` scores."""
        negatives, positives = self.counts.below
        false_alarms = negatives[-1] - negatives[cuts]
        return self.miss / self.total * positives[cuts] + self.false_alarm / self.total * false_alarms

    @cached_property
    def best_cut(self) -> int:
        """Of equally cheap cuts, the one that flags the fewest."""
        cost = self.cost()
        return int(np.flatnonzero(cost <= cost.min() * (1 + 1e-12))[-1])

    @property
    def best(self) -> BestThreshold:
        cut = self.best_cut
        return BestThreshold(float(self.counts.thresholds(np.array(cut))), float(self.cost(cut)))


def stakes(
    score: Floats, outcome: Ints, costs: ErrorCosts, weight: Floats | None, count: Floats | None
) -> Stakes:
    if not costs.per_row:
        counts = pool(score, outcome, weight, count)
        return Stakes(counts, costs.miss, costs.false_alarm, counts.total)
    mass = row_mass(weight, count)
    total = float(len(score) if mass is None else mass.sum())
    at_stake = costs.incurred(outcome, 1 - outcome) * (1 if weight is None else weight)
    if not (unit := float((at_stake if count is None else at_stake * (count > 0)).max())):
        return Stakes(pool(score, outcome, weight, count), 0.0, 0.0, total)
    return Stakes(pool(score, outcome, at_stake / unit, count), unit, unit, total)


def best_threshold(
    y: Any,
    score: Any,
    *,
    cost_miss: Any = 1,
    cost_false_alarm: Any = 1,
    weight: Any = None,
    positive: Any = None,
    classes: Any = None,
) -> BestThreshold:
    """The cheapest of all rules "flag when score >= threshold" on these rows, flagging nobody included.

    Its cost was chosen to be low, so expect a little more on new rows.

    Parameters
    ----------
    y, score : column
        The outcomes, of two classes, and a score that rises with the risk.
    cost_miss, cost_false_alarm : float or column, default 1
        The costs of the two errors.
    weight, positive, classes : optional
        As in `oddsmith.audit`.

    Returns
    -------
    BestThreshold
        Its `threshold`, which is infinite to flag nobody, and its `cost` per row.

    Examples
    --------
    >>> best_threshold([0, 0, 1, 0, 1], [1, 2, 3, 4, 5], cost_miss=5).cost
    0.2
    """
    return checked_stakes(y, score, cost_miss, cost_false_alarm, weight, positive, classes).best


def cost_curve(
    y: Any,
    score: Any,
    *,
    cost_miss: Any = 1,
    cost_false_alarm: Any = 1,
    weight: Any = None,
    positive: Any = None,
    classes: Any = None,
) -> CostCurve:
    """The cost at some 400 thresholds, with the best of all thresholds and those that cost about the same.

    Parameters
    ----------
    y, score : column
        The outcomes, of two classes, and a score that rises with the risk.
    cost_miss, cost_false_alarm : float or column, default 1
        The costs of the two errors.
    weight, positive, classes : optional
        As in `oddsmith.audit`.

    Returns
    -------
    CostCurve
        The `cost` per row at each `threshold`. `plots.cost_curve` draws it.

    Examples
    --------
    >>> curve = cost_curve([0, 0, 1, 0, 1], [1, 2, 3, 4, 5], cost_miss=5)
    >>> curve.best.cost, curve.flag_none
    (0.2, 2.0)
    """
    return cost_curve_of(checked_stakes(y, score, cost_miss, cost_false_alarm, weight, positive, classes))


def net_benefit(
    y: Any, prob: Any, *, weight: Any = None, positive: Any = None, classes: Any = None
) -> NetBenefit:
    """The benefit of acting on the probabilities, for a reader whose costs imply any of these thresholds.

    Parameters
    ----------
    y, prob : column
        The outcomes, of two classes, and P(positive).
    weight, positive, classes : optional
        As in `oddsmith.audit`.

    Returns
    -------
    NetBenefit
        The benefit per row of the `model`, and of `flag_all`, at each `threshold`. `plots.net_benefit` draws
        it.

    Examples
    --------
    >>> float(net_benefit([0, 0, 0, 1], [0.1, 0.1, 0.1, 0.9]).model.max())
    0.25
    """
    rows = predictions(y, prob, weight=weight, positive=positive, classes=classes)
    return net_benefit_of(rows.needs_two_classes("Net benefit").counts)


def cost_curve_of(priced: Stakes, design_effect: float = 1.0) -> CostCurve:
    counts, best = priced.counts, priced.best_cut
    cuts = np.union1d(even_cuts(counts, _POINTS), [best])
    cost, least = priced.cost(cuts), priced.cost(best)
    # Two thresholds differ only on the rows between them, so only those rows make the comparison noisy.
    sums = counts.below if counts.squares is None else map(running, counts.squares)
    negatives, positives = (np.sqrt(design_effect * np.abs(below[cuts] - below[best])) for below in sums)
    error = np.hypot(priced.false_alarm * negatives, priced.miss * positives) / priced.total
    similar = counts.thresholds(cuts[cost - least <= np.maximum(Z * error, _TRIFLE * least)])
    ends = (float(similar[0]), float(similar[-1]))
    return CostCurve(counts.thresholds(cuts), cost, float(cost[0]), float(cost[-1]), priced.best, ends)


def net_benefit_of(counts: Counts) -> NetBenefit:
    (negatives, positives), total = counts.totals, counts.total
    lowest = logit(np.clip(positives / total / 20, 1e-6, 0.01))
    threshold = np.union1d(sigmoid(np.linspace(lowest, 0, 100)), np.arange(1, 100) / 100)
    false_alarms, hits = (below[-1] - below[counts.cut(threshold)] for below in counts.below)
    odds = threshold / (1 - threshold)
    return NetBenefit(threshold, (hits - odds * false_alarms) / total, (positives - odds * negatives) / total)


def checked_stakes(
    y: Any,
    score: Any,
    miss: Any,
    false_alarm: Any,
    weight: Any,
    positive: Any,
    classes: Any,
    count: Any = None,
) -> Stakes:
    y, score, miss, false_alarm, weight, count = matched(
        y=y, score=score, cost_miss=miss, cost_false_alarm=false_alarm, weight=weight, count=count
    ).values()
    outcome, values = scored(y, score, positive=positive, classes=classes)
    costs = error_costs(miss, false_alarm, rows=len(values))
    return stakes(values, outcome, costs, *check_weights(weight, count, len(values)))
