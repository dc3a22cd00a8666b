"""Minus the weighted distances from rows to centres, as far as possible by matrix products."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from oddsmith.arrays import Array, Floats, is_sparse, namespace, to_device_of, to_numpy
from oddsmith.kernels.base import Expansion, is_worth_looping

# |x|^2 + |c|^2 - 2 x.c loses to rounding a share of |c|^2, so a distant centre needs more digits.
FARTHEST_IN_FLOAT32, FARTHEST_IN_FLOAT64 = 200.0, 1e7
FEW_VALUES = 24  # up to here, a column's distances are cheaper looked up by a product than subtracted
MOSTLY_ZERO = (
    0.25  # a share of cells; a loop over those that are filled takes four times a product's time each
)
_SMALL = 1 << 15  # cells that are subtracted in one call, however many columns that takes


def products(centers: Any, gamma: Floats) -> Expansion:
    """The weighted inner products, in float64."""
    if is_sparse(centers):
        weighted = centers.multiply(gamma).T.tocsr()
        return lambda x: (x @ weighted).toarray() if is_sparse(x) else x @ weighted
    weighted = (centers * to_device_of(centers, gamma)).T
    return lambda x: x @ weighted if is_sparse(x) else _float64(x) @ weighted


def minus_squared(centers: Any, gamma: Floats, single: bool) -> Expansion:
    if is_sparse(centers):
        inner, sizes = products(centers, 2 * gamma), centers.power(2) @ gamma
        return lambda x: np.minimum(
            inner(x) - sizes - ((x.power(2) if is_sparse(x) else x**2) @ gamma)[:, None], 0
        )
    xp, place = namespace(centers), _placement(centers, np.sqrt(gamma))
    placed = place(centers)
    sizes = (placed**2).sum(1)[:, None]
    if (farthest := float(sizes.max())) > FARTHEST_IN_FLOAT64:
        return lambda x: (
            -sum((own[:, None] - theirs) ** 2 for own, theirs in zip(place(x).T, placed.T, strict=True))
        )
    dtype = xp.float32 if single and farthest < FARTHEST_IN_FLOAT32 else xp.float64
    augmented = xp.astype(xp.concat([2 * placed, -sizes, -xp.ones_like(sizes)], axis=1).T, dtype)
    skipping = _SkippingZeros(centers, np.sqrt(gamma), dtype, absolute=False)

    def expansion(x: Any) -> Array:
        if is_worth_looping(x, x.shape[0] * len(sizes)) and np.count_nonzero(x != 0) < MOSTLY_ZERO * x.size:
            return skipping.by_loop(x)
        if _leaves_most_columns_empty(x):
            return skipping.by_columns(x)
        x = place(x)
        rows = xp.ones((len(x), len(augmented)), dtype=dtype, device=x.device)
        rows[:, :-2], rows[:, -1] = x, xp.vecdot(x, x)
        return rows @ augmented

    return expansion


def minus_absolute(centers: Any, gamma: Floats, single: bool) -> Expansion:
    if is_sparse(centers):
        return _sparse_absolute(centers, gamma)
    xp, place = namespace(centers), _placement(centers, gamma)
    placed = to_numpy(place(centers))
    dtype = xp.float32 if single and np.abs(placed).sum(1).max() < FARTHEST_IN_FLOAT32 else xp.float64
    distinct = [np.unique(column) for column in placed.T]
    counts = np.array([len(values) for values in distinct])
    few, many = np.flatnonzero(counts <= FEW_VALUES), np.flatnonzero(counts > FEW_VALUES)
    columns, levels = np.repeat(few, counts[few]), np.concatenate([[], *(distinct[column] for column in few)])
    takes = to_device_of(centers, -1.0 * (placed[:, columns] == levels).T, dtype)
    levels, by_column = to_device_of(centers, levels, dtype), to_device_of(centers, placed.T[many], dtype)
    skipping = _SkippingZeros(centers, gamma, dtype, absolute=True)

    def expansion(x: Any) -> Array:
        if is_worth_looping(x, cells := x.shape[0] * len(placed)):
            return skipping.by_loop(x)
        if _leaves_most_columns_empty(x):
            return skipping.by_columns(x)
        x = xp.astype(place(x), dtype)
        total, x = xp.abs(x[:, columns] - levels) @ takes, x[:, many, None]
        for start in range(0, len(many), step := 1 + _SMALL // (1 + cells)):
            gaps = x[:, start : start + step] - by_column[start : start + step]
            xp.abs(gaps, out=gaps)
            total -= gaps[:, 0] if step == 1 else gaps.sum(1)
        return total

    return expansion


@dataclass(frozen=True, eq=False)
class _SkippingZeros:
    """The same distances, as those of a row of zeros and what a row's other cells change."""

    centers: Floats
    factors: Floats
    dtype: type
    absolute: bool

    def by_loop(self, x: Floats) -> Floats:
        from oddsmith.kernels.loops import minus_distances

        return minus_distances(self._place(x), *self._columns_and_sizes, self.absolute)

    def by_columns(self, x: Floats) -> Floats:
        """For a row or two, whose time would go on fetching the centres' other columns from memory."""
        (by_column, sizes), x = self._columns_and_sizes, self._place(x)
        (used,) = np.logical_or.reduce(x).nonzero()
        x, theirs = x.take(used, axis=1), by_column.take(used, axis=0)
        if self.absolute:
            return (np.abs(theirs) - np.abs(x[:, :, None] - theirs)).sum(1) - sizes
        return (x + x) @ theirs - sizes - np.vecdot(x, x)[:, None]

    def _place(self, x: Floats) -> Floats:
        x = x - self._origin
        x *= self.factors
        return x.astype(self.dtype, "C", copy=False)

    @cached_property
    def _origin(self) -> Floats:
        """So that zeros stay zeros, a column is centred only if it lies to one side of zero."""
        return _float64(self.centers).mean(0) * ((self.centers.min(0) > 0) | (self.centers.max(0) < 0))

    @cached_property
    def _columns_and_sizes(self) -> tuple[Floats, Floats]:
        by_column = self._place(self.centers).T.copy()
        parts = np.abs(by_column) if self.absolute else by_column**2
        return by_column, parts.sum(0, np.float64).astype(self.dtype)


