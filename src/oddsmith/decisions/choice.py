"""From probabilities and costs to the cheapest action, within a capacity if there is one."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddsmith.arrays import Floats, Ints
from oddsmith.data.inputs import check_length, check_probabilities
from oddsmith.data.labels import factorize, listing, places
from oddsmith.decisions.costs import CostMatrix, Costs, ErrorCosts, error_costs
from oddsmith.decisions.matrix import cost_matrix
from oddsmith.errors import InputError


def threshold(*, cost_miss: Any = 1, cost_false_alarm: Any = 1) -> Any:
    """The probability at and above which flagging is cheapest: one number, or one a row if the costs are."""
    return error_costs(cost_miss, cost_false_alarm).threshold


def decide(
    prob: Any,
    *,
    cost_miss: Any = None,
    cost_false_alarm: Any = None,
    costs: Any = None,
    classes: Sequence[Any] | None = None,
    capacity: int | None = None,
    per: Any = None,
    limited: Any = None,
) -> NDArray[Any]:
    """The action of least expected cost for each row. With no costs, every error costs 1.

    `prob` is P(positive), or a column for each of `classes` (of two, the second is positive). The answer is
    True to flag, or a class if `classes` are named, or an action of the matrix `costs`.

    `capacity` is the most rows to flag, in all or for each value of the column `per`. Those with the most
    to save come first, and of equals the earlier row. Under a matrix it limits the action `limited`, by
    default the one action that is not a class.
    """
    checked = check_probabilities([prob] if np.isscalar(prob) else prob)
    width = 2 if checked.ndim == 1 else checked.shape[1]
    if classes is None:
        classes = (False, True) if checked.ndim == 1 else range(width)
    if len(classes) != width:
        raise InputError(f"prob speaks of {width} classes, but classes lists {len(classes)}.")
    rule = resolve_costs(classes, cost_miss, cost_false_alarm, costs, rows=len(checked))
    chosen = rule.choose(checked)
    if capacity is not None:
        chosen = _within_capacity(chosen, rule.expected(checked), _limited(rule, limited), capacity, per)
    elif per is not None:
        raise InputError("per (--per) divides a capacity. Give capacity (--capacity) too.")
    same_type = len(set(map(type, rule.actions))) == 1
    return np.array(rule.actions, dtype=None if same_type else object)[chosen]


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
        return _simplest(cost_matrix(costs, classes))
    if len(classes) > 2:
        return CostMatrix(classes, classes)
    return error_costs(cost_miss, cost_false_alarm, rows=rows, actions=classes)


def _simplest(matrix: CostMatrix) -> Costs:
    """Two actions, each free for one of two classes, are a miss and a false alarm under other names."""
    values = matrix.values
    if values is None or values.shape != (2, 2):
        return matrix
    for leave, flag in ((0, 1), (1, 0)):
        if values[0, leave] == values[1, flag] == 0:
            actions = (matrix.actions[leave], matrix.actions[flag])
            return error_costs(values[1, leave], values[0, flag], actions=actions)
    return matrix


def _limited(rule: Costs, limited: Any) -> int:
    if limited is None and isinstance(rule, ErrorCosts):
        return 1
    if limited is None and isinstance(rule, CostMatrix):
        extra = [action for action in rule.actions if action not in rule.classes]
        limited = extra[0] if len(extra) == 1 else None
    (place,) = places([limited], rule.actions)
    if place is None:
        raise InputError(
            f"Which action does the capacity limit? Name one of {listing(rule.actions)} as limited."
        )
    return place


def _within_capacity(chosen: Ints, expected: Floats, action: int, capacity: Any, per: Any) -> Ints:
    if not isinstance(capacity, Real) or not 0 <= float(capacity) < np.inf or capacity % 1:
        raise InputError(f"capacity is {capacity!r}. Give a whole number of rows, zero or more.")
    group = np.zeros(len(chosen), np.int8) if per is None else factorize(per, name="per")[0]
    check_length(group, len(chosen), name="per")
    wanting = np.flatnonzero(chosen == action)
    others = expected[wanting]
    own = others[:, action].copy()
    others[:, action] = np.inf
    queue = np.lexsort((own - others.min(axis=1), group[wanting]))
    queued_in = group[wanting][queue]
    place_in_queue = np.arange(len(queue)) - np.searchsorted(queued_in, queued_in)
    turned_away = queue[place_in_queue >= capacity]
    limited = chosen.copy()
    limited[wanting[turned_away]] = others[turned_away].argmin(axis=1)
    return limited
