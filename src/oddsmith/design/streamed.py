"""Rows on disk or on a cluster, with a sample of them in memory so that only full passes go to them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from oddsmith.arrays import Ints, is_sparse, to_numpy
from oddsmith.design.array import ArrayDesign
from oddsmith.design.base import Design, Sums
from oddsmith.design.block import Block
from oddsmith.design.sampling import class_rates, draw
from oddsmith.design.stream import Items

HELD_ROWS, HELD_CELLS = 50_000, 1 << 23  # the size of the sample, where none is given


class StreamedDesign(Design):
    """`blocks` is a Stream or a Cluster of them. `held` is a sample that is weighted to stand for all."""

    def __init__(self, blocks: Items, class_counts: Ints, held: Block) -> None:
        self.blocks, self.class_counts, self.held = blocks, class_counts, held
        self.columns, self.intercept = held.x.shape[1], held.intercept
        self.cells_per_row = held.x.nnz / len(held) if is_sparse(held.x) else None

    @classmethod
    def of(cls, blocks: Items, class_counts: Ints, cells_per_row: float) -> "StreamedDesign":
        """With a first pass to draw the sample."""
        rates = class_rates(class_counts, int(np.clip(HELD_CELLS / cells_per_row, 2000, HELD_ROWS)))
        return cls(blocks, class_counts, Block.stack(blocks.total(lambda block: ([draw(block, rates)],))[0]))

    def total(self, function: Callable[[Block], Sums]) -> Sums:
        return self.blocks.total(function)

    def sample(self, size: int) -> Block:
        """No larger than the one that is held."""
        if size >= len(self.held):
            return self.held
        counts = np.bincount(to_numpy(self.held.labels), minlength=len(self.class_counts))
        return draw(self.held, class_rates(counts, size))

    def for_tuning(self) -> Design:
        """The sample as a data set of its own size, on which the best penalty is about that for all rows."""
        rows = self.held
        drawn = np.bincount(to_numpy(rows.labels), minlength=len(self.class_counts))
        fewest = float((self.class_counts / np.maximum(drawn, 1)).min())  # that one of its rows stands for
        return ArrayDesign.of(rows if rows.weight is None else replace(rows, weight=rows.weight / fewest))
