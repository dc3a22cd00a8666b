"""Two ways to tell how a value of C does on unseen rows: by formula, and by refitting on folds."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

import numpy as np

from oddsmith.arrays import Floats, Folds, Ints, to_device_of, to_numpy
from oddsmith.design import ArrayDesign, Block
from oddsmith.design.sampling import class_rates, inflation
from oddsmith.solvers.leave_one_out import LeaveOneOut
from oddsmith.solvers.problem import Problem
from oddsmith.solvers.sampled import is_joint
from oddsmith.solvers.smooth import has_hessian, hessian_near
from oddsmith.solvers.solve import solve

ROUGH = 1e-6  # the tolerance of fits that are only compared
KINKED_ROUGH, LOCAL_ROUGH = 1e-3, 3e-2  # with kinks, and with kinks in a loss that is not convex
CLASSWISE_ROUGH = 1e-4  # with a Hessian for each class, whose last digits come slowly
OPTIMISM_ROWS = 5000
ENOUGH_EVENTS = 2000  # tested rows outside the commonest class, times the bits in a label


@dataclass(frozen=True)
class Trial:
    loss: float  # on held-out rows
    penalty_share: float  # of the objective: about the most that weakening the penalty could gain
    coefs: list[Floats]
    curvature: Floats | None = None  # the Hessian of the rows' losses alone, at those coefficients

    def hessian(self, problem: Problem) -> Floats | None:
        """With another problem's penalty."""
        return _with_penalty(self.curvature, problem)


def _with_penalty(hessian: Floats | None, problem: Problem, times: float = 1.0) -> Floats | None:
    if hessian is None:
        return None
    return problem.penalty.times(times).add_to(hessian.copy(), problem.design.columns, problem.design.width)


class Validator(Protocol):
    def trial(self, C: float, near: Trial | None) -> Trial: ...

    def starts(self, trial: Trial) -> list[Floats]:
        """Where to start each problem's final fit."""

    def scores(self, C: float, near: Trial) -> Floats:
        """Each row's score from a fit without it."""


class LeaveOneOutValidator:
    """The training loss of all rows, plus its optimism: a small correction that a sample can give."""

    def __init__(self, problem: Problem, tolerance: float) -> None:
        self.problem = problem
        # Held-out loss errs in proportion to the coefficients' error, and the objective only as its square.
        self.tolerance = max(tolerance / 100, ROUGH / 10)
        design = problem.design
        self.sample = rows = design.sample(OPTIMISM_ROWS)
        stands_for = inflation(class_rates(design.class_counts, OPTIMISM_ROWS))[to_numpy(rows.labels)]
        own_weight = None if rows.weight is None else rows.weight / to_device_of(rows.x, stands_for)
        self.left_out = ArrayDesign.of(replace(rows, weight=own_weight))

    def trial(self, C: float, near: Trial | None) -> Trial:
        problem = self.problem.at(C)
        solution = solve(
            problem, near.coefs[0] if near else None, self.tolerance, near.hessian(problem) if near else None
        )
        hessian = hessian_near(problem, solution, drift=1e-3)
        assert hessian is not None
        scores = to_device_of(
            self.sample.x, self.left_out.per_row(LeaveOneOut.at(problem, solution.coef, hessian).scores)
        )
        fitted, unseen = (problem.criterion.losses(each, self.sample.labels) for each in scores)
        optimism, cost = float(self.sample.weighted(unseen - fitted).sum()), problem.cost(solution.coef)
        curvature = _with_penalty(hessian, problem, -1)
        return Trial(
            solution.objective - cost + optimism, cost / solution.objective, [solution.coef], curvature
        )

    def starts(self, trial: Trial) -> list[Floats]:
        return trial.coefs

    def scores(self, C: float, near: Trial) -> Floats:
        problem = self.problem.at(C)
        coef = solve(problem, near.coefs[0], self.tolerance, near.hessian(problem)).coef
        formula = LeaveOneOut.at(problem, coef, problem.hessian(coef))
        return problem.design.per_row(lambda block: formula.scores(block)[1])


