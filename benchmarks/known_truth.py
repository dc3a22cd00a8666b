"""Kernel fits to samples from a distribution on finitely many points, so that regret and excess are exact."""

from typing import NamedTuple

import numpy as np

from oddsmith import KernelClassifier, regret, theory

POINTS = np.stack(np.meshgrid(*[np.linspace(-2, 2, 60)] * 2), axis=-1).reshape(-1, 2)
ETA = 1 / (1 + np.exp(-2.5 * (np.sin(2 * POINTS[:, 0]) + POINTS[:, 1] ** 2 - 1)))
LOSSES = ("logistic", "hinge", "squared_hinge")


class Outcome(NamedTuple):
    regret: float
    bound: float


def draw(rows, seed):
    random = np.random.default_rng(seed)
    drawn = random.integers(len(POINTS), size=rows)
    return POINTS[drawn], (random.random(rows) < ETA[drawn]).astype(int)


def outcome(loss, rows, seed=0):
    scores = KernelClassifier(loss, gamma=1.0, n_centers=300).fit(*draw(rows, seed)).decision_function(POINTS)
    analysis = theory.analyze(loss)
    return Outcome(
        regret.exact(ETA, scores >= 0).value, analysis.regret_bound(analysis.excess(ETA, scores).mean())
    )
