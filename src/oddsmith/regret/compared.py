"""What counted errors prove: the cost of a set of decisions, and the least that better ones would save."""

from typing import Any

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.data.dataset import Dataset
from oddsmith.data.inputs import check_weights, matched
from oddsmith.data.labels import Labels, encode
from oddsmith.decisions import ErrorCosts, error_costs
from oddsmith.errors import InputError
from oddsmith.metrics.intervals import Figure, mean_of, rate_lower, rate_upper, signed_mean_of, unseen_amount
from oddsmith.regret.known import flags
from oddsmith.regret.result import INDEPENDENT, Regret, failure_chance

_MEANING = "the least that the best possible model saves"


def challenger_lower(
    y: Any,
    decision: Any,
    challenger: Any,
    *,
    cost_miss: Any = 1,
    cost_false_alarm: Any = 1,
    confidence: float = 0.95,
    challengers: int = 1,
    weight: Any = None,
    count: Any = None,
    positive: Any = None,
    classes: Any = None,
) -> Regret:
    """The least that the best possible model saves over `decision`, as a `challenger`'s decisions show.

    Zero means no evidence, not that nothing is left. Under weights, or costs that differ by row, it is an
    estimate.

    Parameters
    ----------
    y : column
        The outcomes, of two classes.
    decision, challenger : column
        Each model's decisions: True to flag, or a class.
    cost_miss, cost_false_alarm : float or column, default 1
        The costs of the two errors.
    confidence : float, default 0.95
    challengers : int, default 1
        How many challengers were tried.
    weight, count, positive, classes : optional
        As in `oddsmith.audit`.

    Returns
    -------
    Regret

    Examples
    --------
    >>> y = [0, 1] * 500
    >>> 0.45 < challenger_lower(y, decision=[0] * 1000, challenger=y).value < 0.5
    True
    """
    y, decision, challenger, cost_miss, cost_false_alarm, weight, count = matched(
        y=y,
        decision=decision,
        challenger=challenger,
        cost_miss=cost_miss,
        cost_false_alarm=cost_false_alarm,
        weight=weight,
        count=count,
    ).values()
    labels, costs = _checked(y, cost_miss, cost_false_alarm, positive, classes)
    rows = len(labels.codes)
    ours = flags(decision, rows, name="decision", classes=labels.classes)
    theirs = flags(challenger, rows, name="challenger", classes=labels.classes)
    data = Dataset(None, labels.codes, 2, *check_weights(weight, count, rows))
    if challengers < 1:
        raise InputError(f"challengers is {challengers}. Give the number that were tried, 1 or more.")
    return challenger_regret(
        data, ours, theirs, costs, confidence, independent=weight is None, tried=challengers
    )


def challenger_regret(
    data: Dataset[Any],
    ours: Ints,
    theirs: Ints,
    costs: ErrorCosts,
    confidence: float,
    *,
    independent: bool,
    tried: int = 1,
) -> Regret:
    """The best model beats any mixture of the two, so each kind of disagreement counts only if it pays."""
    delta = failure_chance(confidence) / tried
    if costs.per_row or not independent:
        changes = (np.minimum(ours, theirs), np.maximum(ours, theirs))  # its flags dropped, and those added
        limits = [_least_saving(data, costs, ours, changed, delta / 2) for changed in changes]
        return Regret(sum(limits), "estimate", _MEANING)
    table = np.bincount(4 * ours + 2 * theirs + data.labels, data.mass, 8).reshape(2, 2, 2)
    (wrongly_added, rightly_added), (rightly_dropped, wrongly_dropped) = table[0, 1], table[1, 0]

    def least(right: float, wrong: float, even: float, chance: float) -> float:
        share = rate_lower(right + wrong, table.sum(), 0.1 * chance)
        return float(share * max(rate_lower(right, right + wrong, 0.9 * chance) - even, 0))

    if costs.miss == costs.false_alarm:
        value = least(rightly_added + rightly_dropped, wrongly_added + wrongly_dropped, 0.5, delta)
    else:
        value = least(rightly_added, wrongly_added, costs.threshold, delta / 2)
        value += least(rightly_dropped, wrongly_dropped, 1 - costs.threshold, delta / 2)
    return Regret((costs.miss + costs.false_alarm) * value, "bound", _MEANING, confidence, INDEPENDENT)


def _least_saving(data: Dataset[Any], costs: ErrorCosts, ours: Ints, theirs: Ints, tail: float) -> float:
    possible = _by_outcome(costs, ours) - _by_outcome(costs, theirs)
    unseen = unseen_amount(data, -possible), unseen_amount(data, possible)
    return max(signed_mean_of(data, np.choose(data.labels, possible), unseen=unseen, tail=tail).low, 0.0)


def _by_outcome(costs: ErrorCosts, flagged: Ints) -> Floats:
    return np.array([costs.incurred(np.full(len(flagged), outcome), flagged) for outcome in (0, 1)])


def expected_cost(
    y: Any,
    decision: Any,
    *,
    cost_miss: Any = 1,
    cost_false_alarm: Any = 1,
    confidence: float = 0.95,
    positive: Any = None,
    classes: Any = None,
) -> Figure:
    """The cost per row, between limits that hold at any sample size. With costs by row, an estimate.

    Parameters
    ----------
    y : column
        The outcomes, of two classes.
    decision : column
        True to flag, or a class.
    cost_miss, cost_false_alarm : float or column, default 1
        The costs of the two errors.
    confidence : float, default 0.95
    positive, classes : optional
        As in `oddsmith.audit`.

    Returns
    -------
    Figure
        Its `value`, between `low` and `high`.

    Examples
    --------
    >>> expected_cost([0, 0, 1, 1], [1, 0, 0, 1], cost_miss=5).value
    1.5
    """
    y, decision, cost_miss, cost_false_alarm = matched(
        y=y, decision=decision, cost_miss=cost_miss, cost_false_alarm=cost_false_alarm
    ).values()
    labels, costs = _checked(y, cost_miss, cost_false_alarm, positive, classes)
    rows, delta = len(labels.codes), failure_chance(confidence)
    flagged = flags(decision, rows, name="decision", classes=labels.classes)
    if costs.per_row:
        data = Dataset(None, labels.codes, 2)
        unseen = unseen_amount(data, _by_outcome(costs, flagged))
        return mean_of(data, costs.incurred(labels.codes, flagged), unseen=unseen, tail=delta / 2)
    errors = np.array([np.sum(flagged < labels.codes), np.sum(flagged > labels.codes)])
    prices = np.array([costs.miss, costs.false_alarm])
    if costs.miss == costs.false_alarm:
        errors, prices = errors.sum(keepdims=True), prices[:1]
    low, high = (prices @ limit(errors, rows, delta / 2 / len(errors)) for limit in (rate_lower, rate_upper))
    return Figure(float(prices @ errors / rows), float(low), float(high), "bound")


def _checked(y: Any, miss: Any, false_alarm: Any, positive: Any, classes: Any) -> tuple[Labels, ErrorCosts]:
    labels = encode(y, positive=positive, classes=classes)
    if not labels.binary:
        raise InputError("Regret is for two classes. Name one class as positive to set it against the rest.")
    return labels, error_costs(miss, false_alarm, rows=len(labels.codes))
