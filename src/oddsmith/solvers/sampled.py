"""A quadratic model for many rows: a sample's Hessian, corrected by the gradients of all rows.

The Hessian's factor preconditions L-BFGS (Nocedal and Wright, Numerical Optimization, 7.2), so a step
costs one pass. When progress is slow, and the passes spent have cost as much as a better Hessian would,
that Hessian is computed, on more rows each time until it is exact.
"""

import math
from collections import deque
from itertools import cycle

import numpy as np

from oddsmith.arrays import Floats, to_device_of, to_numpy
from oddsmith.design import Block, Design
from oddsmith.solvers.criteria import signs
from oddsmith.solvers.factor import Factor
from oddsmith.solvers.lasso import bounded_step
from oddsmith.solvers.newton import PRECISE
from oddsmith.solvers.problem import Point, Problem

LARGEST_JOINT = 600  # coefficients; past this, classes get a Hessian each
LARGEST_SAMPLE = 1 << 25  # cells
ROWS_A_COEFFICIENT = 10  # the fewest in a sample for a Hessian, whose standard errors are then within 5%
SINGLE_RESOLVES = 1e-5  # the least independence of columns for which a Hessian in float32 will do
REPLICATES = 6  # of a bootstrap, which then finds under a tenth of an error in one direction once in 280
SLOW = 0.1  # a step that leaves more than this share of the gap


def hessian_cost(problem: Problem) -> float:
    """Roughly how many passes one exact Hessian is worth."""
    design, classes = problem.design, math.prod(problem.criterion.shape)
    per_class = 1 + (design.width / 40 if design.cells_per_row is None else 2 * design.cells_per_row)
    return per_class * (classes if is_joint(problem) else 2)


def is_joint(problem: Problem) -> bool:
    return len(problem.shape) == 1 or math.prod(problem.shape) <= LARGEST_JOINT or bool(problem.bounds)


def sample_size(problem: Problem, rows_per_column: int) -> int:
    """The error of a sample's Hessian falls as width / rows, and its cost grows as width**2 * rows."""
    design = problem.design
    solved_together = math.prod(problem.shape) if is_joint(problem) else design.width
    affordable, needed = design.rows / (4 * hessian_cost(problem)), rows_per_column * solved_together
    if problem.penalty.is_coupled:
        # A kernel's penalty is most of the curvature in all but a few directions, so few rows will do (Rudi,
        # Carratino and Rosasco 2017). More are taken while they cost no more than four passes.
        needed = min(needed, max(2 * solved_together, int(16 * affordable)))
    return int(min(max(affordable, needed, 2000), max(200 * design.width, 50_000)))


def has_thin_column(design: Design, sampled_rows: int) -> bool:
    """Whether some column's spread comes from so few rows that a sample would misjudge it."""
    if design.cells_per_row is not None:
        return True
    columns = np.array(to_numpy(design.probe.x).T, np.float64, order="C")
    squares = np.square(columns - columns.mean(axis=1, keepdims=True))
    spread = squares.mean(axis=1, keepdims=True)
    if not spread.all():
        return True
    kurtosis = np.square(squares / spread).mean(axis=1)
    return bool(kurtosis.max(initial=0) * 100 > sampled_rows)


