"""The columns that a linear model sees: standardised numbers, flags for empty cells, levels, sparse values.

Every column is of about the size of an indicator, so that one penalty suits them all whatever their units.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import msgspec
import numpy as np

from oddsmith.arrays import Floats, Ints, is_sparse
from oddsmith.data.dataset import Dataset
from oddsmith.data.features import UNSEEN, Features, Schema
from oddsmith.data.ranges import FENCE, FEWEST_ROWS, training_range

# Limits on what is ever held as a dense matrix. They bound time and memory, and are not tuned for accuracy.
MOST_NUMBERS, MOST_INDICATORS, _DENSE_CELLS = 600, 256, 100_000_000

Positive = Annotated[float, msgspec.Meta(gt=0)]
Count = Annotated[int, msgspec.Meta(ge=0)]


class Scaling(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A number is held within `low` and `high`, then centred and scaled. An empty cell is at the centre."""

    low: float
    high: float
    center: float
    scale: Positive
    flagged: bool  # whether an empty cell also has a column of its own


class Basis(msgspec.Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    scalings: list[Scaling]
    levels: list[Count]  # how many each category has
    sparse_scales: list[Positive]
    sparse_limits: list[float]

    @cached_property
    def _arrays(self) -> tuple[Floats, ...]:
        return tuple(np.array(list(map(msgspec.structs.astuple, self.scalings))).reshape(-1, 5).T.copy())

    @cached_property
    def _sparse_arrays(self) -> Floats:
        return np.array([self.sparse_scales, self.sparse_limits])

    @cached_property
    def flagged(self) -> Ints:
        return np.flatnonzero(self._arrays[-1])

    @cached_property
    def starts(self) -> Ints:
        """Where each category's columns start, and last where the sparse columns do."""
        return np.cumsum([len(self.scalings) + len(self.flagged), *self.levels])

    @property
    def width(self) -> int:
        return int(self.starts[-1]) + len(self.sparse_scales)

    @cached_property
    def sources(self) -> Ints:
        """The feature that each column comes from, counting the numbers, the categories, then sparse ones."""
        numbers, categories = len(self.scalings), len(self.levels)
        levels = numbers + np.repeat(np.arange(categories), self.levels)
        sparse = numbers + categories + np.arange(len(self.sparse_scales))
        return np.concatenate([np.arange(numbers), self.flagged, levels, sparse])

    @property
    def is_sparse(self) -> bool:
        return bool(self.sparse_scales) or sum(self.levels) > MOST_INDICATORS

    def suits(self, schema: Schema) -> bool:
        """Whether this is a basis for such features, and one that keeps every value finite."""
        sizes = [(abs(one.low - one.center) + abs(one.high - one.center), one.scale) for one in self.scalings]
        sizes += zip(map(abs, self.sparse_limits), self.sparse_scales, strict=False)
        return (
            len(self.scalings) == len(schema.numbers)
            and self.levels == list(map(len, schema.levels))
            and len(self.sparse_scales) == len(self.sparse_limits) == len(schema.sparse)
            and all(one.low <= one.high for one in self.scalings)
            and all(size / scale <= 1e100 for size, scale in sizes)
        )

    def matrix(self, features: Features) -> Any:
        """Dense, or CSR where there are sparse values or many levels."""
        dense = self.dense(features)
        seen = features.codes != UNSEEN
        if not self.is_sparse and sum(self.levels) * len(features) <= _DENSE_CELLS:
            matrix = np.zeros((len(features), self.width))
            matrix[:, : dense.shape[1]] = dense
            places = np.arange(0, matrix.size, self.width)[:, None] + self.starts[:-1] + features.codes
            matrix.ravel()[places[seen]] = 1
            return matrix
        from scipy.sparse import csr_array, hstack

        columns = (self.starts[:-1] - self.starts[0] + features.codes)[seen].astype(np.int32)
        ends = np.append(0, np.cumsum(seen.sum(axis=1))).astype(np.int32)
        levels = csr_array((np.ones(len(columns)), columns, ends), shape=(len(features), sum(self.levels)))
        sparse = [] if features.sparse is None else [self.sparse(features)]
        return hstack([csr_array(dense), levels, *sparse], format="csr")

    def dense(self, features: Features) -> Floats:
        """The matrix's first columns: the numbers, then their flags."""
        low, high, center, scale, _ = self._arrays
        values = np.maximum(features.numbers, low)
        np.minimum(values, high, out=values)
        values -= center
        values /= scale
        np.copyto(values, 0.0, where=(empty := np.isnan(values)))
        return (
            np.concatenate([values, empty.take(self.flagged, axis=1)], axis=1)
            if len(self.flagged)
            else values
        )

    def sparse(self, features: Features) -> Any:
        """The matrix's last columns."""
        matrix = features.sparse.copy()
        scale, limit = self._sparse_arrays[:, matrix.indices]
        matrix.data = np.clip(matrix.data, -limit, limit) / scale
        return matrix


@dataclass(frozen=True)
class Standardize:
    """The scoring step from features to `Basis.dense`."""

    basis: Basis

    def __call__(self, features: Features) -> Floats:
        return self.basis.dense(features)


@dataclass(frozen=True, eq=False)
class BasisColumns:
    """Some rising columns of a basis, which are made without the others."""

    basis: Basis
    columns: list[int]

    @cached_property
    def parts(self) -> tuple[Ints, Ints, Ints, Ints]:
        """The dense columns, each indicator's category and code, and the sparse columns."""
        starts, columns = self.basis.starts, np.array(self.columns, np.intp)
        dense, levels, sparse = np.split(columns, np.searchsorted(columns, starts[[0, -1]]))
        categories = np.searchsorted(starts, levels, "right") - 1
        return dense, categories, (levels - starts[categories]).astype(np.int32), sparse - starts[-1]

    def matrix(self, features: Features, standardized: Floats) -> Floats:
        dense, categories, codes, sparse = self.parts
        matrix = np.empty((len(standardized), len(self.columns)))
        matrix[:, : len(dense)] = standardized.take(dense, axis=1)
        if len(codes):
            matrix[:, len(dense) : len(dense) + len(codes)] = features.codes.take(categories, axis=1) == codes
        if len(sparse):
            matrix[:, -len(sparse) :] = dense_columns(self.basis.sparse(features), sparse)
        return matrix


def dense_columns(matrix: Any, columns: Any) -> Floats:
    """A copy of these columns."""
    return matrix[:, columns].toarray() if is_sparse(matrix) else matrix.take(columns, axis=1)


def learn_basis(data: Dataset[Features], fence: float = FENCE) -> Basis:
    """A few values that lie past the `fence` of `training_range` are held there, even in training."""
    features, weight = data.features, data.mass
    scales, limits = _sparse_sizes(features.sparse, weight)
    scalings = [_scaling(np.ascontiguousarray(values), weight, fence) for values in features.numbers.T]
    return Basis(scalings, [len(levels) for levels in features.schema.levels], scales, limits)


def _scaling(values: Floats, weight: Floats | None, fence: float) -> Scaling:
    present = ~np.isnan(values)
    flagged = bool(present.any() and not present.all())
    if flagged:
        values, weight = values[present], None if weight is None else weight[present]
    if not present.any() or (least := float(values.min())) == (most := float(values.max())):
        return Scaling(0.0, 0.0, 0.0, 1.0, flagged)
    low, high = training_range(values, fence)
    shares = (np.minimum(np.maximum(values, low), high) - low) / (high - low)  # whose squares cannot overflow
    weight = np.full(len(values), 1 / len(values)) if weight is None else weight / weight.sum()
    mean = float((weight * shares).sum())
    spread = float((weight * (shares - mean) ** 2).sum()) ** 0.5
    # Two standard deviations are the step of a balanced indicator (Gelman 2008).
    is_indicator = ((values == least) | (values == most)).all()
    scale = (high - low) * (1.0 if is_indicator else 2 * spread)
    return Scaling(low, high, low + mean * (high - low), scale or 1.0, flagged)


def _sparse_sizes(matrix: Any, weight: Floats | None) -> tuple[list[float], list[float]]:
    """Of each column's values that are not zero: their mean size, and a limit that holds them all.

    A limit is a power of two, so that it is no row's own value. It stands in for the mean of only a few.
    """
    if matrix is None:
        return [], []
    width, sizes = matrix.shape[1], np.abs(matrix.data)
    counted = (sizes > 0) * (1.0 if weight is None else np.repeat(weight, np.diff(matrix.indptr)))
    totals, counts = (np.bincount(matrix.indices, part, width) for part in (sizes * counted, counted))
    largest = np.zeros(width)
    np.maximum.at(largest, matrix.indices, sizes)
    limits = np.exp2(np.ceil(np.log2(np.where(largest > 0, largest, 1.0))))
    common = np.bincount(matrix.indices, sizes > 0, width) >= FEWEST_ROWS
    return np.divide(totals, counts, out=limits.copy(), where=common).tolist(), limits.tolist()
