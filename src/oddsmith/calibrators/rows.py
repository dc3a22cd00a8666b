"""Checked rows to calibrate on, and the summaries of them that several methods share."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from oddsmith.arrays import Array, Floats, Ints, beside, is_tensor, to_numpy
from oddsmith.calibrators.cells import Grid
from oddsmith.calibrators.source import Kind, Source
from oddsmith.metrics.counts import Counts, pool

MOST_EXACT = 100_000  # rows that a smooth two-class map is fitted to one by one


@dataclass(frozen=True, eq=False)
class Rows:
    """`values` is a vector for two classes, and for more a matrix, which may be a tensor. No weight is zero."""

    values: Array
    labels: Ints
    weight: Floats | None
    source: Source

    @classmethod
    def of(
        cls,
        values: Array,
        labels: Ints,
        weight: Floats | None,
        kind: Kind,
        extremes: tuple[float, float] | None = None,
    ) -> "Rows":
        """`extremes` are the least and greatest of the values, where the caller knows them."""
        if values.ndim == 1:
            values = to_numpy(values).astype(np.float64, copy=False)
        rows = cls(values.detach() if is_tensor(values) else values, labels, weight, Source(kind))
        if weight is not None and not weight.all():
            rows, extremes = rows.take(np.flatnonzero(weight)), None
        extremes = extremes or (float(rows.values.min()), float(rows.values.max()))
        return replace(rows, source=Source.of(rows.values, kind, extremes))

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, index: Any) -> "Rows":
        values = self.values[index if isinstance(index, slice) else beside(self.values, index)]
        return Rows(
            values, self.labels[index], None if self.weight is None else self.weight[index], self.source
        )

    def thinned(self, most: int) -> "Rows":
        """At most so many rows, evenly spaced and not copied."""
        return self if len(self) <= most else self.take(slice(None, None, -(-len(self) // most)))

    @property
    def classes(self) -> int:
        return 2 if self.values.ndim == 1 else int(self.values.shape[1])

    @cached_property
    def class_totals(self) -> Floats:
        if self.weight is None and self.classes == 2:
            positives = np.count_nonzero(self.labels)
            return np.array([len(self) - positives, positives], float)
        return np.bincount(self.labels, self.weight, self.classes).astype(float)

    @cached_property
    def counts(self) -> Counts:
        """Each class's weight at each log-odds or score. Many rows are pooled in cells 0.2% wide."""
        if len(self) <= MOST_EXACT:
            return pool(self.source.log_odds(self.values), self.labels, self.weight)
        return self.grid(digits=9).pool(self.values, self.labels, self.weight)

    def grid(self, digits: int) -> Grid:
        return Grid.around(self.thinned(10_000).counts, self.source, digits)

    @cached_property
    def shared(self) -> dict[str, Any]:
        """Fits that other methods start from, by name."""
        return {}
