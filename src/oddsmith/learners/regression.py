"""What the linear, additive and kernel models share: coefficients of fixed columns, under a tuned penalty."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import msgspec
import numpy as np

from oddsmith.arrays import Floats, Ints, sigmoid, softmax
from oddsmith.data.features import Features
from oddsmith.errors import InputError
from oddsmith.learners.base import LARGEST, ONE_FOLD, Candidate, Component, Task
from oddsmith.learners.basis import Basis, Positive
from oddsmith.learners.fitting import LinearFit
from oddsmith.losses import Loss
from oddsmith.solvers import Status

# Relative gaps. The first is far inside the sampling error of a model that has curves or centres, and lets
# its trials run in float32. The second is for the fit that is kept, where that is a few passes of its own.
TRIAL_TOLERANCE, FINAL_TOLERANCE = 1e-4, 1e-7

Coefficient = Annotated[float, msgspec.Meta(ge=-LARGEST, le=LARGEST)]


class SeparationError(InputError):
    """With no penalty, these rows have no finite estimate."""


class Regression(Component, frozen=True):
    """The minimiser of a squared norm of the coefficients, halved, plus C * sum(weight * loss)."""

    C: Positive
    coef: list[list[Coefficient]]  # a list for each score
    intercept: list[Coefficient]

    @property
    def matrix(self) -> Floats:
        """(columns, scores)."""
        return np.array(self.coef).T.copy()

    @property
    def penalized(self) -> bool:
        return self.C < LARGEST

    def has_shape(self, columns: int, outputs: int) -> bool:
        return len(self.coef) == len(self.intercept) == outputs and set(map(len, self.coef)) == {columns}

    def resumed(self, task: Task) -> dict[str, Any]:
        """The keywords of `fit_design` that carry on from these coefficients."""
        start = np.column_stack([self.coef, self.intercept])
        return {
            "loss": task.loss,
            "C": self.C if self.penalized else math.inf,
            "start": start[0] if len(start) == 1 else start,
        }


@dataclass(frozen=True, eq=False)
class LinearTerms:
    """The scoring step for `basis.matrix(features) @ coef`, which only looks levels up."""

    basis: Basis
    coef: Floats

    @cached_property
    def _levels(self) -> tuple[Ints, Floats]:
        """Where each category's code 0 is, among coefficients that have zeros just before it for `UNSEEN`."""
        firsts = self.basis.starts[:-1]
        return (firsts + np.arange(1, len(firsts) + 1))[:, None], np.insert(self.coef, firsts, 0, axis=0)

    def __call__(self, features: Features, standardized: Floats) -> Floats:
        starts, coef = self.basis.starts, self.coef
        scores = standardized @ coef[: starts[0]]
        if len(starts) > 1:
            firsts, padded = self._levels
            scores += np.add.reduce(padded.take(firsts + features.codes.T, axis=0))
        if features.sparse is not None:
            scores += self.basis.sparse(features) @ coef[starts[-1] :]
        return scores


def tuning(task: Task, guess: float, *, cheap: bool = False) -> dict[str, Any]:
    """The keywords of `fit_design` for a task. `guess` is at C, were the loss logistic.

    A `cheap` model is tuned on every fold, and any other only on those that judge it.

    A loss with no link tells only which side of one threshold a risk is on. Balancing the classes puts that
    threshold at the base rate, and not at a half, which a rare outcome may never reach (Scott 2012).
    """
    loss, data = task.loss, task.data
    return {
        "loss": loss,
        "balanced": not loss.has_link,
        "C": task.C,
        "folds": None
        if task.C != "auto"
        else task.folds
        if cheap or not task.judging
        else task.judging_folds,
        # Leaving out one row at a time costs several Hessians, which one large fold does not.
        "independent": data.independent and not (task.judging and len(data) >= ONE_FOLD),
        "held_out": task.judging,
        "guess": guess * _like_logistic(loss),
    }


def fitted_fields(fit: LinearFit, coef: Floats | None = None) -> dict[str, Any]:
    """The fields of a `Regression`. `coef` is given where the fit's own are in another basis."""
    if fit.solution.status == Status.SEPARATED:
        raise SeparationError(fit.solution.advice)
    coef = fit.coef if coef is None else coef
    return {
        "C": min(fit.C, 1e300),  # JSON has no infinity
        "coef": coef.reshape(len(coef), -1).T.tolist(),
        "intercept": np.atleast_1d(fit.intercept).tolist(),
    }


def candidate_within(task: Task, rows: int, fit: Callable[[Task], tuple[Component, LinearFit]]) -> Candidate:
    """`fit` on the task, or on a sample of at most so many of the rows that it does not judge."""
    part = task.within(rows)
    component, linear = fit(part)
    held_out = None
    if task.judging and part is not task:
        held_out = component.score(task.basis, task.judged_rows.features)
    elif linear.held_out_scores is not None:
        held_out = linear.held_out_scores[task.judged].reshape(-1, task.outputs)
    return Candidate(component.name, held_out, lambda: component, len(part.data), linear.solution.status)


def curvatures(scores: Floats) -> Floats:
    """Of each row's log loss, from scores with the rows last. With more classes, the mean over directions."""
    if scores.ndim == 1:
        return sigmoid(scores) * sigmoid(-scores)
    prob = softmax(scores.T)
    return (prob * (1 - prob)).sum(axis=1) / (len(scores) - 1)


def _like_logistic(loss: Loss) -> float:
    """The factor on C that undoes a loss's units: 1 / (a b^2) for a * logistic(b * u)."""
    value, slope = float(loss.value(0.0)), float(loss.slope(0.0))
    return value / slope**2 / (4 * math.log(2)) if value and slope else 1.0