class FoldValidator:
    """A fold's fit gives the other rows no weight, so the rows are copied only where few have any."""

    def __init__(self, problems: list[Problem], folds: Folds, tolerance: float) -> None:
        kinked, convex = problems[0].kinked, problems[0].convex
        self.tolerance = max(tolerance, LOCAL_ROUGH if kinked and not convex else ROUGH)
        slow = KINKED_ROUGH if kinked else 0.0 if is_joint(problems[0]) else CLASSWISE_ROUGH
        self.trial_tolerance = max(self.tolerance, slow)
        labels: Any = sum(
            problem.design.per_row(lambda block: block.labels).astype(int) * (place + 1)
            for place, problem in enumerate(problems)
        )
        # The last folds come first, since in time order they have the most history.
        folds = folds[::-1]
        self.splits = [
            (_only(problem, train), problem, test) for train, test in folds for problem in problems
        ]
        tested = np.cumsum([len(test) - np.bincount(labels[test]).max() for _, test in folds])
        self.count = len(problems)
        # Of many classes, a pair's problem gives most rows no weight.
        weighted = problems[0].design.total(_weighted_rows)[0]
        self.compact = self.count > 1 and 2 * weighted <= problems[0].design.rows
        self.judging = self.count * (
            1 + int(np.searchsorted(tested * np.log2(len(np.unique(labels))), ENOUGH_EVENTS))
        )

    def _fit(
        self, C: float, near: Trial | None, splits: int, tolerance: float
    ) -> tuple[list[Floats], Floats | None]:
        """The splits' coefficients, and a Hessian of the rows' losses that will do for any of them."""
        starts, curvature = near.coefs if near else [], near.curvature if near else None
        coefs: list[Floats] = []
        for place, (problem, _, _) in enumerate(self.splits[:splits]):
            problem = problem.compacted() if self.compact else problem
            # Any start, even zero, keeps a smooth loss off the compiled loop and its loading time.
            cold = (
                None
                if problem.kinked or not problem.convex or has_hessian(problem)
                else np.zeros(problem.shape)
            )
            sibling = coefs[place - self.count] if place >= self.count else cold
            start = starts[place] if place < len(starts) else sibling
            solution = solve(problem := problem.at(C), start, tolerance, _with_penalty(curvature, problem))
            if self.count == 1 and solution.hessian is not None and problem.convex and not problem.kinked:
                curvature = _with_penalty(solution.hessian, problem, -1)
            coefs.append(solution.coef)
        return coefs, curvature

    def trial(self, C: float, near: Trial | None) -> Trial:
        coefs, curvature = self._fit(C, near, self.judging, self.trial_tolerance)
        tests = zip(coefs, self.splits, strict=False)
        loss = sum(_only(problem, test).at(np.inf).value(coef) for coef, (_, problem, test) in tests)
        first = self.splits[0][0].at(C)
        return Trial(loss, first.cost(coefs[0]) / (first.value(coefs[0]) or 1.0), coefs, curvature)

    def starts(self, trial: Trial) -> list[Floats]:
        return trial.coefs[: self.count]

    def scores(self, C: float, near: Trial) -> Floats:
        whole = self.splits[0][1]
        scores = np.full((self.count, *whole.criterion.shape, whole.design.rows), np.nan)
        for place, coef in enumerate(
            self._fit(C, near, len(self.splits), max(self.tolerance, 10 * ROUGH))[0]
        ):
            test = self.splits[place][2]
            scores[place % self.count][..., test] = whole.design.per_row(partial(Block.scores, coef=coef))[
                ..., test
            ]
        return (scores[0] if self.count == 1 else scores).T


def _only(problem: Problem, rows: Ints) -> Problem:
    chosen = np.zeros(problem.design.rows)
    chosen[rows] = 1
    return replace(problem, design=problem.design.weighted_by(chosen))


def _weighted_rows(block: Block) -> tuple[int]:
    return (len(block) if block.weight is None else int((block.weight > 0).sum()),)
