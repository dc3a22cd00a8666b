"""Boosted trees of a table: the mean of a few sequences, each stopped where held-out rows say."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import msgspec
import numpy as np

from oddsmith.arrays import Floats
from oddsmith.data.dataset import Dataset
from oddsmith.data.features import Features
from oddsmith.errors import InputError
from oddsmith.learners.base import JUDGING_FOLDS, Candidate, Component, Learner, Task
from oddsmith.learners.basis import Basis
from oddsmith.learners.key_search import find_keys
from oddsmith.learners.regression import Coefficient
from oddsmith.learners.trees.forest import Forest
from oddsmith.learners.trees.growing import STRIDE, Booster, forest_of, tree_settings, used_inputs
from oddsmith.learners.trees.inputs import TreeInputs, plain_inputs
from oddsmith.progress import announce
from oddsmith.scoring import Step, WeightedSum
from oddsmith.threads import parallel_map

FEWEST_RATED_LEVELS = 5
FURTHER = 2
STRETCH = 1.15


class TreeModel(Component, frozen=True, tag="trees"):
    inputs: TreeInputs
    forest: Forest
    intercept: list[Coefficient]

    def scores(self, basis: Basis, features: Step, standardized: Step) -> Step:
        return features.then(self.inputs).then(self.forest).then(WeightedSum([1.0], self.intercept))

    def suits(self, basis: Basis, outputs: int) -> bool:
        scored = len(self.intercept) == outputs == self.forest.scores
        return scored and self.inputs.suits(basis) and self.forest.suits(self.inputs.width)


class TreeLearner(Learner):
    name = "trees"
    components = (TreeModel,)
    most_rows = 2_000_000  # they cannot be refitted, so they take all that the budget holds

    def is_worth_trying(self, task: Task) -> bool:
        return task.is_tabular and task.loss.has_link and not task.loss.kinks

    def fit(self, task: Task) -> Iterator[Candidate]:
        if task.loss.kinks:
            raise InputError(
                f"Trees are grown by a loss's curvature, and {task.loss.name} has a kink. "
                "Use a smooth loss such as logistic or squared_hinge, or another model."
            )
        announce("Growing trees")
        yield _Ensemble(task).candidate()


class _Ensemble:
    """The first sequences each leave out one fold, which says how long to grow. The others see every row."""

    def __init__(self, task: Task) -> None:
        self.task, self.inputs = task, plain_inputs(task.data)
        self.keys = find_keys(task, FEWEST_RATED_LEVELS)
        self.folds = task.folds[-JUDGING_FOLDS:]

    def _matrix(self, rows: Dataset[Features], seed: int) -> tuple[TreeInputs, Dataset[Floats]]:
        statistics, own = self.keys.learn(rows, seed) if self.keys.keys else (None, None)
        inputs = msgspec.structs.replace(self.inputs, statistics=statistics)
        return inputs, replace(rows, features=inputs(rows.features, own))  # type: ignore[arg-type, return-value]

    def _validated(self, number: int) -> tuple[Booster, Floats, Floats]:
        """A sequence, its fold's inputs, and that fold's loss after each stride."""
        task, (train, test) = self.task, self.folds[number]
        inputs, rows = self._matrix(task.data.take(train), task.seed + number)
        held_out = replace(task.data.take(test), features=inputs(task.data.features[test]))  # type: ignore[arg-type]
        booster = Booster.start(rows, held_out, task.loss, tree_settings(task.data, task.seed + number))  # type: ignore[arg-type]
        return booster, held_out.features, booster.held_out_losses()  # type: ignore[return-value]

    def candidate(self) -> Candidate:
        task = self.task
        boosters, inputs, losses = zip(*parallel_map(self._validated, range(len(self.folds))), strict=True)
        # Each fold is scored after as many rounds as another fold found best, and so chose nothing itself.
        best = np.roll([STRIDE * int(own.argmin()) for own in losses], 1).tolist()
        held_out = np.full((len(task.data), task.outputs), np.nan)
        for booster, x, rounds, (_, test) in zip(boosters, inputs, best, self.folds, strict=True):
            held_out[test] = booster.scores(x, rounds)
        completed = partial(self._completed, list(boosters), _best_rounds(losses))
        return Candidate(TreeLearner.name, held_out[task.judged], completed, len(task.data))

    def _completed(self, validated: list[Booster], rounds: int) -> TreeModel:
        announce("Growing trees on every row")
        task = self.task

        def grown(number: int) -> tuple[TreeInputs, Booster]:
            inputs, rows = self._matrix(task.data, seed := task.seed + len(validated) + number)
            booster = Booster.start(rows, None, task.loss, tree_settings(task.data, seed))
            booster.grow(int(STRETCH * rounds))
            return inputs, booster

        further = parallel_map(grown, range(FURTHER))
        # Those that were validated in time order lack the latest rows, which matter most.
        boosters = [booster for _, booster in further] + (validated if task.data.time is None else [])
        trees = [tree for booster in boosters for tree in booster.trees(int(STRETCH * rounds))]
        inputs, kept = (further[0] if further else self._matrix(task.data, 0))[0].only(used_inputs(trees))
        intercept = np.mean([booster.intercept for booster in boosters], axis=0).tolist()
        return TreeModel(inputs, forest_of(trees, 1 / len(boosters), kept, task.outputs), intercept)


def _best_rounds(losses: tuple[Floats, ...]) -> int:
    """For the folds together. One that stopped sooner counts as its last loss."""
    longest = max(map(len, losses))
    return STRIDE * int(np.argmin(sum(np.pad(own, (0, longest - len(own)), "edge") for own in losses)))
