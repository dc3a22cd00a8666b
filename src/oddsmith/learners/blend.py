"""Compare candidates and their blends on held-out rows, and take the simplest that nothing clearly beats."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Floats, Ints, log_softmax
from oddsmith.learners.candidate import Candidate, is_tested
from oddsmith.learners.predictor import Comparison, Entry
from oddsmith.learners.sample import Sample
from oddsmith.solvers import L1Bounds, Objective, Point, newton

AT_ALL, RICHER = 2.0, 1.0  # standard errors by which to beat the simplest model, and any other simpler one
WORTH = 0.001  # and the share of the log loss
EVEN, WHOLE = 4.0, 25.0  # the pull of shares towards each other, and of their sum towards one
SLIGHT = 0.03  # a share that is not worth its model


class Blend(NamedTuple):
    shares: Floats  # of each candidate
    losses: Floats  # of each held-out row
    total: float  # their weighted sum, with the optimism of whatever was fitted to them


@dataclass
class _Stack(Objective):
    """The log loss of a weighted sum of log odds, with a prior for equal weights that add up to one."""

    logits: Floats  # (candidates, rows, classes)
    labels: Ints
    cases: Floats
    optimism: Floats

    def __post_init__(self) -> None:
        count = len(self.logits)
        self.bounds = L1Bounds(np.full(count, np.inf), np.zeros(count))
        self.even = np.full(count, 1 / count)
        self.prior = EVEN * (np.eye(count) - 1 / count) + WHOLE
        self.own = self.logits[:, np.arange(len(self.labels)), self.labels]

    def logs(self, shares: Floats) -> Floats:
        return log_softmax(np.tensordot(shares, self.logits, 1))

    def blend(self, shares: Floats, fitted: float = 0.0) -> Blend:
        losses = -self.logs(shares)[np.arange(len(self.labels)), self.labels]
        return Blend(shares, losses, float(self.cases @ losses + self.optimism @ shares + fitted))

    def evaluate(self, coef: Floats) -> Point:
        pull, means = self.prior @ (coef - self.even), np.vecdot(self.logits, np.exp(self.logs(coef)))
        value = self.blend(coef).total + pull @ (coef - self.even) / 2
        return Point(float(value), (means - self.own) @ self.cases + self.optimism + pull)

    def hessian(self, coef: Floats) -> Floats:
        prob = np.exp(self.logs(coef))
        spread = (self.logits - np.vecdot(self.logits, prob)[..., None]) * np.sqrt(prob * self.cases[:, None])
        return np.tensordot(spread, spread, ([1, 2], [1, 2])) + self.prior

    def best(self, among: Ints) -> Blend:
        part = _Stack(self.logits[among], self.labels, self.cases, self.optimism[among])
        found = newton(part, part.even, tolerance=1e-12).coef
        if len(worthy := among[found > SLIGHT * found.sum()]) not in (0, len(among)):
            return self.best(worthy)
        shares = np.zeros(len(self.logits))
        shares[among] = found if found.any() else part.even
        return self.blend(shares, (len(among) - 1) / 2)


def compare(sample: Sample, candidates: Sequence[Candidate]) -> tuple[Floats, Comparison]:
    """Each candidate's share in the choice, and the evidence for it. Candidates come simplest first."""
    held_out = np.array([candidate.held_out for candidate in candidates])
    rows = is_tested(held_out.sum(axis=0))
    logits = held_out[:, rows] if held_out.ndim == 3 else held_out[:, rows, None] * [0, 1]
    optimism = np.array([candidate.optimism for candidate in candidates]) * rows.mean()
    stack = _Stack(logits, sample.labels[rows], sample.cases[rows], optimism)
    names = [candidate.component.name for candidate in candidates]
    blends: dict[str, Blend] = {}
    for place, alone in enumerate(np.eye(len(names))):
        blends[names[place]] = stack.blend(alone)
        mixed = stack.best(np.arange(place + 1))
        blends.setdefault(" + ".join(np.compress(mixed.shares > 0, names)), mixed)
    best = min(blends.values(), key=lambda blend: blend.total)
    size = float(stack.cases.sum())
    entries = [
        Entry(name, blend.total / size, _error(blend.losses - best.losses, stack.cases))
        for name, blend in blends.items()
    ]
    chosen = _simplest_of_the_best(blends, best, stack.cases)
    return blends[chosen].shares, Comparison(entries, chosen, int(rows.sum()))


def _simplest_of_the_best(blends: dict[str, Blend], best: Blend, cases: Floats) -> str:
    def beats(blend: Blend, other: Blend, margin: float) -> bool:
        error = _error(blend.losses - other.losses, cases) * cases.sum()
        return bool(other.total - blend.total > max(margin * error, WORTH * blend.total))

    (first, simplest), *richer = blends.items()
    worthy = (name for name, one in richer if beats(one, simplest, AT_ALL) and not beats(best, one, RICHER))
    return next(worthy, first)


def _error(differences: Floats, cases: Floats) -> float:
    """The standard error of their mean."""
    return float(np.sqrt(cases @ (differences - np.average(differences, weights=cases)) ** 2) / cases.sum())
