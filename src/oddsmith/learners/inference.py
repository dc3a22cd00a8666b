"""How sure a linear fit is of its coefficients, and which columns are collinear or separate the classes."""

from dataclasses import dataclass, field, replace

import numpy as np

from oddsmith.arrays import Bools, Floats, Ints
from oddsmith.solvers import Margin, Problem, Solution
from oddsmith.solvers.factor import Factor
from oddsmith.solvers.smooth import hessian_near, is_small
from oddsmith.solvers.solve import centred, move_origin

MOST_COEFFICIENTS = 1000  # past this, a fit does not carry its Hessian around for intervals' sake
DRIFT = 5e-3  # a Hessian from this near the optimum, in objective, gives standard errors to a few per cent
COLLINEAR = {
    True: 1e-10,
    False: 1e-6,
}  # eigenvalues that are rounding, in an exact Hessian and in a rough one


@dataclass(frozen=True)
class Inference:
    """Little enough to keep with a model. The work is done only if someone asks."""

    hessian: Floats | None = field(repr=False)  # of minus the log posterior, about `origin`
    origin: Floats
    ridge: Floats  # the penalty's part of the Hessian's diagonal
    separating: Bools
    log_odds: bool
    penalised: bool
    one_sided: bool  # whether a loss with no link, which is good only for its signs, gave them all one sign
    exact: bool  # whether the Hessian is of all rows, at the optimum

    def covariance(self, coef: Floats) -> Floats | None:
        """Of the flattened coefficients, intercepts included; of their differences from the classes' mean."""
        if self.hessian is None:
            return None
        root = Factor(self.hessian).whitener().reshape(*coef.shape, -1)
        root[..., -1, :] -= self.origin @ root[..., : len(self.origin), :]
        if coef.ndim == 2:
            root -= root.mean(axis=0)
        root = root.reshape(coef.size, -1)
        return root @ root.T

    def collinear(self) -> Ints:
        """Columns that are a combination of others, or constant, so that no data can fix their effects."""
        if self.hessian is None:
            return np.arange(0)
        width = len(self.ridge)
        gram = self.hessian[:width, :width] - np.diag(self.ridge)
        scale = np.sqrt(np.maximum(gram.diagonal(), 1e-5 * self.ridge + 1e-300))
        values, vectors = np.linalg.eigh(gram / scale / scale[:, None])
        involved = (vectors[:, values < COLLINEAR[self.exact]] ** 2).sum(axis=1)[: len(self.origin)] > 1e-8
        return np.flatnonzero(involved & ~self.separating)


def infer(problem: Problem, solution: Solution, separating: Bools) -> Inference:
    design, criterion = problem.design, problem.criterion
    log_odds = not isinstance(criterion, Margin) or criterion.loss.score_is_log_odds
    origin: Floats = np.zeros(design.columns)
    hessian = None
    if log_odds and solution.coef.size <= MOST_COEFFICIENTS:
        moved, origin = centred(problem)
        hessian = hessian_near(moved, replace(solution, coef=move_origin(solution.coef, origin)), DRIFT)
    return Inference(
        hessian,
        origin,
        problem.penalty.diagonal(design.columns, design.width),
        separating,
        log_odds,
        penalised=bool(problem.penalty),
        one_sided=isinstance(criterion, Margin)
        and not criterion.loss.has_link
        and _one_sided(problem, solution),
        exact=is_small(problem) or not problem.penalty,
    )


def _one_sided(problem: Problem, solution: Solution) -> bool:
    scores = problem.design.probe.scores(solution.coef)
    return bool((scores >= 0).all() or (scores < 0).all())
