"""The training rows as far as reasons need them: each column's own spread, and never a row."""

from collections.abc import Iterable
from typing import Annotated

import msgspec
import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.data.dataset import Dataset
from oddsmith.data.features import Features, Schema
from oddsmith.data.ranges import FEWEST_ROWS
from oddsmith.learners.basis import Basis, Count
from oddsmith.learners.knots import Knot, QuantileKnots

Share = Annotated[float, msgspec.Meta(ge=0, le=1)]

_DIGITS = 10


class Histogram(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Of a standardised number. Each row is shared between the two points that it lies between.

    So the mean of any curve that is straight between the points is exact.
    """

    points: list[Knot]
    shares: Annotated[list[Share], msgspec.Meta(min_length=1)]


class Background(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    means: list[Knot]  # of the basis's columns after the numbers, whose own means are zero
    histograms: dict[Count, Histogram]  # of the numbers that have knots

    def suits(self, basis: Basis) -> bool:
        return (
            len(self.means) == basis.width - len(basis.scalings)
            and max(self.histograms, default=-1) < len(basis.scalings)
            and all(len(one.points) == len(one.shares) for one in self.histograms.values())
        )

    def column_means(self, basis: Basis) -> Floats:
        return np.append(np.zeros(len(basis.scalings)), self.means)

    def rows(self, basis: Basis, schema: Schema, count: int) -> Features:
        """Made-up rows with no words, whose columns have their own spreads and are independent."""
        random, means = np.random.default_rng(0), self.column_means(basis)

        def drawn(shares: Floats | list[float]) -> Ints:
            quantiles = (random.permutation(count) + 0.5) / count * np.sum(shares)
            return np.searchsorted(np.cumsum(shares)[:-1], quantiles)

        numbers = np.empty((count, len(basis.scalings)))
        for place, scaling in enumerate(basis.scalings):
            numbers[:, place] = scaling.center
            if histogram := self.histograms.get(place):
                numbers[:, place] += scaling.scale * np.array(histogram.points)[drawn(histogram.shares)]
            elif scaling.scale == scaling.high - scaling.low:  # it has only these two values
                share = (scaling.center - scaling.low) / scaling.scale
                numbers[:, place] = scaling.low + scaling.scale * drawn([1 - share, share])
        for place, share in zip(basis.flagged, means[len(basis.scalings) :], strict=False):
            numbers[drawn([1 - share, share]) == 1, place] = np.nan
        codes = np.empty((count, len(basis.levels)), np.int32)
        for place, shares in enumerate(np.split(means, basis.starts)[1:-1]):
            codes[:, place] = drawn(shares)
        if not schema.sparse:
            return Features(numbers, codes, None, schema)
        from scipy.sparse import csr_array

        return Features(numbers, codes, csr_array((count, len(schema.sparse))), schema)


def learn_background(basis: Basis, knots: Iterable[QuantileKnots], data: Dataset[Features]) -> Background:
    features, weight = data.features, data.evidence / data.effective_size
    means = [weight @ np.isnan(features.numbers[:, basis.flagged])]
    means += [
        np.bincount(codes + 1, weight, levels + 1)[1:]  # past the code of an unseen level
        for codes, levels in zip(features.codes.T, basis.levels, strict=True)
    ]
    if features.sparse is not None:
        rows = np.bincount(features.sparse.indices, minlength=len(basis.sparse_scales))
        means.append(weight @ basis.sparse(features) * (rows >= FEWEST_ROWS))
    histograms = {}
    for column, points in _finest(knots).items():
        scaling = basis.scalings[column]
        values = (features.numbers[:, column] - scaling.center) / scaling.scale
        places = np.interp(np.where(np.isnan(values), 0.0, values), points, np.arange(len(points)))
        below = np.minimum(places.astype(np.intp), len(points) - 2)
        above = weight * (places - below)
        shares = np.bincount(below, weight - above, len(points)) + np.bincount(below + 1, above, len(points))
        histograms[column] = Histogram(points, shares.round(_DIGITS).clip(0, 1).tolist())
    return Background(np.concatenate(means).round(_DIGITS).tolist(), histograms)


def even_background(basis: Basis, knots: Iterable[QuantileKnots]) -> Background:
    """For a file that saved none: every level of a category is as common as another, and so is every knot."""
    levels = [1 / size for size in basis.levels for _ in range(size)]
    histograms = {
        column: Histogram(points, [1 / len(points)] * len(points))
        for column, points in _finest(knots).items()
    }
    return Background([0.0] * len(basis.flagged) + levels + [0.0] * len(basis.sparse_scales), histograms)


def _finest(knots: Iterable[QuantileKnots]) -> dict[int, list[float]]:
    """Each number's knots. Of several sets, the last counts."""
    return {column: points for one in knots for column, points in zip(one.columns, one.values, strict=True)}
