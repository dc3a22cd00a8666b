"""A table's columns as `audit` and `calibrate` take them: all rows, pooled counts, or a sample."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oddsmith.arrays import Floats, logit, sigmoid
from oddsmith.decisions import error_costs
from oddsmith.errors import InputError
from oddsmith.metrics.inputs import check_logits, check_probabilities
from oddsmith.metrics.labels import listing, places
from oddsmith.tables import arrow
from oddsmith.tables.cells import label_key, spell
from oddsmith.tables.options import listed
from oddsmith.tables.pooling import COUNT, pooled
from oddsmith.tables.sampling import count_outcomes, draw
from oddsmith.tables.source import Source
from oddsmith.tables.table import Table, number_or_name

CELLS_A_UNIT = 512  # of log-odds, so that a cell is 0.2% wide in the odds
LARGEST_SAMPLE = 5_000_000

_POOLED = (
    "Every row was counted, pooled in cells of odds 0.2% wide. Only thresholds between cells were tried."
)
_OUTPUTS = ("prob", "logits", "scores")
_COSTS = ("cost_miss", "cost_false_alarm")
_COLUMNS = ("y", *_OUTPUTS, "challenger", "weight", "count", "groups", "time", "by", *_COSTS)


def gathered(
    data: Any, given: dict[str, Any], reading: Any, memory: Any, remote: bool, pool: bool
) -> dict[str, Any]:
    """`given`, with values in memory in place of columns' names and Dask collections."""
    given = {
        key: number_or_name(value) if key in _COSTS else value
        for key, value in given.items()
        if value is not None
    }
    if sum(kind in given for kind in _OUTPUTS) != 1:
        raise InputError(
            f"Give the model's outputs as one of {'prob and logits' if pool else 'prob, logits and scores'}."
        )
    source = Source.of(data, reading, [given["y"]] if isinstance(given["y"], str) else [], memory, remote)
    if data is None:
        source, given = _as_table(source, given)
    if source.fits():
        table = source.read()
        return Named.of(table, given).values(table)
    named = Named.of(source.head, given)
    if source.fits(named.all):
        return named.values(source.read(named.all))
    (target,), most = named.columns["y"], source.capacity(named.all)
    counts = count_outcomes(source, target)
    if counts.total() > most and pool and (found := _pooled(source, named, most)):
        return found
    size = most if counts.total() <= most else min(most, LARGEST_SAMPLE)
    sample = draw(source, target, counts, size, given.get("seed", 0), named.checked, named.all)
    values = named.values(sample.table)
    if sample.whole:
        return values
    # Drawing whole rows of counts is less certain than drawing so many cases, so counts become weights.
    weights = [
        one for one in (values.get("weight"), values.pop("count", None), sample.factors) if one is not None
    ]
    weight = np.prod(weights, axis=0) if weights else None
    return _noted(values | {"weight": weight}, f"The figures are of {sample}.")


@dataclass(frozen=True)
class Named:
    """The columns that each keyword names, and the other keywords."""

    columns: dict[str, list[str]]
    others: dict[str, Any]

    @classmethod
    def of(cls, table: Table, given: dict[str, Any]) -> "Named":
        named = {
            key: given[key]
            for key in _COLUMNS
            if key in given and not (key in _COSTS and isinstance(given[key], Real))
        }
        for key, names in named.items():
            if not all(
                isinstance(name, str) for name in (names if isinstance(names, list | tuple) else [names])
            ):
                raise InputError(
                    f"With data, {key} is the name of one of its columns. Put the values in the table."
                )
        several = (*_OUTPUTS, "challenger", "by")
        columns = {
            key: table.select(names) if key in several else [table.find(names)]
            for key, names in named.items()
        }
        return cls(columns, {key: value for key, value in given.items() if key not in named})

    @property
    def all(self) -> list[str]:
        return list(dict.fromkeys(name for names in self.columns.values() for name in names))

    @property
    def kind(self) -> str:
        return next(kind for kind in _OUTPUTS if kind in self.columns)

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
        readers = dict.fromkeys(("weight", "count", *_COSTS), table.sizes) | {"time": table.times}
        found = {key: read(*self.columns[key]) for key, read in readers.items() if key in self.columns}
        for key in {self.kind, "challenger"} & self.columns.keys():
            found[key] = _outputs(table, self.columns[key], "prob" if key == "challenger" else key)
        return found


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


def _pooled(source: Source, named: Named, most: int) -> dict[str, Any] | None:
    """Exact counts of all rows, where one column of predictions is all that varies much."""
    name, *more = named.columns[named.kind]
    others = [other for other in named.all if other != name]
    if (
        more
        or {"groups", "time"} & named.columns.keys()
        or sum(name in names for names in named.columns.values()) > 1
    ):
        return None
    costs = error_costs(*(named.others.get(cost, 1.0) for cost in _COSTS))
    threshold = named.others.get("threshold", costs.threshold)

    def celling(table: Table) -> tuple[Floats, Floats, Floats]:
        values = named.checked(table).matrix([name], allow_infinite=True)[:, 0]
        prob, log_odds = (values, logit(values)) if named.kind == "prob" else (sigmoid(values), values)
        counts = table.sizes(*named.columns["count"]) if "count" in named.columns else np.ones(len(table))
        return (
            values,
            np.floor(log_odds * CELLS_A_UNIT) + (prob >= threshold) / 2,
            counts,
        )  # no cell straddles it

    if (table := pooled(source, name, others, celling, most)) is None:
        return None
    values = replace(named, columns=named.columns | {"count": [COUNT]}).values(table)
    return _noted(values, _POOLED)


def _noted(values: dict[str, Any], note: str) -> dict[str, Any]:
    return values | {"notes": (*values.get("notes", ()), note)}


def _as_table(source: Source, given: dict[str, Any]) -> tuple[Source, dict[str, Any]]:
    """Dask collections, and any arrays among them, as the columns of one table; and the keywords by name."""
    beside: dict[str, Any] = {}
    names: dict[str, Any] = {}
    for key in (key for key in _COLUMNS if key in given and not np.isscalar(given[key])):
        own = _split(key, given[key])
        # Only the names of outcomes, outputs and subgroups mean anything, so the others may not collide.
        own = own if key in ("y", "by", *_OUTPUTS) else {f"({key}) {name}": one for name, one in own.items()}
        beside |= own
        spread = [column for name, one in own.items() for column in Source.names_for(name, one)]
        names[key] = spread[0] if len(spread) == 1 else spread
    return replace(source, beside=beside), given | names


def _split(key: str, values: Any) -> dict[str, Any]:
    if isinstance(values, Mapping):
        return {str(name): one for name, one in values.items()}
    if hasattr(values, "columns") and getattr(values, "ndim", 2) == 2:
        return {str(name): values[name] for name in values.columns}
    own = values.name if key in ("y", "by") and hasattr(values, "index") and hasattr(values, "name") else None
    return {str(own or ("group" if key == "by" else key)): values}
