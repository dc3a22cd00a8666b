"""Rows on disk or on a cluster, with a sample of them in memory so that only full passes go to them."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from oddsmith.arrays import Ints
from oddsmith.design.array import ArrayDesign
from oddsmith.design.base import Design, Sums, add_up
from oddsmith.design.block import Block
from oddsmith.design.sampling import class_rates, draw
from oddsmith.design.stream import Items

HELD_ROWS, HELD_CELLS = 50_000, 1 << 23  # the size of the sample, where none is given


class StreamedDesign(Design):
    """`items` is a Stream or a Cluster, and `blocks_of` makes each item's blocks. `held` is a sample of the
    rows that is weighted to stand for all. No sample of this design is larger.
    """

    def __init__(
        self,
        items: Items,
        class_counts: Ints,
        held: Design,
        blocks_of: Callable[[Any], Iterable[Block]] = lambda block: [block],
    ) -> None:
        self.items, self.class_counts, self.held, self.blocks_of = items, class_counts, held, blocks_of
        self.columns, self.intercept, self.cells_per_row = held.columns, held.intercept, held.cells_per_row

    @classmethod
    def of(cls, blocks: Items, class_counts: Ints, cells_per_row: float) -> "StreamedDesign":
        """With a first pass to draw the sample."""
        rates = class_rates(class_counts, int(np.clip(HELD_CELLS / cells_per_row, 2000, HELD_ROWS)))
        (drawn,) = blocks.total(lambda block: ([draw(block, rates)],))
        return cls(blocks, class_counts, ArrayDesign.of(Block.stack(drawn)))

    def total(self, function: Callable[[Block], Sums]) -> Sums:
        blocks_of = self.blocks_of  # not `self`, whose sample would travel with the function
        return self.items.total(lambda item: add_up(map(function, blocks_of(item))))

    def sample(self, size: int) -> Block:
        return self.held.sample(size)

    def subset(self, size: int) -> Design:
        return self.held if size >= self.held.rows else self.held.subset(size)

    def for_tuning(self) -> Design:
        """The sample as a data set of its own size, on which the best penalty is about that for all rows."""
        rows = self.held.sample(self.held.rows)
        fewest = float((self.class_counts / self.held.class_counts).min())  # that one of its rows stands for
        return ArrayDesign.of(rows if rows.weight is None else replace(rows, weight=rows.weight / fewest))
