"""Dual coordinate ascent for a convex margin loss with an L2 penalty, on sparse or wide rows.

Each row holds a slope of the loss, and the coefficients are the sum of the rows times their slopes
(Shalev-Shwartz and Zhang 2013; Hsieh et al. 2008). A free intercept asks that the signed slopes sum to
zero, which the method of multipliers enforces, one update an epoch. It stops on the duality gap.
"""

from dataclasses import dataclass

import numpy as np

from oddsmith.arrays import Floats, Ints, is_sparse
from oddsmith.design import Block
from oddsmith.losses import Loss
from oddsmith.solvers import loops
from oddsmith.solvers.criteria import signs
from oddsmith.solvers.problem import Problem
from oddsmith.solvers.slope_table import SlopeTable, tabulate
from oddsmith.solvers.smooth import check_finite, has_hessian
from oddsmith.solvers.solution import Solution, Status

INTERCEPT_SHARE = 0.02  # of a row's squared norm; more makes the intercept jitter, less makes it lag


def solve_dual(problem: Problem, loss: Loss, tolerance: float) -> Solution:
    """Gives up, with a status that says so, once its rate of progress would not reach `tolerance`."""
    rows, l2 = problem.design.sample(problem.design.rows), float(problem.penalty.l2)
    matrix, table = _by_rows(rows), tabulate(loss)
    norms = loops.squared_norms(matrix[0], matrix[2])
    if not np.isfinite(norms).all():
        check_finite(problem.design)
    pulls = rows.weighted(signs(rows.labels)) / l2
    intercept_share = INTERCEPT_SHARE * (norms.mean() or 1.0) * rows.intercept
    stiffness = np.abs(pulls) * (norms + intercept_share)
    coef, slopes = np.zeros(problem.design.columns + 1), np.zeros(len(rows))
    places, rests = np.zeros(len(rows), np.uint16), np.zeros(len(rows), np.int8)
    certificate = _Certificate(problem, table, pulls, l2)

    knots, state = loops.searchable(table.margins, table.slopes), (coef, slopes, places, rests)
    random, epochs = np.random.default_rng(0), _patience(problem)
    gains: list[float] = []
    worth_checking = 0.0
    for epoch in range(epochs):
        runs = random.permutation(-(-len(rows) // loops.RUN))
        gains.append(loops.dual_epoch(matrix, knots, runs, pulls, stiffness, intercept_share, state, epoch))
        worth_checking = worth_checking or tolerance * gains[0]
        hopeless = _is_hopeless(gains, worth_checking, epochs)
        if gains[-1] <= worth_checking or hopeless:
            solution = certificate.of(coef, slopes, tolerance, epoch + 1)
            if solution.converged or hopeless:
                break
            # A smooth loss's gap falls with the gain, and a kinked one's with its square root.
            needed = (tolerance * solution.objective / solution.gap) ** (1.5 if loss.kinks else 1)
            worth_checking = gains[-1] * min(needed, 0.7)
        coef[-1] -= intercept_share * (pulls * slopes).sum()
    return solution


def _patience(problem: Problem) -> int:
    """Epochs that cost about as much as handing over to Newton's method, which kinks slow down."""
    if not problem.kinked:
        return 60
    return 240 if has_hessian(problem) else 3000


def _is_hopeless(gains: list[float], goal: float, epochs: int) -> bool:
    if len(gains) < epochs // 6:
        return False
    earlier = len(gains) // 2
    rate = (gains[-1] / (max(gains[earlier - 1 : earlier + 1]) or 1.0)) ** (1 / (len(gains) - earlier))
    return len(gains) == epochs or gains[-1] * min(rate, 1.0) ** (2 * epochs - len(gains)) > goal


def _by_rows(rows: Block) -> tuple[Floats, Ints, Ints]:
    x = rows.x
    if is_sparse(x):
        return x.data, x.indices, x.indptr
    return x.ravel(), np.empty(0, np.int32), np.arange(len(x) + 1) * x.shape[1]


@dataclass(frozen=True)
class _Certificate:
    """The true objective at the coefficients, against the dual value of the slopes made feasible."""

    problem: Problem
    table: SlopeTable
    pulls: Floats
    l2: float

    def of(self, coef: Floats, slopes: Floats, tolerance: float, epochs: int) -> Solution:
        design = self.problem.design
        coef, slopes = coef[: design.width].copy(), self._balanced(slopes)

        def sums(block: Block) -> tuple[float, float, Floats]:
            own = slice(block.start, block.start + len(block))
            margins = signs(block.labels) * block.scores(coef)
            primal = block.weighted(self.table.loss.value(margins)).sum()
            dual = block.weighted(self.table.dual_value(slopes[own], margins)).sum()
            return primal, dual, block.column_sums(self.pulls[own] * slopes[own])

        primal, dual, implied = design.total(sums)
        w, implied = coef[: design.columns], implied[: design.columns]
        value = float(primal + self.l2 * (w @ w) / 2)
        gap = abs(value - float(dual - self.l2 * (implied @ implied) / 2))
        return Solution(
            coef, value, gap, Status.CONVERGED if gap <= tolerance * value else Status.STALLED, epochs
        )

    def _balanced(self, slopes: Floats) -> Floats:
        """Shrink the heavier side's slopes until the signed sum is zero, as a free intercept requires."""
        if not self.problem.design.intercept:
            return slopes
        signed = self.pulls * slopes
        excess = signed.sum()
        heavier = signed * excess > 0
        return slopes * (1 - heavier * (excess / ((signed * heavier).sum() or 1.0)))
