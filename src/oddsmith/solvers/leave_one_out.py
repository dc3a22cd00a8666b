"""Each row's score had it been left out, from one Newton step (Rad and Maleki 2020), without refitting."""

from dataclasses import dataclass

import numpy as np

from oddsmith.arrays import Array, Floats, beside, is_sparse, namespace, to_numpy
from oddsmith.design import Block
from oddsmith.solvers.criteria import Margin
from oddsmith.solvers.factor import Factor
from oddsmith.solvers.problem import Problem
from oddsmith.solvers.smooth import has_hessian

LARGEST_MEAN_COUNT = 10


def applies(problem: Problem) -> bool:
    criterion = problem.criterion
    smooth = isinstance(criterion, Margin) and criterion.loss.convex and not criterion.loss.kinks
    return smooth and has_hessian(problem)


def counts_rows(problem: Problem) -> bool:
    """Small whole weights stand for repeated rows, of which one is left out. Survey weights do not."""

    def sums(block: Block) -> tuple[float, int]:
        weight = block.weight
        return (len(block), 0) if weight is None else (float(weight.sum()), int((weight % 1 != 0).sum()))

    total, fractional = problem.design.total(sums)
    return not fractional and total <= LARGEST_MEAN_COUNT * problem.design.rows


@dataclass(frozen=True)
class LeaveOneOut:
    criterion: Margin
    coef: Floats
    whitener: Floats

    @classmethod
    def at(cls, problem: Problem, coef: Floats, hessian: Floats) -> "LeaveOneOut":
        """Under an L1 penalty, coefficients at zero stay there."""
        assert isinstance(problem.criterion, Margin)
        free = np.flatnonzero(
            (coef != 0) | (problem.walls.above == 0) if problem.walls else np.ones(len(coef))
        )
        whitener = np.zeros((len(coef), len(free)))
        if len(free):
            whitener[free] = Factor(hessian[np.ix_(free, free)]).whitener()
        return cls(problem.criterion, coef, whitener)

    def scores(self, block: Block) -> tuple[Array, Array]:
        """Fitted and left-out scores. The block's weights are how much of each row is taken out."""
        fitted, xp = block.scores(self.coef), namespace(block.x)
        leverage = _squared_norms(block, self.whitener)
        _, slopes = self.criterion.value_and_slopes(block, fitted)
        remaining = xp.clip(1 - leverage * self.criterion.curvatures(block, fitted), 1e-6, None)
        return fitted, fitted + leverage * slopes / remaining


def _squared_norms(block: Block, whitener: Floats) -> Array:
    x, columns = block.x, block.x.shape[1]
    whitened = x @ (whitener[:columns] if is_sparse(x) else beside(x, whitener[:columns], x.dtype))
    if block.intercept:
        whitened += beside(x, whitener[-1], whitened.dtype)
    return beside(x, to_numpy(namespace(x).vecdot(whitened, whitened)), namespace(x).float64)
