"""Sort once and pool ties. ROC, isotonic fits, cost curves and regret all read these counts."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from oddsmith.arrays import Bools, Floats, Ints, logit, sigmoid
from oddsmith.data.dataset import Dataset
from oddsmith.metrics.variance import from_sums
from oddsmith.threads import parallel_map, row_blocks

_CACHED_ROWS = 1 << 16
_FINE_ENOUGH = 50_000  # distinct scores; beyond this, `coarse` pools neighbours

# The thresholds and the shares of rows at which tables report. No coarse cell straddles one.
ROUND_THRESHOLDS = np.array([0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9])
DECILES = np.arange(1, 10) / 10


@dataclass(frozen=True, eq=False)
class Counts:
    """The weight of each class at each distinct score, lowest score first.

    `squares` has the sums of squared weights (negatives, positives), on which sampling error depends.
    It is None where each unit of weight is one row.
    """

    score: Floats
    negatives: Floats
    positives: Floats
    squares: tuple[Floats, Floats] | None = None

    @property
    def squared(self) -> tuple[Floats, Floats]:
        return self.squares or (self.negatives, self.positives)

    @cached_property
    def weight(self) -> Floats:
        return self.negatives + self.positives

    @cached_property
    def below(self) -> tuple[Floats, Floats]:
        """The negatives and the positives below each score, and last of all their totals."""
        return running(self.negatives), running(self.positives)

    @property
    def totals(self) -> tuple[float, float]:
        return float(self.below[0][-1]), float(self.below[1][-1])

    @property
    def total(self) -> float:
        return sum(self.totals)

    @cached_property
    def typical_weights(self) -> tuple[float, float]:
        """The weight of one negative row and of one positive row, as sampling error feels it."""
        sums = [float(square.sum()) for square in self.squared]
        overall = sum(sums) / self.total
        negative, positive = (s / t if t else overall for s, t in zip(sums, self.totals, strict=True))
        return negative, positive

    def row_weight(self, rate: Any) -> Any:
        """The weight that says as much about a `rate` of positives as one unweighted row does."""
        negative, positive = self.typical_weights
        return rate * negative + (1 - rate) * positive

    def cut(self, threshold: Any) -> Any:
        """How many of the scores are left unflagged by `threshold`."""
        return np.searchsorted(self.score, threshold)

    def thresholds(self, cuts: Ints) -> Floats:
        """The lowest score that each cut flags, or infinity if it flags nobody."""
        return np.where(cuts < len(self.score), self.score[np.minimum(cuts, len(self.score) - 1)], np.inf)

    def quantiles(self, shares: Floats) -> Floats:
        """The lowest scores at or below which these shares of the weight lie."""
        places = np.searchsorted(self._cumulative, shares * self.total * (1 - 1e-12))
        return self.score[np.minimum(places, len(self.score) - 1)]

    @cached_property
    def _cumulative(self) -> Floats:
        return self.below[0][1:] + self.below[1][1:]

    def pooled(self, starts: Ints) -> "Counts":
        """Each run of scores that begins at one of `starts`, as one cell at the run's mean score."""

        def add(values: Floats) -> Floats:
            return np.add.reduceat(values, starts)

        ends = np.append(starts[1:], len(self.score)) - 1
        mean = np.clip(add(self.score * self.weight) / add(self.weight), self.score[starts], self.score[ends])
        squares = self.squares and (add(self.squares[0]), add(self.squares[1]))
        return Counts(mean, add(self.negatives), add(self.positives), squares)

    @cached_property
    def coarse(self) -> "Counts":
        """Probabilities in some 20,000 narrow cells: enough for standard errors, smooth fits and pictures."""
        size = len(self.score)
        if size <= _FINE_ENOUGH:
            return Counts(self.score, self.negatives, self.positives, self.squares)
        by_odds = self.cut(sigmoid(np.linspace(logit(self.score[1]), logit(self.score[-2]), 16_384)))
        by_rank = np.linspace(1, size - 1, 4096).astype(int)
        starts = [[0], by_odds, by_rank, self.cut(ROUND_THRESHOLDS), self.cut(self.quantiles(DECILES)) + 1]
        return self.pooled(np.unique(np.concatenate(starts).clip(0, size - 1)))

    def as_dataset(self) -> Dataset[Floats]:
        """A row for each score and outcome that occur."""
        sums, squares = np.array([self.negatives, self.positives]), self.squares and np.array(self.squares)
        return from_sums(self.score, sums, squares)


