"""Fit each candidate to some parts of the rows and score it on another, keeping only sums."""

import math
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from oddsmith.arrays import Array, Floats, Ints, to_numpy
from oddsmith.calibrators.base import NEVER_CERTAIN, Calibrator
from oddsmith.calibrators.parts import Parts, Split
from oddsmith.calibrators.rows import Rows, at_labels
from oddsmith.progress import announce

SCORES = ("log_loss", "brier")


@dataclass(frozen=True)
class Tally:
    """Sums over independent units (rows, or groups) of their weighted losses, and of products of those.

    The entries are each candidate's log loss, then each one's Brier score, and last the weight itself.
    """

    sums: Floats
    products: Floats

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.sums + other.sums, self.products + other.products)

    def _entry(self, score: str, candidate: int) -> int:
        return SCORES.index(score) * (len(self.sums) // 2) + candidate

    def mean(self, score: str, candidate: int) -> float:
        return float(self.sums[self._entry(score, candidate)] / self.sums[-1])

    def gain(self, score: str, candidate: int, over: int) -> tuple[float, float]:
        """How much lower the candidate's loss is, and the standard error of that paired difference."""
        gain = self.mean(score, over) - self.mean(score, candidate)
        contrast = np.zeros(len(self.sums))
        contrast[self._entry(score, over)] += 1
        contrast[self._entry(score, candidate)] -= 1
        contrast[-1] = -gain
        return gain, math.sqrt(max(float(contrast @ self.products @ contrast), 0)) / float(self.sums[-1])


class Trial:
    """Every candidate meets the same splits, and no fit or score is computed twice."""

    def __init__(self, parts: Parts, candidates: list[type[Calibrator]]) -> None:
        self.parts, self.candidates = parts, candidates
        self._maps: dict[tuple[int, ...], list[Calibrator]] = {}
        self._tallies: dict[Split, Tally] = {}

    def maps(self, train: tuple[int, ...]) -> list[Calibrator]:
        if train not in self._maps:
            announce(f"Comparing calibrators, round {len(self._maps) + 1}")
            rows, _ = self.parts.rows(train)
            self._maps[train] = [candidate.fit(rows).hedged(rows) for candidate in self.candidates]
        return self._maps[train]

    def tally(self, splits: list[Split]) -> Tally:
        for split in splits:
            if split not in self._tallies:
                self._tallies[split] = self.score(self.maps(split[0]), split[1])
        return reduce(add, (self._tallies[split] for split in splits))

    def score(self, maps: list[Calibrator], test: int) -> Tally:
        parts = self.parts
        rows, used = parts.rows((test,))
        losses = loss_table([fitted.predict(rows.values) for fitted in maps], rows)
        if parts.groups is None:
            return Tally(losses @ parts.mass[test, used], (losses * parts.squares[test, used]) @ losses.T)
        part = parts.each[test]
        place = np.searchsorted(used, parts.place[part.rows])
        return _tally_groups(losses, place, part.weight, parts.groups[part.rows])


def _tally_groups(losses: Floats, place: Ints, weight: Floats, groups: Ints) -> Tally:
    """Row i has the losses in column `place[i]`. A group's rows are not independent, so they count as one."""
    from scipy.sparse import csr_array

    by_group = csr_array((weight, (groups, place)), shape=(groups.max() + 1, losses.shape[1]))
    totals = by_group[np.flatnonzero(np.diff(by_group.indptr))] @ losses.T
    return Tally(totals.sum(axis=0), totals.T @ totals)


def loss_table(predictions: list[Array], rows: Rows) -> Floats:
    """One row for each entry of a tally, and one column for each of `rows`."""
    pairs = [row_losses(prob, rows.labels) for prob in predictions]
    return np.array([*(log for log, _ in pairs), *(brier for _, brier in pairs), np.ones(len(rows))])


def row_losses(prob: Array, labels: Ints) -> tuple[Floats, Floats]:
    """Each row's log loss and Brier score."""
    if prob.ndim == 1:
        own = np.where(labels, prob, 1 - prob)
        return -np.log(np.maximum(own, NEVER_CERTAIN)), (1 - own) ** 2
    own = to_numpy(at_labels(prob, labels))
    return -np.log(np.maximum(own, NEVER_CERTAIN)), to_numpy((prob * prob).sum(1)) - 2 * own + 1
