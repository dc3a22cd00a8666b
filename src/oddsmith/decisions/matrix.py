"""Cost matrices as people give them: a table, a frame, nested mappings or an array. Rows are true classes."""

import math
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np

from oddsmith.data.inputs import check_amounts, column_names
from oddsmith.data.labels import listing, places
from oddsmith.decisions.costs import CostColumn, CostMatrix
from oddsmith.errors import InputError
from oddsmith.tables.cost_file import CostFile
from oddsmith.tables.table import number_or_name

_LAYOUT = "Name the actions in the header, and start each row with a true class."

Cells = list[list[Any]]


def cost_matrix(costs: Any, classes: Sequence[Any], rows: int | None = None) -> CostMatrix:
    """`costs` with its rows in the order of `classes`. An action that names a class takes its spelling.

    A cell is a number, or has a value for each of `rows` rows.
    """
    source = costs.source if isinstance(costs, CostFile) else "The cost matrix"
    header, *body = costs.cells if isinstance(costs, CostFile) else _cells(costs, classes, source)
    actions = [
        action if place is None else classes[place]
        for action, place in zip(header[1:], places(header[1:], classes), strict=True)
    ]
    if len(actions) < 2 or len(set(actions)) < len(actions) or "" in actions:
        raise InputError(f"{source} needs two or more different actions, not [{listing(actions)}]. {_LAYOUT}")
    amounts = [
        [
            _amount(cell, action, f"{source}, row {number}", rows)
            for action, cell in zip(actions, row[1:], strict=True)
        ]
        for number, row in enumerate(body, 1)
    ]
    amounts = [amounts[place] for place in _row_order([row[0] for row in body], classes, source)]
    by_row = {
        (i, j): cost
        for i, row in enumerate(amounts)
        for j, cost in enumerate(row)
        if not isinstance(cost, float)
    }
    values = np.array([[cost if isinstance(cost, float) else 0.0 for cost in row] for row in amounts])
    return CostMatrix(tuple(classes), tuple(actions), values, by_row)


def with_cost_columns(costs: Any, read: Callable[[str], Any]) -> Any:
    """`costs` with `read(name)` in each cell that names a column. A file's cells may, and a mapping's."""

    def filled(cell: Any) -> Any:
        return read(cell) if isinstance(number_or_name(cell), str) else cell

    if isinstance(costs, CostFile):
        header, *body = costs.cells
        return costs._replace(cells=[header, *([row[0], *map(filled, row[1:])] for row in body)])
    if isinstance(costs, Mapping) and all(isinstance(row, Mapping) for row in costs.values()):
        return {label: {action: filled(cell) for action, cell in row.items()} for label, row in costs.items()}
    return costs


def cost_columns(costs: Any) -> list[str]:
    """The columns that a cost matrix names."""
    names: list[str] = []
    with_cost_columns(costs, names.append)
    return list(dict.fromkeys(names))


def _cells(costs: Any, classes: Sequence[Any], source: str) -> Cells:
    """The header and the rows, each led by its class."""
    if isinstance(costs, str | PathLike):
        raise InputError(f"costs names a file. Read it first: oddsmith.tables.read_costs({str(costs)!r}).")
    if isinstance(costs, CostMatrix):
        costs = costs.to_dict()
    if isinstance(costs, Mapping):
        if not all(isinstance(row, Mapping) for row in costs.values()):
            raise InputError(f"{source} must map each true class to a mapping from action to cost.")
        actions = list(dict.fromkeys(action for row in costs.values() for action in row))
        return [["", *actions]] + [[label, *map(row.get, actions)] for label, row in costs.items()]
    rows = np.asarray(costs, dtype=object)
    if rows.ndim != 2:
        raise InputError(f"{source} must have a row for each true class and a column for each action.")
    if header := column_names(costs):
        if not hasattr(costs, "index") or isinstance(rows[:1, 0].tolist()[0] if len(rows) else "", str):
            return [header, *rows.tolist()]
        unnamed = type(costs.index).__name__ == "RangeIndex" and costs.index.name is None
        could_be_classes = set(places(rows[:, 0], classes)) == set(range(len(classes)))
        if unnamed and could_be_classes and places(header[:1], classes) == [None]:
            raise InputError(
                f"Is column {header[0]!r} of the cost matrix the true class or an action? "
                "Put the classes in a named index, with set_index or rename_axis."
            )
        return [["", *header]] + [[label, *row] for label, row in zip(costs.index, rows, strict=True)]
    if len(rows) != len(classes):
        raise InputError(f"{source} has {len(rows)} rows for {len(classes)} classes. Give each class a row.")
    actions = list(classes if rows.shape[1] == len(classes) else range(rows.shape[1]))
    return [["", *actions]] + [[label, *row] for label, row in zip(classes, rows, strict=True)]


def _amount(cell: Any, action: Any, where: str, rows: int | None) -> Any:
    if isinstance(cell, CostColumn):
        return cell
    if not isinstance(cell, str | float) and np.ndim(cell):
        return check_amounts(
            cell, len(cell) if rows is None else rows, name=f"{where}: the cost of {action!r}"
        )
    try:
        amount = float(cell)
    except (TypeError, ValueError, OverflowError):
        amount = math.nan
    if not 0 <= amount < math.inf:
        raise InputError(
            f"{where}: the cost of {listing([action])} is {listing([cell])}. "
            "Give a finite number, not negative, or a column's values. "
            "For gains, add one constant to the whole row: no decision changes."
        )
    return amount


def _row_order(labels: list[Any], classes: Sequence[Any], source: str) -> list[int]:
    found = places(labels, classes)
    if None in found or len(set(found)) < len(found) or len(found) < len(classes):
        raise InputError(
            f"{source} must have one row for each of the classes {listing(classes)}, "
            f"but its rows are [{listing(labels)}]. {_LAYOUT}"
        )
    return np.argsort(np.array(found)).tolist()
