"""What every source of rows offers a solver, wherever the rows are kept."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from copy import copy
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddsmith.arrays import Array, Floats, Ints, is_sparse, to_numpy
from oddsmith.design.block import Block
from oddsmith.design.sampling import class_rates, draw

Sums = tuple[Any, ...]  # numbers and arrays, which add, or lists, which join


def add_up(parts: Iterable[Sums]) -> Sums:
    return reduce(lambda left, right: tuple(a + b for a, b in zip(left, right, strict=True)), parts)


class Design(ABC):
    columns: int
    intercept: bool
    class_counts: Ints  # rows of each label, for two classes at least
    resident: bool = False  # whether the rows are in this process, so that a vector as long is affordable
    cells_per_row: float | None = None  # on average, where the rows are sparse

    @abstractmethod
    def total(self, function: Callable[[Block], Sums]) -> Sums:
        """One pass: the sum of `function` over the blocks, in an order that is the same every time."""

    @property
    def rows(self) -> int:
        return int(self.class_counts.sum())

    @property
    def width(self) -> int:
        return self.columns + self.intercept

    def gather(self, function: Callable[[Block], Block]) -> Block:
        """What `function` keeps of each block, as one block in this process."""
        return Block.stack(self.total(lambda block: ([function(block)],))[0])

    def sample(self, size: int) -> Block:
        """About `size` rows, weighted to stand for all. Rare classes get more than their share."""
        return self.gather(partial(draw, rates=class_rates(self.class_counts, size)))

    def subset(self, size: int) -> "Design":
        """A sample as a design of its own."""
        from oddsmith.design.array import ArrayDesign

        return ArrayDesign.of(self.sample(size))

    @cached_property
    def probe(self) -> Block:
        """A few rows, enough to tell the columns' offsets and shapes."""
        return self.sample(1000 if self.rows * self.columns > 100_000 else max(self.rows, 1))

    @property
    def is_single(self) -> bool:
        """Whether products with the rows are in float32."""
        return self.cells_per_row is None and self.probe.dtype.itemsize < 8

    @cached_property
    def offsets(self) -> Floats:
        """Each column's mean where it dwarfs the spread, as in a timestamp, and would cost digits."""
        x = self.probe.x[:: max(1, len(self.probe) // 100)]
        x = x.toarray() if is_sparse(x) else to_numpy(x)
        with np.errstate(invalid="ignore", over="ignore"):
            means = x.mean(axis=0)
            return np.where(np.abs(means) > (10 if self.is_single else 1e3) * x.std(axis=0), means, 0.0)

    def weighted_by(self, factors: Floats) -> "Design":
        """The same rows, each weight multiplied by a factor. Only a resident design can line them up."""
        raise NotImplementedError

    def per_row(self, function: Callable[[Block], Array]) -> NDArray[Any]:
        """What `function` gives for each row, rows last and in order."""
        return np.concatenate(self.total(lambda block: ([to_numpy(function(block))],))[0], axis=-1)

    def mapped(self, transform: Callable[[Block], Block], **changes: Any) -> "Design":
        return MappedDesign(self, transform, **changes)


class MappedDesign(Design):
    """Another design's rows, changed block by block as they pass. `changes` are the facts that differ."""

    def __init__(self, source: Design, transform: Callable[[Block], Block], **changes: Any) -> None:
        self.source, self.transform = source, transform
        for fact in ("columns", "intercept", "class_counts", "resident", "cells_per_row"):
            setattr(self, fact, changes.get(fact, getattr(source, fact)))

    def total(self, function: Callable[[Block], Sums]) -> Sums:
        transform = self.transform  # not `self`, which would travel to a cluster with the function
        return self.source.total(lambda block: function(transform(block)))

    def sample(self, size: int) -> Block:
        return self.transform(self.source.sample(size))

    def weighted_by(self, factors: Floats) -> Design:
        changed = copy(self)
        changed.source = self.source.weighted_by(factors)
        vars(changed).pop("probe", None)
        return changed
