"""Each row's score had it been left out, from one Newton step (Rad and Maleki 2020), without refitting."""

from dataclasses import dataclass

import numpy as np

from oddsmith.arrays import Array, Floats, is_sparse, namespace, to_device_of
from oddsmith.design import Block
from oddsmith.solvers.criteria import Margin
from oddsmith.solvers.factor import Factor
from oddsmith.solvers.problem import Problem
from oddsmith.solvers.smooth import has_hessian


def applies(problem: Problem) -> bool:
    criterion = problem.criterion
    smooth = isinstance(criterion, Margin) and criterion.loss.convex and not criterion.loss.kinks
    return smooth and has_hessian(problem)


@dataclass(frozen=True)
class LeaveOneOut:
    criterion: Margin
    coef: Floats
    whitener: Floats
    single: bool  # whether the columns are independent enough for leverages in float32

    @classmethod
    def at(cls, problem: Problem, coef: Floats, hessian: Floats) -> "LeaveOneOut":
        """Under an L1 penalty or a bound, coefficients at zero stay there."""
        assert isinstance(problem.criterion, Margin)
        bounds = problem.bounds
        held = (coef == 0) & (bounds.above + bounds.below > 0) if bounds else np.zeros(len(coef), bool)
        whitener = np.zeros((len(coef), np.count_nonzero(~held)))
        if held.all():
            return cls(problem.criterion, coef, whitener, single=True)
        factor = Factor(hessian[~held][:, ~held] if held.any() else hessian)
        whitener[~held] = factor.whitener()
        in_range = 1e-15 < factor.scale.min() <= factor.scale.max() < 1e15
        return cls(problem.criterion, coef, whitener, bool(in_range and factor.independence > 1e-6))

    def scores(self, block: Block) -> Array:
        """Fitted and left-out scores, stacked. The block's weights are how much of each row is taken out."""
        fitted, leverage, xp = block.scores(self.coef), self._leverage(block), namespace(block.x)
        _, slopes = self.criterion.value_and_slopes(block, fitted)
        remaining = xp.clip(1 - leverage * self.criterion.curvatures(block, fitted), 1e-6, None)
        return xp.stack([fitted, fitted + leverage * slopes / remaining])

    def _leverage(self, block: Block) -> Array:
        x, xp, columns = block.x, namespace(block.x), block.x.shape[1]
        whitener = to_device_of(x, self.whitener, xp.float32 if self.single else xp.float64)
        whitened = (x if is_sparse(x) else to_device_of(x, x, whitener.dtype)) @ whitener[:columns]
        if block.intercept:
            whitened += whitener[-1]
        return to_device_of(x, xp.vecdot(whitened, whitened), xp.float64)
