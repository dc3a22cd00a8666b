"""A table's columns, by name, as the values that `audit` and `calibrate` take."""

from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oddsmith.arrays import Bools, Floats
from oddsmith.data.inputs import check_logits, check_probabilities, from_one_hot
from oddsmith.data.labels import listing, places
from oddsmith.data.subgroups import MAX_GROUPS
from oddsmith.decisions import cost_columns, with_cost_columns
from oddsmith.errors import InputError
from oddsmith.tables import arrow, spellings
from oddsmith.tables.cost_file import cost_column
from oddsmith.tables.options import listed
from oddsmith.tables.reading import refuse_repeated
from oddsmith.tables.table import Table

OUTPUTS = ("prob", "logits", "scores")
COSTS = ("cost_miss", "cost_false_alarm")
SUBGROUPS = ("by", "protected")
COLUMNS = (
    "y",
    *OUTPUTS,
    "challenger",
    "weight",
    "count",
    "groups",
    "time",
    "per",
    "decision",
    *SUBGROUPS,
    *COSTS,
)


@dataclass(frozen=True)
class NamedColumns:
    """The columns that each keyword names, and the other keywords."""

    columns: dict[str, list[str]]
    subgroups: dict[str, Any]  # what `by` and `protected` were given as
    others: dict[str, Any]

    @classmethod
    def of(cls, table: Table, given: dict[str, Any]) -> "NamedColumns":
        named = {key: given[key] for key in COLUMNS if key in given}
        named = {key: names for key, names in named.items() if not (key in COSTS and isinstance(names, Real))}
        if unnamed := next((key for key, names in named.items() if not _are_names(names)), None):
            raise InputError(
                f"With data, {unnamed} must name one of its columns. Put the values in the table."
            )
        columns = {key: _select(table, key, names) for key, names in named.items()}
        for key in columns.keys() - SUBGROUPS:
            refuse_repeated(table, columns[key])
        if in_matrix := cost_columns(given.get("costs")):
            columns["cost_columns"] = [cost_column(table, name) for name in in_matrix]
        subgroups = {key: named[key] for key in SUBGROUPS if key in named}
        return cls(columns, subgroups, {key: given[key] for key in given.keys() - named})

    @property
    def all(self) -> list[str]:
        return list(dict.fromkeys(name for names in self.columns.values() for name in names))

    @property
    def kind(self) -> str:
        return next(kind for kind in OUTPUTS if kind in self.columns)

    @property
    def target(self) -> str:
        if len(self.columns["y"]) > 1:
            raise InputError(
                "One-hot outcomes must fit in memory. Raise --memory, or give one column of labels."
            )
        return self.columns["y"][0]

    def values(self, table: Table) -> dict[str, Any]:
        found: dict[str, Any] = self._outcomes(table) | self._numbers(table)
        found[self.kind] = _frame(found[self.kind], self.columns[self.kind])
        found |= {key: subgroup_columns(table, names) for key, names in self.subgroups.items()}
        found |= {key: table.groups(*self.columns[key]) for key in self.columns.keys() & {"groups", "per"}}
        if "decision" in self.columns:
            found["decision"] = labels_with_gaps(table, *self.columns["decision"])
        return found

    def checked(self, table: Table) -> Table:
        """A batch is checked before it is pooled or sampled, while its rows still have their numbers."""
        self._numbers(table)
        labels, codes = table.levels(self.target)
        if classes := self._classes:
            found = places(labels, ["", *_spelt_as_in(table, self.target, classes)])
            if None in found:
                row = int(np.argmax(np.array([place is None for place in found])[codes]))
                raise InputError(
                    f"{table.where(self.target, row)} is {labels[codes[row]]!r}, which is not among the "
                    f"classes ({listing(classes)}). Correct the label, or list every class."
                )
        return table

    def waiting(self, table: Table) -> Bools:
        """The rows that have no outcome yet."""
        if len(self.columns["y"]) > 1:
            return np.zeros(len(table), bool)
        return _is_empty(table, self.target)

    @property
    def _classes(self) -> list[Any]:
        classes = self.others.get("classes", ())
        return list(listed(classes) if isinstance(classes, str) else classes)

    def _outcomes(self, table: Table) -> dict[str, Any]:
        """The outcomes, and the other keywords with any labels among them spelt alike."""
        found, names = dict(self.others), self.columns["y"]
        if "classes" in found:
            found["classes"] = self._classes
        if len(names) > 1:
            marks = np.column_stack(list(map(table.labels, names)))  # 1 and 0, or pandas' True and False
            y = from_one_hot(_frame(marks, names), name=f"{listing(names, 2)} in {table.source}")
            return found | {"y": y}
        if "positive" in found:
            (found["positive"],) = _spelt_as_in(table, self.target, [found["positive"]])
        if "classes" in found:
            found["classes"] = _spelt_as_in(table, self.target, found["classes"])
        y = labels_with_gaps(table, self.target)
        if merged := table.merged(self.target):
            found = noted(found, f"In {self.target!r}, {listing(merged, 4)} count as one outcome.")
        return {"target": self.target} | found | {"y": y}

    def _numbers(self, table: Table) -> dict[str, Any]:
        found = {"count": table.sizes(*self.columns["count"])} if "count" in self.columns else {}
        if (waiting := self.waiting(table)).any() and not waiting.all() and "capacity" not in self.others:
            # Such a row is only counted, so its other cells may be empty. The row above stands in.
            table = table.take(
                np.maximum.accumulate(np.where(waiting, waiting.argmin(), np.arange(len(table))))
            )
        found |= {key: table.sizes(*self.columns[key]) for key in ("weight", *COSTS) if key in self.columns}
        if "cost_columns" in self.columns:
            found["costs"] = with_cost_columns(self.others["costs"], table.sizes)
        if "time" in self.columns:
            found["time"] = times_of(table, *self.columns["time"])
        for key in {self.kind, "challenger"} & self.columns.keys():
            found[key] = _outputs(table, self.columns[key], "prob" if key == "challenger" else key)
        return found


