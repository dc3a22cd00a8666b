"""Sums over rows from which a period's figures follow, with outcomes or without.

The *event* is the positive class. Of more than two classes, it is that the likeliest one is right.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from oddsmith.arrays import Bools, Floats, Ints, logit, sigmoid
from oddsmith.data.labels import MISSING
from oddsmith.monitoring.baseline import BinnedInputs, SavedArray
from oddsmith.monitoring.betting import lengthened

LEAST_PROBABILITY = 1e-12
_CELLS_A_UNIT = 8  # of log odds; ties within a cell move an AUC by under 0.001
_CELLS = 2 * _CELLS_A_UNIT * math.ceil(-math.log(LEAST_PROBABILITY))


@dataclass(frozen=True, eq=False)
class ScoredRows:
    """A batch of rows in time order, as a monitor needs them."""

    prob: Floats  # of the event, at least `LEAST_PROBABILITY` from 0 and 1
    log_odds: Floats
    events: Ints  # 1, 0 or `MISSING`
    times: Floats | None
    streams: Ints  # (rows, 1 + columns of subgroups); stream 0 is all the rows
    independent: Bools  # False for a row whose group has had one already
    actions: Ints
    costs: Floats  # (3, rows): the expected cost of the action, its variance, and the cost incurred
    binned: BinnedInputs | None

    def __len__(self) -> int:
        return len(self.prob)

    def __getitem__(self, rows: slice) -> "ScoredRows":
        return ScoredRows(
            self.prob[rows],
            self.log_odds[rows],
            self.events[rows],
            None if self.times is None else self.times[rows],
            self.streams[rows],
            self.independent[rows],
            self.actions[rows],
            self.costs[:, rows],
            None if self.binned is None else self.binned.take(rows),
        )


@dataclass(frozen=True)
class Estimate:
    value: float
    standard_error: float


class Tally(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`cells` and `streams` have three columns: rows, expected events, and events."""

    places: SavedArray  # of the cells that have rows, ascending in log odds
    cells: SavedArray
    streams: SavedArray
    actions: SavedArray  # how many rows got each
    costs: SavedArray  # the sums of `ScoredRows.costs`
    missing: int  # outcomes

    @classmethod
    def of(cls, rows: ScoredRows) -> "Tally":
        happened, width = rows.events == 1, rows.streams.shape[1]
        places = (rows.log_odds * _CELLS_A_UNIT + _CELLS / 2).astype(np.intp)
        cells = _sums(places, rows.prob, happened)
        return cls(
            (used := np.flatnonzero(cells[:, 0])).astype(float),
            cells[used],
            _sums(rows.streams.ravel(), np.repeat(rows.prob, width), np.repeat(happened, width)),
            np.bincount(rows.actions).astype(float),
            rows.costs.sum(axis=1),
            int(np.count_nonzero(rows.events == MISSING)),
        )

    @classmethod
    def total(cls, parts: Sequence["Tally"]) -> "Tally":
        if len(parts) == 1:
            return parts[0]
        places, index = np.unique(np.concatenate([one.places for one in parts]), return_inverse=True)
        cells = np.concatenate([one.cells for one in parts])
        return cls(
            places,
            np.column_stack([np.bincount(index, column) for column in cells.T]),
            _padded_sum([one.streams for one in parts]),
            _padded_sum([one.actions for one in parts]),
            _padded_sum([one.costs for one in parts]),
            sum(one.missing for one in parts),
        )

    @property
    def rows(self) -> int:
        return int(self.streams[0, 0])

    @property
    def prob(self) -> Floats:
        """The mean in each cell."""
        return self.cells[:, 1] / self.cells[:, 0]

    @property
    def predicted_rate(self) -> float:
        return self.streams.item(0, 1) / self.rows

    @property
    def observed_rate(self) -> float:
        return self.streams.item(0, 2) / self.rows

    @property
    def expected_cost(self) -> Estimate:
        """Its error is the spread of the cost that will be seen, if the probabilities hold."""
        return Estimate(self.costs.item(0) / self.rows, math.sqrt(self.costs[1]) / self.rows)

    @property
    def observed_cost(self) -> float:
        return self.costs.item(2) / self.rows

    @property
    def expected_auc(self) -> Estimate:
        """Each row is part positive and part negative. The error is by the delta method."""
        positives, negatives = self.cells[:, 1], self.cells[:, 0] - self.cells[:, 1]
        below, above = _share_below(negatives), 1 - _share_below(positives)
        auc = float(positives @ below / positives.sum())
        influence = (below - auc) / positives.sum() - (above - auc) / negatives.sum()
        return Estimate(auc, math.sqrt(positives * (1 - self.prob) @ influence**2))

    @property
    def observed_auc(self) -> float:
        positives, negatives = self.cells[:, 2], self.cells[:, 0] - self.cells[:, 2]
        if not (positives.any() and negatives.any()):
            return math.nan
        return float(positives @ _share_below(negatives) / positives.sum())

    def base_rate(self, old: float) -> Estimate | None:
        """The likeliest share of positives, if each class looks as it did when that was `old`.

        It is the fixed point of Saerens, Latinne and Decaestecker (2002), found by bisection. It is None
        where that is 0 or 1, or the rows say nothing of it.
        """
        negative = (1 - self.prob) / (1 - old)
        gap, (low, high) = self.prob / old - negative, (0.0, 1.0)
        for _ in range(40):
            scores = gap / (negative + (rate := (low + high) / 2) * gap)
            low, high = (rate, high) if self.cells[:, 0] @ scores > 0 else (low, rate)
        information = self.cells[:, 0] @ scores**2
        return Estimate(rate, 1 / math.sqrt(information)) if information and low > 0 and high < 1 else None

    def recalibration(self) -> tuple[Floats, float]:
        """Each cell's probability by a logistic fit to the outcomes, and that fit's slope.

        Normal priors keep it finite: on the shift with a deviation of 3, and on the slope of 0.5 about 1.
        """
        rows, _, events = self.cells.T
        log_odds, penalty, change = logit(self.prob), np.array([0.1, 4.0]), np.zeros(2)
        columns = np.column_stack([np.ones(len(rows)), log_odds - rows @ log_odds / rows.sum()])
        for _ in range(60):
            fitted = sigmoid(log_odds + columns @ change)
            hessian = columns.T * (rows * fitted * (1 - fitted)) @ columns + np.diag(penalty)
            step = np.linalg.solve(hessian, columns.T @ (events - rows * fitted) - penalty * change)
            change += step / max(1, np.abs(columns @ step).max())  # Newton's step is safe only if short
        return fitted, 1 + change.item(1)


def _sums(codes: Ints, prob: Floats, happened: Bools) -> Floats:
    return np.array([np.bincount(codes, weights) for weights in (None, prob, happened)], float).T


def _padded_sum(arrays: Sequence[Floats]) -> Floats:
    length = max(map(len, arrays))
    return np.sum([lengthened(array, length) for array in arrays], axis=0)


def _share_below(amounts: Floats) -> Floats:
    """Ties count as half."""
    return (np.cumsum(amounts) - amounts / 2) / amounts.sum()
