"""A large table as counts of its different rows, in one pass. One column of numbers is first put in cells."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from oddsmith.arrays import Array, Floats, Ints
from oddsmith.tables import arrow
from oddsmith.tables.reading import joined
from oddsmith.tables.source import Source
from oddsmith.tables.table import Table

COUNT = "(count)"

_CELL, _SUM, _LOW, _HIGH = "(cell)", "(sum)", "(low)", "(high)"
_SUMS = (COUNT, _SUM, _LOW, _HIGH)

# From a batch: each row's number, its cell, and how many times the row was seen.
Celling = Callable[[Table], tuple[Floats, Floats, Floats]]


@dataclass(frozen=True)
class _Pools:
    """Batches of pooled rows, which add. None once there are more than `most` different rows."""

    parts: list[Table] | None
    most: int

    def __add__(self, other: "_Pools") -> "_Pools":
        if self.parts is None or other.parts is None:
            return _Pools(None, self.most)
        parts = self.parts + other.parts
        if sum(map(len, parts[1:])) < max(len(parts[0]), self.most // 4):
            return _Pools(parts, self.most)
        merged = _merged(joined(parts, None))
        return _Pools([merged] if len(merged) <= self.most else None, self.most)


def pooled(source: Source, name: str, others: list[str], celling: Celling, most: int) -> Table | None:
    """The columns `others`, `name` at its cell's mean, and COUNT; or None if that takes over `most` rows."""

    def pool(table: Table) -> tuple[_Pools]:
        values, cells, counts = celling(table)
        with np.errstate(invalid="ignore"):
            sums = np.where(counts > 0, values * counts, 0)
        own = {_CELL: cells, COUNT: counts, _SUM: sums, _LOW: values, _HIGH: values}
        columns = {**table.only(others).columns, **{key: arrow.from_numpy(one) for key, one in own.items()}}
        return (_Pools([_merged(Table(columns, len(table), notation=table.notation))], most),)

    if (parts := source.tables([name, *others]).total(pool)[0].parts) is None:
        return None
    table = _merged(joined(parts, None))
    columns = {**table.only([*others, COUNT]).columns, name: arrow.from_numpy(_cell_means(table))}
    return replace(table, columns=columns, source=source.name) if len(table) <= most else None


def _merged(table: Table) -> Table:
    """One row for each combination of the columns that are not sums."""
    keys = [name for name in table.columns if name not in _SUMS]
    group = np.zeros(len(table), np.int64)
    for name in keys:
        values, codes = arrow.dictionary(table.columns[name])
        group = arrow.dictionary(arrow.from_numpy(group * len(values) + codes))[1].astype(np.int64)
    example = np.empty(group.max() + 1, np.intp)
    example[group] = np.arange(len(table))
    sums = zip(_SUMS, map(arrow.from_numpy, _sums(table, group)), strict=True)
    return Table(
        {**table.only(keys).take(example).columns, **dict(sums)}, len(example), notation=table.notation
    )


def _sums(table: Table, group: Ints) -> tuple[Array, ...]:
    counts, sums, lows, highs = (arrow.to_floats(table.columns[name]) for name in _SUMS)
    low, high = np.full(group.max() + 1, np.inf), np.full(group.max() + 1, -np.inf)
    np.minimum.at(low, group, lows)
    np.maximum.at(high, group, highs)
    return np.bincount(group, counts), np.bincount(group, sums), low, high


def _cell_means(table: Table) -> Floats:
    """One value for all of a cell's rows, so that pooling ranks no outcome above another."""
    cell = arrow.dictionary(table.columns[_CELL])[1]
    counts, sums, low, high = _sums(table, cell)
    return np.clip(sums / np.maximum(counts, 1), low, high)[cell]