def noted(given: dict[str, Any], note: str) -> dict[str, Any]:
    return given | {"notes": (*given.get("notes", ()), note)}


def subgroup_columns(table: Table, patterns: Any) -> dict[str, Any]:
    """The columns that `patterns` name, as `by` takes them. "sex:region" gives both, to be crossed."""
    found = {}
    for name, parts in crossings(table, patterns).items():
        values = [_subgroups(table, part) for part in parts]
        found[name] = values[0] if len(values) == 1 else np.column_stack(values)
    return found


def columns_named(table: Table, patterns: Any) -> list[str]:
    """Each column that such `patterns` name, alone or crossed with another."""
    return list(dict.fromkeys(part for parts in crossings(table, patterns).values() for part in parts))


def times_of(table: Table, name: str) -> Any:
    """Numbers; or dates, so that periods can follow the calendar; or hours, for times of day."""
    times, first = table.times(name), table.take(np.arange(min(len(table), 1)))
    with suppress(InputError):
        first.numbers(name)
        return times
    with suppress(InputError):
        first.dates(name)
        return np.round(times * 86_400_000).astype(np.int64).astype("datetime64[ms]")
    return times * 24


def labels_with_gaps(table: Table, name: str) -> Any:
    """As `Table.labels`, with a mask over the empty cells."""
    if not (empty := _is_empty(table, name)).any():
        return table.labels(name)
    labels = table.take(np.flatnonzero(~empty)).labels(name) if not empty.all() else np.zeros(1)
    return np.ma.masked_where(empty, labels[np.maximum(np.cumsum(~empty) - 1, 0)])


def _is_empty(table: Table, name: str) -> Bools:
    labels, codes = table.levels(name)
    return codes == (labels.index("") if "" in labels else -1)


def _select(table: Table, key: str, names: Any) -> list[str]:
    if key in SUBGROUPS:
        return columns_named(table, names)
    return table.select(names) if key in ("y", *OUTPUTS, "challenger") else [table.find(names)]


def crossings(table: Table, patterns: Any) -> dict[str, list[str]]:
    """Each column that `patterns` name, or pair such as "sex:region", with the columns that make it."""
    found = {}
    for pattern in [patterns] if isinstance(patterns, str) and table.has(patterns) else listed(patterns):
        if ":" in pattern and not table.has(pattern):
            parts = [table.find(part.strip()) for part in pattern.split(":")]
            found[":".join(parts)] = parts
        else:
            found |= {name: [name] for name in table.select(pattern)}
    return found


def _are_names(names: Any) -> bool:
    return all(isinstance(name, str) for name in (names if isinstance(names, list | tuple) else [names]))


def _frame(matrix: Any, names: list[str]) -> Any:
    return pa.table(dict(zip(names, map(arrow.from_numpy, matrix.T), strict=True)))


def _outputs(table: Table, names: list[str], kind: str) -> Floats:
    """Checked here so that an error names the file."""
    matrix = table.matrix(names, allow_infinite=kind == "logits")
    shown = repr(names[0]) if len(names) == 1 else f"{names[0]!r} to {names[-1]!r}"
    check = check_probabilities if kind == "prob" else check_logits
    check(matrix, name=f"{shown} in {table.source}", above=table.first_row - 1)
    return matrix


def _spelt_as_in(table: Table, target: str, labels: list[Any]) -> list[Any]:
    """Labels as the table spells them, since letter case and spaces in a file do not count."""
    own = table.levels(target)[0] if labels else []
    found = spellings.places(labels, own)
    return [label if place is None else own[place] for label, place in zip(labels, found, strict=True)]


def _subgroups(table: Table, name: str) -> Any:
    """Labels; or numbers, for a measurement whose million values would each be a label."""
    if len(pc.unique(table.columns[name])) > MAX_GROUPS:
        with suppress(InputError):
            return table.numbers(name, allow_empty=True)
    return table.groups(name)
