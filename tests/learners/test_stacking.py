import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime, minimize
from scipy.special import log_softmax

from oddsmith.data.dataset import Dataset
from oddsmith.learners.stacking import EVEN, WHOLE, Stack


def stack_of(classes, rows, shares):
    """Outcomes whose true log odds are these shares of independent candidates'."""
    random = np.random.default_rng(0)
    scores = 2 * random.normal(size=(len(shares), rows, 1 if classes == 2 else classes))
    truth = np.tensordot(shares, scores * [0, 1] if classes == 2 else scores, 1)
    labels = (truth + random.gumbel(size=truth.shape)).argmax(axis=1)
    return Stack.of(list(scores), Dataset(None, labels, classes, random.uniform(1, 3, rows)))


@pytest.mark.parametrize("classes", [2, 4])
def test_the_gradient_and_hessian_are_those_of_finite_differences(classes):
    stack, shares = stack_of(classes, 200, [0.5, 0.3, 0.2]), np.array([0.2, 0.7, 0.4])
    gradient = approx_fprime(shares, lambda at: stack.evaluate(at).value, 1e-7)
    hessian = approx_fprime(shares, lambda at: stack.evaluate(at).gradient, 1e-7)
    assert_allclose(stack.evaluate(shares).gradient, gradient, rtol=1e-4)
    assert_allclose(stack.hessian(shares), hessian, rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize("classes", [2, 4])
def test_the_shares_are_an_independent_optimisers(classes):
    stack = stack_of(classes, 300, [0.6, 0.4, 0.3])

    def objective(shares):
        logs = log_softmax(np.tensordot(shares, stack.logits, 1), axis=1)[np.arange(300), stack.labels]
        return -stack.weight @ logs + (EVEN * 3 * shares.var() + WHOLE * (shares.sum() - 1) ** 2) / 2

    assert_allclose(stack.best().shares, minimize(objective, np.ones(3) / 3, tol=1e-10).x, atol=1e-4)


def test_many_rows_give_the_true_shares_and_none_to_a_harmful_candidate():
    assert_allclose(stack_of(2, 30_000, [0.7, 0.3, 0.0, -0.05]).best().shares, [0.7, 0.3, 0, 0], atol=0.02)
