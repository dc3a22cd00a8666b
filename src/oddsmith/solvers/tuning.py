"""Choose C by walking along the penalty path, with warm starts, for as long as held-out loss may fall."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Floats, Folds, is_sparse
from oddsmith.progress import announce
from oddsmith.solvers.problem import Problem
from oddsmith.solvers.solve import centred, move_origin
from oddsmith.solvers.validation import FoldValidator, LeaveOneOutValidator, Trial, Validator
from oddsmith.threads import serial_blas

STRIDE = 4.0  # between neighbouring values of C
FARTHEST = 25  # strides from the first guess
FLAT = 5e-5  # a relative change in held-out loss that is not worth another fit
CAUTION = 0.5  # what each stride past the first guess must gain, in losses of one row at a score of zero


class Tuned(NamedTuple):
    C: float
    starts: Sequence[Floats | None]  # for each problem's final fit
    loss: float = math.nan  # held out, comparable between fits to the same rows and folds
    scores: Floats | None = None  # each row's, from a fit without it
    hessian: Floats | None = None  # near the start, where there is one problem


def tune(
    problems: list[Problem],
    folds: Folds | None,
    held_out: bool,
    guess: Tuned | None = None,
    tolerance: float | None = None,
) -> Tuned:
    """One C for `problems`, which share their rows and are given at C = 1. `held_out` asks for scores.

    A weight of 1 is one case of evidence, and a row is left out whole.
    Without `folds`, there must be one problem to which `leave_one_out.applies`.
    `guess` is where to begin, from a caller who has put the columns on one scale. Trials are solved no
    more tightly than `tolerance`.
    """
    with serial_blas():
        problems, origins = map(list, zip(*map(centred, problems), strict=True))
        validator: Validator = (
            LeaveOneOutValidator(problems[0], tolerance or 0.0)
            if folds is None
            else FoldValidator(problems, folds, tolerance or 0.0)
        )
        # Rounded, so that the sample behind the guess almost never shows in the choice.
        first = round(math.log(guess.C if guess else _first_guess(problems[0]), STRIDE))
        freeing = -math.inf if guess else math.log(_frees_every_column(problems[0]), STRIDE)
        warm = [move_origin(coef, origins[0]) for coef in guess.starts if coef is not None] if guess else []
        trials = {first: validator.trial(STRIDE**first, Trial(math.nan, math.nan, warm) if warm else None)}
        # Two equal rows vouch for each other at any C, and would otherwise be fitted with certainty.
        toll = CAUTION * _loss_of_one_row(problems[0])
        for direction in (1, -1):
            for place in range(first + direction, first + direction * FARTHEST, direction):
                if not _may_improve(trials, place - direction, direction, freeing, toll):
                    break
                announce(f"Choosing the penalty: C = {STRIDE**place:.3g}")
                trials[place] = validator.trial(STRIDE**place, trials[place - direction])
        charged = {place: trial.loss + toll * max(place - first, 0) for place, trial in trials.items()}
        best = min(charged, key=lambda place: (charged[place], place))
        C = STRIDE ** (best + _vertex(charged, best))
        scores = validator.scores(C, trials[best]) if held_out else None
    starts = [move_origin(coef, -origins[0]) for coef in validator.starts(trials[best])]
    return Tuned(C, starts, trials[best].loss, scores, trials[best].hessian(problems[0].at(C)))


def _first_guess(problem: Problem) -> float:
    """The C under which the columns are expected to move the score by a few units in all."""
    design, penalty = problem.design, problem.penalty
    variances = design.probe.variances()
    variances = variances[np.isfinite(variances) & (variances > 0)]
    if not len(variances):
        return 1.0
    # The median ignores a column in other units, but of rare words it would say little.
    typical = variances.mean() if is_sparse(design.probe.x) else np.median(variances)
    guess = 4 / (typical * max(len(variances), 20))
    return float(guess ** (1 - penalty.l1 / 2))


def _loss_of_one_row(problem: Problem) -> float:
    """At a score of zero, in the units of the loss."""
    (loss,) = problem.criterion.losses(np.zeros((*problem.criterion.shape, 1)), np.zeros(1, int))
    return float(loss)


def _frees_every_column(problem: Problem) -> float:
    """The C below which the penalty still pins the dense column in the smallest units at zero."""
    probe = problem.design.probe
    variances = probe.variances()
    if is_sparse(probe.x) or np.ndim(problem.penalty.l2) or not (variances > 0).any():
        return np.finfo(float).tiny
    return float(4 / (problem.design.rows * variances[variances > 0].min()))


def _may_improve(trials: dict[int, Trial], end: int, direction: int, freeing: float, toll: float) -> bool:
    here, before = trials[end], trials.get(end - direction)
    falling = before is None or before.loss - here.loss > max(FLAT * here.loss, toll * (direction > 0))
    if direction < 0:
        return falling
    # The path is level wherever the penalty pins some columns and has stopped mattering to the rest.
    pinned = here.penalty_share == 0 or end < freeing
    level = here.loss <= 1.01 * min(trial.loss for trial in trials.values())
    return (falling and here.penalty_share > FLAT) or (pinned and level)


def _vertex(losses: dict[int, float], best: int) -> float:
    """Where the parabola through the best trial and its neighbours is lowest, in strides from the best."""
    if best - 1 not in losses or best + 1 not in losses:
        return 0.0
    left, middle, right = (losses[best + offset] for offset in (-1, 0, 1))
    return (left - right) / (2 * (left - 2 * middle + right)) if math.isfinite(left + right) else 0.0
