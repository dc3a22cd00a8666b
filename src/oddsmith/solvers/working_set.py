"""A quadratic model for an L1 penalty on many columns, of which few are ever in use.

Each step works on the coefficients that are not zero and those keenest to leave it, by coordinate
descent (Yuan, Ho and Lin 2012). Where correlated columns make that crawl, their Hessian is formed.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from oddsmith.arrays import Floats, Ints, is_tensor, softmax, to_numpy
from oddsmith.design import Block
from oddsmith.solvers import loops
from oddsmith.solvers.criteria import Criterion
from oddsmith.solvers.factor import positive
from oddsmith.solvers.lasso import bounded_step
from oddsmith.solvers.penalty import L1Bounds
from oddsmith.solvers.problem import Point, Problem

SWEEPS = 40
LARGEST_HESSIAN = 1500  # coefficients


class WorkingSet:
    hessian = None

    def __init__(self, problem: Problem, tolerance: float) -> None:
        assert problem.bounds is not None
        self.problem, self.bounds, self.tolerance = problem, problem.bounds, tolerance
        self.rows = _on_host(problem.design.sample(problem.design.rows))
        self.by_columns = self.rows.x.tocsc() if sparse.issparse(self.rows.x) else self.rows.x

    def step(self, coef: Floats, point: Point) -> Floats:
        columns = self._choose(coef, point.gradient)
        part = (..., np.append(columns, -1) if self.rows.intercept else columns)
        rows = replace(self.rows, x=sparse.csc_array(self.by_columns[:, columns], dtype=np.float64))
        here, gradient, bounds = coef[part], point.gradient[part], self.bounds.part(part)
        ridge = self.problem.penalty.diagonal(self.problem.design.columns, self.problem.design.width)[part]
        scores, step = rows.scores(here), np.zeros_like(coef)
        descent = _Descent(rows, self.problem.criterion, scores, here, gradient, ridge, bounds)
        can_form = here.size <= LARGEST_HESSIAN
        if descent.run(SWEEPS if can_form else 25 * SWEEPS, self.tolerance * point.value) or not can_form:
            step[part] = descent.step()
            return step
        hessian = self.problem.criterion.hessian(replace(rows, x=self.rows.x[:, columns]), scores)
        np.einsum("ii->i", hessian)[:] += np.broadcast_to(ridge, here.shape).ravel()
        step[part] = bounded_step(hessian, gradient, here, bounds)
        return step

    def _choose(self, coef: Floats, gradient: Floats) -> Ints:
        count = self.problem.design.columns
        used = np.count_nonzero(np.atleast_2d(coef)[:, :count], axis=0) > 0
        keenness = np.abs(np.atleast_2d(self.bounds.violation(coef, gradient))[:, :count]).max(axis=0) * ~used
        keen = np.flatnonzero(keenness)
        used[keen[np.argsort(-keenness[keen])[: max(200, 2 * used.sum())]]] = True
        return np.flatnonzero(used)


def _on_host(rows: Block) -> Block:
    """The compiled loop takes no tensors."""
    if not is_tensor(rows.x):
        return rows
    weight = None if rows.weight is None else to_numpy(rows.weight)
    return replace(rows, x=to_numpy(rows.x), labels=to_numpy(rows.labels), weight=weight)


class _Descent:
    """Coordinate descent with the intercepts always at their best, which is to centre the columns
    without filling them in. Left as coordinates, they would slow it a hundredfold on common words.
    """

    def __init__(
        self,
        rows: Block,
        criterion: Criterion,
        scores: Floats,
        coef: Floats,
        gradient: Floats,
        ridge: Floats,
        bounds: L1Bounds,
    ) -> None:
        x, self.coef, count = rows.x, coef, rows.x.shape[1]
        gradient, curvature = np.atleast_2d(gradient - ridge * coef), criterion.curvature_map(rows, scores)
        classes = len(gradient)
        shifts = np.eye(classes).reshape(classes, *criterion.shape, 1)[: classes * rows.intercept]
        crossed = np.array([rows.column_sums(curvature(shift)) for shift in shifts]).reshape(
            -1, *gradient.shape
        )
        values, vectors = np.linalg.eigh(crossed[:, : len(crossed), -1])
        self.whitener = vectors / np.sqrt(positive(values * (values > 1e-12 * values.max(initial=0.0))))
        absorbed = np.tensordot(crossed[..., :count], self.whitener, axes=(0, 0))

        diagonal = np.atleast_2d(rows.column_sums(criterion.curvatures(rows, scores), squared=True))[
            :, :count
        ]
        diagonal = positive(np.maximum(diagonal - (absorbed**2).sum(axis=-1), 1e-12 * diagonal))
        own, shared = _row_hessians(rows, criterion, scores)
        below, above, moved = (
            np.atleast_2d(each)[:, :count].copy() for each in (bounds.below, bounds.above, coef)
        )
        self.matrix = x.data, x.indices, x.indptr
        self.curvature = own, shared, absorbed.reshape(moved.size, self.whitener.shape[1])
        self.model = (
            gradient[:, :count].copy(),
            ridge,
            np.ascontiguousarray(diagonal + ridge[:count]),
            below,
            above,
        )
        self.state = (
            moved,
            np.zeros_like(own),
            np.zeros(len(rows)),
            gradient[: len(crossed), -1] @ self.whitener,
        )

    def run(self, sweeps: int, negligible: float) -> bool:
        """Whether it settled. A gain that is `negligible` ends the fit, so it must be found accurately."""
        random, gain = np.random.default_rng(0), 0.0
        for sweep in range(1, sweeps + 1):
            order = random.permutation(self.state[0].size)
            latest = loops.lasso_sweep(self.matrix, order, self.curvature, self.model, self.state)
            gain += latest
            if sweep * latest <= (0.1 if gain > negligible else 0.02) * gain:
                return True
        return False

    def step(self) -> Floats:
        moved, _, _, offsets = self.state
        step = np.zeros_like(np.atleast_2d(self.coef))
        step[: len(self.whitener), -1] = -self.whitener @ offsets
        step[:, : moved.shape[1]] = moved - np.atleast_2d(self.coef)[:, : moved.shape[1]]
        return step.reshape(self.coef.shape)


def _row_hessians(rows: Block, criterion: Criterion, scores: Floats) -> tuple[Floats, Floats]:
    if scores.ndim == 1:
        return criterion.curvatures(rows, scores)[None], np.empty((0, 0))
    prob = np.ascontiguousarray(softmax(scores.T).T)
    return rows.weighted(prob), prob * rows.weighted(np.ones(len(rows))) ** 0.5
