"""Split rows into parts that can stand as unseen data for one another."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from oddsmith.arrays import Floats, Ints, to_numpy
from oddsmith.calibrators.rows import Rows

MOST_UNPOOLED = 1000  # two-class rows that are compared one by one
MOST_ORDERED = 200_000
Split = tuple[tuple[int, ...], int]  # the parts to fit on, and the part to score


@dataclass(frozen=True, eq=False)
class Part:
    rows: Ints
    weight: Floats
    squares: Floats  # each row's squared weight or, where it holds several cases, their number


@dataclass(frozen=True, eq=False)
class Parts:
    """Maps are fitted to and scored on `pooled`, in which row i of the original is at `place[i]`."""

    each: list[Part]
    pooled: Rows
    place: Ints
    groups: Ints | None
    in_time_order: bool

    @classmethod
    def of(cls, rows: Rows, count: int, *, groups: Any = None, time: Any = None, seed: int = 0) -> "Parts":
        groups = None if groups is None else np.unique(groups, return_inverse=True)[1]
        if groups is None and time is None and _is_table_of_counts(rows):
            each = _split_cases(rows, count, seed)
        else:
            each = _split_rows(rows, count, {"groups": groups, "time": time}, seed)
        return cls(each, *_pooled(rows), groups, time is not None)

    @cached_property
    def mass(self) -> Floats:
        """For each part, its weight at each pooled row."""
        return np.array([self.pool(part, part.weight) for part in self.each])

    @cached_property
    def squares(self) -> Floats:
        if all(part.squares is part.weight for part in self.each):
            return self.mass
        return np.array([self.pool(part, part.squares) for part in self.each])

    def pool(self, part: Part, values: Floats) -> Floats:
        return np.bincount(self.place[part.rows], values, len(self.pooled))

    @property
    def all(self) -> tuple[int, ...]:
        return tuple(range(len(self.each)))

    def splits(self, among: tuple[int, ...]) -> list[Split]:
        """Each part in turn, with the others to fit on or, in time order, the earlier ones."""
        splits = [
            (tuple(k for k in among if (k < test if self.in_time_order else k != test)), test)
            for test in among
        ]
        return [(train, test) for train, test in splits if train]

    def rows(self, parts: tuple[int, ...]) -> tuple[Rows, Ints]:
        """The pooled rows of these parts, and their places."""
        mass = self.mass[list(parts)].sum(axis=0)
        used = np.flatnonzero(mass)
        rows = self.pooled.take(used)
        return Rows(rows.values, rows.labels, mass[used], rows.source), used


def _split_rows(rows: Rows, count: int, keys: dict[str, Any], seed: int) -> list[Part]:
    """A row stays whole. Were a survey's weight shared between parts, a map would be scored on its own rows."""
    from oddsmith.solvers.folds import make_folds

    order = _canonical_order(rows)
    given = {name: key[order] for name, key in keys.items() if key is not None}
    folds = make_folds(rows.labels[order], count, seed=seed, **given)
    members = ([folds[0][0]] if "time" in given else []) + [test for _, test in folds]

    def part(index: Ints) -> Part:
        weight = np.ones(len(index)) if rows.weight is None else rows.weight[index]
        return Part(index, weight, weight if rows.weight is None else weight**2)

    return [part(order[member]) for member in members]


def _is_table_of_counts(rows: Rows) -> bool:
    """Whether the rows list each score once for each outcome, with a whole number of cases."""
    if rows.weight is None or rows.classes > 2 or (rows.weight % 1).any() or rows.weight.max() > 2**53:
        return False
    negatives, positives = rows.counts.negatives > 0, rows.counts.positives > 0
    is_listed_once = np.count_nonzero(negatives) + np.count_nonzero(positives) == len(rows)
    return bool(is_listed_once and 2 * np.count_nonzero(negatives & positives) > len(negatives))


def _split_cases(rows: Rows, count: int, seed: int) -> list[Part]:
    """Held out whole, a row of counts would take all of one outcome away from its score."""
    assert rows.weight is not None
    order = _canonical_order(rows)
    cases = np.random.default_rng(seed).multinomial(rows.weight[order].astype(np.int64), [1 / count] * count)
    return [Part(order[own > 0], own[own > 0], own[own > 0]) for own in cases.T.astype(float) if own.any()]


def _canonical_order(rows: Rows) -> Ints:
    """An order that depends only on what the rows hold, so that shuffling a file changes no fold."""
    if len(rows) > MOST_ORDERED:
        return np.arange(len(rows))
    columns = to_numpy(rows.values.reshape(len(rows), -1)[:, :8]).T
    return np.lexsort([*([] if rows.weight is None else [rows.weight]), rows.labels, *columns])


def _pooled(rows: Rows) -> tuple[Rows, Ints]:
    """Many two-class rows as a few hundred cells of each class."""
    if rows.classes > 2 or len(rows) <= MOST_UNPOOLED:
        return rows, np.arange(len(rows))
    grid = rows.grid(digits=5)
    cell = grid.locate(rows.source.log_odds(rows.values))
    sizes = np.bincount(cell)
    used = np.flatnonzero(sizes)
    means = np.bincount(cell, rows.values)[used] / sizes[used]
    place = 2 * (np.cumsum(sizes > 0) - 1)[cell] + rows.labels
    return Rows(np.repeat(means, 2), np.tile(np.int8([0, 1]), len(used)), None, rows.source), place
