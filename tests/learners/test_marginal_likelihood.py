"""The gradients that were derived by hand, against the evidence written out and differenced."""

import numpy as np
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime, minimize_scalar
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from oddsmith.design import ArrayDesign, Block
from oddsmith.learners.additive.evidence import VarianceGroups, maximize_evidence
from oddsmith.learners.kernel import relevance


def laplace_evidence(columns, y, variance, curvature=None):
    """The log marginal likelihood, less a constant, and the rows' curvatures unless those are held fixed."""
    fit = LogisticRegression(C=variance, solver="newton-cholesky", tol=1e-12).fit(columns, y)
    scores = fit.decision_function(columns)
    curvature = expit(scores) * expit(-scores) if curvature is None else curvature
    centred = columns - np.average(columns, axis=0, weights=curvature)
    volume = np.linalg.slogdet(
        np.eye(columns.shape[1]) + variance * centred.T @ (centred * curvature[:, None])
    )[1]
    misfit = np.logaddexp(0, (1 - 2 * y) * scores).sum() + (fit.coef_**2).sum() / variance / 2
    return -misfit - volume / 2, curvature


def test_the_slopes_in_the_length_scales_and_the_variance():
    random = np.random.default_rng(0)
    x, centers = random.normal(size=(150, 3)), random.normal(size=(12, 3))
    y = (random.logistic(size=150) < 3 * x[:, 0] * x[:, 1]).astype(int)

    def evidence(logs, curvature=None):
        def matern(rows):
            reach = 3**0.5 * cdist(rows * np.exp(logs[:3]), centers * np.exp(logs[:3]))
            return (1 + reach) * np.exp(-reach)

        root = np.linalg.cholesky(matern(centers) + relevance.JITTER * np.eye(12))
        return laplace_evidence(np.linalg.solve(root, matern(x).T).T, y, np.exp(logs[3]), curvature)

    logs = np.log([0.5, 0.6, 0.4, 5.0])
    fixed, scales = evidence(logs)[1], np.exp(logs[:3])
    rows, fit = Block(x * scales, y), None
    *_, by_input, by_variance = relevance._slopes(rows, centers * scales, 5.0, fit)
    expected = approx_fprime(logs, lambda at: evidence(at, fixed)[0], 1e-5)
    assert_allclose([*by_input, by_variance], expected, rtol=0.03, atol=0.05)  # its fit is a rough one


def test_one_variance_climbs_to_the_greatest_evidence():
    random = np.random.default_rng(1)
    x = random.normal(size=(2000, 30))
    y = (random.logistic(size=2000) < x @ random.normal(0, 0.2, 30)).astype(int)
    one_group = VarianceGroups(np.zeros(30, int), np.zeros(1, int))
    (found,) = maximize_evidence(ArrayDesign(x, y), one_group, np.arange(30), np.ones(1), 3, 6).variances
    best = minimize_scalar(lambda log: -laplace_evidence(x, y, np.exp(log))[0], bounds=(-8, 2)).x
    assert_allclose(found, np.exp(best), rtol=0.05)
