"""A quadratic model for an L1 penalty on many columns, of which few are ever in use.

Each step works on the coefficients that are not zero and those keenest to leave it, by coordinate
descent (Yuan, Ho and Lin 2012). Where correlated columns make that crawl, their Hessian is formed.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from oddsmith.arrays import Floats, Ints, softmax
from oddsmith.solvers import loops
from oddsmith.solvers.lasso import walled_step
from oddsmith.solvers.problem import Point, Problem

SWEEPS = 40
LARGEST_HESSIAN = 1500  # coefficients


class WorkingSet:
    hessian = None

    def __init__(self, problem: Problem, tolerance: float) -> None:
        assert problem.walls is not None
        self.problem, self.walls, self.tolerance = problem, problem.walls, tolerance
        self.rows = problem.design.sample(problem.design.rows)
        self.by_columns = self.rows.x.tocsc() if sparse.issparse(self.rows.x) else self.rows.x
        self.random = np.random.default_rng(0)

    def step(self, coef: Floats, point: Point) -> Floats:
        columns = self._choose(coef, point.gradient)
        part = (..., np.append(columns, -1) if self.rows.intercept else columns)
        x = sparse.csc_array(self.by_columns[:, columns], dtype=np.float64)
        scores = replace(self.rows, x=x).scores(coef[part])
        step = np.zeros_like(coef)
        step[part], settled = self._descend(x, scores, coef[part], point.gradient[part], part, point.value)
        if not settled and coef[part].size <= LARGEST_HESSIAN:
            hessian = self.problem.criterion.hessian(replace(self.rows, x=self.rows.x[:, columns]), scores)
            np.einsum("ii->i", hessian)[:] += np.broadcast_to(self._ridge(part), coef[part].shape).ravel()
            step[part] = walled_step(hessian, point.gradient[part], coef[part], self.walls.part(part))
        return step

    def _choose(self, coef: Floats, gradient: Floats) -> Ints:
        count = self.problem.design.columns
        used = np.atleast_2d(coef)[:, :count].any(axis=0)
        keenness = np.abs(np.atleast_2d(self.walls.violation(coef, gradient))[:, :count]).max(axis=0) * ~used
        keen = np.flatnonzero(keenness)
        used[keen[np.argsort(-keenness[keen])[: max(200, 2 * used.sum())]]] = True
        return np.flatnonzero(used)

    def _ridge(self, part: tuple) -> Floats:
        return self.problem.penalty.diagonal(self.problem.design.columns, self.problem.design.width)[part]

    def _descend(
        self, x: sparse.csc_array, scores: Floats, coef: Floats, gradient: Floats, part: tuple, value: float
    ) -> tuple[Floats, bool]:
        if self.rows.intercept:
            x = sparse.hstack([x, sparse.csc_array(np.ones((x.shape[0], 1)))], format="csc")
        own, shared = self._row_hessians(scores)
        ridge, walls = self._ridge(part), self.walls.part(part)
        squares = sparse.csc_array((x.data**2, x.indices, x.indptr), shape=x.shape)
        diagonal = (own - shared**2 if len(shared) else own) @ squares + ridge
        diagonal = np.maximum(diagonal, 1e-12 * diagonal.max() or 1.0)
        gradient, below, above, moved = (
            np.array(each, ndmin=2, order="C")
            for each in (gradient - ridge * coef, walls.below, walls.above, coef)
        )
        model = gradient, ridge, np.ascontiguousarray(diagonal), below, above
        state = moved, np.zeros_like(own), np.zeros(x.shape[0])
        gain, settled = 0.0, False
        for sweep in range(1, (SWEEPS if coef.size <= LARGEST_HESSIAN else 25 * SWEEPS) + 1):
            order = self.random.permutation(coef.size)
            latest = loops.lasso_sweep((x.data, x.indices, x.indptr), order, (own, shared), model, state)
            gain += latest
            # A step small enough to end the fit is a claim about the gap, so it must be accurate.
            if settled := sweep * latest <= (0.1 if gain > self.tolerance * value else 1e-2) * gain:
                break
        return moved.reshape(coef.shape) - coef, settled

    def _row_hessians(self, scores: Floats) -> tuple[Floats, Floats]:
        if scores.ndim == 1:
            return self.problem.criterion.curvatures(self.rows, scores)[None], np.empty((0, 0))
        prob = np.ascontiguousarray(softmax(scores.T).T)
        return self.rows.weighted(prob), prob * self.rows.weighted(np.ones(len(self.rows))) ** 0.5
