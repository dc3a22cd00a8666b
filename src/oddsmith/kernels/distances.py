"""Minus the weighted distances from rows to centres, as far as possible by matrix products."""

from collections.abc import Callable
from typing import Any

import numpy as np

from oddsmith.arrays import Array, Floats, is_sparse, namespace, to_device_of, to_numpy
from oddsmith.kernels.base import Expansion

# |x|^2 + |c|^2 - 2 x.c loses to rounding a share of |c|^2, so a distant centre needs more digits.
FARTHEST_IN_FLOAT32, FARTHEST_IN_FLOAT64 = 200.0, 1e7
FEW_VALUES = 24  # up to here, a column's distances are cheaper looked up by a product than subtracted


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

    def expansion(x: Any) -> Array:
        x = place(x)
        own = (x**2).sum(1)[:, None]
        return xp.astype(xp.concat([x, xp.ones_like(own), own], axis=1), dtype) @ augmented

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
    levels, by_column = to_device_of(centers, levels, dtype), to_device_of(centers, placed.T.copy(), dtype)

    def expansion(x: Any) -> Array:
        x = xp.astype(place(x), dtype)
        total = xp.abs(x[:, columns] - levels) @ takes
        gaps = xp.empty_like(total)
        for column in many:
            xp.subtract(x[:, column, None], by_column[column], out=gaps)
            total -= xp.abs(gaps, out=gaps)
        return total

    return expansion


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
