"""A length scale for each column of a kernel model, by climbing the marginal likelihood of a small one.

This is automatic relevance determination (MacKay, Neal), in Laplace's approximation with the rows'
curvatures held fixed. It finds columns that matter only together, which no additive model can. A prior
keeps the scales near each other until the rows say otherwise.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Floats, Ints, sigmoid, softmax
from oddsmith.design import ArrayDesign, Block
from oddsmith.learners.fitting import LinearFit, fit_design
from oddsmith.learners.regression import curvatures
from oddsmith.solvers.factor import Factor

# Halving or doubling a step or a prior moves the log loss by at most 0.3% (`ablations.kernel`).
STEPS = 6
SPREAD, DRIFT = 0.6, 0.7  # the prior's standard deviations: of log scales about their mean, and of that mean
FIRST_STEP, LONGEST_STEP = 0.4, 0.7
FIRST_VARIANCE = 10.0  # of the scores
JITTER = 1e-4  # added to each centre's own kernel value, so that float32 can tell near ones apart


class Relevance(NamedTuple):
    scales: Floats  # of each input
    variance: float  # of the prior of the scores
    scores: Callable[[Floats], Floats]  # of the small model, for any rows, with the rows last


def learn_relevance(rows: Block, centers: Floats, source: Ints) -> Relevance:
    """Inputs with the same `source`, such as a category's levels, share a scale."""
    origin = np.average(rows.x, axis=0, weights=rows.weight)
    x, centers = rows.x - origin, centers - origin
    unit = 1 / (np.sqrt(2 * np.average(x**2, axis=0, weights=rows.weight).sum()) or 1.0)
    logs = np.append(np.zeros(source.max() + 1), np.log(FIRST_VARIANCE))
    lengths, last, fit = np.full(len(logs), FIRST_STEP), np.zeros(len(logs)), None
    for _ in range(STEPS):
        scales = unit * np.exp(logs[source])
        placed = Block((x * scales).astype(rows.x.dtype), rows.labels, rows.weight)
        fit, weights, by_input, by_variance = _slopes(placed, centers * scales, np.exp(logs[-1]), fit)
        level = logs[:-1].mean()
        prior = (logs[:-1] - level) / SPREAD**2 + level / DRIFT**2 / (len(logs) - 1)
        slopes = np.append(np.bincount(source, by_input) - prior, by_variance)
        # Rprop: a step grows while its slope keeps its sign. A slight slope takes only a slight step.
        lengths = np.minimum(
            lengths * np.choose(1 + np.sign(slopes * last).astype(int), [0.5, 1, 1.2]), LONGEST_STEP
        )
        logs, last = logs + np.clip(0.7 * SPREAD**2 * slopes, -lengths, lengths), slopes

    def scores(x: Floats) -> Floats:
        assert fit is not None
        found = _matern((x - origin) * scales, centers * scales)[0] @ weights + fit.intercept
        return found[:, 0] if found.shape[1] == 1 else found.T

    return Relevance(unit * np.exp(logs[source]), float(np.exp(logs[-1])), scores)


def _slopes(
    rows: Block, centers: Floats, variance: float, start: LinearFit | None
) -> tuple[LinearFit, Floats, Floats, float]:
    """A fit, its centres' coefficients, and the log evidence's slopes in the log scales and variance."""
    dtype, identity = rows.x.dtype, np.eye(len(centers))
    (values, decay), (between, own_decay) = _matern(rows.x, centers.astype(dtype)), _matern(centers, centers)
    whitener = Factor(between + JITTER * identity).whitener()
    design = ArrayDesign(columns := values @ whitener.astype(dtype), rows.labels, rows.weight)
    fit = fit_design(design, C=variance, start=None if start is None else start.solution.coef, tolerance=1e-3)

    scores, copies = design.whole.scores(fit.solution.coef), len(design.class_counts) - 1
    hessian = (rows.weighted(curvatures(scores)) + 1e-9).astype(dtype)
    columns = columns - hessian @ columns / hessian.sum()  # which solves for the intercept
    weighted = columns * hessian[:, None]
    root = Factor(weighted.T @ columns + identity / variance).whitener()
    covariance, coef = root @ root.T, fit.coef.reshape(len(centers), -1)
    weights, determined = whitener @ coef, identity - covariance / variance

    by_value = rows.weighted(_residuals(scores, rows.labels)).T.astype(dtype) @ weights.T.astype(dtype)
    by_value -= weighted @ (copies * covariance @ whitener.T).astype(dtype)
    by_between = (copies * whitener @ determined @ whitener.T - weights @ weights.T / variance) / 2
    by_input = _stretch(by_value * decay, rows.x, centers) + _stretch(
        by_between * own_decay, centers, centers
    )
    return fit, weights, by_input, float(np.vdot(coef, coef) / variance - copies * np.trace(determined)) / 2


def _matern(x: Floats, centers: Floats) -> tuple[Floats, Floats]:
    """The smooth kernel's values, and their slopes in the squared distance."""
    squares = np.vecdot(x, x)[:, None] + np.vecdot(centers, centers) - 2 * x @ centers.T
    reach = np.minimum(np.sqrt(3 * np.maximum(squares, 0)), 30)
    decay = np.exp(-reach)
    return (1 + reach) * decay, -1.5 * decay


def _stretch(by_square: Floats, x: Floats, centers: Floats) -> Floats:
    """From slopes in each pair's squared distance to slopes in each input's log scale."""
    crossed = (x * (by_square @ centers.astype(x.dtype))).sum(axis=0)
    return 2 * (by_square.sum(axis=1) @ x**2 + by_square.sum(axis=0) @ centers**2 - 2 * crossed)


def _residuals(scores: Floats, labels: Ints) -> Floats:
    """(scores, rows)."""
    if scores.ndim == 1:
        return (labels - sigmoid(scores))[None]
    return (np.arange(len(scores))[:, None] == labels) - softmax(scores.T).T