class SampledHessian:
    """`known` is a Hessian from near the start, which saves computing the first one.

    No Hessian is computed that would cost more than the passes left to reach the relative gap `tolerance`.
    """

    def __init__(
        self,
        problem: Problem,
        sample: Problem | None = None,
        known: Floats | None = None,
        tolerance: float = PRECISE,
    ) -> None:
        self.tolerance = tolerance
        self.problem, self.basis, design = problem, sample or problem, problem.design
        self.hessian: Floats | None = None
        self.formed_at = math.inf  # the objective where the Hessian was computed
        self.factors: list[Factor] = []
        self.secants: deque[tuple[Floats, Floats]] = deque(maxlen=30)
        self.last: tuple[Floats, Floats, float] | None = None  # coefficients, gradient, decrement
        self.passes = 0
        self.single = design.cells_per_row is None and not problem.penalty.is_coupled
        if (
            sample
            and hessian_cost(problem) < 12
            and design.resident
            and has_thin_column(design, sample.design.rows)
        ):
            self.basis = problem
        if known is not None and not self._adopt([known]):
            self.factors = []

    def step(self, coef: Floats, point: Point) -> Floats:
        if self.last:
            self._learn(coef - self.last[0], point.gradient - self.last[1])
        if self.factors:
            step, decrement = self._try(coef, point.gradient)
            self.passes += 1
        if not self.factors or self._repays_refresh(decrement, point.value):
            self.basis = self.problem.sampled(self._next_size()) if self.factors else self.basis
            self.refresh(coef)
            self.formed_at = point.value
            step, decrement = self._try(coef, point.gradient)
        self.last = coef, point.gradient, decrement
        return step

    def ends_within(self, coef: Floats, step: Floats, gap: float, allowed: float) -> bool:
        """Whether `step` may be taken to leave no more than `allowed` of the `gap`.

        From ten times as much, it need only gain two thirds of what it should to end within 1e-6. From
        further off, the sample must be seen to have measured the curvature along it, which it has not where
        that comes from a few of its rows, or from the penalty because it holds none.
        """
        if gap <= 10 * allowed:
            return True
        if self.basis is self.problem or self.hessian is None or math.isinf(self.formed_at):
            return False
        return self.problem.cost(step) + self._sampling_error(coef, step) <= allowed / 3

    def _sampling_error(self, coef: Floats, step: Floats) -> float:
        """The gap that the sample's luck leaves after `step`, by a wild bootstrap (Wu 1986)."""
        criterion = self.problem.criterion

        def errors(block: Block) -> tuple[Floats]:
            changes = criterion.curvature_map(block, block.scores(coef))(block.scores(step))
            flips = np.random.default_rng(block.start).integers(
                2, size=(REPLICATES, 1, len(block)), dtype=bool
            )
            flipped = signs(to_device_of(changes, flips)) * changes
            return (block.column_sums(flipped.reshape(-1, len(block))).reshape(REPLICATES, *step.shape),)

        (found,) = self.basis.design.total(errors)
        return float(np.mean([np.vdot(error, self._precondition(error)) for error in found])) / 2

    def refresh(self, coef: Floats) -> None:
        self.passes = 0
        if self.problem.convex:
            self.secants.clear()
        joint = is_joint(self.problem)
        parts = (
            [self.basis.hessian(coef, self.single)] if joint else self.basis.class_hessians(coef, self.single)
        )
        if not self._adopt(parts):
            self.refresh(coef)

    def _adopt(self, parts: list[Floats]) -> bool:
        """Factor the Hessian, or each class's. If float32 proves too short for it, give that up for good."""
        single, joint = self.single, is_joint(self.problem)
        if not single or all(np.isfinite(part).all() for part in parts):
            self.hessian = parts[0] if joint else None
            anchored = [_anchored(parts[0], self.problem)] if joint else parts
            self.factors = [Factor(part, self.problem.rounding) for part in anchored]
            if not single or min(factor.independence for factor in self.factors) >= SINGLE_RESOLVES:
                return True
        self.single = False
        return False

    def _try(self, coef: Floats, gradient: Floats) -> tuple[Floats, float]:
        """The model's step, and its decrement."""
        step, bounds = self._minimise(coef, gradient), self.problem.bounds
        return step, -float(np.vdot(gradient, step)) - (bounds.rise(coef, step) if bounds else 0.0)

    def _next_size(self) -> int:
        design = self.problem.design
        size = 4 * self.basis.design.rows
        too_big = size * (design.cells_per_row or design.width) > LARGEST_SAMPLE
        return design.rows if too_big or 2 * size > design.rows or not design.resident else size

    def _repays_refresh(self, decrement: float, value: float) -> bool:
        if not self.last or decrement <= SLOW * self.last[2]:
            return False
        passes = hessian_cost(self.problem) * self._next_size() / self.problem.design.rows / 2
        rate = decrement / self.last[2] if decrement < self.last[2] else 1.0
        return self.passes >= passes and decrement * rate**passes > 2 * self.tolerance * abs(value)

    def _learn(self, move: Floats, change: Floats) -> None:
        if np.vdot(move, change) > 0:
            self.secants.append((move, change))

    def _minimise(self, coef: Floats, gradient: Floats) -> Floats:
        if self.problem.bounds:
            return bounded_step(self._corrected_hessian(), gradient, coef, self.problem.bounds)
        step, shares = -gradient, []
        for move, change in reversed(self.secants):
            shares.append(np.vdot(move, step) / np.vdot(move, change))
            step = step - shares[-1] * change
        step = self._precondition(step)
        for (move, change), share in zip(self.secants, reversed(shares), strict=True):
            step += (share - np.vdot(change, step) / np.vdot(move, change)) * move
        return step

    def _precondition(self, vector: Floats) -> Floats:
        if is_joint(self.problem):
            return self.factors[0].solve(vector)
        solved = np.array([factor.solve(own) for factor, own in zip(cycle(self.factors), vector)])
        return solved - solved.mean(axis=0)  # adding the same to every class's score changes no probability

    def _corrected_hessian(self) -> Floats:
        """The BFGS matrix itself, which bounds need in place of its inverse."""
        assert self.hessian is not None
        hessian = self.hessian.copy()
        for move, change in self.secants:
            pushed = hessian @ move.ravel()
            believed, seen = np.vdot(move, pushed), np.vdot(move, change)
            if believed > 1e-6 * seen:  # or else the update would only magnify rounding
                hessian += np.outer(change, change / seen) - np.outer(pushed, pushed / believed)
        return hessian


def _anchored(hessian: Floats, problem: Problem) -> Floats:
    """Adding the same to every class's score changes no loss. That move is unwanted, so is stiffened."""
    if len(problem.shape) == 1:
        return hessian
    classes, width = problem.shape
    return hessian + np.tile(hessian[:width, :width] / classes, (classes, classes))
