"""Checked rows to calibrate on, and the summaries of them that several methods share."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from oddsmith.arrays import Array, Bools, Floats, Ints, is_tensor, namespace, to_device_of, to_numpy
from oddsmith.calibrators.cells import Grid
from oddsmith.calibrators.source import Kind, Source
from oddsmith.metrics.counts import Counts, pool

MOST_EXACT = 100_000  # rows that a smooth two-class map is fitted to one by one


@dataclass(frozen=True, eq=False)
class Rows:
    """`values` is a vector for two classes, and for more a matrix, perhaps a tensor. No weight is zero.

    Every fit treats a weight as that many rows. `counted` says that sampling error does too.
    """

    values: Array
    labels: Ints
    weight: Floats | None
    source: Source
    counted: bool = False
    extremes: tuple[float, float] = (0.0, 0.0)  # of the values in all the rows that these came from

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
        return replace(rows, source=Source.of(rows.values, kind, extremes), extremes=extremes)

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, index: Any) -> "Rows":
        values = self.values[index if isinstance(index, slice) else to_device_of(self.values, index)]
        weight = None if self.weight is None else self.weight[index]
        return replace(self, values=values, labels=self.labels[index], weight=weight)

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
    def class_cases(self) -> Floats:
        """How many cases of each class were really seen."""
        if self.weight is None or self.counted or self.is_table_of_counts:
            return self.class_totals
        return np.bincount(self.labels, minlength=self.classes).astype(float)

    @property
    def resolution(self) -> float:
        """The least probability that so many cases can vouch for: one more case, shared among the classes."""
        return max(1 / self.classes / (max(float(self.class_cases.sum()), 1) + 1), 1e-15)

    @cached_property
    def is_table_of_counts(self) -> bool:
        """Whether the rows list each score once for each outcome, with a whole number of cases."""
        if self.weight is None or self.classes > 2 or self.weight.max() > 2**53 or (self.weight % 1).any():
            return False
        negatives, positives = self.counts.negatives > 0, self.counts.positives > 0
        is_listed_once = np.count_nonzero(negatives) + np.count_nonzero(positives) == len(self)
        return bool(is_listed_once and 2 * np.count_nonzero(negatives & positives) > len(negatives))

    @cached_property
    def counts(self) -> Counts:
        """Each class's weight at each log-odds or score. Many rows are pooled in cells 0.05% wide."""
        if len(self) <= MOST_EXACT:
            return pool(self.source.log_odds(self.values), self.labels, self.weight)
        return self.grid(digits=11).pool(self.values, self.labels, self.weight)

    def certain_and_wrong(self) -> Bools:
        """The rows whose own class was given a probability of exactly zero."""
        never, always = self.source.certainties
        if self.classes > 2:
            return to_numpy(at_labels(self.values, self.labels)) == never
        return self.values == np.where(self.labels, never, always)

    def grid(self, digits: int) -> Grid:
        return Grid.around(self.thinned(10_000).counts, self.source, digits)

    @cached_property
    def shared(self) -> dict[str, Any]:
        """Fits that other methods start from, by name."""
        return {}


def at_labels(matrix: Array, labels: Ints) -> Array:
    xp = namespace(matrix)
    return matrix[xp.arange(len(labels), device=matrix.device), to_device_of(matrix, labels, xp.int64)]
