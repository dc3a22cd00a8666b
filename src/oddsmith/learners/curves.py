"""A curve for each numeric column: a sum of cosine waves in its rank, straight between knots.

Ranks make a skewed column as easy as an even one, and keep a curve flat beyond the training range.
"""

from functools import cache, cached_property
from typing import Annotated

import msgspec
import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.learners.basis import Basis, Count

MOST_KNOTS = 256
_DIGITS = 8  # of a standardised number; closer values count as one

Knot = Annotated[float, msgspec.Meta(ge=-1e100, le=1e100)]


class Ruler(msgspec.Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    """Rising knots for some of the standardised numbers, against which their values are ranked."""

    columns: list[Count]
    knots: list[Annotated[list[Knot], msgspec.Meta(min_length=2, max_length=MOST_KNOTS)]]

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum([0, *map(len, self.knots)])

    @cached_property
    def _line(self) -> tuple[Floats, Floats, Floats, Floats]:
        """The columns' ranges laid end to end, so that one interpolation serves them all."""
        low, high = np.array([(knots[0], knots[-1]) for knots in self.knots]).reshape(-1, 2).T
        shifts = np.cumsum(high - low + 1) - high
        line = np.concatenate([[], *self.knots]) + np.repeat(shifts, np.diff(self.starts))
        return low[:, None], high[:, None], shifts[:, None], line

    def places(self, dense: Floats) -> Floats:
        """(columns, rows): where each value lies among all the knots, counting from the first column's."""
        low, high, shifts, line = self._line
        values = np.minimum(np.maximum(dense.T[self.columns], low), high) + shifts
        return np.interp(values, line, np.arange(len(line))) if len(line) else values

    def ranks(self, dense: Floats) -> Floats:
        """(rows, columns), from 0 to 1."""
        return (self.places(dense).T - self.starts[:-1]) / (np.diff(self.starts) - 1)

    def only(self, places: Ints) -> "Ruler":
        return Ruler([self.columns[place] for place in places], [self.knots[place] for place in places])

    def suits(self, numbers: int) -> bool:
        known = len(self.columns) == len(self.knots) and max(self.columns, default=-1) < numbers
        return known and bool((np.diff(self._line[-1]) > 0).all())


class Curves(msgspec.Struct, tag="curves", frozen=True, dict=True, forbid_unknown_fields=True):
    ruler: Ruler
    waves: list[Annotated[int, msgspec.Meta(ge=1, lt=MOST_KNOTS)]]  # how many each curve has, slowest first

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum([0, *self.waves])

    @property
    def width(self) -> int:
        return int(self.starts[-1])

    @cached_property
    def _tables(self) -> list[Floats]:
        return [_waves(len(knots), count) for knots, count in zip(self.ruler.knots, self.waves, strict=True)]

    def matrix(self, dense: Floats, dtype: type = np.float64) -> Floats:
        matrix: Floats = np.empty((len(dense), self.width), dtype)
        places = self.ruler.places(dense) - self.ruler.starts[:-1, None]
        for table, own, start in zip(self._tables, places, self.starts, strict=False):
            matrix[:, start : start + table.shape[1]] = look_up(table.astype(dtype), own)
        return matrix

    def heights(self, coef: Floats) -> Floats:
        """Every curve at each of its knots, for `look_up` at `ruler.places`."""
        return np.vstack([coef[:0], *map(np.matmul, self._tables, np.split(coef, self.starts[1:-1]))])

    def shortened(self, waves: Ints) -> "Curves":
        """With only so many waves in each curve, and without those that are left with none."""
        kept = np.flatnonzero(waves)
        return Curves(self.ruler.only(kept), waves[kept].tolist())

    def suits(self, basis: Basis) -> bool:
        return self.ruler.suits(len(basis.scalings)) and len(self.waves) == len(self.ruler.columns)


def look_up(table: Floats, places: Floats) -> Floats:
    """The table's rows at fractional places."""
    below = np.minimum(places.astype(np.intp), len(table) - 2)
    rows = table.take(below, axis=0)
    rows += np.diff(table, axis=0).take(below, axis=0) * (places - below).astype(table.dtype)[..., None]
    return rows


def learn_ruler(dense: Floats, weight: Floats | None, columns: range, most: int) -> Ruler:
    """For those of `columns` that take three values or more."""
    knots = {column: _knots(dense[:, column], weight, most) for column in columns}
    curved = [column for column in columns if len(knots[column]) > 2]
    return Ruler(curved, [knots[column].tolist() for column in curved])


def _knots(values: Floats, weight: Floats | None, most: int) -> Floats:
    """Quantiles in which a value counts as the root of its frequency, lest a heap of zeros take them all."""
    distinct, index = np.unique(values.round(_DIGITS), return_inverse=True)
    if len(distinct) <= most:
        return distinct
    mass = np.sqrt(np.bincount(index, weight))
    middles = np.cumsum(mass) - mass / 2
    places = np.interp(np.linspace(middles[0], middles[-1], most), middles, np.arange(len(distinct)))
    return distinct[np.unique((places + 0.5 + 1e-7).astype(int))]


@cache
def _waves(knots: int, count: int) -> Floats:
    """Wave k has height 1 / k, so that equal penalties make a curve a random walk, as rough as need be."""
    frequencies = np.arange(1, count + 1)
    return np.cos(np.pi * np.outer((np.arange(knots) + 0.5) / knots, frequencies)) / frequencies
