"""The labelled rows that a fit holds in memory: a whole table, or a sample of one that is too large."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np

from oddsmith.data.dataset import Dataset, unitless
from oddsmith.data.features import Features
from oddsmith.data.labels import Labels
from oddsmith.design.cluster import is_dask
from oddsmith.errors import InputError
from oddsmith.tables import arrow
from oddsmith.tables.columns.encoder import Encoder
from oddsmith.tables.readers.frames import as_column
from oddsmith.tables.sampling import Drawn, count_outcomes, draw
from oddsmith.tables.source import Source
from oddsmith.tables.table import Table
from oddsmith.workflow.fit.roles import Roles, role_name, with_roles

MOST_SPELT_OUT = 200_000  # cases of a table of counts; more would cost time and hardly move any choice

_FACTOR = "(sampled weight)"


@dataclass(frozen=True, eq=False)
class TrainingTable:
    """The cases in memory, each as a row: all that have any weight, or else a `sample` of `source`."""

    source: Source
    table: Table
    source_roles: Roles
    sample: Drawn | None = None

    @classmethod
    def read(
        cls, source: Source, given: Mapping[str, Any], seed: int, most: int, always_sample: bool = False
    ) -> "TrainingTable":
        """`given` has each role's column or values. `most` is the largest sample that is wanted."""
        values = {role: one for role, one in given.items() if not isinstance(one, str | int | None)}
        if values and (source.in_dask or is_dask(given["target"])):
            names = {role: role_name(role, one) for role, one in values.items()}
            source = replace(source, beside={names[role]: one for role, one in values.items()})
            given, values = {**given, **names}, {}
        if source.fits() or (values and not source.on_cluster and _rows_in(values) <= source.capacity()):
            table, roles = with_roles(source.read(), **given)
            source = replace(source, data=table)
            table = _present(table, roles)
            if not always_sample and roles.count is None:
                return cls(source, table, roles)
        elif values:
            raise InputError(
                f"{source.name} is too large to hold, so {next(iter(values))} must name one of its columns. "
                "Put the values in the file, or raise memory."
            )
        else:
            roles = with_roles(source.head, **given)[1]
        return cls._drawn(source, roles, seed, most, always_sample)

    @classmethod
    def _drawn(
        cls, source: Source, roles: Roles, seed: int, most: int, always_sample: bool
    ) -> "TrainingTable":
        sizes = [name for name in (roles.weight, roles.count) if name is not None]
        cases = count_outcomes(source, roles.target, roles.present, sizes, roles.counts)
        room = source.capacity() if roles.count is None else min(source.capacity(), MOST_SPELT_OUT)
        whole = cases.total() <= room and not (always_sample or source.on_cluster)
        size = room if whole else min(room, most)
        sample = draw(source, roles.target, cases, size, seed, roles.present, counts=roles.counts)
        return cls(source, sample.table, roles, None if whole else sample)

    @property
    def roles(self) -> Roles:
        """Of the columns of `table`, whose counts have been spelt out."""
        return replace(self.source_roles, count=None)

    def like(self, data: Any, encoder: Encoder, seed: int, most: int) -> "TrainingTable":
        """Another table with the same columns."""
        remote = self.source.remote and isinstance(data, str | PathLike)
        source = replace(self.source, data=data, remote=remote, beside={})
        if source.fits():
            source = replace(source, data=encoder.named(source.read()))
        if source.fits() and self.source_roles.count is None:
            other = TrainingTable(source, _present(source.data, self.roles), self.roles)
        else:
            other = self._drawn(source, self.source_roles, seed, most, always_sample=False)
        ours, theirs = self.table, other.table
        alike = (
            theirs.has(name) and theirs.columns[theirs.find(name)] == ours.columns[name]
            for name in ours.names
        )
        if len(ours) > 20 and encoder.inputs and all(alike):
            raise InputError(
                "The test table has the same rows as the training table, so it would flatter the model. "
                "Give other rows, or leave test (--test) out to have some held out."
            )
        return other

    @property
    def cases(self) -> int:
        return len(self.table) if self.sample is None else self.sample.population

    def weighed_back(self, table: Table | None = None) -> tuple[Table, Roles]:
        """The table with weights that undo any favour to rare outcomes. `table` is it with further rows."""
        table = self.table if table is None else table
        if self.sample is None or (factors := self.sample.factors) is None:
            return table, self.roles
        weight = np.append(factors, np.ones(len(table) - len(factors)))
        weight *= 1 if self.roles.weight is None else table.sizes(self.roles.weight)
        weighed = replace(table, columns={**table.columns, _FACTOR: arrow.from_numpy(weight)})
        return weighed, replace(self.roles, weight=_FACTOR)

    def dataset(self, encoder: Encoder, labels: Labels, table: Table | None = None) -> Dataset[Features]:
        table, roles = self.weighed_back(table)
        codes = labels.codes if len(table) == len(labels.codes) else roles.outcomes_like(table, labels)
        weight = unitless(roles.weights(table))
        features, group, time = encoder.encode(table), roles.groups(table), roles.times(table)
        return Dataset(features, codes, len(labels.classes), weight, None, group, time)


def _present(table: Table, roles: Roles) -> Table:
    if len(table) and not len(present := roles.present(table)):
        sizes = [name for name in (roles.weight, roles.count) if name is not None]
        zero = [name for name in sizes if not table.sizes(name).any()]
        named = " or ".join(map(repr, zero[:1] or sizes))
        raise InputError(
            f"Column {named} is zero in every row, so there is nothing to count. Check that column."
        )
    return present if len(table) else table


def _rows_in(values: Mapping[str, Any]) -> int:
    return len(as_column(next(iter(values.values()))))
