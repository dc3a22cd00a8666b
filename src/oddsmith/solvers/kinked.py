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
from oddsmith.losses import Loss
from oddsmith.solvers.criteria import Margin, signs
from oddsmith.solvers.newton import ACCEPTED
from oddsmith.solvers.problem import Problem
from oddsmith.solvers.smooth import is_small, solve_smooth
from oddsmith.solvers.solution import Solution, Status

SHRINK = 4.0
STAGES = 20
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


def solve_kinked(problem: Problem, loss: Loss, start: Floats | None, tolerance: float | None) -> Solution:
    tolerance = tolerance or (1e-11 if is_small(problem) else 1e-6)
    width = _size(loss) * (2.5 if start is None else 0.5)
    previous, best, steps, relative_gap = None, None, 0, 1.0
    for stage in range(STAGES):
        rounded = Rounded(loss, width / SHRINK**stage)
        smooth = replace(problem, criterion=Margin(rounded))
        solution = solve_smooth(smooth, start, 1e-4 * relative_gap, exact=stage > 0)
        coef, steps = solution.coef, steps + solution.steps
        drift = np.zeros_like(coef) if previous is None else coef - previous
        reached = _certify(problem, rounded, solution, coef + drift / (SHRINK - 1))
        best = reached if best is None or reached.gap < best.gap else best
        relative_gap = min(relative_gap, reached.gap / reached.objective if reached.objective else 0.0)
        if relative_gap <= tolerance or not solution.converged:
            break
        previous, start = coef, coef + drift / SHRINK
    assert best is not None
    close = best.gap <= max(tolerance, ACCEPTED) * best.objective
    return replace(best, steps=steps, status=Status.CONVERGED if close else Status.STALLED)


def _certify(problem: Problem, rounded: Rounded, solution: Solution, extrapolated: Floats) -> Solution:
    """The better of two points under the true loss, and its distance from the dual value.

    The rounded slopes are the dual variables. Their value is the true objective, less the rows'
    shortfalls, less what the smooth solve left undone.
    """
    coef = solution.coef

    def shortfall(block: Block) -> tuple[float]:
        return (float(block.weighted(rounded.shortfall(signs(block.labels) * block.scores(coef))).sum()),)

    here, there = problem.value(coef), problem.value(extrapolated)
    dual = max(0.0, here - problem.design.total(shortfall)[0] - solution.gap)
    value, coef = (there, extrapolated) if there < here else (here, coef)
    return Solution(coef, value, abs(value - dual), solution.status)


def _size(loss: Loss) -> float:
    return max(abs(kink) for kink in loss.kinks) or 1.0
