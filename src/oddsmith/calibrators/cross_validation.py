"""Fit maps to some folds and score them on another. Many two-class rows are pooled first, for speed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np

from oddsmith.arrays import Array, Floats, Ints, at_labels, to_device_of, to_numpy
from oddsmith.calibrators.base import NEVER_CERTAIN, Calibrator
from oddsmith.calibrators.data import CalibrationData
from oddsmith.data.dataset import Dataset
from oddsmith.metrics.variance import Variance, mean_and_variance

SCORES = ("log_loss", "brier")

# Both are for speed alone. Up to the first, pooling saves no time; past the second, sorting takes the most.
MOST_UNPOOLED, MOST_SORTED = 1000, 200_000

FoldSplit: TypeAlias = tuple[tuple[int, ...], int]  # the folds to fit on, and the fold to score


@dataclass(frozen=True, eq=False)
class HeldOutLosses(Dataset[Floats]):
    """The features are losses: (rows, scores, maps). A row is a case, a cell of like cases or a group."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        names = ("features", "labels", "weight", "count", "group")
        columns = {name: [getattr(part, name) for part in parts] for name in names}
        joined: dict[str, Any] = {
            name: np.concatenate(own) for name, own in columns.items() if own[0] is not None
        }
        return replace(parts[0], **joined)

    @cached_property
    def _means(self) -> Floats:
        return np.average(self.features, axis=0, weights=self.mass)

    def mean(self, score: str, place: int) -> float:
        return float(self._means[SCORES.index(score), place])

    def gain(self, score: str, place: int, over: int) -> tuple[float, Variance]:
        """How much lower one map's loss is than another's, and the variance of that paired difference."""
        losses = self.features[:, SCORES.index(score)]
        return mean_and_variance(self, losses[:, over] - losses[:, place])


@dataclass(frozen=True, eq=False)
class CalibrationFolds:
    """Row i of `cases` is in `fold[i]`. In time order, a fold is predicted from the earlier ones only."""

    cases: CalibrationData
    fold: Ints

    @classmethod
    def of(cls, cases: CalibrationData, count: int, seed: int) -> Self:
        """Folds are not stratified. That would give each the same class shares, and flatter a map that
        learns them.
        """
        order = _order_by_content(cases)
        ordered = cases.numbered().take(order)
        fold = np.zeros(len(cases), np.intp)  # the first period is never tested, and keeps this number
        for number, (_, test) in enumerate(ordered.folds(count, seed, stratified=False)):
            fold[ordered.features[test]] = number + (cases.time is not None)
        return cls(cases, fold)

    @cached_property
    def all(self) -> tuple[int, ...]:
        return tuple(np.flatnonzero(np.bincount(self.fold)).tolist())

    def splits(self, among: tuple[int, ...]) -> list[FoldSplit]:
        """Each fold in turn, with the others to fit on or, in time order, the earlier ones."""
        forward = self.cases.time is not None
        splits = [(tuple(k for k in among if (k < test if forward else k != test)), test) for test in among]
        return [(train, test) for train, test in splits if train]

    def pooled(self, folds: tuple[int, ...]) -> tuple[CalibrationData, Ints]:
        """The cases of these folds as cells, and the cells' numbers.

        A cell's weight and count give it the same total weight and total squared weight as its cases.
        """
        mass, squares = (totals[list(folds)].sum(axis=0) for totals in self._totals)
        used = np.flatnonzero(squares)
        weight = None if self.cases.weight is None else squares[used] / mass[used]
        count = mass[used] if weight is None else mass[used] / weight
        return replace(self._cells[0].take(used), weight=weight, count=count), used

    def losses(self, maps: Sequence[Calibrator], test: int) -> HeldOutLosses:
        cells, used = self.pooled((test,))
        table = np.transpose(
            [row_losses(one.predict(cells.features), cells.labels) for one in maps], (2, 1, 0)
        )
        if self.cases.group is None:
            return HeldOutLosses(table, cells.labels, cells.classes, cells.weight, cells.count)
        from scipy.sparse import csr_array

        rows = np.flatnonzero(self.fold == test)
        groups, group = np.unique(self.cases.group[rows], return_inverse=True)
        weight = np.ones(len(rows)) if self.cases.weight is None else self.cases.weight[rows]
        mass: Any = np.bincount(group, weight)
        cell = np.searchsorted(used, self._cells[1][rows]).clip(None, len(used) - 1)
        means = csr_array((weight / mass[group], (group, cell)), (len(groups), len(used)))
        table = (means @ table.reshape(len(used), -1)).reshape(-1, *table.shape[1:])
        return HeldOutLosses(table, np.zeros(len(groups), np.int8), cells.classes, mass, group=groups)

    @cached_property
    def _cells(self) -> tuple[CalibrationData, Ints]:
        """Many two-class cases as a few hundred cells of each class, and each case's cell."""
        cases = replace(self.cases, weight=None, group=None, time=None)
        if cases.classes > 2 or len(cases) <= MOST_UNPOOLED:
            return cases, np.arange(len(cases))
        cell = cases.grid(digits=5).locate(cases.source.log_odds(cases.features))
        sizes = np.bincount(cell)
        used = np.flatnonzero(sizes)
        means = np.bincount(cell, cases.features)[used] / sizes[used]
        both = np.tile(np.arange(2, dtype=np.int8), len(used))
        place = 2 * (np.cumsum(sizes > 0) - 1)[cell] + cases.labels
        return replace(cases, features=np.repeat(means, 2), labels=both), place

    @cached_property
    def _totals(self) -> tuple[Any, Any]:
        """The weight, and the squared weight, that each fold has in each cell."""
        (cells, place), weight = self._cells, self.cases.weight
        key, size = self.fold * len(cells) + place, (self.all[-1] + 1) * len(cells)
        mass = np.bincount(key, weight, size).reshape(-1, len(cells)).astype(np.float64)
        return mass, mass if weight is None else np.bincount(key, weight**2, size).reshape(mass.shape)


def row_losses(prob: Array, labels: Ints) -> tuple[Floats, Floats]:
    """Each row's log loss and Brier score."""
    if prob.ndim == 1:
        own = np.where(labels, prob, 1 - prob)
        return -np.log(np.maximum(own, NEVER_CERTAIN)), (1 - own) ** 2
    own = to_numpy(at_labels(prob, labels))
    return -np.log(np.maximum(own, NEVER_CERTAIN)), to_numpy((prob * prob).sum(1)) - 2 * own + 1


def _order_by_content(cases: CalibrationData) -> Ints | slice:
    """An order that depends only on what the rows hold, so that shuffling a file changes no fold."""
    if len(cases) > MOST_SORTED:
        return slice(None)
    values = cases.features
    if values.ndim == 2:
        values = to_numpy((values * to_device_of(values, np.sqrt(np.arange(cases.classes) + 2))).sum(1))
    return np.lexsort([*([] if cases.weight is None else [cases.weight]), cases.labels, values])
