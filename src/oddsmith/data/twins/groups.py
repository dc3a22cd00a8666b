"""Groups of suspected twins, and how much their outcomes say about each other."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oddsmith.arrays import Bools, Floats, Ints

MATERIAL = 0.02  # as a share of the residual variance, against a promise to flatter by at most 5%
FEWEST_GROUPS = 15  # of equal size; with fewer, a fold would hold too few to judge by


def largest_group(rows: int) -> float:
    """Values that more rows than this share are commonplace, and fresh cases will have them too."""
    return min(rows / FEWEST_GROUPS, 2 * np.sqrt(rows))


@dataclass(frozen=True, eq=False)
class Groups:
    """The rows that have a twin, one group after another."""

    rows: Ints
    sizes: Ints

    @classmethod
    def of(cls, keys: Ints, rows: Ints | None = None) -> "Groups":
        # The rows' places fill the low bits, which makes a plain sort stable and quicker than argsort.
        bits = len(keys).bit_length()
        packed = np.sort((keys.astype(np.int64, copy=False) << bits) | np.arange(len(keys)))
        order = packed & ((1 << bits) - 1)
        sizes = np.diff(np.flatnonzero(np.diff(packed >> bits)) + 1, prepend=0, append=len(keys))
        order = order[np.repeat(sizes > 1, sizes)]
        return cls(order if rows is None else rows[order], sizes[sizes > 1])

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def member_of(self) -> Ints:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def split(self, keys: Ints) -> "Groups":
        return Groups.of(keys + self.member_of, self.rows)

    def pairs(self, count: int, random: np.random.Generator) -> tuple[Ints, Ints]:
        """Rows drawn at random, and one twin of each."""
        places = random.integers(len(self.rows), size=count)
        group = self.member_of[places]
        start, size = self.starts[group], self.sizes[group]
        other = (places - start + 1 + (random.random(count) * (size - 1)).astype(np.intp)) % size
        return self.rows[places], self.rows[start + other]

    def size_of_each(self, rows: int) -> Ints:
        sizes = np.ones(rows, np.intp)
        sizes[self.rows] = self.sizes[self.member_of]
        return sizes

    def without_commonplace(self, rows: int) -> "Groups":
        return self.only(self.sizes <= largest_group(rows))

    def only(self, kept: Bools) -> "Groups":
        if kept.all():
            return self
        return Groups(self.rows[kept[self.member_of]], self.sizes[kept])

    def numbered(self, rows: int) -> Ints:
        """A group for every row, each named by its first row."""
        group = np.arange(rows)
        group[self.rows] = self.rows[self.starts][self.member_of]
        return group

    def means_and_covariances(self, residuals: Floats) -> tuple[Floats, Floats]:
        """Each group's mean residual, and the mean product of the residuals of two of its rows."""
        values = residuals[:, self.rows]
        sums = np.add.reduceat(values, self.starts, axis=1)
        squares = np.add.reduceat((values**2).sum(axis=0), self.starts)
        return sums / self.sizes, ((sums**2).sum(axis=0) - squares) / (self.sizes * (self.sizes - 1.0))

    def gain(self, residuals: Floats) -> float:
        """The share of the residual variance that knowing the twins' outcomes would remove."""
        groups = self.without_commonplace(residuals.shape[1])
        if not len(groups.sizes):
            return 0.0
        covariance = np.average(groups.means_and_covariances(residuals)[1], weights=groups.sizes)
        return groups.gain_at(float(covariance), residuals)

    def gain_at(self, covariance: float, residuals: Floats) -> float:
        """By the best linear predictor of a random intercept from a row's twins."""
        variance = (residuals[:, self.rows] ** 2).sum() / len(self.rows)
        if covariance <= 0 or variance <= 0:
            return 0.0
        correlation, twins = min(covariance / variance, 1.0), self.sizes - 1
        reliability = twins * correlation / (1 + (twins - 1) * correlation)
        return float(covariance * (self.sizes * reliability).sum() / residuals.shape[1])


def joined(group: Ints | None, other: Ints) -> Ints:
    """Groups, numbered from 0, that keep those of both whole.

    `other` is passed over if it would chain over a fifth of the rows into one group, as patients and their
    doctors do, since no fold could then hold it.
    """
    if group is None:
        return np.unique(other, return_inverse=True)[1]
    first = group.max() + 1
    merged = components(first + other.max() + 1, group, first + other)[group]
    return joined(None, merged) if np.bincount(merged).max() <= len(merged) / 5 else group


def components(rows: int, first: Ints, second: Ints) -> Ints:
    """A group for each row, such that linked rows are in one."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(first), bool), (first, second)), shape=(rows, rows))
    return connected_components(links, directed=False)[1]
