"""What a model's inputs were like in training, as a few counts for each, and the same counts of new rows."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, NamedTuple

import msgspec
import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.data.features import UNSEEN, Features
from oddsmith.data.ranges import FEWEST_ROWS
from oddsmith.errors import InputError
from oddsmith.tables.columns.encoder import Encoder
from oddsmith.tables.columns.kinds import Date, Quantity

# An array in a saved struct. msgspec needs the plain class, and a type checker the precise one.
if TYPE_CHECKING:
    SavedArray = Floats
else:
    SavedArray = np.ndarray

MOST_INPUTS = 1_000  # of a model that saves a baseline
MOST_ROWS = 20_000  # behind one; their noise adds under 0.002 to a PSI
MOST_LEVELS = 30  # of a category, which have a bin each; the rest share one

_QUANTILES = np.array([0.02, *np.arange(1, 10) / 10, 0.98])  # the usual tenths, and the tails of those
_FEW = 2  # saved in place of any count from 1 to `FEWEST_ROWS` - 1

Count = Annotated[int, msgspec.Meta(ge=0)]


class NumberBins(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The bins are: up to each edge, above the last, below the training range, above it, and empty."""

    edges: list[float]
    typical: list[float]  # a round value in each bin that is within the range
    counts: list[Count]
    log_size: tuple[float, float] | None  # the mean and deviation of log |value|, zeros aside