def pool(score: Floats, outcome: Ints, weight: Floats | None = None, count: Floats | None = None) -> Counts:
    """Pool checked rows, whose `outcome` is 0 or 1. Each stands for `count` rows of weight `weight`."""
    if weight is None and count is None:
        ordered, positive = sort_rows(score, outcome)
        return _pool_ties(Counts(ordered, (~positive).astype(float), positive.astype(float)))
    mass = row_mass(weight, count)
    order = np.argsort(score)
    order = order if mass.all() else order[mass[order] > 0]
    mass = mass[order]
    positives = mass * outcome[order]
    negatives = mass - positives
    squares = None if weight is None else (negatives * weight[order], positives * weight[order])
    return _pool_ties(Counts(score[order].astype(np.float64, copy=False), negatives, positives, squares))


def row_mass(weight: Floats | None, count: Floats | None) -> Any:
    """The total weight of each row, or None if that is 1 throughout."""
    return count if weight is None else weight if count is None else weight * count


def sort_rows(score: Floats, outcome: Ints) -> tuple[Floats, Bools]:
    """The scores in rising order with their outcomes. Among equal scores, positives come first.

    Floats of one sign are in the order of their bits. So the outcome can take the place of the sign,
    at the low end, and one sort of integers does the work of a far slower argsort.
    """
    keys, split = np.empty(len(score), np.uint64), int(np.count_nonzero(score < 0))
    below, above = keys[:split], keys[split:]
    for block in row_blocks(len(score), _CACHED_ROWS):
        packed = np.asarray(score[block], np.float64).view(np.uint64) << 1
        packed |= outcome[block] == 0
        if split:
            below_zero = score[block] < 0
            below, packed = _fill(below, packed.compress(below_zero)), packed.compress(~below_zero)
        above = _fill(above, packed)
    # Further below zero is lower, so there the magnitude's bits are inverted for the sort.
    magnitude = ~np.uint64(1)
    keys[:split] ^= magnitude
    if len(keys) > _CACHED_ROWS:
        parallel_map(np.ndarray.sort, [keys[:split], keys[split:]])
    else:
        keys[:split].sort()
        keys[split:].sort()
    keys[:split] ^= magnitude
    ordered, positive = _unpacked(keys)
    ordered[:split] *= -1
    return ordered, positive


def _fill(space: Any, values: Any) -> Any:
    """Write `values` at the start of `space`, and give what is left of it."""
    space[: len(values)] = values
    return space[len(values) :]


def running(values: Floats) -> Floats:
    """The sum of the values before each one, and last the sum of all."""
    sums = np.zeros(len(values) + 1)
    np.cumsum(values, out=sums[1:])
    return sums


def _unpacked(keys: Any) -> tuple[Floats, Bools]:
    positive = keys.astype(np.uint8) & 1 == 0
    keys >>= 1
    return keys.view(np.float64), positive


def _pool_ties(rows: Counts) -> Counts:
    changes = rows.score[1:] != rows.score[:-1]
    if changes.all():
        return rows
    starts = np.flatnonzero(np.concatenate([[True], changes]))
    columns = (rows.negatives, rows.positives, *(rows.squares or ()))
    negatives, positives, *squares = (np.add.reduceat(column, starts) for column in columns)
    return Counts(rows.score[starts], negatives, positives, (squares[0], squares[1]) if squares else None)
