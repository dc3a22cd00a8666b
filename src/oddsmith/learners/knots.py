"""Knots at a column's quantiles. Ranks against them make a skewed column as easy as an even one."""

from collections.abc import Iterable
from functools import cached_property
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.data.ranges import FEWEST_ROWS
from oddsmith.learners.basis import Count

MOST_KNOTS = 256
_DIGITS = 8  # of a standardised number; closer values count as one

Knot = Annotated[float, msgspec.Meta(ge=-1e100, le=1e100)]


class QuantileKnots(msgspec.Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    """Rising knots for some of the standardised numbers, against which their values are ranked."""

    columns: list[Count]
    values: list[Annotated[list[Knot], msgspec.Meta(min_length=2, max_length=MOST_KNOTS)]]

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum([0, *map(len, self.values)])

    @cached_property
    def _line(self) -> "_Line":
        low, high = np.array([(knots[0], knots[-1]) for knots in self.values]).reshape(-1, 2).T
        shifts, sizes = np.cumsum(high - low + 1) - high, np.diff(self.starts)
        knots = np.concatenate([[], *self.values]) + np.repeat(shifts, sizes)
        places = np.arange(len(knots), dtype=float)
        ranks = (places - np.repeat(self.starts[:-1], sizes)) / np.repeat(sizes - 1, sizes)
        columns = np.array(self.columns, np.intp)
        return _Line(columns, low[:, None], high[:, None], shifts[:, None], knots, places, ranks)

    def places(self, dense: Floats) -> Floats:
        """(columns, rows): where each value lies among all the knots, counting from the first column's."""
        return self.interpolate(dense, self._line.places)

    def interpolate(self, dense: Floats, heights: Floats) -> Floats:
        """(columns, rows), given a height at each of the knots. It is level beyond a column's last knots."""
        line = self._line
        values = np.minimum(np.maximum(dense.T.take(line.columns, axis=0), line.low), line.high) + line.shifts
        return np.interp(values, line.knots, heights) if len(heights) else values

    def ranks(self, dense: Floats) -> Floats:
        """(rows, columns), from 0 to 1."""
        return self.interpolate(dense, self._line.ranks).T

    def only(self, places: Ints) -> "QuantileKnots":
        return QuantileKnots(
            [self.columns[place] for place in places], [self.values[place] for place in places]
        )

    def suits(self, numbers: int) -> bool:
        known = len(self.columns) == len(self.values) and max(self.columns, default=-1) < numbers
        return known and bool((np.diff(self._line.knots) > 0).all())


class _Line(NamedTuple):
    """The columns' ranges laid end to end, so that one interpolation serves them all."""

    columns: Ints
    low: Floats
    high: Floats
    shifts: Floats
    knots: Floats
    places: Floats  # of each knot, along the whole line
    ranks: Floats  # of each knot, within its column


def learn_knots(
    dense: Floats, weight: Floats | None, columns: Iterable[int], most: int, group: Ints | None = None
) -> QuantileKnots:
    """For those of `columns` that have three knots or more."""
    knots = {column: _knots(dense[:, column], weight, most, group) for column in map(int, columns)}
    curved = [column for column in knots if len(knots[column]) > 2]
    return QuantileKnots(curved, [knots[column].tolist() for column in curved])


def _knots(values: Floats, weight: Floats | None, most: int, group: Ints | None) -> Floats:
    """The means of at most so many runs of the sorted values. A run has several rows, and so reveals none.

    A value counts as the root of its frequency, lest a heap of zeros take all the knots. One that only a
    single group has, such as a patient's height, counts as one row.
    """
    distinct, index, rows = np.unique(values.round(_DIGITS), return_inverse=True, return_counts=True)
    if group is not None:
        (owner := np.empty(len(distinct), group.dtype))[index] = group
        rows = np.where(np.bincount(index, group != owner[index]) > 0, rows, 1)
    mass = np.sqrt(np.bincount(index, weight)) if len(distinct) > most else np.ones(len(distinct))
    quantile = ((np.cumsum(mass) - mass / 2) * (most / mass.sum()) + 1e-7).astype(int)
    before, total, starts = np.cumsum(rows) - rows, rows.sum(), [0]
    for start in (np.flatnonzero(np.diff(quantile)) + 1).tolist():
        if min(before[start] - before[starts[-1]], total - before[start]) >= FEWEST_ROWS:
            starts.append(start)
    return np.add.reduceat(distinct * rows, starts) / np.add.reduceat(rows, starts)
