"""The labelled rows that a fit holds in memory: a whole table, or a sample of one that is too large."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np

from oddsmith.data.labels import Labels
from oddsmith.design.cluster import is_dask
from oddsmith.errors import InputError
from oddsmith.tables import arrow
from oddsmith.tables.columns.encoder import Encoder
from oddsmith.tables.readers.frames import as_column
from oddsmith.tables.sampling import Drawn, count_outcomes, draw
from oddsmith.tables.source import Source
from oddsmith.tables.table import Table
from oddsmith.workflow.roles import Roles, role_name, with_roles
from oddsmith.workflow.training import Rows

LARGEST_SAMPLE = 200_000

_FACTOR = "(sampled weight)"


@dataclass(frozen=True, eq=False)
class Cases:
    """The labelled rows that are in memory: all that have any weight, or else a `sample` of `source`."""

    source: Source
    table: Table
    roles: Roles  # of the columns in `source`
    sample: Drawn | None = None

    @classmethod
    def read(
        cls, source: Source, given: Mapping[str, Any], seed: int, always_sample: bool = False
    ) -> "Cases":
        """`given` has each role's column or values."""
        values = {role: one for role, one in given.items() if not isinstance(one, str | int | None)}
        if values and (source.in_dask or is_dask(given["target"])):
            names = {role: role_name(role, one) for role, one in values.items()}
            source = replace(source, beside={names[role]: one for role, one in values.items()})
            given, values = {**given, **names}, {}
        if source.fits() or (values and not source.on_cluster and _rows_in(values) <= source.capacity()):
            table, roles = with_roles(source.read(), **given)
            source = replace(source, data=table)
            if not always_sample:
                return cls(source, roles.weighed(table)[0], roles)
        elif values:
            raise InputError(
                f"{source.name} is too large to hold, so {next(iter(values))} must name one of its columns. "
                "Put the values in the file, or raise memory."
            )
        else:
            roles = with_roles(source.head, **given)[1]
        return cls._drawn(source, roles, seed, always_sample)

    @classmethod
    def _drawn(cls, source: Source, roles: Roles, seed: int, always_sample: bool) -> "Cases":
        counts = count_outcomes(source, roles.target, roles.counted, [roles.weight] if roles.weight else [])
        most = source.capacity()
        whole = counts.total() <= most and not (always_sample or source.on_cluster)
        sample = draw(
            source, roles.target, counts, most if whole else min(most, LARGEST_SAMPLE), seed, roles.counted
        )
        return cls(source, sample.table, roles, None if whole else sample)

    def like(self, data: Any, encoder: Encoder, seed: int) -> "Cases":
        """Another table with the same columns."""
        remote = self.source.remote and isinstance(data, str | PathLike)
        source = replace(self.source, data=data, remote=remote, beside={})
        if source.fits():
            other = Cases(source, encoder.named(source.read()), self.roles)
        else:
            other = self._drawn(source, self.roles, seed, always_sample=False)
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
    def population(self) -> int:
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

    def rows(self, encoder: Encoder, labels: Labels, table: Table | None = None) -> Rows:
        table, roles = self.weighed_back(table)
        codes = labels.codes if len(table) == len(labels.codes) else roles.outcomes_like(table, labels)
        weight, groups, times = roles.weighed(table)[1], roles.groups(table), roles.times(table)
        return Rows(encoder.encode(table), codes, len(labels.classes), weight, groups, times)


def _rows_in(values: Mapping[str, Any]) -> int:
    return len(as_column(next(iter(values.values()))))
