"""What a large fit spends, in passes and Hessians, and that it saves them at no cost in accuracy."""

from dataclasses import replace

import numpy as np
import pytest

from oddsmith import LinearClassifier
from oddsmith.design import ArrayDesign
from oddsmith.learners.fitting import fit_design
from oddsmith.solvers import Penalty, Problem, Softmax
from oddsmith.solvers.newton import ACCEPTED


@pytest.mark.parametrize("classes", [2, 4])
def test_an_estimator_computes_no_hessian_of_all_rows(monkeypatch, classes):
    random, sizes, hessian = np.random.default_rng(0), [], Problem.hessian
    x = random.normal(size=(60_000, 20))
    y = (x[:, :classes] + random.gumbel(size=(len(x), classes))).argmax(axis=1)
    monkeypatch.setattr(Problem, "hessian", lambda *own: sizes.append(own[0].design.rows) or hessian(*own))
    LinearClassifier().fit(x, y).summary()
    assert 0 < max(sizes) < len(x) / 2


@pytest.mark.parametrize("seed", range(8))
def test_a_last_step_that_no_pass_checks_still_ends_at_the_optimum(seed):
    """Long tails and rare indicators are what a sample's Hessian misjudges."""
    random, classes = np.random.default_rng(seed), 2 + seed % 2
    x = np.hstack(
        [random.standard_t(3, (40_000, 20)), random.random((40_000, 20)) < np.geomspace(3e-4, 0.1, 20)]
    )
    y = (x @ random.normal(size=(40, classes)) / 3 + random.gumbel(size=(len(x), classes))).argmax(axis=1)
    fit, best = (fit_design(ArrayDesign(x, y), tolerance=tolerance) for tolerance in (ACCEPTED, 1e-13))
    reached = fit.problems[0].value(fit.solution.coef)
    assert (reached, fit.solution.objective) == pytest.approx([best.solution.objective] * 2, rel=1e-6)


def test_the_softmax_hessian_at_zero_is_the_limit_of_those_near_it():
    random = np.random.default_rng(0)
    design = ArrayDesign(random.normal(size=(50, 3)), np.arange(50) % 4, random.random(50))
    problem = Problem(design, Softmax(4))
    near = problem.hessian(1e-12 * random.normal(size=problem.shape))
    np.testing.assert_allclose(problem.hessian(np.zeros(problem.shape)), near, atol=1e-9)


def _logistic_rows(random, rows, columns):
    x = random.normal(size=(rows, columns))
    return x, (x @ random.normal(size=columns) / 5 + random.logistic(size=rows) > 0).astype(int)


def _excess(design, fit):
    best = fit_design(design, tolerance=1e-12, start=fit.solution.coef).solution.objective
    return fit.problems[0].value(fit.solution.coef) / best - 1


def test_two_passes_do_where_the_sample_holds_the_curvature(monkeypatch):
    design, sizes, evaluate = (
        ArrayDesign(*_logistic_rows(np.random.default_rng(0), 240_000, 60)),
        [],
        Problem.evaluate,
    )
    monkeypatch.setattr(Problem, "evaluate", lambda *own: sizes.append(own[0].design.rows) or evaluate(*own))
    fit = fit_design(design)
    assert sizes.count(design.rows) == 2
    assert _excess(design, fit) < ACCEPTED


@pytest.mark.parametrize("seed", [39, 47, 49, 68, 87])  # of a hundred, those where the rate alone misleads
def test_a_sample_does_not_vouch_for_a_direction_that_few_rows_have(seed):
    """Two columns that differ in a few rows are each ordinary, yet their difference escapes a sample."""
    x, y = _logistic_rows(random := np.random.default_rng(seed), 80_000, 30)
    x[:, 0] = x[:, 1]
    x[random.choice(len(x), 2 + seed % 10), 0] += 1
    design = ArrayDesign(x, y)
    assert _excess(design, fit_design(design, tolerance=ACCEPTED)) < 1e-6


def test_intervals_for_many_classes_need_no_hessian_of_all_rows(monkeypatch):
    random, sizes, hessian = np.random.default_rng(0), [], Problem.hessian
    x = random.normal(size=(16_000, 30))
    y = (x[:, :20] / 2 + random.gumbel(size=(len(x), 20))).argmax(axis=1)
    monkeypatch.setattr(Problem, "hessian", lambda *own: sizes.append(own[0].design.rows) or hessian(*own))
    model = LinearClassifier().fit(x, y)
    assert 0 < max(sizes) < len(x) / 2
    coef = model.solution_.coef
    exact = replace(
        model._inference, hessian=Problem(ArrayDesign(x, y), Softmax(20), Penalty(1.0)).hessian(coef)
    )
    errors = [np.sqrt(one.covariance(coef).diagonal()) for one in (model._inference, exact)]
    np.testing.assert_allclose(*errors, rtol=0.12)
    assert np.mean(errors[0] / errors[1]) == pytest.approx(1, abs=0.05)
