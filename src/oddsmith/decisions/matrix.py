"""Cost matrices as people give them: a table, a frame, nested mappings or an array. Rows are true classes."""

import math
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np

from oddsmith.data.inputs import column_names
from oddsmith.data.labels import listing, places
from oddsmith.decisions.costs import CostMatrix
from oddsmith.errors import InputError
from oddsmith.tables.cost_file import CostFile

_LAYOUT = "Name the actions in the header, and start each row with a true class."

Cells = list[list[Any]]


def cost_matrix(costs: Any, classes: Sequence[Any]) -> CostMatrix:
    """`costs` with its rows in the order of `classes`. An action that names a class takes its spelling."""
    source = costs.source if isinstance(costs, CostFile) else "The cost matrix"
    header, *body = costs.cells if isinstance(costs, CostFile) else _cells(costs, classes, source)
    actions = [
        action if place is None else classes[place]
        for action, place in zip(header[1:], places(header[1:], classes), strict=True)
    ]
    if len(actions) < 2 or len(set(actions)) < len(actions) or "" in actions:
        raise InputError(f"{source} needs two or more different actions, not [{listing(actions)}]. {_LAYOUT}")
    values = [_amounts(row, actions, f"{source}, row {number}") for number, row in enumerate(body, 1)]
    order = _row_order([row[0] for row in body], classes, source)
    return CostMatrix(tuple(classes), tuple(actions), np.array(values)[order])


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


def _amounts(row: list[Any], actions: list[Any], where: str) -> list[float]:
    amounts = []
    for action, cell in zip(actions, row[1:], strict=True):
        try:
            amounts.append(float(cell))
        except (TypeError, ValueError, OverflowError):
            amounts.append(math.nan)
        if not 0 <= amounts[-1] < math.inf:
            raise InputError(
                f"{where}: the cost of {listing([action])} is {listing([cell])}. "
                "Give a finite number, not negative. "
                "For gains, add one constant to the whole row: no decision changes."
            )
    return amounts


def _row_order(labels: list[Any], classes: Sequence[Any], source: str) -> list[int]:
    found = places(labels, classes)
    if None in found or len(set(found)) < len(found) or len(found) < len(classes):
        raise InputError(
            f"{source} must have one row for each of the classes {listing(classes)}, "
            f"but its rows are [{listing(labels)}]. {_LAYOUT}"
        )
    return np.argsort(np.array(found)).tolist()
