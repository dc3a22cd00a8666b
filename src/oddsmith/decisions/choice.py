"""From probabilities and costs to the cheapest action, within a capacity if there is one."""

from collections.abc import Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oddsmith.arrays import Floats, Ints
from oddsmith.data.inputs import check_length, check_probabilities
from oddsmith.data.labels import factorize
from oddsmith.decisions.capacity import Capacity, Queue, admitted
from oddsmith.decisions.costs import CostMatrix, Costs, ErrorCosts, error_costs
from oddsmith.decisions.matrix import cost_matrix
from oddsmith.errors import InputError


class Decisions(NamedTuple):
    """Row i gets `actions[codes[i]]`."""

    actions: Sequence[Any]
    codes: Ints

    def to_numpy(self) -> NDArray[Any]:
        same_type = len(set(map(type, self.actions))) == 1
        return np.array(self.actions, dtype=None if same_type else object)[self.codes]


def threshold(*, cost_miss: Any = 1, cost_false_alarm: Any = 1) -> Any:
    """The probability at and above which flagging is cheapest.

    Parameters
    ----------
    cost_miss, cost_false_alarm : float or column, default 1
        The costs of the two errors.

    Returns
    -------
    float or ndarray
        One for each row if the costs are.

    Examples
    --------
    >>> threshold(cost_miss=9)
    0.1
    """
    return error_costs(cost_miss, cost_false_alarm).threshold


def decide(
    prob: Any,
    *,
    cost_miss: Any = None,
    cost_false_alarm: Any = None,
    costs: Any = None,
    classes: Sequence[Any] | None = None,
    threshold: float | None = None,
    capacity: float | str | None = None,
    per: Any = None,
    limited: Any = None,
) -> NDArray[Any]:
    """The action of least expected cost for each row. With no costs, every error costs 1.

    Parameters
    ----------
    prob : column or matrix
        P(positive), or a column for each of `classes`. Of two classes, the second is positive.
    cost_miss, cost_false_alarm : float or column
        The costs of the two errors.
    costs : mapping, frame or array
        Instead, the cost of each action under each true class. A mapping's cell may have a value a row.
    classes : list of labels
    threshold : float
        Flag at this probability and above, whatever the costs.
    capacity, per : int or share, and column
        The most rows to flag, such as 40 or "10%", in all or for each value of `per`. Those with the most to
        save come first, and of equals the earlier row.
    limited : label
        The action of a matrix that the capacity limits. By default, the one action that is not a class.

    Returns
    -------
    ndarray
        True to flag, or a class if `classes` are named, or an action of the matrix.

    Examples
    --------
    >>> from oddsmith.decisions import decide
    >>> decide([0.05, 0.2, 0.3, 0.4], cost_miss=9, capacity="50%").tolist()
    [False, False, True, True]
    """
    checked = check_probabilities([prob] if np.isscalar(prob) else prob)
    width = 2 if checked.ndim == 1 else checked.shape[1]
    if classes is None:
        classes = (False, True) if checked.ndim == 1 else range(width)
    if len(classes) != width:
        raise InputError(f"prob speaks of {width} classes, but classes lists {len(classes)}.")
    rule = resolve_costs(classes, cost_miss, cost_false_alarm, costs, rows=len(checked))
    if threshold is None:
        chosen = rule.choose(checked)
    else:
        risk = checked if checked.ndim == 1 else checked[:, 1]
        chosen = (risk >= check_threshold(threshold, rule)).view(np.int8)
    return Decisions(rule.actions, within_capacity(chosen, checked, rule, capacity, per, limited)).to_numpy()


def check_threshold(threshold: Any, costs: Costs) -> float:
    if not isinstance(costs, ErrorCosts):
        raise InputError(
            "A threshold needs two classes and two actions. "
            "Name one class with positive (--positive), or leave the decision to the costs."
        )
    if not (isinstance(threshold, Real) and 0 <= float(threshold) <= 1):
        raise InputError(
            f"threshold is {threshold}. Give a probability between 0 and 1, such as 0.1 for 10%."
        )
    return float(threshold)


def within_capacity(
    chosen: Ints, prob: Floats, costs: Costs, capacity: Any, per: Any = None, limited: Any = None
) -> Ints:
    """Rows beyond the capacity get their next cheapest action. The options are those of `decide`."""
    if capacity is None:
        if per is not None or limited is not None:
            raise InputError("per (--per) and limited (--limited) describe a capacity. Give capacity too.")
        return chosen
    group = np.zeros(len(prob), np.int8) if per is None else factorize(per, name="per")[0]
    check_length(group, len(prob), name="per")
    queue, places = Queue.of(chosen, prob, costs, limited), Capacity.of(capacity).places(np.bincount(group))
    refused = ~admitted(queue.saving, group[queue.rows], places)
    codes = chosen.copy()
    codes[queue.rows[refused]] = queue.fallback[refused]
    return codes


def resolve_costs(
    classes: Sequence[Any],
    cost_miss: Any = None,
    cost_false_alarm: Any = None,
    costs: Any = None,
    *,
    rows: int | None = None,
) -> Costs:
    """The one set of costs that a user's options describe."""
    classes = tuple(np.asarray(classes).tolist() if isinstance(classes, np.ndarray) else classes)
    priced = cost_miss is not None or cost_false_alarm is not None
    if priced and costs is not None:
        raise InputError("Give either a cost matrix or the costs of a miss and a false alarm, not both.")
    if priced and len(classes) > 2:
        raise InputError(
            f"A miss and a false alarm need two classes, and there are {len(classes)}. "
            "Give a cost matrix with costs (--costs), or name one class with positive (--positive)."
        )
    if costs is not None:
        return _simplest(cost_matrix(costs, classes, rows))
    if len(classes) > 2:
        return CostMatrix(classes, classes)
    return error_costs(cost_miss, cost_false_alarm, rows=rows, actions=classes)


def _simplest(matrix: CostMatrix) -> Costs:
    """Two actions, each free for one of two classes, are a miss and a false alarm under other names."""
    values = matrix.values
    if values is None or values.shape != (2, 2):
        return matrix
    for leave, flag in ((0, 1), (1, 0)):
        free, priced = ((0, leave), (1, flag)), ((1, leave), (0, flag))
        if not any(values[cell] or cell in matrix.by_row for cell in free):
            miss, false_alarm = (matrix.by_row.get(cell, values[cell]) for cell in priced)
            return error_costs(miss, false_alarm, actions=(matrix.actions[leave], matrix.actions[flag]))
    return matrix
