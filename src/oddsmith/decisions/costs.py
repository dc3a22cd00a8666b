"""What each action costs under each outcome, and hence which action is cheapest.

Two kinds of costs answer the same questions: `ErrorCosts` for flagging or not, and `CostMatrix` for any
actions. Outcomes and actions are integer codes; `actions` has the actions' names.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np

from oddsmith.arrays import Floats, Ints, by_class
from oddsmith.data.inputs import check_amounts, check_length
from oddsmith.errors import InputError


@dataclass(frozen=True)
class CostColumn:
    """Stands for a cost that is still to be read from each row of a table."""

    name: str


@dataclass(frozen=True, eq=False)
class ErrorCosts:
    """A miss and a false alarm, each one number or one for each row. Action 1 is to flag."""

    miss: Any = 1.0
    false_alarm: Any = 1.0
    actions: tuple[Any, ...] = (False, True)

    @property
    def per_row(self) -> bool:
        return any(np.ndim(cost) or isinstance(cost, CostColumn) for cost in (self.miss, self.false_alarm))

    @property
    def threshold(self) -> Any:
        """Flagging is cheapest at this probability and above. Where nothing is at stake it is 1."""
        stakes = self.miss + self.false_alarm
        return (self.false_alarm + (stakes == 0)) / (stakes + (stakes == 0))

    def choose(self, prob: Floats) -> Ints:
        return (_positive(prob) >= self.threshold).view(np.int8)

    def expected(self, prob: Floats) -> Floats:
        """The expected cost of each action, a row for each prediction."""
        risk = _positive(prob)
        return np.column_stack([risk * self.miss, (1 - risk) * self.false_alarm])

    def incurred(self, outcome: Ints, action: Any) -> Floats:
        return np.where(outcome == action, 0.0, np.where(outcome == 1, self.miss, self.false_alarm))

    def of_rows(self, rows: Any) -> "ErrorCosts":
        miss, false_alarm = (cost[rows] if np.ndim(cost) else cost for cost in (self.miss, self.false_alarm))
        return ErrorCosts(miss, false_alarm, self.actions)


@dataclass(frozen=True, eq=False)
class CostMatrix:
    """`values[i, j]` is the cost of `actions[j]` when the truth is `classes[i]`.

    Without `values`, the actions are the classes and every error costs 1. A cell that differs from row to
    row is in `by_row`, under (i, j), and is zero in `values`.
    """

    classes: tuple[Any, ...]
    actions: tuple[Any, ...]
    values: Floats | None = None
    by_row: Mapping[tuple[int, int], Any] = field(default_factory=dict)

    @property
    def per_row(self) -> bool:
        return bool(self.by_row)

    @property
    def largest(self) -> float:
        if self.values is None:
            return 1.0
        return float(max(np.max(cost, initial=0) for cost in (self.values, *self.by_row.values())))

    def choose(self, prob: Floats) -> Ints:
        """The cheapest action; of equals, the one listed first."""
        if self.values is None:
            return np.argmax(prob, axis=1)
        expected = self.expected(prob)
        # Rounding in a matrix product depends on the batch, and must not break ties.
        return np.argmax(expected <= expected.min(axis=1, keepdims=True) * (1 + 1e-12), axis=1)

    def expected(self, prob: Floats) -> Floats:
        prob = by_class(prob)
        if self.values is None:
            return 1 - prob
        expected = prob @ self.values
        for (label, action), amounts in self.by_row.items():
            expected[:, action] += prob[:, label] * amounts
        return expected

    def incurred(self, outcome: Ints, action: Any) -> Floats:
        if self.values is None:
            return (outcome != action).astype(float)
        own = (amounts * ((outcome == i) & (action == j)) for (i, j), amounts in self.by_row.items())
        return sum(own, self.values[outcome, action])

    def of_rows(self, rows: Any) -> "CostMatrix":
        return replace(self, by_row={cell: amounts[rows] for cell, amounts in self.by_row.items()})

    def to_dict(self) -> dict[str, dict[str, Any]]:
        """As `{class: {action: cost}}`, which `costs=` reads back."""
        cells: Any = (1 - np.eye(len(self.classes)) if self.values is None else self.values).tolist()
        for (label, action), cost in self.by_row.items():
            cells[label][action] = cost.name if isinstance(cost, CostColumn) else cost
        actions = [str(action) for action in self.actions]
        return {
            str(label): dict(zip(actions, row, strict=True))
            for label, row in zip(self.classes, cells, strict=True)
        }


Costs: TypeAlias = ErrorCosts | CostMatrix


def error_costs(
    cost_miss: Any = None,
    cost_false_alarm: Any = None,
    *,
    rows: int | None = None,
    actions: tuple[Any, ...] = (False, True),
) -> ErrorCosts:
    """Checked costs, each a number or one for each of `rows` rows. One that is not given is 1."""
    miss = _checked(cost_miss, rows, "cost_miss")
    false_alarm = _checked(cost_false_alarm, rows, "cost_false_alarm")
    if np.ndim(miss) and np.ndim(false_alarm):
        check_length(false_alarm, len(miss), name="cost_false_alarm")
    if rows != 0 and not ErrorCosts(miss, false_alarm).per_row and miss + false_alarm == 0:
        raise InputError("Both costs are zero, so no decision is better than another. Make one positive.")
    return ErrorCosts(miss, false_alarm, actions)


def _checked(cost: Any, rows: int | None, name: str) -> Any:
    if cost is None:
        return 1.0
    if isinstance(cost, CostColumn):
        return cost
    if isinstance(cost, str):
        raise InputError(f"{name} is the text {cost!r}. Pass a number, or the column's values.")
    if np.ndim(cost):
        return check_amounts(cost, len(cost) if rows is None else rows, name=name)
    if not math.isfinite(cost) or cost < 0:
        raise InputError(f"{name} is {cost}, but a cost cannot be negative or infinite. Give zero or more.")
    return float(cost)


def _positive(prob: Floats) -> Floats:
    return prob if prob.ndim == 1 else prob[:, 1]
