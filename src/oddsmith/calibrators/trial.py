"""Fit each candidate to some parts of the rows and score it on another, keeping only sums."""

from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from oddsmith.arrays import Array, Floats, Ints, beside, namespace, to_numpy
from oddsmith.calibrators.base import Calibrator
from oddsmith.calibrators.parts import Parts, Split
from oddsmith.calibrators.rows import Rows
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
        return gain, float(np.sqrt(max(contrast @ self.products @ contrast, 0)) / self.sums[-1])

    def only(self, candidates: list[int]) -> "Tally":
        kept = [self._entry(score, candidate) for score in SCORES for candidate in candidates] + [-1]
        return Tally(self.sums[kept], self.products[np.ix_(kept, kept)])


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
                self._tallies[split] = self._score(*split)
        return reduce(add, (self._tallies[split] for split in splits))

    def _score(self, train: tuple[int, ...], test: int) -> Tally:
        parts = self.parts
        rows, used = parts.rows((test,))
        losses = loss_table([fitted.predict(rows.values) for fitted in self.maps(train)], rows)
        if parts.groups is None:
            return Tally(losses @ parts.mass[test, used], (losses * parts.squares[test, used]) @ losses.T)
        part = parts.each[test]
        place = np.searchsorted(used, parts.place[part.rows])
        return tally_groups(losses, place, part.weight, parts.groups[part.rows])


def tally_groups(losses: Floats, place: Ints, weight: Floats, groups: Ints) -> Tally:
    """Row i has the losses in column `place[i]`. Rows of one group are not independent, so they count as one."""
    from scipy.sparse import csr_array

    by_group = csr_array((weight, (groups, place)), shape=(groups.max() + 1, losses.shape[1]))
    totals = by_group[np.flatnonzero(np.diff(by_group.indptr))] @ losses.T
    return Tally(totals.sum(axis=0), totals.T @ totals)


def loss_table(predictions: list[Array], rows: Rows) -> Floats:
    """One row for each entry of a tally, and one column for each of `rows`."""
    pairs = [_losses(prob, rows.labels) for prob in predictions]
    return np.array([*(log for log, _ in pairs), *(brier for _, brier in pairs), np.ones(len(rows))])


def _losses(prob: Array, labels: Ints) -> tuple[Floats, Floats]:
    if prob.ndim == 1:
        own = np.where(labels, prob, 1 - prob)
        return -np.log(own), (1 - own) ** 2
    xp = namespace(prob)
    own = to_numpy(prob[xp.arange(len(labels), device=prob.device), beside(prob, labels, xp.int64)])
    return -np.log(own), to_numpy((prob * prob).sum(1)) - 2 * own + 1
