"""Whether a kernel fit needs more centres, and which would help it most."""

from typing import Any

import numpy as np

from oddsmith.arrays import Floats, Ints, to_numpy
from oddsmith.design import Block, Design, KernelDesign
from oddsmith.kernels import Kernel, expand
from oddsmith.learners.fitting import LinearFit
from oddsmith.learners.kernel.nystrom import REDUNDANT, independent
from oddsmith.solvers import Problem


def cost_of_halving(kernel: Kernel, centers: Any, coef: Floats) -> float:
    """The least that the objective would rise without the later half of the centres.

    The penalty is strongly convex, so that is half the squared norm of what the others cannot span.
    """
    from scipy.linalg import solve_triangular

    between, half = to_numpy(expand(kernel.against(centers), centers)), (len(coef) + 1) // 2
    values, (kept, root) = between @ coef, independent(between[:half, :half], REDUNDANT)
    spanned = solve_triangular(root, values[kept], lower=True)
    return float(np.vdot(coef, values) - np.vdot(spanned, spanned)) / 2


def best_additions(design: Design, kernel: Kernel, fit: LinearFit, pool: Any, used: int, count: int) -> Ints:
    """The places in `pool` of up to `count` centres to add to its first `used`, on which `fit` was made.

    Each in turn is the one that explains most of the objective's gradient beyond what those before it do,
    by a Cholesky factorisation with that pivot (Smola and Bartlett 2001).
    """
    from scipy.linalg import solve_triangular

    between = to_numpy(expand(kernel.against(pool), pool))
    kept, root = independent(between[:used, :used], REDUNDANT)
    gradient = _gradient(design, kernel, fit, pool)
    factor = solve_triangular(root, between[kept, used:], lower=True)
    gradient = gradient[:, used:] - solve_triangular(root, gradient[:, kept].T, lower=True).T @ factor
    rest, floor = between[used:, used:] - factor.T @ factor, REDUNDANT * between.diagonal().max()
    # The loop is bound by reading the factor, and only ranks the candidates, so float32 will do.
    unexplained, factor, chosen = rest.diagonal().copy(), np.empty((count, len(rest)), np.float32), []
    for step in range(count):
        gains = (gradient**2).sum(axis=0) * (unexplained > floor) / np.maximum(unexplained, floor or 1.0)
        if not gains[best := int(gains.argmax())] > 0:
            break
        pivot = np.sqrt(unexplained[best])
        factor[step] = (rest[best] - factor[:step, best] @ factor[:step]) / pivot
        gradient -= gradient[:, [best]] / pivot * factor[step]
        unexplained -= factor[step] ** 2
        chosen.append(used + best)
    return np.array(chosen, np.intp)


def _gradient(design: Design, kernel: Kernel, fit: LinearFit, pool: Any) -> Floats:
    """(scores, centres): of the rows' losses, in the coefficient that each centre would have."""

    def slopes_of(problem: Problem, coef: Floats) -> Floats:
        criterion = problem.criterion
        return problem.design.per_row(lambda block: criterion.value_and_slopes(block, block.scores(coef))[1])

    coefs = [fit.solution.coef] if len(fit.problems) == 1 else fit.solution.coef
    slopes = np.vstack(list(map(slopes_of, fit.problems, coefs)))

    def sums(block: Block) -> tuple[Floats]:
        return (block.column_sums(slopes[:, block.start : block.start + len(block)])[:, : pool.shape[0]],)

    return KernelDesign(design, kernel.against(pool, single=True), pool.shape[0]).total(sums)[0]
