"""The columns that a linear model sees: standardised numbers, flags for empty cells, levels, sparse values.

Every column is of about the size of an indicator, so that one penalty suits them all whatever their units.
"""

from functools import cached_property
from typing import Annotated, Any

import msgspec
import numpy as np

from oddsmith.arrays import Bools, Floats, Ints, is_sparse
from oddsmith.data.features import UNSEEN, Features, Schema
from oddsmith.data.ranges import REACH, tame_range

_TAIL = 0.01
_FENCE = 3.0  # a training value is wild this many widths of the central 98% beyond it
_DENSE_LEVELS, _DENSE_CELLS = 256, 100_000_000

Positive = Annotated[float, msgspec.Meta(gt=0)]
Count = Annotated[int, msgspec.Meta(ge=0)]


class Scaling(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A number is held within `low` and `high`, then centred and scaled. An empty cell is at the centre.

    Past `least` or `most` it is likely to be a mistake, and counts only as small or large.
    """

    least: float
    most: float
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
    def _arrays(self) -> Floats:
        return (
            np.array([msgspec.structs.astuple(scaling) for scaling in self.scalings]).reshape(-1, 7).T.copy()
        )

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
        return bool(self.sparse_scales) or sum(self.levels) > _DENSE_LEVELS

    def suits(self, schema: Schema) -> bool:
        """Whether this is a basis for such features, and one that keeps every value finite."""
        sizes = [(abs(one.low - one.center) + abs(one.high - one.center), one.scale) for one in self.scalings]
        sizes += zip(map(abs, self.sparse_limits), self.sparse_scales, strict=False)
        return (
            len(self.scalings) == len(schema.numbers)
            and self.levels == list(map(len, schema.levels))
            and len(self.sparse_scales) == len(self.sparse_limits) == len(schema.sparse)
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
        sparse = [] if features.sparse is None else [self._sparse(features)]
        return hstack([csr_array(dense), levels, *sparse], format="csr")

    def times(self, features: Features, coef: Floats, dense: Floats | None = None) -> Floats:
        """`matrix(features) @ coef` for a matrix `coef`, looking levels up where `matrix` spells them out."""
        scores = (self.dense(features) if dense is None else dense) @ coef[: self.starts[0]]
        for start, codes in zip(self.starts, features.codes.T, strict=False):
            scores += coef.take(start + codes, axis=0, mode="clip") * (codes != UNSEEN)[:, None]
        if features.sparse is not None:
            scores += self._sparse(features) @ coef[self.starts[-1] :]
        return scores

    def dense(self, features: Features) -> Floats:
        """The matrix's first columns: the numbers, then their flags."""
        numbers, (least, most, low, high, center, scale, _) = features.numbers, self._arrays
        with np.errstate(over="ignore"):
            values = numbers - center
            values /= scale
        tame = numbers.min(axis=0, initial=np.inf) >= np.maximum(low, least)  # never where one is empty
        tame &= numbers.max(axis=0, initial=-np.inf) <= np.minimum(high, most)
        if len(odd := np.flatnonzero(~tame)):
            least, most, low, high, center, scale, _ = self._arrays[:, odd]
            own = numbers[:, odd]
            held = (np.minimum(np.maximum(own, low), high) - center) / scale
            np.clip(held, -1, 1, out=held, where=(own < least) | (own > most))
            values[:, odd] = np.where(np.isnan(held), 0, held)
        return np.hstack([values, np.isnan(numbers[:, self.flagged])]) if len(self.flagged) else values

    def is_wild(self, features: Features) -> Bools:
        """Which rows have a number that is likely to be a mistake."""
        least, most = self._arrays[:2]
        return np.asarray(((features.numbers < least) | (features.numbers > most)).any(axis=1))

    def _sparse(self, features: Features) -> Any:
        matrix = features.sparse.copy()
        scale, limit = self._sparse_arrays[:, matrix.indices]
        matrix.data = np.clip(matrix.data, -limit, limit) / scale
        return matrix


def dense_columns(matrix: Any, columns: Any) -> Floats:
    """A copy of these columns."""
    return matrix[:, columns].toarray() if is_sparse(matrix) else matrix.take(columns, axis=1)


def learn_basis(features: Features, weight: Floats | None) -> Basis:
    scales, limits = _sparse_sizes(features.sparse, weight)
    scalings = [_scaling(np.ascontiguousarray(values), weight) for values in features.numbers.T]
    return Basis(scalings, [len(levels) for levels in features.schema.levels], scales, limits)


def _scaling(values: Floats, weight: Floats | None) -> Scaling:
    present = ~np.isnan(values)
    flagged = bool(present.any() and not present.all())
    if flagged:
        values, weight = values[present], None if weight is None else weight[present]
    if not present.any() or (least := float(values.min())) == (most := float(values.max())):
        constant = float(values[0]) if present.any() else 0.0
        return Scaling(constant, constant, constant, constant, constant, 1.0, flagged)
    least, most = tame_range(values)
    reach = REACH * (most - least)
    low, high = least - reach, most + reach
    lower, upper = np.quantile(values, [_TAIL, 1 - _TAIL], method="inverted_cdf", weights=weight).tolist()
    if upper > lower:
        low, high = max(low, lower - _FENCE * (upper - lower)), min(high, upper + _FENCE * (upper - lower))
    shares = (np.clip(values, low, high) - low) / (high - low)  # whose squares cannot overflow
    mean = float(np.average(shares, weights=weight))
    spread = float(np.sqrt(np.average((shares - mean) ** 2, weights=weight)))
    # Two standard deviations are the step of a balanced indicator (Gelman 2008).
    scale = most - least if np.isin(values, (least, most)).all() else 2 * spread * (high - low)
    return Scaling(least - reach, most + reach, low, high, low + mean * (high - low), scale or 1.0, flagged)


def _sparse_sizes(matrix: Any, weight: Floats | None) -> tuple[list[float], list[float]]:
    """Of each column's values that are not zero: their mean size, and the limit that holds them all."""
    if matrix is None:
        return [], []
    width, sizes = matrix.shape[1], np.abs(matrix.data)
    counted = (sizes > 0) * (1.0 if weight is None else np.repeat(weight, np.diff(matrix.indptr)))
    totals, counts = (np.bincount(matrix.indices, part, width) for part in (sizes * counted, counted))
    largest = np.zeros(width)
    np.maximum.at(largest, matrix.indices, sizes)
    scales = np.divide(totals, counts, out=np.ones(width), where=totals > 0)
    return scales.tolist(), (largest * (1 + REACH)).tolist()
