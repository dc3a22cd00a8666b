"""Each level's outcome rate and number of rows, as inputs that any learner may use (Micci-Barreca 2001).

A training row's own statistics come from other folds, so that they never saw its outcome, its group's or a
later row's. A level or combination of levels in fewer than `FEWEST_ROWS` rows has none, and is not saved.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Annotated

import msgspec
import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.data.dataset import Dataset
from oddsmith.data.features import Features
from oddsmith.data.ranges import FEWEST_ROWS
from oddsmith.learners.base import LARGEST
from oddsmith.learners.basis import Basis, Count

FOLDS = 10
SMOOTHING = 5.0  # rows at the base rate that each level is given besides its own
MOST_RATED_CLASSES = 8  # the commonest ones; each is an input for every table
MOST_WHOLE_NUMBERS = 64  # the range of a number that may be part of a key, as a month or a day is
MOST_KEY_COLUMNS, SEARCH_ROWS = 40, 30_000
MOST_COMBINATIONS, EXTENDED = 24, 6
EVIDENCE = 4.0  # standard errors by which a combination must predict what its columns alone do not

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
        places = np.searchsorted(cells, wanted.T).T  # a table at a time, whose cells then stay in cache
        return values[np.where(cells[places] == wanted, places, -1)].reshape(len(features), self.width)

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


MOST_CELLS = 2**48  # of one table, so that all the tables' cells can be numbered in 64 bits


def cell_count(columns: Sequence[KeyColumn], key: Sequence[int]) -> int:
    return int(np.prod([columns[place].size + 1 for place in key], dtype=object))


def key_codes(columns: Sequence[KeyColumn], features: Features) -> Ints:
    """(rows, columns). A number is rounded, and held within its range."""
    numbers = features.numbers.shape[1]
    feature, low, size = np.array([(one.feature, one.low, one.size) for one in columns]).T
    codes, whole = np.empty((len(features), len(columns)), np.int64), feature < numbers
    codes[:, ~whole] = np.minimum(features.codes[:, feature[~whole] - numbers] + 1, size[~whole])
    if whole.any():
        values = np.clip(np.floor(features.numbers[:, feature[whole]] + 0.5) - low[whole] + 1, 1, size[whole])
        codes[:, whole] = np.where(np.isnan(values), 0, values)
    return codes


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
        for key, own in zip(self.keys, cells.T, strict=True):
            distinct, cell = np.unique(own, return_inverse=True)
            places = fold * len(distinct) + cell
            by_fold = np.stack(
                [np.bincount(places, one, len(sees) * len(distinct)) for one in sums.T], axis=1
            )
            by_fold = by_fold.reshape(len(sees), -1)
            held_out.append(_statistics((sees @ by_fold).reshape(-1, sums.shape[1])[places]))
            values = _statistics(by_fold.sum(axis=0).reshape(-1, sums.shape[1]))
            listed = values[:, -1] > 0
            tables.append(LevelTable(list(key), distinct[listed].tolist(), values[listed].T.tolist()))
        return LevelStatistics(self.columns, tables), np.hstack(held_out)


def _residuals(data: Dataset[Features]) -> Floats:
    """(rows, rated classes): each row's weighted outcome less the base rate."""
    rated = [1] if data.classes == 2 else np.argsort(-data.class_mass, kind="stable")[:MOST_RATED_CLASSES]
    shares = data.class_mass[rated] / data.class_mass.sum()
    return data.evidence[:, None] * ((data.labels[:, None] == rated) - shares)


def _statistics(sums: Floats) -> Floats:
    """From the sums of residuals, weights and rows, to rates about the base rate, and rows."""
    rows = sums[:, -1:]
    return np.hstack([(sums[:, :-2] / (sums[:, -2:-1] + SMOOTHING)).round(6), rows]) * (rows >= FEWEST_ROWS)


def find_keys(basis: Basis, data: Dataset[Features], fewest_levels: int, seed: int) -> Keys:
    """Each category with so many levels, and the pairs and triples that say more than their columns do."""
    data, numbers = data.sample(SEARCH_ROWS, seed), len(basis.scalings)
    names = [*data.features.schema.numbers, *data.features.schema.categories]
    columns = [KeyColumn(numbers + place, 0, size) for place, size in enumerate(basis.levels)]
    columns += _whole_numbers(basis, data.features)
    columns.sort(key=lambda column: names[column.feature])  # so that the table's order changes nothing
    singles = [
        (place,) for place, one in enumerate(columns) if one.feature >= numbers and one.size >= fewest_levels
    ]
    return Keys(columns, singles + (_Search(columns, data).combinations() if len(columns) > 1 else []))


def _whole_numbers(basis: Basis, features: Features) -> list[KeyColumn]:
    return [
        KeyColumn(place, int(one.low), int(one.high) - int(one.low) + 1)
        for place, one in enumerate(basis.scalings)
        if 1 < one.high - one.low < MOST_WHOLE_NUMBERS and not (features.numbers[:, place] % 1 > 0).any()
    ]


class _Search:
    """A greedy search for combinations whose cells agree in what the keys so far leave unexplained."""

    def __init__(self, columns: list[KeyColumn], data: Dataset[Features]) -> None:
        self.columns, self.weight = columns, data.evidence
        self.codes = key_codes(columns, data.features).T.copy()
        self.residuals = _residuals(data).T.copy()

    def combinations(self) -> list[Key]:
        singles = [(place,) for place in range(len(self.columns))]
        leading = sorted(sorted(singles, key=self._evidence, reverse=True)[:MOST_KEY_COLUMNS])
        for key in 2 * leading:
            self._explain(key)
        pairs = self._best([first + second for first, second in combinations(leading, 2)])
        triples = {tuple(sorted({*pair, *single})) for pair in pairs[:EXTENDED] for single in leading}
        return pairs + self._best(sorted(key for key in triples if len(key) == 3))[: MOST_COMBINATIONS // 2]

    def _best(self, keys: list[Key]) -> list[Key]:
        evidence = {key: self._evidence(key) for key in keys if cell_count(self.columns, key) <= MOST_CELLS}
        best = sorted(evidence, key=lambda key: -evidence[key])[:MOST_COMBINATIONS]
        return [key for key in best if evidence[key] > EVIDENCE]

    def _cells(self, key: Key) -> Ints:
        cells = self.codes[key[0]]
        for place in key[1:]:
            cells = cells * (self.columns[place].size + 1) + self.codes[place]
        if cell_count(self.columns, key) > 4 * len(cells):
            return np.unique(cells, return_inverse=True)[1]
        return cells

    def _explain(self, key: Key) -> None:
        """Take this key's own effects out of the residuals: one step of backfitting."""
        cells = self._cells(key)
        mass = np.bincount(cells, self.weight) + SMOOTHING
        for residuals in self.residuals:
            residuals -= self.weight * (np.bincount(cells, residuals) / mass)[cells]

    def _evidence(self, key: Key) -> float:
        """In standard errors: how far the residuals of different rows in one cell agree (Zheng 1996)."""
        cells = self._cells(key)
        shrink = 1 / (np.bincount(cells, self.weight) + SMOOTHING)
        agreement, variance = 0.0, 1e-300
        for residuals in self.residuals:
            sums, squares, fourths = (np.bincount(cells, one) for one in (residuals, *_powers(residuals)))
            agreement += (sums**2 - squares) @ shrink
            variance += 2 * (squares**2 - fourths).clip(0) @ shrink**2
        return float(agreement / variance**0.5)


def _powers(residuals: Floats) -> tuple[Floats, Floats]:
    squares = residuals * residuals
    return squares, squares * squares
