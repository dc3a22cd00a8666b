"""Each level's outcome rate and number of rows, as inputs that any learner may use (Micci-Barreca 2001).

A training row's own statistics come from other folds, so that they never saw its outcome, its group's or a
later row's. A level or combination of levels in too few rows has none, and is not saved.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from oddsmith.arrays import Bools, Floats, Ints
from oddsmith.data.dataset import Dataset
from oddsmith.data.features import Features
from oddsmith.learners.base import LARGEST
from oddsmith.learners.basis import Basis, Count

# Halving or doubling either of the first two moves the log loss by at most 1.1% (`ablations.trees`).
FOLDS = 10
SMOOTHING = 5.0  # rows at the base rate that each level is given besides its own
MOST_RATED_CLASSES = 8  # the commonest ones; each is an input for every table
MOST_CELLS = 2**48  # of one table, so that all the tables' cells can be numbered in 64 bits

Key = tuple[int, ...]  # places in a list of key columns


class KeyColumn(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A category, or a whole number from `low` on. Its codes are 1 to `size`, and 0 if unseen or empty."""

    feature: Count  # counting the numbers, and then the categories
    low: Annotated[int, msgspec.Meta(ge=-(2**53), le=2**53)]
    size: Annotated[int, msgspec.Meta(ge=1, le=2**31)]


