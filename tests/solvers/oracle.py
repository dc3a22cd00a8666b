"""The same problems, handed to an independent convex solver."""

import cvxpy as cp
import numpy as np

from oddsmith.design import ArrayDesign
from oddsmith.learners.fitting import fit_design

LOSSES = {
    "logistic": lambda u: cp.logistic(-u),
    "hinge": lambda u: cp.pos(1 - u),
    "squared_hinge": lambda u: cp.square(cp.pos(1 - u)),
    "squared": lambda u: cp.square(1 - u),
    "exponential": lambda u: cp.exp(-u),
    "modified_huber": lambda u: cp.huber(cp.pos(1 - u), 2),
    "smoothed_hinge": lambda u: cp.huber(cp.pos(1 - u), 1) / 2,
    "max(0, 1 - u, -1 - 3*u)": lambda u: cp.maximum(0, 1 - u, -1 - 3 * u),
    "max(0, exp(-u) - 1/2)": lambda u: cp.pos(cp.exp(-u) - 0.5),
    "abs(1 - u)": lambda u: cp.abs(1 - u),
}


def optimum(x, y, weight, loss, C=1.0, l1_ratio=0.0, intercept=True):
    """The least objective. Variables are rescaled, without which Clarabel itself falls short."""
    scale = np.where(x.any(axis=0), np.abs(x).max(axis=0), 1.0)
    classes = y.max() + 1
    columns = 1 if classes == 2 else classes
    scaled, b = cp.Variable((x.shape[1], columns)), cp.Variable((1, columns))
    w = np.diag(1 / scale) @ scaled
    scores = (x / scale) @ scaled + intercept * np.ones((len(x), 1)) @ b
    if classes == 2:
        losses = LOSSES[loss](cp.multiply(2 * y - 1, scores[:, 0]))
    else:
        losses = cp.log_sum_exp(scores, axis=1) - cp.sum(cp.multiply(np.eye(classes)[y], scores), axis=1)
    penalty = (1 - l1_ratio) * cp.sum_squares(w) / 2 + l1_ratio * cp.sum(cp.abs(w))
    problem = cp.Problem(cp.Minimize(penalty + C * weight @ losses))
    return problem.solve(solver=cp.CLARABEL)


def table(seed, rows=120, columns=6, classes=2, density=1.0, spread=0.0):
    """Rows, labels and weights, with columns whose sizes differ by up to 10**spread."""
    random = np.random.default_rng(seed)
    x = random.standard_normal((rows, columns)) + 0.5 * random.standard_normal((rows, 1))
    x *= random.random(x.shape) < density
    scores = x @ random.standard_normal((columns, classes)) / np.sqrt(columns * density)
    y = (scores + random.gumbel(size=scores.shape)).argmax(axis=1)
    weight = random.exponential(size=rows) * (random.random(rows) > 0.1)
    return x * 10 ** (spread * (random.random(columns) - 0.3)), y, weight


def fit_linear(x, labels, weight=None, *, fit_intercept=True, **options):
    return fit_design(ArrayDesign(x, labels, weight, fit_intercept), **options)
