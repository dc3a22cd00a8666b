"""A linear model for any trainable loss: |w|^2 / 2 + C * sum(weight * loss), with a free intercept."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from numbers import Real
from typing import Any

import numpy as np

from oddsmith import losses
from oddsmith.arrays import Bools, Floats, Folds, Ints, namespace, to_device_of, to_numpy
from oddsmith.data.folds import make_folds
from oddsmith.design import Block, Design
from oddsmith.errors import InputError
from oddsmith.losses import BinaryLoss
from oddsmith.solvers import Margin, Penalty, Problem, Softmax, Solution, Status, leave_one_out, solve
from oddsmith.solvers.separation import confirm_finite
from oddsmith.solvers.tuning import Tuned, tune
from oddsmith.theory import require_calibrated


@dataclass(frozen=True)
class LinearFit:
    """Scores are `x @ coef + intercept`: one a row for two classes, and one a class for more."""

    coef: Floats
    intercept: Floats
    C: float
    solution: Solution  # its objective and gap are in the units of the objective above
    problems: list[Problem] = field(repr=False)  # as solved: one, or one for each class or pair of classes
    separating: Bools = field(repr=False)  # the columns along which, with no penalty, there is no optimum
    held_out_loss: float = math.nan  # with C="auto"; comparable between fits to the same rows and folds
    held_out_scores: Floats | None = field(default=None, repr=False)  # NaN in rows that no fold tests


def trainable(loss: Any) -> BinaryLoss:
    loss = losses.get_binary(loss)
    require_calibrated(loss)
    if loss.jumps:
        raise InputError(
            f"{loss.name} jumps at u = {loss.jumps[0]:g}, so its slope says nothing of where to go. "
            "Train with a continuous loss."
        )
    return loss


def fit_design(
    design: Design,
    *,
    loss: Any = "logistic",
    C: float | str = 1.0,
    l1_ratio: float = 0.0,
    ridge: float | Floats = 1.0,
    folds: Folds | None = None,
    independent: bool = False,
    guess: float | None = None,
    start: Floats | None = None,
    held_out: bool = True,
    tolerance: float | None = None,
    balanced: bool = False,
    pairs: bool = False,
    signs: Ints | None = None,
) -> LinearFit:
    """`ridge` is the matrix of the squared norm, or its diagonal.

    `C="auto"` is chosen by approximate leave-one-out where that applies and the rows are `independent` or
    have no `folds`, and otherwise on folds. It gives each row's held-out score if `held_out`. The search
    begins at `guess`, if there is one, and from `start`, which is like a solution's `coef`.

    `balanced` gives the two sides of each problem the same total weight. With `pairs`, many classes have
    a score for each pair, which is positive for the earlier class. `signs` are those of `Penalty`.
    """
    _check_penalty(C, l1_ratio)
    penalty = Penalty(ridge * (1 - l1_ratio), l1_ratio, signs if np.any(signs) else None)
    problems = problems_of(design, trainable(loss), penalty, len(design.class_counts), pairs)
    if balanced:
        problems = [replace(problem, design=_balanced(problem.design)) for problem in problems]
    starts: list[Any] = [start] * len(problems) if start is None or len(problems) == 1 else list(start)
    if isinstance(C, str):
        if (independent or folds is None) and len(problems) == 1 and leave_one_out.applies(problems[0]):
            folds = None
        elif folds is None:
            folds = make_folds(design.per_row(lambda block: block.labels))
        tuned = tune(problems, folds, held_out, Tuned(guess, starts) if guess else None, tolerance)
    else:
        tuned = Tuned(C, starts)
    C = tuned.C
    problems = [problem.at(C) for problem in problems]
    solutions = [
        solve(problem.compacted() if pairs else problem, coef, tolerance, tuned.hessian)
        for problem, coef in zip(problems, tuned.starts, strict=True)
    ]
    separating = np.zeros(design.columns, bool)
    if math.isinf(C):
        solutions, found = zip(*map(confirm_finite, problems, solutions), strict=True)  # type: ignore[assignment]
        separating = np.any(found, axis=0)
    solution = _joined(solutions, 1.0 if math.isinf(C) else C)
    intercept = solution.coef[..., -1] * design.intercept
    coef = solution.coef[..., : design.columns].T
    return LinearFit(coef, intercept, C, solution, problems, separating, tuned.loss, tuned.scores)


def _check_penalty(C: Any, l1_ratio: Any) -> None:
    if C != "auto" and not (isinstance(C, Real) and float(C) > 0):
        raise InputError(f"C must be a positive number, inf for no penalty, or 'auto', not {C!r}.")
    if not (isinstance(l1_ratio, Real) and 0 <= float(l1_ratio) <= 1):
        raise InputError(f"l1_ratio must be a number from 0 to 1, not {l1_ratio!r}.")


def problems_of(
    design: Design, loss: BinaryLoss, penalty: Penalty, classes: int, pairs: bool = False
) -> list[Problem]:
    """One problem for two classes or for softmax; else one for each pair, or each class against the rest."""
    if classes == 2:
        return [Problem(design, Margin(loss), penalty)]
    if pairs:
        sides = (_against_one(design, *pair) for pair in combinations(range(classes), 2))
        return [Problem(side, Margin(loss), penalty) for side in sides]
    if loss.score_is_log_odds:
        return [Problem(design, Softmax(classes), penalty)]
    return [Problem(_against_the_rest(design, label), Margin(loss), penalty) for label in range(classes)]


def _against_the_rest(design: Design, label: int) -> Design:
    def relabel(block: Block) -> Block:
        xp = namespace(block.labels)
        return replace(block, labels=xp.astype(block.labels == label, xp.int8))

    own = design.class_counts[label]
    return design.mapped(relabel, class_counts=np.array([design.rows - own, own]))


def _against_one(design: Design, label: int, rival: int) -> Design:
    """The other classes' rows stay, with no weight, so that every pair can share one set of folds."""

    def silence_others(block: Block) -> Block:
        xp, in_pair = namespace(block.labels), (block.labels == label) | (block.labels == rival)
        return replace(block, weight=block.weighted(xp.astype(in_pair, xp.float64)))

    return _against_the_rest(design.mapped(silence_others), label)


def _balanced(design: Design) -> Design:
    def sides(block: Block) -> tuple[Floats]:
        weight = None if block.weight is None else to_numpy(block.weight)
        return (np.bincount(to_numpy(block.labels), weight, 2).astype(float),)

    (mass,) = design.total(sides)
    factors = mass.mean() / mass

    def reweighted(block: Block) -> Block:
        return replace(block, weight=block.weighted(to_device_of(block.x, factors[to_numpy(block.labels)])))

    return design.mapped(reweighted)


def _joined(solutions: Sequence[Solution], scale: float) -> Solution:
    """One solution for all the classes, which is only as good as the worst of theirs."""
    worst = max(solutions, key=lambda solution: list(Status).index(solution.status))
    if len(solutions) == 1:  # it keeps its Hessian, which intervals would otherwise compute on all rows
        return replace(worst, objective=scale * worst.objective, gap=scale * worst.gap)
    return Solution(
        np.array([solution.coef for solution in solutions]),
        scale * sum(solution.objective for solution in solutions),
        scale * sum(solution.gap for solution in solutions),
        worst.status,
        sum(solution.steps for solution in solutions),
    )
