"""From a Problem to a Solution, by whichever method suits its loss and its storage."""

from dataclasses import replace

import numpy as np

from oddsmith.arrays import Floats, is_sparse, is_tensor, to_device_of
from oddsmith.design import Block
from oddsmith.losses import CATALOGUE, Loss
from oddsmith.solvers.criteria import Margin
from oddsmith.solvers.factor import Factor
from oddsmith.solvers.implicit import is_tall
from oddsmith.solvers.kinked import solve_kinked
from oddsmith.solvers.newton import ACCEPTED
from oddsmith.solvers.problem import Problem
from oddsmith.solvers.smooth import has_hessian, solve_smooth
from oddsmith.solvers.solution import Solution, Status
from oddsmith.threads import serial_blas

DUAL_GAP = {"smooth": 5e-7, "kinked": 1e-5}  # a duality gap is a proof, so it needs no margin for error


def solve(
    problem: Problem,
    start: Floats | None = None,
    tolerance: float | None = None,
    hessian: Floats | None = None,
) -> Solution:
    """`tolerance` is the gap to reach relative to the objective. By default small problems are solved to
    machine precision and large ones to 3e-7. `hessian` is one from near `start`, if the caller has it;
    like the solution's, it is that of `centred(problem)`.
    """
    with serial_blas():
        problem, origin = centred(problem)
        solution = _dispatch(
            problem, None if start is None else move_origin(start, origin), tolerance, hessian
        )
        if _needs_float64(problem, solution):
            widened = replace(problem, design=problem.design.mapped(Block.widened))
            solution = _dispatch(widened, solution.coef, tolerance or ACCEPTED)
    coef = move_origin(solution.coef, -origin)
    if coef.ndim == 2:
        # Adding the same to every class's score changes nothing, so the penalty or a convention fixes it.
        unfixed = slice(problem.design.columns if problem.bounds else 0, None)
        coef[:, unfixed] -= coef[:, unfixed].mean(axis=0)
    return replace(solution, coef=coef)


def _dispatch(
    problem: Problem, start: Floats | None, tolerance: float | None, hessian: Floats | None = None
) -> Solution:
    if not isinstance(problem.criterion, Margin):
        return solve_smooth(problem, start, tolerance, hessian=hessian)
    loss = problem.criterion.loss
    if start is None and not loss.convex:
        start = _dispatch(replace(problem, criterion=Margin(CATALOGUE["logistic"])), None, 1e-4).coef
    elif isinstance(loss, Loss) and _suits_dual(problem, warm=start is not None):
        from oddsmith.solvers.dual import solve_dual

        solution = solve_dual(problem, loss, tolerance or DUAL_GAP["kinked" if loss.kinks else "smooth"])
        if solution.converged:
            return solution
        start = min([solution.coef, np.zeros(problem.shape) if start is None else start], key=problem.value)
    if loss.kinks:
        solution = solve_kinked(problem, loss, start, tolerance)
    else:
        solution = solve_smooth(problem, start, tolerance, hessian=hessian)
    return replace(solution, status=Status.LOCAL) if solution.converged and not loss.convex else solution


def _needs_float64(problem: Problem, solution: Solution) -> bool:
    """Products in float32 can neither see nor rule out progress along nearly collinear columns."""
    if not problem.design.is_single:
        return False
    if not solution.converged:
        return True
    if solution.hessian is None or problem.penalty.is_coupled:
        return False  # a kernel's columns are always nearly collinear, and its penalty rules such steps out
    width = problem.design.width
    return Factor(solution.hessian[:width, :width]).independence < 1e-6


def _suits_dual(problem: Problem, warm: bool) -> bool:
    """Where Newton's method would need dozens of large Hessians, or has no Hessian and no head start."""
    design, l2 = problem.design, problem.penalty.l2
    plain_ridge = np.ndim(l2) == 0 and l2 > 0 and not problem.bounds
    wide = design.columns > 250 if problem.kinked else not (has_hessian(problem) or is_tall(problem) or warm)
    on_host = design.resident and (design.cells_per_row is not None or not is_tensor(design.probe.x))
    return bool(wide and plain_ridge and problem.convex and on_host)


def centred(problem: Problem) -> tuple[Problem, Floats]:
    """The problem with large offsets taken out of each block as it passes, and the new origin."""
    design = problem.design
    if not design.intercept or (design.cells_per_row is not None and not has_hessian(problem)):
        return problem, np.zeros(design.columns)
    origin = design.offsets.astype(np.float64)
    if not origin.any():
        return problem, origin

    def shift(block: Block) -> Block:
        if not is_sparse(block.x):
            return replace(block, x=block.x - to_device_of(block.x, origin, block.x.dtype))
        from scipy.sparse import csr_array

        return replace(block, x=block.x - csr_array(origin[None])[np.zeros(len(block), int)])

    return replace(problem, design=design.mapped(shift)), origin


def move_origin(coef: Floats, origin: Floats) -> Floats:
    """Coefficients that give the same scores once `origin` is subtracted from every row."""
    moved = coef.copy()
    moved[..., -1] += coef[..., : len(origin)] @ origin
    return moved