def _leaves_most_columns_empty(x: Any) -> bool:
    return isinstance(x, np.ndarray) and len(x) <= 4 and 2 * np.count_nonzero(x) < x.shape[1]


def _sparse_absolute(centers: Any, gamma: Floats) -> Expansion:
    """|x - c| is |x| + |c| except where both are not zero, so only those cells need a correction."""
    from scipy.sparse import csr_array

    cells = centers.tocoo()
    (columns, levels), which = np.unique([cells.col, cells.data], axis=1, return_inverse=True)
    columns = columns.astype(np.intp)
    takes = csr_array((gamma[cells.col], (which.ravel(), cells.row)), shape=(len(levels), centers.shape[0]))
    sizes = abs(centers) @ gamma

    def expansion(x: Any) -> Array:
        x = csr_array(x, dtype=np.float64)
        shared = x[:, columns]
        theirs = levels[shared.indices]
        shared.data = np.abs(shared.data) + np.abs(theirs) - np.abs(shared.data - theirs)
        return (shared @ takes).toarray() - sizes - (abs(x) @ gamma)[:, None]

    return expansion


def _placement(centers: Array, factors: Floats) -> Callable[[Any], Array]:
    """Centre and scale in float64, so that an offset costs no digits later."""
    origin, factors = _float64(centers).mean(0), to_device_of(centers, factors)
    return lambda x: (_float64(x.toarray() if is_sparse(x) else x) - origin) * factors


def _float64(x: Array) -> Array:
    return to_device_of(x, x, namespace(x).float64)
