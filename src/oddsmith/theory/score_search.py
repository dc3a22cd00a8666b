"""The least risk over a vector of scores, for many distributions at once.

The risk is linear in the distribution, so one matrix product finds the best of some thousands of starting
points. A pattern search then closes in. It needs no derivative, so kinks do not hinder it, and for a convex
loss it ends at the global minimum, since each form lists enough moves for that.
"""

from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.losses import Loss
from oddsmith.losses.grid import mirrored
from oddsmith.theory.forms import MulticlassForm
from oddsmith.theory.risk import bounded_value

_LEVELS = np.array([0.25, 0.5, 1, 1.5, 2, 3, 4, 6, 10, 20, 80])  # of starting scores, in widths of the loss
_MOST_LANDMARKS = 5  # corners and dips of the loss, from which a start may also take its scores
_MOST_ROUNDS = 400
_BLOCK_CELLS = 1 << 15  # scores tried at a time, so that the work stays in cache


class ScoreSearch:
    """Class 0 is always the one held on top. To hold another there, reorder the distribution."""

    def __init__(self, loss: Loss, form: MulticlassForm, classes: int) -> None:
        self.loss, self.form, self.classes = loss, form, classes
        self.moves = form.moves(classes)
        # A step short of a smooth minimum costs its square, but one short of a corner costs its length.
        self.finest_step = loss.scale.width * (1e-12 if loss.kinks or loss.jumps else 1e-7)

    def __call__(self, p: Floats) -> tuple[Floats, Floats]:
        """The least risk of each row of `p` with class 0 on top, and the scores that reach it."""
        order = np.column_stack([np.zeros(len(p), int), 1 + np.argsort(-p[:, 1:], axis=1, kind="stable")])
        distinct, rows = np.unique(np.take_along_axis(p, order, axis=1), axis=0, return_inverse=True)
        blocks = np.array_split(distinct, 1 + len(distinct) * self.moves.size // _BLOCK_CELLS)
        risks, scores = (np.concatenate(parts) for parts in zip(*map(self._search, blocks), strict=True))
        return risks[rows], np.take_along_axis(scores[rows], np.argsort(order, axis=1), axis=1)

    def _search(self, p: Floats) -> tuple[Floats, Floats]:
        starts, costs = self._starts
        at_starts = p @ costs.T
        # Of several dips, the best start may lie in the second deepest.
        tries = 1 if self.form.has_one_dip(self.loss) else 3
        best = (
            at_starts.argmin(axis=1)[:, None]
            if tries == 1
            else at_starts.argpartition(tries, axis=1)[:, :tries]
        )
        risks, scores = self._descend(np.repeat(p, tries, axis=0), starts[best.ravel()])
        least = tries * np.arange(len(p)) + risks.reshape(-1, tries).argmin(axis=1)
        return risks[least], scores[least]

    def _descend(self, p: Floats, scores: Floats) -> tuple[Floats, Floats]:
        """Take the best move while one helps, and otherwise shorten the step."""
        risks = self._risks(p, scores[:, None])[:, 0]
        steps, active = np.full(len(p), self.loss.scale.width / 4), np.arange(len(p))
        helped_before = np.zeros(len(p), bool)
        for _ in range(_MOST_ROUNDS):
            trials = scores[active, None] + steps[active, None, None] * self.moves
            trials = self.form.normalized(np.minimum(trials, trials[..., :1]))
            values = self._risks(p[active], trials)
            best = np.arange(len(active)), values.argmin(axis=1)
            helped = values[best] < risks[active] - 4e-16 * (np.abs(risks[active]) + self.loss.scale.height)
            risks[active[helped]], scores[active[helped]] = values[best][helped], trials[best][helped]
            steps[active] *= np.where(helped, 1 + helped_before[active], 0.25)
            helped_before[active] = helped
            active = active[steps[active] > self.finest_step]
            if not len(active):
                break
        return risks, scores

    def _risks(self, p: Floats, scores: Floats) -> Floats:
        return np.einsum("pmk,pk->pm", self.form.class_losses(self.loss, scores), p)

    @cached_property
    def _starts(self) -> tuple[Floats, Floats]:
        """Vectors of up to three levels, and the cost of each class under them, with the cheapest first."""
        levels = mirrored(np.concatenate([self.loss.scale.width * _LEVELS, self._landmarks()]))[::-1]
        triples = np.array(list(combinations_with_replacement(levels, 3)))
        counts = [(1, middle, self.classes - 1 - middle) for middle in range(1, self.classes - 1)]
        scores = self.form.normalized(np.vstack([np.repeat(triples, count, axis=1) for count in counts]))
        costs = self.form.class_losses(self.loss, scores)
        order = np.argsort(np.where(np.arange(self.classes) > 0, costs, -np.inf), axis=1, kind="stable")
        # Of starts that cost the same, the one nearest to 0 is found first.
        costs, first = np.unique(
            np.take_along_axis(costs, order, axis=1)[nearest := np.argsort(np.abs(scores).sum(axis=1))],
            axis=0,
            return_index=True,
        )
        return np.take_along_axis(scores, order, axis=1)[nearest[first]], costs

    def _landmarks(self) -> Floats:
        loss, u = self.loss, self.loss.margins
        values = bounded_value(loss, u)
        depth = np.minimum(values[:-2], values[2:]) - values[1:-1]
        dips = 1 + np.flatnonzero(depth > 1e-12 * loss.scale.height)
        return np.array([*loss.kinks, *loss.jumps, *u[dips[np.argsort(values[dips])]]][:_MOST_LANDMARKS])
