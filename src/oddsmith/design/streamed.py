"""Rows on disk or on a cluster, with a sample of them in memory so that only full passes go to them."""

from collections.abc import Callable, Iterable
from typing import Any

from oddsmith.arrays import Ints
from oddsmith.design.base import Design, Sums, add_up
from oddsmith.design.block import Block
from oddsmith.design.stream import Items

NARROW = 200  # columns


class StreamedDesign(Design):
    """`items` is a Stream or a Cluster, and `blocks_of` makes each item's blocks. `held` is a sample of the
    rows that is weighted to stand for all. No sample of this design is larger.
    """

    def __init__(
        self,
        items: Items,
        class_counts: Ints,
        held: Design,
        blocks_of: Callable[[Any], Iterable[Block]],
    ) -> None:
        self.items, self.class_counts, self.held, self.blocks_of = items, class_counts, held, blocks_of
        self.columns, self.intercept, self.cells_per_row = held.columns, held.intercept, held.cells_per_row

    def total(self, function: Callable[[Block], Sums]) -> Sums:
        blocks_of = self.blocks_of  # not `self`, whose sample would travel with the function
        return self.items.total(lambda item: add_up(map(function, blocks_of(item))))

    def sample(self, size: int) -> Block:
        return self.held.sample(size)

    def subset(self, size: int) -> Design:
        """Of narrow rows, the best Hessian that memory offers costs less than the pass that it may save."""
        return self.held if self.width <= NARROW or size >= self.held.rows else self.held.subset(size)
