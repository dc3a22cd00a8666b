"""Losses with kinks, such as the hinge: round each kink over a width, solve, and let the width shrink.

Only rows within the width of a kink enter the Hessian, so steps are cheap (Chapelle 2007). Once those
rows are the right ones, the solution is linear in the width, so two widths extrapolate to the exact
optimum (Madsen and Nielsen 1993). No row needs state of its own, so this runs on any Design.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from oddsmith.arrays import Array, Floats, namespace
from oddsmith.design import Block
from oddsmith.losses import BinaryLoss, Loss
from oddsmith.solvers.criteria import Margin
from oddsmith.solvers.newton import ACCEPTED
from oddsmith.solvers.problem import Problem
from oddsmith.solvers.smooth import has_hessian, is_small, solve_smooth
from oddsmith.solvers.solution import Solution, Status

EASY = 3  # steps; after a stage that took no more, the width shrinks eightfold and not fourfold
STAGES = 20
LOCAL = 1e-4  # the gap that will do where the loss is not convex, and local optima differ by far more
ASIDE = 1e-13  # relative to the kinks' size: far enough from one for its side to be certain


class Rounded(Loss):
    """`loss` with each jump in its slope spread evenly over `width`."""

    def __init__(self, loss: Loss, width: float) -> None:
        self.loss, self.width, self.convex = loss, width, loss.convex
        self.name = f"{loss.name}, rounded"
        self.aside = ASIDE * _size(loss)
        self.rises = {k: float(loss.slope(k + self.aside) - loss.slope(k - self.aside)) for k in loss.kinks}

    def _near(self, xp: Any, u: Array) -> Iterator[tuple[float, float, Array, Array]]:
        """Each kink, the rise in slope there, which margins are within the width, and their offsets."""
        for kink, rise in self.rises.items():
            (near,) = xp.nonzero(xp.abs(u - kink) < self.width / 2)
            yield kink, rise, near, u[near] - kink

    def value_and_slope(self, u: Array) -> tuple[Array, Array]:
        xp, (value, slope) = namespace(u), self.loss.value_and_slope(u)
        for kink, rise, near, offset in self._near(xp, u):
            distance = xp.abs(offset)
            value[near] += rise / (2 * self.width) * (self.width / 2 - distance) ** 2
            if (upon := distance < self.aside).any():
                slope[near[upon]] += self.loss.slope(kink + self.aside) - self.loss.slope(u[near[upon]])
            slope[near] += rise * (offset / self.width + 0.5 - xp.astype(offset > -self.aside, xp.float64))
        return value, slope

    def _value(self, xp: Any, u: Array) -> Array:
        return self.value_and_slope(u)[0]

    def _slope(self, xp: Any, u: Array) -> Array:
        return self.value_and_slope(u)[1]

    def _curvature(self, xp: Any, u: Array) -> Array:
        curvature = self.loss.curvature(u)
        for _, rise, near, _ in self._near(xp, u):
            curvature[near] += rise / self.width
        return curvature

    def shortfall(self, u: Array) -> Array:
        """How far the true loss lies above the tangent, through the kink, that has the rounded slope."""
        xp = namespace(u)
        shortfall = xp.zeros_like(u)
        for _, rise, near, offset in self._near(xp, u):
            shortfall[near] += abs(rise) * xp.abs(offset) * (0.5 - xp.abs(offset) / self.width)
        return shortfall


def solve_kinked(
    problem: Problem, loss: BinaryLoss, start: Floats | None, tolerance: float | None
) -> Solution:
    tolerance = tolerance or (1e-11 if is_small(problem) else 1e-6 if loss.convex else LOCAL)
    width = _size(loss) * (2.5 if start is None else 0.5)
    delicate = loss.convex and (is_small(problem) or not has_hessian(problem))

    def at(width: float, start: Floats | None, tolerance: float, exact: bool) -> Solution:
        return solve_smooth(replace(problem, criterion=_rounded(loss, width)), start, tolerance, exact=exact)

    first = max(1e-8 if delicate else 1e-4, tolerance / 100)
    solution = at(width, start, first, delicate)
    # On separable rows the first narrowing would leave no row near a kink, and so no Hessian, unless it is
    # anticipated. Widening loses none, so it shows which way the solution drifts.
    wider = at(1.5 * width, solution.coef, first, True) if delicate else solution
    drift, steps = (wider.coef - solution.coef) / (width / 2), 0
    reached: list[Solution] = []
    for _ in range(STAGES):
        steps += solution.steps
        reached.append(_certify(problem, _rounded(loss, width), solution, solution.coef - width * drift))
        best = min(reached, key=lambda each: each.gap)
        relative_gap = best.gap / best.objective if best.objective else 0.0
        if relative_gap <= tolerance or not solution.converged:
            break
        narrowing, last = width * (7 / 8 if solution.steps <= EASY else 3 / 4), solution.coef
        width -= narrowing
        solution = at(width, last - narrowing * drift, 1e-3 * min(relative_gap, 1.0), True)
        drift = (last - solution.coef) / narrowing
    close = relative_gap <= max(tolerance, ACCEPTED if loss.convex else LOCAL)
    return replace(best, steps=steps, status=Status.CONVERGED if close else Status.STALLED)


def _rounded(loss: BinaryLoss, width: float) -> Margin:
    return Margin(loss.mapped(lambda own: Rounded(own, width)))


def _certify(problem: Problem, rounded: Margin, solution: Solution, extrapolated: Floats) -> Solution:
    """The better of two points under the true loss, and its distance from the dual value.

    The rounded slopes are the dual variables. Their value is the true objective, less the rows'
    shortfalls, less what the smooth solve left undone.
    """
    coef = solution.coef

    def sums(block: Block) -> tuple[float, ...]:
        here, there = (block.scores(each) for each in (coef, extrapolated))
        with np.errstate(over="ignore", invalid="ignore"):
            parts = [problem.criterion.losses(scores, block.labels) for scores in (here, there)]
            parts.append(rounded.of_each_row(Rounded.shortfall, here, block.labels))
        return tuple(float(block.weighted(part).sum()) for part in parts)

    here, there, shortfall = problem.design.total(sums)
    here, there = here + problem.cost(coef), there + problem.cost(extrapolated)
    dual = max(0.0, here - shortfall - solution.gap) if solution.converged else 0.0
    value, coef = (there, extrapolated) if there < here else (here, coef)
    return Solution(coef, value, abs(value - dual), solution.status)


def _size(loss: BinaryLoss) -> float:
    return max(map(abs, loss.kinks), default=0.0) or 1.0
