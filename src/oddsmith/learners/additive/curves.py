"""A curve for each numeric column: a sum of cosine waves in its rank, straight between knots.

Ranks make a skewed column as easy as an even one, and keep a curve flat beyond the training range.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Annotated

import msgspec
import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.learners.basis import Basis, Count
from oddsmith.learners.knots import MOST_KNOTS, QuantileKnots


class Curves(msgspec.Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    knots: QuantileKnots
    waves: list[Annotated[int, msgspec.Meta(ge=1, lt=MOST_KNOTS)]]  # how many each curve has, slowest first
    ramped: list[Count] = []  # the places of the curves that are sums of rising ramps, and not of waves

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum([0, *self.waves])

    @property
    def width(self) -> int:
        return int(self.starts[-1])

    @cached_property
    def _tables(self) -> list[Floats]:
        shapes = (_ramps if place in self.ramped else _waves for place in range(len(self.waves)))
        return [
            shape(len(knots), count)
            for shape, knots, count in zip(shapes, self.knots.values, self.waves, strict=True)
        ]

    def matrix(self, dense: Floats, dtype: type = np.float64) -> Floats:
        matrix: Floats = np.empty((len(dense), self.width), dtype)
        places = self.knots.places(dense) - self.knots.starts[:-1, None]
        for table, own, start in zip(self._tables, places, self.starts, strict=False):
            matrix[:, start : start + table.shape[1]] = look_up(table.astype(dtype), own)
        return matrix

    def heights(self, coef: Floats) -> Floats:
        """Every curve at each of its knots, for `look_up` at `knots.places`."""
        return np.vstack([coef[:0], *map(np.matmul, self._tables, np.split(coef, self.starts[1:-1]))])

    def shortened(self, waves: Ints) -> "Curves":
        """With only so many waves in each curve, and without those that are left with none."""
        kept = np.flatnonzero(waves)
        return Curves(self.knots.only(kept), waves[kept].tolist())

    def suits(self, basis: Basis) -> bool:
        return self.knots.suits(len(basis.scalings)) and len(self.waves) == len(self.knots.columns)


@dataclass(frozen=True, eq=False)
class CurveTerms:
    """The scoring step that adds up the curves: each is straight between knots, and flat beyond them."""

    knots: QuantileKnots
    heights: Floats  # (all the knots, scores)

    def __call__(self, standardized: Floats) -> Floats:
        if self.heights.shape[1] == 1:
            return np.add.reduce(self.knots.interpolate(standardized, self.heights[:, 0]))[:, None]
        return look_up(self.heights, self.knots.places(standardized)).sum(axis=0)


def look_up(table: Floats, places: Floats) -> Floats:
    """The table's rows at fractional places."""
    below = np.minimum(places.astype(np.intp), len(table) - 2)
    rows = table.take(below, axis=0)
    rows += np.diff(table, axis=0).take(below, axis=0) * (places - below).astype(table.dtype)[..., None]
    return rows


@cache
def _waves(knots: int, count: int) -> Floats:
    """Wave k has height 1 / k, so that equal penalties make a curve a random walk, as rough as need be."""
    frequencies = np.arange(1, count + 1)
    return np.cos(np.pi * np.outer((np.arange(knots) + 0.5) / knots, frequencies)) / frequencies


@cache
def _ramps(knots: int, count: int) -> Floats:
    """Overlapping smooth steps, so that a sum with coefficients of one sign is monotone (Ramsay 1988)."""
    rises = np.clip((np.linspace(0, count, knots)[:, None] - np.arange(count) - 0.5) / 1.5 + 0.5, 0, 1)
    return rises**2 * (3 - 2 * rises) - 0.5
