"""What a fresh calibration keeps of its rows, so that its evidence can be worked out on request."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from oddsmith.arrays import Array, Floats, Ints, to_numpy
from oddsmith.calibrators.choice import CalibratorSearch
from oddsmith.data.dataset import Dataset
from oddsmith.data.subgroups import Grouping
from oddsmith.decisions import Costs


@dataclass(frozen=True)
class DecisionMove:
    before: Any
    after: Any
    rows: int


@dataclass(frozen=True)
class DecisionChanges:
    """How many of the calibration's rows get another action, and the commonest moves first."""

    rows: int
    changed: int
    moves: tuple[DecisionMove, ...]


@dataclass(frozen=True, eq=False)
class CalibrationContext:
    sampled: Dataset[Array]  # as they were given
    search: CalibratorSearch  # on the same rows, weighted back to the population
    groupings: list[Grouping]
    costs: Costs
    threshold: float | None  # if that decides in place of the costs

    def decision_changes(self) -> DecisionChanges | None:
        """None for scores, which lead to no decision until they are calibrated."""
        data, actions = self.search.data, self.costs.actions
        if data.source.kind == "scores":
            return None
        before = self._choose(to_numpy(data.source.probabilities(data.features)))
        after = self._choose(to_numpy(self.search.fitted.predict(data.features)))
        changed = np.flatnonzero(before != after)
        pairs, pair = np.unique(before[changed] * len(actions) + after[changed], return_inverse=True)
        sizes = np.bincount(pair, None if data.count is None else data.count[changed]).astype(int)
        moves = [
            DecisionMove(actions[pairs[i] // len(actions)], actions[pairs[i] % len(actions)], int(sizes[i]))
            for i in np.argsort(-sizes, kind="stable")
        ]
        return DecisionChanges(data.cases, int(sizes.sum()), tuple(moves))

    def _choose(self, prob: Floats) -> Ints:
        return (self.costs.choose(prob) if self.threshold is None else prob >= self.threshold).astype(np.intp)
