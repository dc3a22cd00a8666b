"""Labelled rows, and predictions for them by models that never saw them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from oddsmith.arrays import Floats, Folds, Ints
from oddsmith.data.features import Features
from oddsmith.data.folds import make_folds
from oddsmith.errors import InputError
from oddsmith.learners.choose import Options, Predictor, choose
from oddsmith.learners.leaks import copies
from oddsmith.progress import announce
from oddsmith.workflow.policy import clip_probabilities

FOLDS = 5

# With this many rows, and this many outside the commonest class, one fold is check enough.
_MANY_ROWS, _MANY_EVENTS = 10_000, 2_500


@dataclass(frozen=True, eq=False)
class Rows:
    features: Features
    labels: Ints
    classes: int
    weight: Floats | None = None
    groups: Ints | None = None
    time: Floats | None = None

    def __getitem__(self, rows: Ints) -> "Rows":
        weight, groups, time = (_some(values, rows) for values in (self.weight, self.groups, self.time))
        return Rows(self.features[rows], self.labels[rows], self.classes, weight, groups, time)

    @cached_property
    def _units(self) -> Ints | None:
        """What must stay in one fold: each group, or failing that each row with its copies."""
        return (
            copies(self.features, self.labels) if self.groups is None and self.time is None else self.groups
        )

    def folds(self, seed: int) -> Folds:
        folds = make_folds(self.labels, FOLDS, groups=self._units, time=self.time, seed=seed)
        rows = len(self.labels)
        large = rows >= _MANY_ROWS and rows - np.bincount(self.labels).max() >= _MANY_EVENTS
        return folds[-1:] if large else folds

    def fit(self, options: Options) -> Predictor:
        """A predictor of the classes that have rows here, in their order."""
        labels = (np.cumsum(np.bincount(self.labels) > 0) - 1)[self.labels]
        units = self._units if self.time is None else self.time
        divisible = units is not None and np.ptp(units) > 0
        return choose(
            self.features, labels, self.weight, self.folds(options.seed) if divisible else None, options
        )


@dataclass(frozen=True, eq=False)
class HeldOutPredictions:
    rows: Ints
    prob: Floats
    folds: int


def hold_out(rows: Rows, options: Options) -> HeldOutPredictions:
    """The whole fit, choice of penalty included, is repeated without each fold that is predicted."""
    folds = rows.folds(options.seed)
    if rows.time is not None and not (folds := [fold for fold in folds if np.ptp(rows.labels[fold[0]])]):
        raise InputError(
            "All the earlier rows have one outcome, so nothing can be learnt before the last ones."
        )
    parts = []
    for number, (train, test) in enumerate(folds, start=1):
        announce(f"Checking on held-out rows ({number} of {len(folds)})")
        parts.append(_predict(rows[train], rows.features[test], options))
    tested = np.concatenate([test for _, test in folds])
    order = np.argsort(tested)
    return HeldOutPredictions(tested[order], np.concatenate(parts)[order], len(folds))


def _predict(train: Rows, test: Features, options: Options) -> Floats:
    """A class that these training rows lack gets the share that one more row would give it."""
    present = np.bincount(train.labels, minlength=train.classes) > 0
    prob = np.full((len(test), train.classes), 1 / (len(train.labels) + train.classes))
    known = train.fit(options).probabilities(test) if present.sum() > 1 else 1.0
    prob[:, present] = known * (1 - prob[:, ~present].sum(axis=1, keepdims=True))
    return clip_probabilities(prob)


def _some(values: Any, rows: Ints) -> Any:
    return None if values is None else values[rows]
