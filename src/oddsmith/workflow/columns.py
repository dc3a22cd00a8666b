"""A table's columns, by name, as the values that `audit` and `calibrate` take."""

from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oddsmith.arrays import Floats
from oddsmith.data.inputs import check_logits, check_probabilities
from oddsmith.data.labels import listing, places
from oddsmith.decisions import cost_columns, with_cost_columns
from oddsmith.errors import InputError
from oddsmith.tables import arrow
from oddsmith.tables.cells import label_key, spell
from oddsmith.tables.options import listed
from oddsmith.tables.reading import refuse_repeated
from oddsmith.tables.table import Table

OUTPUTS = ("prob", "logits", "scores")
COSTS = ("cost_miss", "cost_false_alarm")
COLUMNS = ("y", *OUTPUTS, "challenger", "weight", "count", "groups", "time", "by", *COSTS)


@dataclass(frozen=True)
class Named:
    """The columns that each keyword names, and the other keywords."""

    columns: dict[str, list[str]]
    others: dict[str, Any]

    @classmethod
    def of(cls, table: Table, given: dict[str, Any]) -> "Named":
        named = {key: given[key] for key in COLUMNS if key in given}
        named = {key: names for key, names in named.items() if not (key in COSTS and isinstance(names, Real))}
        if unnamed := next((key for key, names in named.items() if not _are_names(names)), None):
            raise InputError(
                f"With data, {unnamed} must name one of its columns. Put the values in the table."
            )
        several = (*OUTPUTS, "challenger", "by")
        columns = {
            key: table.select(names) if key in several else [table.find(names)]
            for key, names in named.items()
        }
        for key in columns.keys() - {"by"}:
            refuse_repeated(table, columns[key])
        if in_matrix := cost_columns(given.get("costs")):
            columns["cost_columns"] = list(map(table.find, in_matrix))
        return cls(columns, {key: value for key, value in given.items() if key not in named})

    @property
    def all(self) -> list[str]:
        return list(dict.fromkeys(name for names in self.columns.values() for name in names))

    @property
    def kind(self) -> str:
        return next(kind for kind in OUTPUTS if kind in self.columns)

    def values(self, table: Table) -> dict[str, Any]:
        (target,) = self.columns["y"]
        found: dict[str, Any] = (
            {"target": target} | self.others | self._numbers(table) | {"y": table.labels(target)}
        )
        found[self.kind] = pa.Table.from_arrays(
            list(map(arrow.from_numpy, found[self.kind].T)), self.columns[self.kind]
        )
        found["by"] = {name: _subgroups(table, name) for name in self.columns.get("by", ())} or None
        if "groups" in self.columns:
            found["groups"] = table.groups(*self.columns["groups"])
        if "positive" in found:
            (found["positive"],) = _spelt_as_in(table, target, [found["positive"]])
        if "classes" in found:
            found["classes"] = _spelt_as_in(table, target, self._classes)
        return found

    def checked(self, table: Table) -> Table:
        """A batch is checked before it is pooled or sampled, while its rows still have their numbers."""
        self._numbers(table)
        (target,), classes = self.columns["y"], self._classes
        labels, codes = table.levels(target) if classes else ([], np.arange(0))
        if None in (found := places(labels, _spelt_as_in(table, target, classes))):
            row = int(np.argmax(np.array([place is None for place in found])[codes]))
            raise InputError(
                f"{table.where(target, row)} is {labels[codes[row]]!r}, which is not among the classes "
                f"({listing(classes)}). Correct the label, or list every class."
            )
        return table

    @property
    def _classes(self) -> list[Any]:
        classes = self.others.get("classes", ())
        return list(listed(classes) if isinstance(classes, str) else classes)

    def _numbers(self, table: Table) -> dict[str, Floats]:
        readers = dict.fromkeys(("weight", "count", *COSTS), table.sizes) | {"time": table.times}
        found = {key: read(*self.columns[key]) for key, read in readers.items() if key in self.columns}
        if "cost_columns" in self.columns:
            found["costs"] = with_cost_columns(self.others["costs"], table.sizes)
        for key in {self.kind, "challenger"} & self.columns.keys():
            found[key] = _outputs(table, self.columns[key], "prob" if key == "challenger" else key)
        return found


def _are_names(names: Any) -> bool:
    return all(isinstance(name, str) for name in (names if isinstance(names, list | tuple) else [names]))


def _outputs(table: Table, names: list[str], kind: str) -> Floats:
    """Checked here so that an error names the file."""
    matrix = table.matrix(names, allow_infinite=kind == "logits")
    shown = repr(names[0]) if len(names) == 1 else f"{names[0]!r} to {names[-1]!r}"
    check = check_probabilities if kind == "prob" else check_logits
    check(matrix, name=f"{shown} in {table.source}", above=table.first_row - 1)
    return matrix


def _spelt_as_in(table: Table, target: str, labels: list[Any]) -> list[Any]:
    """Labels as the table spells them, since letter case and spaces in a file do not count."""
    spellings = {label_key(label): label for label in (table.levels(target)[0] if labels else ())}
    return [spellings.get(label_key(spell(label)), label) for label in labels]


def _subgroups(table: Table, name: str) -> Any:
    """Labels; or numbers, for a measurement whose million values would each be a label."""
    from oddsmith.workflow.audit.subgroups import MAX_GROUPS

    if len(pc.unique(table.columns[name])) > MAX_GROUPS:
        with suppress(InputError):
            return table.numbers(name, allow_empty=True)
    return table.groups(name)
