"""Where a table's kernel model measures likeness, and the centres that it measures it to."""

from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.data.features import Features
from oddsmith.data.ranges import FEWEST_ROWS
from oddsmith.learners.basis import Basis, BasisColumns, Count
from oddsmith.learners.knots import QuantileKnots
from oddsmith.threads import row_blocks

RANK_SPAN = 3**0.5  # gives even ranks the spread of a standardised number


class KernelInputs(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Some columns of the basis. Each number is drawn half way to its rank, which tames a long tail."""

    columns: list[Count]  # rising
    knots: QuantileKnots

    def matrix(self, basis: Basis, features: Features, dense: Floats) -> Floats:
        return Place(basis, self, np.ones(len(self.columns)))(features, dense)

    def only(self, places: Ints) -> "KernelInputs":
        columns = np.array(self.columns)[places]
        ranked = np.flatnonzero(np.isin(self.knots.columns, columns))
        return KernelInputs(columns.tolist(), self.knots.only(ranked))

    def suits(self, basis: Basis) -> bool:
        return (
            0 <= max(self.columns, default=-1) < basis.width
            and self.columns == sorted({*self.columns, *self.knots.columns})
            and self.knots.suits(len(basis.scalings))
        )


@dataclass(frozen=True, eq=False)
class Place:
    """The scoring step that gives a row's inputs, each times the reciprocal of its length scale."""

    basis: Basis
    inputs: KernelInputs
    scales: Floats

    @cached_property
    def columns(self) -> BasisColumns:
        return BasisColumns(self.basis, self.inputs.columns)

    @cached_property
    def _ranked(self) -> Ints:
        return np.searchsorted(self.inputs.columns, self.inputs.knots.columns)

    def __call__(self, features: Features, standardized: Floats) -> Floats:
        x, ranks = self.columns.matrix(features, standardized), self.inputs.knots.ranks(standardized)
        x[:, self._ranked] = (x.take(self._ranked, axis=1) + RANK_SPAN * ranks) / 2
        x *= self.scales
        return x


def distinct_rows(x: Floats) -> tuple[Floats, Ints]:
    """The different rows, to six decimals, and each row's place among them.

    Their order comes from their values alone, so that the order of rows or columns moves no centre.
    """
    x = x.round(6) + 0.0  # there is a negative zero
    keys = np.vecdot(x, np.random.default_rng(0).random(x.shape[1])).round(10)
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    distinct = x[first]
    order = np.argsort((distinct @ np.cos(100 * distinct.mean(axis=0))).round(8), kind="stable")
    return distinct[order], np.argsort(order)[which]


@dataclass(frozen=True, eq=False)
class Points:
    """The different rows of a table, from which centres are made."""

    x: Floats
    support: Ints  # how many independent rows each stands for
    owners: Ints  # the same number for those that are one person's

    @classmethod
    def of(cls, x: Floats, which: Ints, group: Ints | None) -> "Points":
        """`which` is each row's place in `x`."""
        if group is None:
            return cls(x, np.bincount(which), np.arange(len(x)))
        point, owner = np.unique([which, group], axis=1)
        support, owners = np.bincount(point), -1 - np.arange(len(x))
        owners[point[support[point] == 1]] = owner[support[point] == 1]
        return cls(x, support, owners)

    def centers(self, scales: Floats, seeds: Ints, count: int) -> Floats:
        """At most `count` centres, each the mean of one of the `seeds` and its nearest neighbours.

        Every centre stands for `FEWEST_ROWS` independent rows, and no point is in two centres, so that no
        row can be read off them or solved for. This is microaggregation (Domingo-Ferrer and Mateo-Sanz 2002).
        """
        placed = (self.x - self.x.mean(axis=0)) * scales
        sizes = np.vecdot(placed, placed) + 1e-12 * np.arange(len(placed))  # which settles ties
        means: list[Floats] = []
        for block in row_blocks(len(seeds), 64):
            free = seeds[block][np.isfinite(sizes[seeds[block]])][: count - len(means)]
            for seed, products in zip(free, placed[free] @ placed.T, strict=True):
                if np.isfinite(sizes[seed]) and (members := self._nearest(sizes - 2 * products)):
                    means.append(self.support[members] @ self.x[members] / self.support[members].sum())
                    sizes[members] = np.inf
        return np.array(means or [self.x.mean(axis=0)])

    def _nearest(self, distances: Floats) -> list[int]:
        """The nearest free points, one of each owner, or none if there are too few left."""
        members, support = [], 0
        while support < FEWEST_ROWS:
            if np.isinf(distances[place := int(distances.argmin())]):
                return []
            members.append(place)
            support += self.support[place]
            distances[self.owners == self.owners[place]] = np.inf
        return members