class LevelTable(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    columns: list[Count]  # places among the key columns
    cells: list[Count]  # rising; the codes of a cell are its digits, and the first column's is the highest
    values: list[list[Annotated[float, msgspec.Meta(ge=-LARGEST, le=LARGEST)]]]  # the rates, then the rows


class LevelStatistics(msgspec.Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    """As a scoring step, it gives each table's `values` at a row's cell, or zeros if that is not listed."""

    columns: list[KeyColumn]
    tables: list[LevelTable]

    @property
    def width(self) -> int:
        return sum(len(table.values) for table in self.tables)

    @cached_property
    def _lookup(self) -> tuple[Ints, Ints, Ints, Floats]:
        """All the tables end to end, so that one search serves them all."""
        strides = _strides(self.columns, [tuple(table.columns) for table in self.tables])
        starts = np.cumsum([0, *(cell_count(self.columns, table.columns) for table in self.tables)])
        cells = [
            start + np.array(table.cells, np.int64) for start, table in zip(starts, self.tables, strict=False)
        ]
        values = [np.array(table.values).T for table in self.tables]
        unlisted = np.zeros((1, len(self.tables[0].values)))
        return strides, starts[:-1], np.concatenate([*cells, starts[-1:]]), np.vstack([*values, unlisted])

    def __call__(self, features: Features) -> Floats:
        strides, starts, cells, values = self._lookup
        wanted = key_codes(self.columns, features) @ strides + starts
        places = cells.searchsorted(wanted.T).T  # a table at a time, whose cells then stay in cache
        places[cells[places] != wanted] = -1
        return values.take(places, axis=0).reshape(len(places), places.shape[1] * values.shape[1])

    def suits(self, basis: Basis) -> bool:
        return (
            all(column.feature < len(basis.scalings) + len(basis.levels) for column in self.columns)
            and len({len(table.values) for table in self.tables}) == 1
            and all(self._is_sound(table) for table in self.tables)
        )

    def _is_sound(self, table: LevelTable) -> bool:
        if not 0 <= max(table.columns, default=-1) < len(self.columns):
            return False
        return (
            max(table.cells, default=0) < cell_count(self.columns, table.columns) <= MOST_CELLS
            and bool((np.diff(table.cells) > 0).all())
            and set(map(len, table.values)) == {len(table.cells)}
            and len(self.tables) * MOST_CELLS < 2**63
        )


def cell_count(columns: Sequence[KeyColumn], key: Sequence[int]) -> int:
    return int(np.prod([columns[place].size + 1 for place in key], dtype=object))


def key_codes(columns: Sequence[KeyColumn], features: Features) -> Ints:
    """(rows, columns). A number is rounded, and held within its range."""
    categories, numbers = _by_kind(tuple(columns), features.numbers.shape[1])
    codes = np.empty((len(columns), len(features)), np.int64)
    if len(categories.places):
        codes[categories.places] = np.minimum(
            features.codes.T.take(categories.features, 0) + 1, categories.size
        )
    if len(numbers.places):
        values = np.floor(features.numbers.T.take(numbers.features, 0) + 0.5) - numbers.low + 1
        codes[numbers.places] = np.fmax(np.minimum(np.maximum(values, 1), numbers.size), 0)  # NaN gives 0
    return codes.T


class _Kind(NamedTuple):
    """The key columns that are categories, or those that are numbers."""

    places: Ints  # among all the key columns
    features: Ints  # among the features of this kind
    low: Ints
    size: Ints


@lru_cache(maxsize=64)
def _by_kind(columns: tuple[KeyColumn, ...], numbers: int) -> tuple[_Kind, _Kind]:
    feature, low, size = np.array([(one.feature, one.low, one.size) for one in columns]).T

    def kind(own: Bools, first: int) -> _Kind:
        return _Kind(np.flatnonzero(own), feature[own] - first, low[own, None], size[own, None])

    return kind(feature >= numbers, numbers), kind(feature < numbers, 0)


def _strides(columns: Sequence[KeyColumn], keys: Sequence[Key]) -> Ints:
    """(columns, keys): by which codes are multiplied, and added up, to give cells."""
    strides = np.zeros((len(columns), len(keys)), np.int64)
    for number, key in enumerate(keys):
        for digit, place in enumerate(key):
            strides[place, number] += cell_count(columns, key[digit + 1 :])
    return strides


@dataclass(frozen=True, eq=False)
class Keys:
    """Which columns, and combinations of them, are to have statistics."""

    columns: list[KeyColumn]
    keys: list[Key]
    fewest_rows: list[int]  # that a cell of each key needs

    def learn(self, data: Dataset[Features], seed: int) -> tuple[LevelStatistics, Floats]:
        """The statistics of all these rows, and for each row those of the folds that it may learn from."""
        residuals = _residuals(data)
        sums = np.column_stack([residuals, data.evidence, np.ones(len(data))])
        folds = data.folds(FOLDS, seed)
        fold = np.full(len(data), len(folds))  # for rows that come first in time, and are never tested
        for number, (_, test) in enumerate(folds):
            fold[test] = number
        sees = np.zeros((len(folds) + 1, len(folds) + 1))
        for number, (train, _) in enumerate(folds):
            sees[number, fold[train]] = 1
        tables, held_out = [], []
        cells = key_codes(self.columns, data.features) @ _strides(self.columns, self.keys)
        for key, fewest, own in zip(self.keys, self.fewest_rows, cells.T, strict=True):
            distinct, cell = np.unique(own, return_inverse=True)
            places = fold * len(distinct) + cell
            by_fold = np.stack(
                [np.bincount(places, one, len(sees) * len(distinct)) for one in sums.T], axis=1
            )
            by_fold = by_fold.reshape(len(sees), -1)
            held_out.append(_statistics((sees @ by_fold).reshape(-1, sums.shape[1])[places], fewest))
            values = _statistics(by_fold.sum(axis=0).reshape(-1, sums.shape[1]), fewest)
            listed = values[:, -1] > 0
            tables.append(LevelTable(list(key), distinct[listed].tolist(), values[listed].T.tolist()))
        return LevelStatistics(self.columns, tables), np.hstack(held_out)


def _residuals(data: Dataset[Features]) -> Floats:
    """(rows, rated classes): each row's weighted outcome less the base rate."""
    rated = [1] if data.classes == 2 else np.argsort(-data.class_mass, kind="stable")[:MOST_RATED_CLASSES]
    shares = data.class_mass[rated] / data.class_mass.sum()
    return data.evidence[:, None] * ((data.labels[:, None] == rated) - shares)


def _statistics(sums: Floats, fewest: int) -> Floats:
    """From the sums of residuals, weights and rows, to rates about the base rate, and rows."""
    rows = sums[:, -1:]
    return np.hstack([(sums[:, :-2] / (sums[:, -2:-1] + SMOOTHING)).round(6), rows]) * (rows >= fewest)
