"""Solve a smooth problem, with the quadratic model that suits its size."""

import math
from dataclasses import replace

import numpy as np

from oddsmith.arrays import Floats, is_sparse, namespace, to_numpy
from oddsmith.design import Block, Design
from oddsmith.errors import InputError
from oddsmith.solvers.implicit import HessianProducts
from oddsmith.solvers.newton import ACCEPTED, LIMIT, PRECISE, ExactHessian, QuadraticModel, newton
from oddsmith.solvers.problem import Point, Problem
from oddsmith.solvers.sampled import ROWS_A_COEFFICIENT, SampledHessian, hessian_cost, is_joint, sample_size
from oddsmith.solvers.solution import Solution

SMALL = 2e6  # cells read for one exact Hessian, up to which plain Newton to machine precision is cheap
MODEST = 1e7  # cells in a pass, up to which a few more passes for the last digits go unnoticed
WORTH_FITTING = 5  # rows a column, below which a fit to a sample costs more than the passes that it saves
WIDEST_DENSE, WIDEST_SPARSE, WIDEST_EXACT = 5000, 500, 1500  # columns for which a Hessian is formed


def has_hessian(problem: Problem) -> bool:
    design = problem.design
    if problem.bounds and math.prod(problem.shape) > 2 * WIDEST_SPARSE and design.resident:
        return False
    if design.cells_per_row is not None:
        return design.columns <= WIDEST_SPARSE
    # A diagonal would be no guide to a coupled problem.
    return problem.penalty.is_coupled or design.columns <= max(WIDEST_SPARSE, min(design.rows, WIDEST_DENSE))


def is_small(problem: Problem) -> bool:
    design = problem.design
    cells = (
        design.rows
        * (10 + (design.cells_per_row or design.width))
        * min(math.prod(problem.criterion.shape), 3)
    )
    return has_hessian(problem) and is_joint(problem) and cells * hessian_cost(problem) <= SMALL


def solve_smooth(
    problem: Problem,
    start: Floats | None = None,
    tolerance: float | None = None,
    *,
    exact: bool = False,
    hessian: Floats | None = None,
) -> Solution:
    """`exact` asks for a fresh Hessian of all rows for every step taken, where one can be formed.

    `hessian` is one from near `start`, if the caller has it.
    """
    tolerance = tolerance or default_tolerance(problem)
    model: QuadraticModel
    if not has_hessian(problem) and not (exact and math.prod(problem.shape) <= WIDEST_EXACT):
        model = _wide_model(problem, tolerance)
    elif not problem.convex:
        model = SampledHessian(problem)  # its secants supply the negative curvature that the Hessian omits
    elif exact:
        # Without a penalty, curvature may be fading towards separation, which a stale Hessian would hide.
        model = ExactHessian(
            problem, settled=2 * tolerance if problem.penalty and not is_small(problem) else 0.0
        )
    else:
        sample = _sample(problem)
        model = (
            ExactHessian(problem, settled=1e-7)
            if is_small(problem)
            else SampledHessian(problem, sample, hessian, tolerance)
        )
        if sample and start is None and sample.design.rows > WORTH_FITTING * sample.design.width:
            start = _warm_start(sample, problem.design.rows / sample.design.rows)
    start, point = _finite_start(problem, start)
    # With no penalty, separated classes drive the objective to zero and no relative gap is ever small.
    floor = 0.0 if problem.penalty else 1e-13 * point.value
    # Exact steps that drag on in float32 are lost in its rounding, and `solve` then turns to float64.
    limit = 40 if exact and problem.design.is_single else LIMIT
    steady = problem.convex and problem.penalty and not problem.bounds
    solution = newton(
        problem,
        start,
        model=model,
        tolerance=tolerance,
        floor=floor,
        limit=limit,
        point=point,
        ends_within=model.ends_within if steady and isinstance(model, SampledHessian) else None,
    )
    if isinstance(model, SampledHessian) and solution.objective:
        smooth_part = solution.objective - (problem.bounds.value(solution.coef) if problem.bounds else 0.0)
        solution = replace(solution, drift=abs(model.formed_at - smooth_part) / solution.objective)
    return solution


def hessian_near(problem: Problem, solution: Solution, drift: float) -> Floats | None:
    """The solution's Hessian, computed afresh if the objective has fallen by more than `drift` since."""
    if solution.hessian is None or solution.drift <= drift:
        return solution.hessian
    model = SampledHessian(problem, _sample(problem))
    model.refresh(solution.coef)
    return model.hessian


def default_tolerance(problem: Problem) -> float:
    design = problem.design
    if is_small(problem):
        return PRECISE if problem.convex else 1e-12
    if not has_hessian(problem):
        return ACCEPTED / 5
    cells = design.rows * math.prod(problem.shape)
    return 10 * problem.rounding if cells <= MODEST and design.resident and problem.convex else ACCEPTED


def _sample(problem: Problem, rows_per_column: int = ROWS_A_COEFFICIENT) -> Problem | None:
    size = sample_size(problem, rows_per_column)
    return problem.sampled(size) if 3 * size <= problem.design.rows else None


def _wide_model(problem: Problem, tolerance: float) -> QuadraticModel:
    if not problem.bounds:
        return HessianProducts(problem, tolerance)
    from oddsmith.solvers.working_set import WorkingSet

    return WorkingSet(problem, tolerance)


def _warm_start(sample: Problem, inflation: float) -> Floats:
    """A rough fit to the sample, penalised as a data set of its size would be."""
    sample = replace(sample, penalty=replace(sample.penalty, l2=sample.penalty.l2 * inflation))
    zero, point = _finite_start(sample, None)
    # Closer than the sample's own error would be wasted.
    tolerance = min(1e-2, 0.1 * math.prod(sample.shape) / sample.design.rows)
    model = SampledHessian(sample, _sample(sample, rows_per_column=3))
    return newton(sample, zero, model=model, tolerance=tolerance, limit=20, point=point).coef


def _finite_start(problem: Problem, start: Floats | None) -> tuple[Floats, Point]:
    """The first pass, which also finds any cell that is not finite, at no extra cost."""
    for coef in [np.zeros(problem.shape)] if start is None else [start, np.zeros(problem.shape)]:
        point = problem.evaluate(coef)
        if math.isfinite(point.value) and np.isfinite(point.gradient).all():
            return coef, point
    check_finite(problem.design)
    raise InputError("The columns of X are too large to add up. Rescale them.")


def check_finite(design: Design) -> None:
    def bad_columns(block: Block) -> tuple[list[int]]:
        if is_sparse(block.x):
            return (block.x.indices[~np.isfinite(block.x.data)][:1].tolist(),)
        return (np.flatnonzero(~to_numpy(namespace(block.x).isfinite(block.x).all(0)))[:1].tolist(),)

    if columns := design.total(bad_columns)[0]:
        raise InputError(f"Column {min(columns)} of X contains NaN or infinity. Fill or drop those cells.")
