"""Newton's method with a line search, for a smooth objective plus optional bounds at zero.

It stops on the Newton decrement relative to the objective (Boyd and Vandenberghe, Convex Optimization,
9.5), which no change of units affects. With bounds it is the proximal method of Lee, Sun and Saunders
(2014). How each step is found is up to a `QuadraticModel`: from the exact Hessian, a sampled one or products.
"""

import math
from collections.abc import Callable
from typing import Protocol

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.solvers.factor import Factor
from oddsmith.solvers.lasso import bounded_step
from oddsmith.solvers.line_search import is_enough, search
from oddsmith.solvers.problem import Line, Objective, Point
from oddsmith.solvers.solution import Solution, Status

PRECISE = 1e-20  # the decrement is the square of the error, so this is about ten digits of a coefficient
ACCEPTED = 3e-7  # the largest relative gap that is ever called converged
LIMIT = 300  # steps


class QuadraticModel(Protocol):
    """A quadratic model of the objective."""

    @property
    def hessian(self) -> Floats | None:
        """The last one that it formed, if it forms any."""

    def step(self, coef: Floats, point: Point) -> Floats:
        """From `coef` to the model's minimum."""


class ExactHessian:
    """Within `settled` of the optimum, relatively, and closing fast, the last Hessian is used again."""

    def __init__(self, objective: Objective, settled: float = 0.0) -> None:
        self.objective, self.settled = objective, settled
        self.hessian: Floats | None = None
        self.factor: Factor | None = None
        self.decrement = math.inf

    def step(self, coef: Floats, point: Point) -> Floats:
        if self.factor and self.settled:
            step = -self.factor.solve(point.gradient)
            decrement = -float(np.vdot(step, point.gradient))
            if decrement <= min(self.settled * point.value, 1e-3 * self.decrement):
                self.decrement = decrement
                return step
        self.hessian = self.objective.hessian(coef)
        if self.objective.bounds:
            return bounded_step(self.hessian, point.gradient, coef, self.objective.bounds)
        self.factor = Factor(self.hessian, self.objective.rounding)
        step = -self.factor.solve(point.gradient)
        self.decrement = -float(np.vdot(step, point.gradient))
        return step


def newton(
    objective: Objective,
    start: Floats,
    *,
    model: QuadraticModel | None = None,
    tolerance: float = PRECISE,
    floor: float = 0.0,
    limit: int = LIMIT,
    point: Point | None = None,
    ends_within: Callable[[Floats, Floats, float, float], bool] | None = None,
) -> Solution:
    """Descend until the gap is below `tolerance` times the objective, or the objective below `floor`.

    `point` is the objective at `start`, where the caller has it already. A step that should end well
    within `tolerance` is the last, and no pass is spent to look, if `ends_within(coef, step, gap, allowed)`
    vouches for it.
    """
    model, bounds = model or ExactHessian(objective), objective.bounds
    coef, point = start, point or objective.evaluate(start)

    def hides_gain(point: Point, share: float) -> bool:
        gradient = bounds.violation(coef, point.gradient) if bounds else point.gradient
        return objective.shows_gain(gradient, value, max(share, ACCEPTED))

    steep = 0.2 if isinstance(model, ExactHessian) else 0.6  # a search pays sooner where each step is dear
    last_gap, steps = math.inf, 0
    while True:
        step = model.step(coef, point)
        value = point.value + (bounds.value(coef) if bounds else 0.0)
        slope = float(np.vdot(point.gradient, step)) + (bounds.rise(coef, step) if bounds else 0.0)
        gap, allowed = abs(slope) / 2, tolerance * abs(value)
        invisible = gap <= objective.rounding * abs(value)  # no pass could show what the step gains

        # Stop here, if the gap is small enough or rounding has stopped its fall.
        close = gap <= allowed or (invisible and gap >= last_gap / 2)
        if (close and not hides_gain(point, tolerance)) or abs(value) <= floor:
            return Solution(coef, value, gap, Status.CONVERGED, steps, model.hessian)

        # Or take the step and stop, if at the rate of the one before it ends well within the tolerance.
        expected = gap * gap / last_gap
        most_left = min(allowed, ACCEPTED * abs(value))
        if (
            expected <= allowed / 3
            and (invisible or (steps and ends_within and ends_within(coef, step, gap, most_left)))
            and not hides_gain(point, tolerance)
        ):
            return Solution(coef + step, value - gap, expected, Status.CONVERGED, steps + 1, model.hessian)

        can_move = slope < 0 and steps < limit
        if not (can_move and (moved := _advance(objective, coef, step, (value, slope), steep))):
            failure = Status.STALLED if steps < limit else Status.ITERATION_LIMIT
            accepted = gap <= ACCEPTED * abs(value) and not hides_gain(point, ACCEPTED)
            return Solution(coef, value, gap, Status.CONVERGED if accepted else failure, steps, model.hessian)
        (coef, point), last_gap, steps = moved, gap, steps + 1


def _advance(
    objective: Objective, coef: Floats, step: Floats, start: tuple[float, float], steep: float
) -> tuple[Floats, Point] | None:
    """The whole step, unless it fails or ends with the share `steep` of its slope left; then a search's."""
    bounds, noise = objective.bounds, objective.rounding * abs(start[0])
    points: dict[float, Point] = {}

    def evaluated(length: float) -> tuple[float, float]:
        if length not in points:
            points[length] = objective.evaluate(coef + length * step)
        with np.errstate(invalid="ignore"):
            return points[length].value, float(np.vdot(points[length].gradient, step))

    def with_bounds(length: float) -> tuple[float, float]:
        value, slope = line(length)
        if bounds is None:
            return value, slope
        there = coef + length * step
        return value + bounds.value(there), slope + bounds.slope(there, step)

    line: Line = evaluated
    length = 1.0
    whole = with_bounds(1.0)
    too_short = bounds is None and whole[1] < steep * start[1]
    if too_short or not is_enough(1.0, whole, start, noise):
        cheap = objective.line(coef, step)
        line = cheap or line
        length = search(with_bounds, start, noise, 0.1 if cheap else 0.7, 1.0 if bounds else 1e12)
    if length == 0:
        return None
    evaluated(length)
    return coef + length * step, points[length]
