"""A quadratic model for more columns than a Hessian could hold: conjugate gradients on its products.

This is the truncated Newton method of LIBLINEAR (Lin, Weng and Keerthi 2008). The preconditioner is the
Hessian of the centred columns, whole for the few that most rows fill, and diagonal for the rest.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.design import Block
from oddsmith.solvers.factor import Factor, positive
from oddsmith.solvers.problem import Point, Problem

Operator = Callable[[Floats], Floats]
MOST_PRODUCTS = 2000
HEAD = 250  # columns
LOOSENING = 1e-2


def is_tall(problem: Problem) -> bool:
    """Like a table of categories, whose common levels overlap, rather than like text."""
    return problem.design.rows > 10 * problem.design.columns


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
        ridge = self.problem.penalty.diagonal(design.columns, design.width)
        head, factors = self._head, [] if self._head is None else self._head_factors(diagonal, ridge)
        diagonal = positive(diagonal + ridge)

        def precondition(vector: Floats) -> Floats:
            centred = vector - means * vector[..., -1:]
            solved = centred / diagonal
            for own, given, factor in zip(
                np.atleast_2d(solved), np.atleast_2d(centred), factors, strict=False
            ):
                own[head] = factor.solve(given[head])
            solved[..., -1] -= (means * solved).sum(axis=-1)
            return solved - solved.mean(axis=0) if solved.ndim == 2 else solved

        return precondition

    def _head_factors(self, diagonal: Floats, ridge: Floats) -> list[Factor]:
        """A sample says how the columns correlate; all rows say how much curvature each has."""
        sizes = np.sqrt(np.atleast_2d(diagonal)[:, self._head])
        return [
            Factor(self._correlations * size * size[:, None] + np.diag(ridge[self._head])) for size in sizes
        ]

    @cached_property
    def _sample(self) -> Block:
        return self.problem.design.sample(20 * HEAD)

    @cached_property
    def _head(self) -> Ints | None:
        """The sparse columns that are filled most often."""
        if self.problem.design.cells_per_row is None or not is_tall(self.problem):
            return None
        rows = self._sample
        filled = np.bincount(rows.x.indices, minlength=rows.x.shape[1])
        head = np.argsort(-filled)[:HEAD]
        head = head[filled[head] >= max(20, len(rows) / 200)]
        return head if len(head) > 1 else None

    @cached_property
    def _correlations(self) -> Floats:
        x = self._sample.x[:, self._head].toarray().astype(np.float64)
        x -= self._sample.intercept * x.mean(axis=0)
        x /= np.sqrt(positive((x * x).sum(axis=0)))
        # Rare columns outside the head, and rows outside the sample, loosen every exact dependence.
        correlations = (1 - LOOSENING) * (x.T @ x)
        np.fill_diagonal(correlations, 1.0)
        return correlations
