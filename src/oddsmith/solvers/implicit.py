"""A quadratic model for more columns than a Hessian could hold: conjugate gradients on its products.

This is the truncated Newton method of LIBLINEAR (Lin, Weng and Keerthi 2008), preconditioned by the
diagonal that the Hessian would have if the columns were centred.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.design import Block
from oddsmith.solvers.problem import Point, Problem

Operator = Callable[[Floats], Floats]
MOST_PRODUCTS = 2000


class HessianProducts:
    hessian = None

    def __init__(self, problem: Problem, tolerance: float) -> None:
        self.problem, self.tolerance = problem, tolerance

    def step(self, coef: Floats, point: Point) -> Floats:
        multiply, precondition = self._product(coef), self._preconditioner(coef)
        step, residual, gain = np.zeros_like(coef), -point.gradient, 0.0
        direction = precondition(residual)
        size = np.vdot(residual, direction)
        for products in range(1, MOST_PRODUCTS + 1):
            bent = multiply(direction)
            curve = np.vdot(direction, bent)
            if curve <= 0:
                return step if products > 1 else direction
            step += size / curve * direction
            residual = residual - size / curve * bent
            latest = size**2 / curve / 2
            gain += latest
            # A step small enough to end the fit is a claim about the gap, so it must be accurate.
            forcing = 0.2 if gain > self.tolerance * point.value else 1e-3
            if products * latest <= forcing * gain:
                break
            preconditioned = precondition(residual)
            size, previous = np.vdot(residual, preconditioned), size
            direction = preconditioned + size / previous * direction
        return step

    def _product(self, coef: Floats) -> Operator:
        design, criterion, penalty = self.problem.design, self.problem.criterion, self.problem.penalty
        kept: dict[int, Any] = {}
        keep = design.resident

        def bend(block: Block, vector: Floats) -> tuple[Floats]:
            curvature = kept.get(block.start) or criterion.curvature_map(block, block.scores(coef))
            if keep:
                kept[block.start] = curvature
            return (block.column_sums(curvature(block.scores(vector))),)

        return lambda vector: (
            design.total(lambda block: bend(block, vector))[0] + penalty.gradient(vector, design.columns)
        )

    def _preconditioner(self, coef: Floats) -> Operator:
        design, criterion = self.problem.design, self.problem.criterion

        def moments(block: Block) -> tuple[Floats, Floats]:
            curvatures = criterion.curvatures(block, block.scores(coef))
            return block.column_sums(curvatures), block.column_sums(curvatures, squared=True)

        sums, squares = design.total(moments)
        means = np.zeros_like(sums)
        if design.intercept:
            means[..., :-1] = sums[..., :-1] / np.maximum(sums[..., -1:], np.finfo(float).tiny)
        diagonal = np.maximum(squares - means * sums, 1e-12 * squares)
        diagonal += self.problem.penalty.diagonal(design.columns, design.width)
        diagonal[diagonal == 0] = 1.0

        def precondition(vector: Floats) -> Floats:
            solved = (vector - means * vector[..., -1:]) / diagonal
            solved[..., -1] -= (means * solved).sum(axis=-1)
            return solved - solved.mean(axis=0) if solved.ndim == 2 else solved

        return precondition
