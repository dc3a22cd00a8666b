"""A loss for each class."""

import numpy as np
import pytest
from scipy.special import logit

from oddsmith import InputError, theory

PAIRS = [
    ("logistic", "0.5*softplus(-3*u)"),
    ("hinge", "squared_hinge"),
    ("1/(1 + exp(u))", "0.5/(1 + exp(2*u))"),
    ("exp(-u) - 1", "dwd"),
]


@pytest.mark.parametrize(("b", "g"), [(1, 1), (0.5, 2), (3, 0.5), (0.1, 0.3)])
@pytest.mark.parametrize("formula", ["softplus(-{})", "max(0, 1 - {})", "exp(-{})"])
def test_convex_losses_change_sign_where_their_slopes_balance(formula, b, g):
    analysis = theory.analyze(formula.format("u"), negative=f"{b}*" + formula.format(f"{g}*u"))
    assert (analysis.calibrated, analysis.proved) == (True, True)
    assert analysis.threshold == pytest.approx(b * g / (1 + b * g))


def test_without_convexity_the_slopes_mislead():
    analysis = theory.analyze("1/(1 + exp(u))", negative="0.5/(1 + exp(2*u))")
    assert analysis.threshold == pytest.approx((3 + 4 * 2**0.5) / 23, abs=1e-9)
    assert (analysis.calibrated, analysis.proved) == (True, False)


@pytest.mark.parametrize(("positive", "negative"), PAIRS)
def test_the_threshold_and_the_bound_agree_with_brute_force(positive, negative):
    rng, analysis = np.random.default_rng(0), theory.analyze(positive, negative=negative)
    eta, t, threshold = np.linspace(0.02, 0.98, 100), np.linspace(-40, 40, 8001), analysis.threshold
    risks = analysis.conditional_risk(eta[:, None], t)
    np.testing.assert_allclose(analysis.best_risk(eta), risks.min(axis=1), atol=1e-4)
    assert (np.sign(t[risks.argmin(axis=1)]) == np.sign(eta - threshold))[abs(eta - threshold) > 0.01].all()
    cheapest_mistake = np.where(t * (eta[:, None] - threshold) <= 0, risks, np.inf).min(axis=1)
    mixtures = np.vstack([np.eye(len(eta)), rng.dirichlet(np.full(len(eta), 0.03), 200)])
    regret, excess = (
        mixtures @ (2 * abs(eta - threshold)),
        mixtures @ (cheapest_mistake - analysis.best_risk(eta)),
    )
    assert 0.95 < (regret / analysis.regret_bound(excess)).max() <= 1 + 1e-6


@pytest.mark.parametrize("name", ["logistic", "hinge", "sigmoid"])
def test_equal_and_weighted_losses_give_the_bounds_of_one_loss(name):
    single, excess = theory.analyze(name), [0, 0.01, 0.3]
    same, weighted = (theory.analyze(f"{k}*({single.loss.formula})", negative=name) for k in (1, 4))
    assert (same.threshold, weighted.threshold) == pytest.approx((single.threshold, 0.2))
    np.testing.assert_allclose(same.regret_bound(excess), single.regret_bound(excess), atol=1e-7)
    expected = single.regret_bound(excess, cost_miss=4, route="weighted")
    np.testing.assert_allclose(weighted.regret_bound(excess, cost_miss=4), expected, atol=1e-6)


def test_the_link_of_a_weighted_logistic_loss_undoes_the_weight():
    analysis, eta = theory.analyze("4*softplus(-u)", negative="logistic"), np.array([0.01, 0.2, 0.9])
    np.testing.assert_allclose(analysis.link(eta), logit(eta) + np.log(4), atol=1e-9)
    assert 0 < analysis.regret_bound(1e-6, cost_miss=1) < 0.002


@pytest.mark.parametrize(
    "failing", ["perceptron", "max(1 - 2*u, 1 - u, 0)", "exp(u)", "min(4, max(1 - 2*u, 1 - u, 0))"]
)
def test_a_pair_can_be_calibrated_at_no_threshold(failing):
    analysis = theory.analyze(failing, negative="hinge")
    assert (analysis.calibrated, analysis.threshold) == (False, None)
    assert 0 <= analysis.witness <= 1


def test_other_costs_need_a_link():
    with pytest.raises(InputError, match="give no probabilities"):
        theory.analyze("hinge", negative="hinge").regret_bound(0.1, cost_miss=5)
