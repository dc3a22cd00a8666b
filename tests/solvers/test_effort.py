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


def _full_passes(monkeypatch, x, y):
    sizes, evaluate = [], Problem.evaluate
    monkeypatch.setattr(Problem, "evaluate", lambda *own: sizes.append(own[0].design.rows) or evaluate(*own))
    return fit_design(ArrayDesign(x, y), tolerance=ACCEPTED), sizes.count(len(y))


@pytest.mark.parametrize("differing", [0, 6, 10, 15, 40])
def test_a_sample_vouches_only_for_steps_whose_curvature_it_holds(monkeypatch, differing):
    """Two columns that differ in a few rows are each ordinary, yet their difference escapes a sample."""
    random = np.random.default_rng(differing)
    x = random.normal(size=(200_000, 40))
    y = (x @ random.normal(size=40) / 5 + random.logistic(size=len(x)) > 0).astype(int)
    if differing:
        x[:, 0] = x[:, 1]
        x[random.choice(len(x), differing), 0] += 1
    fit, passes = _full_passes(monkeypatch, x, y)
    best = fit_design(ArrayDesign(x, y), tolerance=1e-13, start=fit.solution.coef).solution.objective
    assert fit.problems[0].value(fit.solution.coef) == pytest.approx(best, rel=1e-6)
    assert differing or passes == 2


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
