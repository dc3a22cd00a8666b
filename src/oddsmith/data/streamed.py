"""A Dataset too large to hold: batches that are read in every pass, and a sample that stands for them."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, NamedTuple

import numpy as np

from oddsmith.arrays import Floats, Ints, is_sparse
from oddsmith.data.dataset import Dataset, X
from oddsmith.data.sampling import sampling_rates
from oddsmith.design import ArrayDesign, Block, Design, Items, Stream, StreamedDesign
from oddsmith.design.devices import moved
from oddsmith.threads import row_blocks

# The cells of a matrix that stays in cache from its making to its use, and of one that fills an accelerator.
PIECE_CELLS, DEVICE_PIECE_CELLS = 1 << 19, 1 << 25
FEWEST_PIECE_ROWS = 1024  # a thinner piece's Gram matrix costs more to add than to compute
HELD_ROWS = 50_000  # of a sample for Hessians, which are then good to about 1% a hundred columns
BATCH_ROWS = 1 << 15


class Totals(NamedTuple):
    """Of some batches. Those of several are added field by field, as `Items.total` does."""

    rows: Ints  # of each class
    cases: Ints  # of each class
    mass: Floats  # of each class
    squares: float  # the sum over cases of the squared weight

    @classmethod
    def of(cls, data: Dataset[Any]) -> "Totals":
        squares = data.cases if data.weight is None or data.mass is None else float(data.weight @ data.mass)
        return cls(
            np.bincount(data.labels, minlength=data.classes), data.class_cases, data.class_mass, squares
        )


@dataclass(frozen=True, eq=False)
class StreamedDataset(Generic[X]):
    batches: Items  # each a Dataset, in this process or on a cluster
    sample: Dataset[X]  # with every class in it
    totals: Totals
    memory: int = 0  # bytes; a matrix of all rows that fits is made once, and not in every pass
    device: str | None = None  # where PyTorch is to work on the matrix

    @classmethod
    def of(cls, data: Dataset[X], memory: int) -> "StreamedDataset[X]":
        """Rows that are in memory, though their matrix may not fit."""
        batches = [data.take(rows) for rows in row_blocks(len(data), BATCH_ROWS)]
        return cls(Stream([batches.__iter__]), data.sample(HELD_ROWS), Totals.of(data), memory)

    @classmethod
    def sampled(cls, batches: Items, totals: Totals, size: int) -> "StreamedDataset[Any]":
        """One pass draws a sample of at most about `size` rows from batches whose features are matrices."""
        rates = sampling_rates(totals.cases, min(size, HELD_ROWS))

        def drawn(batch: Dataset[Any]) -> tuple[list[Dataset[Any]]]:
            return ([batch.drawn(rates, zlib.crc32(batch.labels.tobytes()))],)

        parts = [Block(part.features, part.labels, part.weight) for part in batches.total(drawn)[0]]
        whole = Block.stack(parts)
        return cls(batches, Dataset(whole.x, whole.labels, len(rates), whole.weight), totals)

    @property
    def cases(self) -> int:
        return int(self.totals.cases.sum())

    @property
    def weight_unit(self) -> float:
        """As `Dataset.weight_unit`."""
        return float(self.totals.squares / self.totals.mass.sum())

    def design(self, columns: Callable[[X], Any], *, intercept: bool = True) -> Design:
        """As `Dataset.design`, for all the rows."""
        unit, sample = self.weight_unit, self.sample.sample(HELD_ROWS)
        stands_for = (self.totals.mass / sample.class_mass / unit)[sample.labels]
        weight = stands_for if sample.mass is None else stands_for * sample.mass
        held = ArrayDesign.of(Block(columns(sample.features), sample.labels, weight, intercept))
        cells = PIECE_CELLS if self.device is None else DEVICE_PIECE_CELLS
        size = None if is_sparse(held.whole.x) else max(FEWEST_PIECE_ROWS, cells // held.columns)
        blocks = partial(_blocks, columns, size, unit, intercept, self.device)
        design = StreamedDesign(self.batches, self.totals.rows, held, blocks)
        row_bytes = 8 * held.columns if held.cells_per_row is None else 12 * held.cells_per_row
        if 2 * row_bytes * design.rows > self.memory:  # gathering makes a second copy
            return design
        whole = design.gather(lambda block: block)
        return ArrayDesign(whole.x, whole.labels, whole.weight, intercept)


def _blocks(
    columns: Callable[[Any], Any],
    size: int | None,
    unit: float,
    intercept: bool,
    device: str | None,
    batch: Dataset[Any],
) -> Iterator[Block]:
    for rows in row_blocks(len(batch), size or len(batch)):
        weight = None if batch.mass is None else batch.mass[rows] / unit
        x = columns(batch.features[rows])
        # An array that has crossed the network may lie at an odd address, where BLAS cannot read it.
        block = Block(
            x if size is None else np.require(x, requirements="A"), batch.labels[rows], weight, intercept
        )
        yield block if device is None else moved(block, device)
