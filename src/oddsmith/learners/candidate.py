"""Fit one model to a sample with its penalty tuned, and keep what it says of rows that it did not see."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from oddsmith.arrays import Bools, Floats
from oddsmith.calibrators import AnyCalibrator, fit_map
from oddsmith.data.dataset import Dataset
from oddsmith.design import ArrayDesign
from oddsmith.errors import InputError
from oddsmith.learners.basis import Basis
from oddsmith.learners.centers import Centers
from oddsmith.learners.component import Component, Map, Terms, log_odds
from oddsmith.learners.linear import LinearFit, fit_design
from oddsmith.learners.sample import Sample
from oddsmith.losses import Loss
from oddsmith.solvers.factor import Factor

JITTER = 1e-5  # added to each centre's own kernel value, so that near twins cannot cancel
TOLERANCE = 1e-4  # far inside the sampling error of a model that has curves or centres


@dataclass(frozen=True)
class Training:
    loss: Loss
    C: float | str
    seed: int
    compared: bool  # whether there are other candidates

    @property
    def has_link(self) -> bool:
        """Whether the loss has a link, and one that never claims certainty."""
        return self.loss.has_link and bool(np.all(self.loss.probability(np.array([-20.0, 20.0])) > 0))


@dataclass(frozen=True, eq=False)
class Candidate:
    component: Component
    held_out: Floats | None  # log odds; NaN in rows that no fold tests, or that shaped the model
    optimism: float  # of the held-out rows' total log loss, for what little those rows did shape
    advice: list[str]


def map_for(basis: Basis, terms: Terms, single: bool) -> Map:
    whitener = whitener_of(terms.between()) if isinstance(terms, Centers) else None
    return Map(basis, terms, whitener, single)


def whitener_of(between: Floats, jitter: float = JITTER) -> Floats:
    """Upper triangular, and such that W' between W is nearly the identity."""
    return Factor(jittered(between, jitter)).whitener()


def jittered(between: Floats, jitter: float = JITTER) -> Floats:
    return between + jitter * np.eye(len(between))


def train(
    sample: Sample,
    training: Training,
    columns: Map,
    ridge: float | Floats = 1.0,
    *,
    guess: float | None = None,
    optimism: float = 0.0,
) -> Candidate:
    """`guess` is at C, were the loss logistic and each row's weight its number of cases."""
    loss = training.loss
    fit = fit_design(
        ArrayDesign(columns(sample.features), sample.labels, sample.weight),
        loss=loss,
        C=training.C,
        ridge=ridge,
        folds=sample.folds,
        held_out=training.compared or not training.has_link,
        guess=guess and guess * sample.cases_per_weight * _like_logistic(loss),
        tolerance=TOLERANCE if columns.single else None,
    )
    scores, calibrator = fit.held_out_scores, None
    if scores is not None:
        tested = is_tested(scores)
        if not training.has_link:
            calibrator = calibrate(
                sample.take(np.flatnonzero(tested)), scores[tested], "scores", training.seed
            )
        scores[tested] = log_odds(scores[tested], loss, calibrator)
    C = min(fit.C, 1e300)  # JSON has no infinity
    component = Component(columns.terms, C, np.ravel(ridge).tolist(), *coefficients(fit, columns), calibrator)
    return Candidate(component, scores, optimism, advice(fit))


def _like_logistic(loss: Loss) -> float:
    """The factor on C that undoes a loss's units: 1 / (a b^2) for a * logistic(b * u)."""
    value, slope = float(loss.value(0.0)), float(loss.slope(0.0))
    return value / slope**2 / (4 * math.log(2)) if value and slope else 1.0


def coefficients(fit: LinearFit, columns: Map) -> tuple[list[list[float]], list[float]]:
    """With the intercepts, as a component holds them."""
    coef = np.array(fit.coef).reshape(columns.width, -1)
    if columns.whitener is not None:
        coef = columns.whitener @ coef
    return coef.T.tolist(), np.atleast_1d(fit.intercept).tolist()


def advice(fit: LinearFit) -> list[str]:
    if fit.solution.status == "separated":
        raise InputError(fit.solution.advice)
    return [] if fit.solution.status == "converged" else [fit.solution.advice]


def calibrate(sample: Sample, scores: Floats, kind: Any, seed: int) -> AnyCalibrator:
    classes = 2 if scores.ndim == 1 else scores.shape[1]
    return fit_map(Dataset(scores, sample.labels, classes, sample.weight), kind, seed=seed)


def is_tested(scores: Floats) -> Bools:
    return np.asarray(~np.isnan(scores.reshape(len(scores), -1)).any(axis=1))
