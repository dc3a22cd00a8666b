"""Boosted trees of a table: the mean of a few sequences, each stopped where held-out rows say."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, product
from typing import Any, NamedTuple

import msgspec
import numpy as np

from oddsmith.arrays import Floats, Ints, softmax
from oddsmith.data.dataset import Dataset
from oddsmith.data.features import Features
from oddsmith.errors import InputError
from oddsmith.learners.base import FEWEST_ROWS_TO_COMPARE, Candidate, Component, Learner, Task
from oddsmith.learners.basis import Basis
from oddsmith.learners.key_search import find_keys
from oddsmith.learners.regression import Coefficient
from oddsmith.learners.trees.forest import Forest
from oddsmith.learners.trees.growing import (
    HANDICAPS,
    STRIDE,
    STYLES,
    BinnedRows,
    Booster,
    row_losses,
)
from oddsmith.learners.trees.inputs import TreeInputs, plain_inputs
from oddsmith.learners.trees.pair_search import find_pairs
from oddsmith.learners.trees.reading import Trees
from oddsmith.losses import Loss
from oddsmith.progress import announce
from oddsmith.scoring import Step, WeightedSum
from oddsmith.threads import parallel_map

FEWEST_RATED_LEVELS = 5  # of a category that gets statistics; a tree splits fewer by itself
# A round costs a tree for each class, so with this many a few rounds must first show that trees add anything.
MANY_CLASSES, PILOT_ROUNDS = 8, 15
FURTHER = 2  # sequences grown on every row, one for each core of a small machine
# Rounds on every row, over the best on a fold. Half loses 2.8%, and double gains 0.1% (`ablations.trees`).
STRETCH = 1.15
SCALE_SPREAD = 0.2  # of the prior on the log of the trees' scale, as for the sum of a blend's shares
SLIGHT = 0.15  # a style's share that is not worth the time to score its trees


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
    obeys_directions = True
    libraries = (*Learner.libraries, "lightgbm")

    def is_worth_trying(self, task: Task) -> bool:
        enough = task.rows_a_score >= FEWEST_ROWS_TO_COMPARE
        return task.is_tabular and enough and task.loss.has_link and not task.loss.kinks

    def fit(self, task: Task) -> Iterator[Candidate]:
        if task.loss.kinks or not task.loss.has_link:
            raise InputError(
                f"Trees need a smooth loss whose scores tell the risk, and {task.loss.name} is not one. "
                "Use a loss such as logistic or squared_hinge, or another model."
            )
        ensemble = _Ensemble(task)
        yield ensemble.pilot() if task.judging and task.outputs >= MANY_CLASSES else ensemble.candidate()


class _Style(NamedTuple):
    settings: dict[str, Any]
    share: float  # of the trees' scores
    rounds: int
    validated: list[Booster]  # each without a fold


class _Ensemble:
    """Sequences that each leave out a fold say how long to grow each style, and how far to trust it."""

    def __init__(self, task: Task) -> None:
        self.task, inputs = task, plain_inputs(task)
        self.inputs = msgspec.structs.replace(inputs, pairs=find_pairs(task, inputs))
        self.keys = find_keys(task, FEWEST_RATED_LEVELS)
        self.folds = task.judging_folds
        self.binned = parallel_map(self._fold, self.folds)

    def _encoded(self, rows: Dataset[Features]) -> tuple[TreeInputs, Dataset[Floats]]:
        statistics, own = self.keys.learn(rows, self.task.seed) if self.keys.keys else (None, None)
        inputs = msgspec.structs.replace(self.inputs, statistics=statistics)
        x = inputs(rows.features, own)
        # No threshold may fall between 0.1 * 0.6 and 0.2 * 0.3, which an export could round the other way.
        x[:, x.shape[1] - len(inputs.pairs) :] = x[:, x.shape[1] - len(inputs.pairs) :].astype(np.float32)
        return inputs, rows.with_features(x)

    def _binned(self, inputs: TreeInputs, rows: Dataset[Floats], test: Dataset[Floats] | None) -> BinnedRows:
        signs = np.zeros(inputs.width, int)
        signs[: len(inputs.numbers)] = self.task.signs[inputs.numbers]
        return BinnedRows(rows, test, self.task.loss, signs)

    def _fold(self, fold: tuple[Ints, Ints]) -> tuple[BinnedRows, Floats]:
        """A fold's test rows have no part in the statistics of its training rows, or of their own."""
        train, test = map(self.task.data.take, fold)
        inputs, rows = self._encoded(train)
        held_out = inputs(test.features)
        return self._binned(inputs, rows, test.with_features(held_out)), held_out

    def pilot(self) -> Candidate:
        task, held_out = self.task, np.zeros((len(self.task.data), self.task.outputs))
        boosters = parallel_map(
            lambda fold: Booster.grown(fold[0], STYLES[0], task.seed, PILOT_ROUNDS), self.binned
        )
        for booster, (_, x), (_, test) in zip(boosters, self.binned, self.folds, strict=True):
            held_out[test] = booster.scores(x, PILOT_ROUNDS)
        completed = partial(self._completed, [_Style(STYLES[0], 1.0, PILOT_ROUNDS, boosters)], 1.0)
        return Candidate(
            TreeLearner.name, held_out[task.judged], completed, len(task.data), improve=self.candidate
        )

    def candidate(self) -> Candidate:
        announce("Growing trees")
        task = self.task
        boosters, rounds, by_style = zip(*parallel_map(self._validated, STYLES), strict=True)
        held_out, tested = np.array(by_style), np.concatenate([test for _, test in self.folds])
        shares = _best_shares(task.loss, task.data.take(tested), held_out[:, tested])
        start = self.binned[0][0].intercept
        steps = np.tensordot(shares, held_out, 1) - start
        scale = _best_scale(task.loss, task.data.take(tested), start, steps[tested])
        styles = [one for one in map(_Style, STYLES, shares, rounds, boosters) if one.share]
        completed = partial(self._completed, styles, scale)
        return Candidate(TreeLearner.name, start + scale * steps[task.judged], completed, len(task.data))

    def _validated(self, style: dict[str, Any]) -> tuple[list[Booster], int, Floats]:
        """A sequence for each fold, the rounds to grow on every row, and the folds' held-out scores."""
        task = self.task
        stopped = parallel_map(
            lambda fold: Booster.stopped(self.binned[fold][0], style, task.seed + fold),
            range(len(self.folds)),
        )
        boosters, curves = [booster for booster, _ in stopped], [curve for _, curve in stopped]
        held_out = np.full((len(task.data), task.outputs), np.nan)
        # Of two small folds, each is scored after as many rounds as the other found best.
        for booster, (_, x), (_, test), curve in zip(
            boosters, self.binned, self.folds, curves[::-1], strict=True
        ):
            held_out[test] = booster.scores(x, _best_rounds([curve]))
        return boosters, int(STRETCH * _best_rounds(curves)), held_out

    def _completed(self, styles: list[_Style], scale: float) -> TreeModel:
        announce("Growing trees on every row")
        task, (inputs, rows) = self.task, self._encoded(self.task.data)
        binned, seeds = (
            self._binned(inputs, rows, None),
            task.seed + 2 + np.arange(max(FURTHER // len(styles), 1)),
        )

        def completed(style: _Style) -> list[tuple[Trees, Floats]]:
            grow = partial(Booster.grown, binned, style.settings, rounds=style.rounds)
            # Those that were validated in time order lack the latest rows, which matter most.
            boosters = parallel_map(grow, seeds.tolist()) + style.validated * (task.data.time is None)
            share = style.share / len(boosters)
            return [(one.trees(style.rounds, scale * share), share * one.rows.intercept) for one in boosters]

        parts, intercepts = zip(*chain(*parallel_map(completed, styles)), strict=True)
        trees = Trees.joined(parts)
        inputs, kept = inputs.only(np.unique(trees.inputs))
        return TreeModel(inputs, trees.forest(kept, task.outputs), np.sum(intercepts, axis=0).tolist())


def _best_rounds(losses: list[Floats]) -> int:
    """For some folds together. One that stopped sooner counts as its last loss."""
    longest = max(map(len, losses))
    return STRIDE * int(np.argmin(sum(np.pad(own, (0, longest - len(own)), "edge") for own in losses)))


def _log_likelihoods(loss: Loss, rows: Dataset[Features], candidates: Iterable[Floats]) -> Floats:
    return -np.array([rows.evidence @ row_losses(loss, scores, rows.labels) for scores in candidates])


def _best_shares(loss: Loss, rows: Dataset[Features], scores: Floats) -> Floats:
    """Of the styles: the mean of their mixes in quarters, each weighted by its likelihood."""
    mixes = np.array([one for one in product(range(5), repeat=len(scores)) if sum(one) == 4]) / 4
    likelihoods = _log_likelihoods(loss, rows, (np.tensordot(mix, scores, 1) for mix in mixes))
    shares = softmax(likelihoods - mixes @ HANDICAPS) @ mixes
    shares[shares < SLIGHT] = 0
    return shares / shares.sum()


def _best_scale(loss: Loss, rows: Dataset[Features], start: Floats, steps: Floats) -> float:
    """Of the trees' sum, as a posterior mean. Stopping before noise is learnt cuts strong effects short."""
    deviations = np.linspace(-2, 2, 17)
    scales = np.exp(SCALE_SPREAD * deviations)
    likelihoods = _log_likelihoods(loss, rows, (start + one * steps for one in scales))
    # Shrinking is the stopping rule's job, so this only ever stretches.
    return max(1.0, float(softmax(likelihoods - deviations**2 / 2) @ scales))
