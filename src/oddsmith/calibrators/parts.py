"""Split rows into parts that can stand as unseen data for one another."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from oddsmith.arrays import Floats, Ints, to_device_of, to_numpy
from oddsmith.calibrators.plan import Plan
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
    counted: bool  # whether a pooled row's weight is its number of cases

    @classmethod
    def of(cls, rows: Rows, plan: Plan, count: int) -> "Parts":
        groups = None if plan.groups is None else np.unique(plan.groups, return_inverse=True)[1]
        if plan.folds is not None:
            each = [_part(rows, np.flatnonzero(plan.folds == fold)) for fold in np.unique(plan.folds)]
        elif groups is None and plan.time is None and _holds_cases(rows):
            each = _split_cases(rows, count, plan.seed)
        else:
            each = _split_rows(rows, count, {"groups": groups, "time": plan.time}, plan.seed)
        counted = all(np.array_equal(part.squares, part.weight) for part in each)
        return cls(each, *_pooled(rows), groups, plan.time is not None, counted)

    @cached_property
    def mass(self) -> Floats:
        """For each part, its weight at each pooled row."""
        return np.array([self.pool(part, part.weight) for part in self.each])

    @cached_property
    def squares(self) -> Floats:
        if self.counted:
            return self.mass
        return np.array([self.pool(part, part.squares) for part in self.each])

    def pool(self, part: Part, values: Floats) -> Any:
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
        return replace(self.pooled.take(used), weight=mass[used], counted=self.counted), used


def _split_rows(rows: Rows, count: int, keys: dict[str, Any], seed: int) -> list[Part]:
    """A row stays whole. Were a survey's weight shared out, a map would be scored on its own rows.

    Parts are not stratified. That would give each the same class shares and flatter a map that learns them.
    """
    from oddsmith.data.folds import make_folds

    order = _canonical_order(rows)
    given = {name: key[order] for name, key in keys.items() if key is not None}
    folds = make_folds(np.zeros(len(rows), np.int8), count, seed=seed, **given)
    members = ([folds[0][0]] if "time" in given else []) + [test for _, test in folds]
    return [_part(rows, order[member]) for member in members]


def _part(rows: Rows, index: Ints) -> Part:
    weight = np.ones(len(index)) if rows.weight is None else rows.weight[index]
    return Part(index, weight, weight if rows.weight is None or rows.counted else weight**2)


def _holds_cases(rows: Rows) -> bool:
    return rows.weight is not None and (
        rows.is_table_of_counts or (rows.counted and not (rows.weight % 1).any())
    )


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
    values = rows.values
    if values.ndim == 2:
        values = to_numpy((values * to_device_of(values, np.sqrt(np.arange(rows.classes) + 2))).sum(1))
    return np.lexsort([*([] if rows.weight is None else [rows.weight]), rows.labels, values])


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
    return Rows(
        np.repeat(means, 2), np.tile(np.arange(2, dtype=np.int8), len(used)), None, rows.source
    ), place
