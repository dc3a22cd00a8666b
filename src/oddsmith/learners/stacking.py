"""Blend candidates' log odds, with shares fitted to their held-out rows (Wolpert 1992, Breiman 1996)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from oddsmith.arrays import Floats, Ints, log_softmax
from oddsmith.data.dataset import Dataset
from oddsmith.solvers import L1Bounds, Objective, Point, newton

EVEN, WHOLE = 10.0, 25.0  # the prior's precisions: of shares about their mean, and of their sum about one
SLIGHT = 0.03  # a share that is not worth its model


class Blend(NamedTuple):
    shares: Floats  # of each candidate
    losses: Floats  # of each held-out row
    total: float  # their weighted sum, plus half for each share that was fitted to them (Akaike 1974)


@dataclass
class Stack(Objective):
    """The log loss of a weighted sum of log odds, with a prior for equal weights that add up to one."""

    logits: Floats  # (candidates, rows, classes)
    labels: Ints
    weight: Floats

    @classmethod
    def of(cls, log_odds: Sequence[Floats], rows: Dataset[Any]) -> "Stack":
        logits = np.array(log_odds)
        return cls(logits * [0, 1] if rows.classes == 2 else logits, rows.labels, rows.evidence)

    def __post_init__(self) -> None:
        count = len(self.logits)
        self.bounds = L1Bounds(np.full(count, np.inf), np.zeros(count))
        self.even = np.full(count, 1 / count)
        self.prior = EVEN * (np.eye(count) - 1 / count) + WHOLE
        self.own = self.logits[:, np.arange(len(self.labels)), self.labels]

    def logs(self, shares: Floats) -> Floats:
        return log_softmax(np.tensordot(shares, self.logits, 1))

    def blend(self, shares: Floats, charge: float = 0.0) -> Blend:
        losses = -self.logs(shares)[np.arange(len(self.labels)), self.labels]
        return Blend(shares, losses, float(self.weight @ losses + charge))

    def evaluate(self, coef: Floats) -> Point:
        logs, prior = self.logs(coef), self.prior @ (coef - self.even)
        value = prior @ (coef - self.even) / 2 - self.weight @ logs[np.arange(len(logs)), self.labels]
        return Point(float(value), (np.vecdot(self.logits, np.exp(logs)) - self.own) @ self.weight + prior)

    def hessian(self, coef: Floats) -> Floats:
        prob = np.exp(self.logs(coef))
        spread = (self.logits - np.vecdot(self.logits, prob)[..., None]) * np.sqrt(
            prob * self.weight[:, None]
        )
        return np.tensordot(spread, spread, ([1, 2], [1, 2])) + self.prior

    def best(self, among: Ints | None = None) -> Blend:
        """Of some candidates, or of all."""
        among = np.arange(len(self.logits)) if among is None else among
        part = Stack(self.logits[among], self.labels, self.weight)
        found = newton(part, part.even, tolerance=1e-9).coef
        if len(worthy := among[found > SLIGHT * found.sum()]) not in (0, len(among)):
            return self.best(worthy)
        shares = np.zeros(len(self.logits))
        shares[among] = found if found.any() else part.even
        return self.blend(shares, len(among) / 2)
