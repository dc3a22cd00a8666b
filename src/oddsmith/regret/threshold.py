"""How much could another threshold on the same score save? This says nothing about other scores."""

import math
from typing import Any

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.decisions.curves import Stakes, checked_stakes
from oddsmith.errors import InputError
from oddsmith.metrics.intervals import rate_upper
from oddsmith.regret.result import INDEPENDENT, Regret, failure_chance

_BRANCHES = 8


def threshold_upper(
    y: Any,
    score: Any,
    *,
    threshold: float,
    cost_miss: Any = 1,
    cost_false_alarm: Any = 1,
    confidence: float = 0.95,
    weight: Any = None,
    count: Any = None,
    positive: Any = None,
    classes: Any = None,
) -> Regret:
    """The most that any other threshold saves over flagging at `score >= threshold`.

    Under weights, or costs that differ by row, no bound holds, and the saving in hindsight is given as an
    estimate. `count` says how many times each row was seen, and keeps the bound.

    Parameters
    ----------
    y, score : column
        The outcomes, of two classes, and a score that rises with the risk.
    threshold : float
        The one in use, fixed before the rows were seen.
    cost_miss, cost_false_alarm : float or column, default 1
        The costs of the two errors.
    confidence : float, default 0.95
    weight, count, positive, classes : optional
        As in `oddsmith.audit`.

    Returns
    -------
    Regret

    Examples
    --------
    >>> found = threshold_upper([0, 1] * 500, [0.2, 0.4] * 500, threshold=0.5)
    >>> found.kind, round(found.value, 1)
    ('bound', 0.5)
    """
    priced = checked_stakes(y, score, cost_miss, cost_false_alarm, weight, positive, classes, count)
    if math.isnan(threshold):
        raise InputError("threshold is not a number. Give the score at and above which rows are flagged.")
    return threshold_regret(priced, threshold, confidence, independent=priced.counts.squares is None)


def threshold_regret(priced: Stakes, threshold: float, confidence: float, *, independent: bool) -> Regret:
    """Moving the threshold flips one band of rows, and saves mass * (rate - break-even) on it.

    The best threshold of the population is not random, so limits on the mass and the rate need hold only
    for its one band. The largest product over all bands includes that one, with no union bound.
    """
    delta, cut = failure_chance(confidence), int(priced.counts.cut(threshold))
    if not independent:
        return Regret(hindsight(priced, cut), "estimate", "what the best threshold saved in hindsight")
    negatives, positives = priced.counts.below
    scale = priced.miss + priced.false_alarm
    downward = (positives[cut] - positives[cut::-1], negatives[cut] - negatives[cut::-1])
    upward = (negatives[cut:] - negatives[cut], positives[cut:] - positives[cut])
    most = _largest_saving(*downward, priced.false_alarm / scale, priced.total, delta, 0.0)
    most = _largest_saving(*upward, priced.miss / scale, priced.total, delta, most)
    return Regret(scale * most, "bound", "the most that another threshold saves", confidence, INDEPENDENT)


def hindsight(priced: Stakes, cut: int) -> float:
    """What the best cut saved on these very rows. It was chosen on them, so this runs high."""
    return max(float(priced.cost(cut) - priced.cost(priced.best_cut)), 0.0)


def _largest_saving(
    gains: Floats, losses: Floats, even: float, rows: float, delta: float, best: float
) -> float:
    """The largest limit over nested bands, in which `gains` rows are put right and `losses` put wrong.

    Both only grow, so a stretch of bands can do no better than its last gains with its first losses.
    That rules out nearly all of them, and few Beta quantiles are ever computed.
    """

    def limit(first: Any, last: Any) -> Floats:
        mass = rate_upper(gains[last] + losses[last], rows, 0.1 * delta)
        return mass * (rate_upper(gains[last], gains[last] + losses[first], 0.9 * delta) - even)

    first, last = np.array([0]), np.array([len(gains) - 1])
    while len(first):
        edges = first[:, None] + (last - first + 1)[:, None] * np.arange(_BRANCHES + 1) // _BRANCHES
        filled = edges[:, 1:] > edges[:, :-1]
        first, last = edges[:, :-1][filled], edges[:, 1:][filled] - 1
        best = max(best, float(limit(last, last).max()))
        promising = (last > first) & (limit(first, last) > best)
        first, last = first[promising], last[promising]
    return best
