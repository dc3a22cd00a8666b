"""Aumann-Shapley (1974) values of kernels that are a function of a sum of one distance a column."""

from collections.abc import Callable

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.kernels import Laplace, Matern
from oddsmith.kernels.distances import minus_absolute, minus_squared
from oddsmith.threads import parallel_map, row_blocks

_BLOCK_CELLS = 1 << 16  # rows times centres, so that a block's few matrices stay in cache
_CLOSE = 1e-7  # distances between which a slope would be mostly rounding


def kernel_shares(
    kernel: Laplace | Matern, centers: Floats, coef: Floats, x: Floats, typical: Floats
) -> tuple[Floats, Floats]:
    """The scores at the `typical` rows' mean distances, and the values, as (columns, rows, scores)."""
    gamma = np.broadcast_to(np.asarray(kernel.gamma, float), centers.shape[1])
    profile: Callable[[Floats], Floats]
    if isinstance(kernel, Laplace):
        distances, profile = minus_absolute(centers, gamma, False), np.exp
        means, weighed = _absolute(centers, typical)
    else:
        gamma = 4 * kernel.nu * gamma
        distances, profile = minus_squared(centers, gamma, False), lambda own: kernel.of_squares(own.copy())
        means, weighed = _squared(centers, typical)
    start = -means @ gamma
    first = profile(start)
    tangents = (first - profile(start - _CLOSE)) / _CLOSE

    def of_block(rows: slice) -> Floats:
        moved = distances(x[rows])
        slopes = profile(moved)
        slopes -= first
        moved -= start
        close = np.abs(moved) < _CLOSE
        np.divide(slopes, moved, out=slopes, where=~close)
        np.copyto(slopes, tangents, where=close)
        return np.stack([weighed(x[rows], slopes * own) for own in coef.T], axis=-1)

    blocks = row_blocks(len(x), max(_BLOCK_CELLS // len(centers), 1))
    values = np.concatenate(parallel_map(of_block, blocks)) * -gamma[:, None]
    return first @ coef, values.transpose(1, 0, 2)


# From rows, and a weight for each row and centre, to each column's weighted sum of centred distances.
Weighed = Callable[[Floats, Floats], Floats]


def _squared(centers: Floats, typical: Floats) -> tuple[Floats, Weighed]:
    middle, variance = typical.mean(axis=0), typical.var(axis=0)
    centers = centers - middle

    def weighed(x: Floats, weight: Floats) -> Floats:
        x = x - middle
        return weight.sum(axis=1, keepdims=True) * (x**2 - variance) - 2 * x * (weight @ centers)

    return centers**2 + variance, weighed


def _absolute(centers: Floats, typical: Floats) -> tuple[Floats, Weighed]:
    from oddsmith.inspection.loops import weigh_distances

    by_column, low, high = centers.T.copy(), centers.min(axis=0), centers.max(axis=0)
    means = np.column_stack(
        [np.abs(own[:, None] - one).mean(axis=1) for own, one in zip(by_column, typical.T, strict=True)]
    )

    def weighed(x: Floats, weight: Floats) -> Floats:
        # An indicator lies on one side of all the centres, where its distances are a product of matrices.
        totals = np.where(x <= low, -1, 1) * (x * weight.sum(axis=1, keepdims=True) - weight @ centers)
        weigh_distances(np.ascontiguousarray(x), by_column, weight, (low < x) & (x < high), totals)
        return totals - weight @ means

    return means, weighed
