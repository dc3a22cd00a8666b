"""Rows in memory: a dense array, a CSR matrix or a tensor, read in place by a pool of threads."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from oddsmith.arrays import Array, Floats, Ints, is_sparse, is_tensor, namespace, to_device_of, to_numpy
from oddsmith.design.base import Design, Sums, add_up
from oddsmith.design.block import Block
from oddsmith.design.sampling import class_rates, draw
from oddsmith.threads import CORES, parallel_map, row_blocks, thread_count

BLOCK_BYTES = 8 << 20  # stays in cache between the product that scores it and the one for the gradient
SMALL_BYTES = 2 << 20  # not worth a second thread
BLOCK_ROWS = 1 << 15  # likewise for the vectors of scores and losses
FEWEST_BLOCK_ROWS = 1024  # a thinner block's Gram matrix costs more to add than to compute
DEVICE_BLOCK_BYTES = 512 << 20  # an accelerator has its own parallelism, and pays for each call


class ArrayDesign(Design):
    resident = True

    def __init__(
        self,
        x: Any,
        labels: Array,
        weight: Array | None = None,
        intercept: bool = True,
        block_rows: int | None = None,
    ) -> None:
        self.columns, self.intercept = x.shape[1], intercept
        if is_sparse(x):
            x = x.tocsr()
            self.cells_per_row = x.nnz / max(x.shape[0], 1)
        elif x.nbytes <= SMALL_BYTES:
            x = to_device_of(x, x, namespace(x).float64)  # a single block is solved to machine precision
        weight = None if weight is None else to_device_of(x, weight, namespace(x).float64)
        self.whole = Block(x, to_device_of(x, labels), weight, intercept)
        self.block_rows = block_rows or _block_rows(x)

    @classmethod
    def of(cls, block: Block) -> "ArrayDesign":
        """For rows whose Hessian is most of the work, and which therefore want tall blocks."""
        tall = min(4 * block.x.shape[1], -(-len(block) // CORES))
        return cls(block.x, block.labels, block.weight, block.intercept, max(_block_rows(block.x), tall))

    @cached_property
    def class_counts(self) -> Ints:  # type: ignore[override]
        labels = to_numpy(self.whole.labels)
        if labels.max(initial=0) > 1:
            return np.bincount(labels)
        positives = np.count_nonzero(labels)
        return np.array([len(labels) - positives, positives])

    @cached_property
    def _shares(self) -> list[list[Block]]:
        size, threads = self.block_rows, 1 if is_tensor(self.whole.x) else thread_count()
        if (
            (classes := len(self.class_counts)) > 2
            and not is_tensor(self.whole.x)
            and self.cells_per_row is None
        ):
            size = min(
                size, max(BLOCK_ROWS // classes, FEWEST_BLOCK_ROWS, 4 * self.columns)
            )  # a score a class
        blocks = [_view(self.whole, rows) for rows in row_blocks(len(self.whole), size)]
        return [blocks[share] for share in row_blocks(len(blocks), -(-len(blocks) // threads))]

    def total(self, function: Callable[[Block], Sums]) -> Sums:
        if len(self.whole) <= min(self.block_rows, 2 * FEWEST_BLOCK_ROWS):
            return function(self.whole)
        return add_up(parallel_map(lambda share: add_up(map(function, share)), self._shares))

    def weighted_by(self, factors: Floats) -> Design:
        rows = self.whole
        return ArrayDesign(
            rows.x, rows.labels, rows.weighted(to_device_of(rows.x, factors)), self.intercept, self.block_rows
        )

    def sample(self, size: int) -> Block:
        return (
            self.whole if size >= len(self.whole) else draw(self.whole, class_rates(self.class_counts, size))
        )


def linear_scores(x: Any, coef: Floats) -> Array:
    """Scores in float64 whatever `x` holds, rows first, for coefficients with the intercept last."""

    def score(rows: slice) -> Array:
        return Block(_rows_of(x, rows), labels=None).widened().scores(coef)

    scores = namespace(x).concat(parallel_map(score, row_blocks(x.shape[0], _block_rows(x))), axis=-1)
    return scores.T if coef.ndim == 2 else scores


def _block_rows(x: Any) -> int:
    if is_sparse(x):
        # Each block gives a gradient as long as a dense row, so it must hold many more cells than that.
        cells = max(BLOCK_BYTES // 16, 20 * x.shape[1])
        return max(1, cells * x.shape[0] // max(x.nnz, 1))
    row_bytes = max(x.shape[1], 1) * x.dtype.itemsize
    if is_tensor(x) and x.device.type != "cpu":
        return max(FEWEST_BLOCK_ROWS, DEVICE_BLOCK_BYTES // row_bytes)
    fewest = min(FEWEST_BLOCK_ROWS, max(16, 4 * BLOCK_BYTES // row_bytes))
    shared = max(-(-x.shape[0] // CORES), SMALL_BYTES // row_bytes)
    return min(max(min(BLOCK_BYTES // row_bytes, shared), fewest), BLOCK_ROWS)


def _view(whole: Block, rows: slice) -> Block:
    weight = None if whole.weight is None else whole.weight[rows]
    return Block(_rows_of(whole.x, rows), whole.labels[rows], weight, whole.intercept, rows.start)


def _rows_of(x: Any, rows: slice) -> Any:
    """Consecutive rows that share the whole's memory, which slicing a SciPy matrix would not."""
    if rows.stop - rows.start == x.shape[0]:
        return x
    if not is_sparse(x):
        return x[rows]
    pointers = x.indptr[rows.start : rows.stop + 1]
    cells = slice(pointers[0], pointers[-1])
    part = type(x)((len(pointers) - 1, x.shape[1]), dtype=x.dtype)
    part.data, part.indices, part.indptr = x.data[cells], x.indices[cells], pointers - pointers[0]
    return part
