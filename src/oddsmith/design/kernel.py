"""Another design's rows as their kernel values with some centres, recomputed in every pass."""

from collections.abc import Callable
from dataclasses import replace

from oddsmith.design.base import Design, MappedDesign, Sums, add_up
from oddsmith.design.block import Block
from oddsmith.kernels import Expansion, expand
from oddsmith.threads import row_blocks

BLOCK_CELLS = 1 << 21  # which each thread holds at once, and again in float64 for a Hessian


class KernelDesign(MappedDesign):
    """A source block may hold thousands of narrow rows, so it is expanded a piece at a time."""

    def __init__(self, source: Design, expansion: Expansion, centers: int) -> None:
        def transform(block: Block) -> Block:
            return replace(block, x=expand(expansion, block.x))

        super().__init__(source, transform, columns=centers, cells_per_row=None)
        self.expansion = expansion

    def subset(self, size: int) -> Design:
        return KernelDesign(self.source.subset(size), self.expansion, self.columns)

    def total(self, function: Callable[[Block], Sums]) -> Sums:
        transform, size = self.transform, BLOCK_CELLS // self.columns

        def by_pieces(block: Block) -> Sums:
            pieces = (
                replace(block.take(rows), start=block.start + rows.start)
                for rows in row_blocks(len(block), size)
            )
            return add_up(function(transform(piece)) for piece in pieces)

        return self.source.total(by_pieces)