class LevelBins(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The bins are: each of `codes`, the other known levels, and the unseen or rare ones."""

    feature: Count  # its place among the categories
    codes: list[Count]
    counts: list[Count]


class Baseline(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Each count and value stands for at least `FEWEST_ROWS` rows, and none ties one column to another."""

    numbers: list[NumberBins]
    categories: list[LevelBins]

    def check(self, encoder: Encoder) -> None:
        """Refuse a baseline, read from a file, that is not of these inputs."""
        levels = encoder.schema.levels
        if not (
            len(self.numbers) == len(encoder.numbers)
            and all(len(one.counts) - 4 == len(one.edges) == len(one.typical) - 1 for one in self.numbers)
            and all(
                one.feature < len(levels)
                and max(one.codes, default=0) < len(levels[one.feature])
                and len(one.counts) == len(one.codes) + 2
                for one in self.categories
            )
        ):
            raise InputError("its baseline does not match its columns")


class BinCounts(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Of some rows. Those of two sets of rows add up."""

    rows: int
    counts: SavedArray  # every feature's bins, end to end
    sizes: SavedArray  # (4, numbers): sums of the signs, of their squares, of log |value|, and of its square

    def __add__(self, other: "BinCounts") -> "BinCounts":
        return BinCounts(self.rows + other.rows, self.counts + other.counts, self.sizes + other.sizes)


class BinnedInputs(NamedTuple):
    bins: Ints  # (features, rows), counted through every feature's bins
    log_sizes: Floats  # (numbers, rows), and 0 where there is none
    signs: Ints  # (numbers, rows), likewise

    def take(self, rows: slice) -> "BinnedInputs":
        return BinnedInputs(self.bins[:, rows], self.log_sizes[:, rows], self.signs[:, rows])


@dataclass(frozen=True, eq=False)
class Binning:
    """A baseline with the encoder whose features it counts: the numbers, and then some categories."""

    baseline: Baseline
    encoder: Encoder

    @cached_property
    def features(self) -> list[NumberBins | LevelBins]:
        return [*self.baseline.numbers, *self.baseline.categories]

    @cached_property
    def columns(self) -> list[str]:
        """The input column of each feature."""
        sources, numbers = self.encoder.schema.sources, len(self.baseline.numbers)
        return [*sources[:numbers], *(sources[numbers + one.feature] for one in self.baseline.categories)]

    @cached_property
    def starts(self) -> Ints:
        """Where each feature's bins start, and last how many there are."""
        return np.cumsum([0, *(len(one.counts) for one in self.features)])

    @cached_property
    def counts(self) -> Floats:
        return np.array([count for one in self.features for count in one.counts], float)

    def binned(self, features: Features) -> BinnedInputs:
        bins = np.empty((len(self.features), len(features)), np.int32)
        values = features.numbers.T
        for place, (column, own) in enumerate(zip(self.encoder.numbers, self.baseline.numbers, strict=True)):
            bins[place] = _number_bins(column, own.edges, values[place])
        for place, levels in enumerate(self.baseline.categories, len(values)):
            bins[place] = _level_bins(self.encoder, levels.feature, levels.codes, features)
        bins += self.starts[:-1, None].astype(np.int32)
        signs = (values > 0).view(np.int8) - (values < 0).view(np.int8)
        return BinnedInputs(bins, np.log(np.where(signs, np.abs(values), 1)), signs)

    def count(self, rows: BinnedInputs) -> BinCounts:
        counts, logs = np.bincount(rows.bins.ravel(), minlength=self.starts[-1]), rows.log_sizes
        sums = [one.sum(axis=1) for one in (rows.signs, np.abs(rows.signs), logs)]
        sizes = np.array([*sums, np.vecdot(logs, logs)])
        return BinCounts(rows.bins.shape[1], counts.astype(float), sizes)

    def examples(self, feature: int) -> Floats:
        """A value, or a code, from each of a feature's bins."""
        if isinstance(own := self.features[feature], NumberBins):
            column = self.encoder.numbers[feature]
            return np.array([*own.typical, column.low, column.high, np.nan])
        levels = len(self.encoder.schema.levels[own.feature])
        other = next((code for code in range(levels) if code not in own.codes), 0)
        return np.array([*own.codes, other, _unseen_code(self.encoder, own.feature)], float)


def learn_baseline(
    encoder: Encoder, features: Features, weight: Floats | None = None, count: Floats | None = None
) -> Baseline | None:
    """Of rows that each stand for `count` cases, and each of those for `weight` of the population's.

    A model that is too wide has none, and nor has one of nothing but words.
    """
    if not 0 < len(encoder.numbers) + len(encoder.categories) <= MOST_INPUTS:
        return None
    rows = features[_representative(len(features), weight, count)]
    categories = _watched_categories(encoder)
    for feature in categories:
        _leave_one_out(encoder, feature, rows.codes[:, feature], features.codes[:, feature], count)
    return Baseline(
        [_learn_number(*pair) for pair in zip(encoder.numbers, rows.numbers.T, strict=True)],
        [_learn_levels(encoder, feature, rows) for feature in categories],
    )


def _representative(rows: int, weight: Floats | None, count: Floats | None) -> Ints:
    """One draw from each of as many equal slices of the population as the rows are worth (Kish 1965)."""
    weight = np.ones(rows) if weight is None else weight
    mass = weight if count is None else weight * count
    size = min(round(mass.sum() ** 2 / (mass @ weight)), MOST_ROWS)
    places = (np.arange(size) + np.random.default_rng(0).random(size)) / size
    return np.searchsorted(np.cumsum(mass)[:-1], places * mass.sum())


def _watched_categories(encoder: Encoder) -> list[int]:
    """All but the hour, weekday and month of a date, which any one period is bound to have few of."""
    cycles = {f"{one.name} ({cycle})" for one in encoder.numbers for cycle in one.cycle_codes}
    return [place for place, name in enumerate(encoder.schema.categories) if name not in cycles]


def _learn_number(column: Quantity, values: Floats) -> NumberBins:
    inside = np.sort(values[(values >= column.low) & (values <= column.high)])
    edges = [] if isinstance(column, Date) else _edges(inside)
    typical = [
        _round_middle(part, 0.5, len(part) // 4) if len(part) >= FEWEST_ROWS else edge
        for part, edge in zip(
            np.split(inside, np.searchsorted(inside, edges, side="right")), [*edges, column.high], strict=True
        )
    ]
    typical = [_blurred(value, column.high - column.low) for value in typical]
    counts = np.bincount(_number_bins(column, edges, values), minlength=len(edges) + 4)
    logs = np.log(np.abs(values[np.abs(values) > 0]))
    log_size = (
        (round(float(logs.mean()), 3), round(float(logs.std()), 3)) if len(logs) >= FEWEST_ROWS else None
    )
    return NumberBins(edges, typical, _private(counts), log_size)


def _blurred(value: float, width: float) -> float:
    """To four digits of itself or of the range, since all the rows of a bin may be one person's."""
    size = min(abs(value), width)
    return round(value, 3 - math.floor(math.log10(size))) if size else value


def _edges(ordered: Floats) -> list[float]:
    shares = _QUANTILES[np.minimum(_QUANTILES, 1 - _QUANTILES) * len(ordered) >= FEWEST_ROWS]
    edges = {_round_middle(ordered, share, len(ordered) // 100) for share in shares}
    return sorted(edges)


def _round_middle(ordered: Floats, share: float, reach: int) -> float:
    """A round number near a quantile, which only `FEWEST_ROWS` or more values together pin down."""
    middle, reach = int(share * len(ordered)), max(reach, FEWEST_ROWS // 2)
    low, high = ordered.item(max(middle - reach, 0)), ordered.item(min(middle + reach, len(ordered) - 1))
    return (
        low if low == high else round(low / 2 + high / 2, -math.floor(math.log10(high / 2 - low / 2) + 0.3))
    )


def _number_bins(column: Quantity, edges: list[float], values: Floats) -> Ints:
    bins = np.zeros(len(values), np.int8)
    for edge in edges:  # quicker than a search, for so few
        bins += values > edge
    if not isinstance(column, Date):  # a later date is no anomaly
        bins[values < column.low] = len(edges) + 1
        bins[values > column.high] = len(edges) + 2
    bins[np.isnan(values)] = len(edges) + 3
    return bins


def _leave_one_out(encoder: Encoder, feature: int, drawn: Ints, codes: Ints, count: Floats | None) -> None:
    """Mark as unseen the `drawn` rows whose level would not be known but for them (Good 1953).

    No training row has a new level, and yet new rows will: about as many as those.
    """
    unseen, levels = _unseen_code(encoder, feature), len(encoder.schema.levels[feature])
    sizes = np.bincount(codes + 1, count, levels + 1)[1:]
    if 0 < (fewest := np.min(sizes[np.arange(levels) != unseen], initial=FEWEST_ROWS + 1)) <= FEWEST_ROWS:
        drawn[(drawn >= 0) & (sizes[drawn] == fewest)] = unseen


def _learn_levels(encoder: Encoder, feature: int, rows: Features) -> LevelBins:
    levels, own = encoder.schema.levels[feature], rows.codes[:, feature]
    sizes = np.bincount(own[(own >= 0) & (own != _unseen_code(encoder, feature))], minlength=len(levels))
    codes = [code for code in np.argsort(-sizes, kind="stable")[:MOST_LEVELS].tolist() if sizes[code]]
    codes += [levels.index("")] if "" in levels and levels.index("") not in codes else []
    counts = np.bincount(_level_bins(encoder, feature, codes, rows), minlength=len(codes) + 2)
    return LevelBins(feature, codes, _private(counts))


def _level_bins(encoder: Encoder, feature: int, codes: list[int], rows: Features) -> Ints:
    bins = np.full(len(encoder.schema.levels[feature]) + 1, len(codes), np.int8)
    bins[codes] = np.arange(len(codes))
    bins[_unseen_code(encoder, feature)] = len(codes) + 1
    return bins[rows.codes[:, feature]]


def _unseen_code(encoder: Encoder, feature: int) -> int:
    source = encoder.schema.sources[len(encoder.numbers) + feature]
    return next((one.other for one in encoder.categories if one.name == source), UNSEEN)


def _private(counts: Ints) -> list[int]:
    return np.where((counts > 0) & (counts < FEWEST_ROWS), _FEW, counts).tolist()
