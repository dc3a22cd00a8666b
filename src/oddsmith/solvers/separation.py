"""Whether a fit with no penalty has a finite optimum, and which columns are to blame if it has none.

If some direction lowers no row's margin and raises some, a loss that keeps falling has no minimum
(Albert and Anderson 1984). Newton's step converges to such a direction, with the nearest separated row
gaining a whole unit of margin each time, whereas at a true optimum it vanishes. One pass tells which.
"""

from dataclasses import replace

import numpy as np

from oddsmith.arrays import Bools, Floats, to_numpy
from oddsmith.design import Block
from oddsmith.solvers.criteria import Margin, signs
from oddsmith.solvers.factor import Factor
from oddsmith.solvers.implicit import HessianProducts
from oddsmith.solvers.problem import Problem
from oddsmith.solvers.smooth import has_hessian, solve_smooth
from oddsmith.solvers.solution import Solution, Status
from oddsmith.solvers.solve import centred, move_origin
from oddsmith.threads import serial_blas

MOVING = 0.1  # a gain in margin that no converged row still makes
SLACK = 1e-3  # of the least such gain: how far other rows may slip through rounding


def confirm_finite(problem: Problem, solution: Solution) -> tuple[Solution, Bools]:
    """The solution with its exact Hessian and an honest status, and the columns that separate the classes."""
    none = np.zeros(problem.design.columns, bool)
    if not _keeps_falling(problem):
        return solution, none
    with serial_blas():
        problem, origin = centred(problem)
        problem, coef = (
            replace(problem, design=problem.design.mapped(Block.widened)),
            move_origin(solution.coef, origin),
        )
        step, hessian = _newton_step(problem, coef, None)
        lowest, highest = _margin_changes(problem, step)
        if highest > MOVING:
            solution = solve_smooth(problem, coef, 1e-14, exact=True)
            coef = solution.coef
            step, hessian = _newton_step(problem, coef, solution.hessian)
            lowest, highest = _margin_changes(problem, step)
        solution = replace(solution, coef=move_origin(coef, -origin), hessian=hessian, drift=0.0)
        if _margin_changes(problem, coef)[0] > 0:
            step = coef  # every row is on its own side already
        elif highest < MOVING or lowest < -SLACK * MOVING:
            return solution, none
        return replace(solution, status=Status.SEPARATED), _columns_behind(problem, step)


def _keeps_falling(problem: Problem) -> bool:
    if not isinstance(problem.criterion, Margin):
        return True
    return all(loss.decreasing and loss.slope(15.0) < 0 for loss in problem.criterion.loss.by_class)


def _newton_step(problem: Problem, coef: Floats, hessian: Floats | None) -> tuple[Floats, Floats | None]:
    point = problem.evaluate(coef)
    if not has_hessian(problem):
        return HessianProducts(problem, np.inf).step(coef, point), None
    hessian = problem.hessian(coef) if hessian is None else hessian
    return -Factor(hessian).solve(point.gradient), hessian


def _margin_changes(problem: Problem, step: Floats) -> tuple[float, float]:
    """The least and the most that `step` adds to a row's own class's lead over another."""

    def extremes(block: Block) -> tuple[list[float]]:
        change, labels = to_numpy(block.scores(step)), to_numpy(block.labels)
        counted = np.ones(len(block), bool) if block.weight is None else to_numpy(block.weight) > 0
        if change.ndim == 1:
            leads = (signs(labels) * change)[counted]
        else:
            others = np.arange(len(change))[:, None] != labels
            leads = (change[labels, np.arange(len(labels))] - change)[others & counted]
        return ([leads.min(), leads.max()] if leads.size else [],)

    (found,) = problem.design.total(extremes)
    return min(found), max(found)


def _columns_behind(problem: Problem, direction: Floats) -> Bools:
    """Columns through which `direction` moves the scores by more than a trifle."""
    design = problem.design
    (variances,) = design.total(lambda block: (len(block) * block.variances(),))
    spread = np.sqrt(variances + design.probe.variances() * design.rows)  # within blocks, and across them
    size = np.abs(direction) if direction.ndim == 1 else np.ptp(direction, axis=0)
    effect = size[: design.columns] * spread
    return effect > 1e-2 * effect.max(initial=0.0)
