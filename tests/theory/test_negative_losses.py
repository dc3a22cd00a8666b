"""Losses that go below zero, with and without a lower bound."""

import numpy as np
import pytest

from oddsmith import InputError, LinearClassifier, losses, theory


@pytest.mark.parametrize("name", ["exponential", "hinge", "savage", "u_squared"])
@pytest.mark.parametrize("constant", [1, 30])
def test_subtracting_a_constant_changes_no_gap(name, constant):
    named, grid = theory.analyze(name), np.linspace(0, 1, 21)
    lowered = theory.analyze(f"({named.loss.formula}) - {constant}")
    assert (lowered.calibrated, lowered.proved) == (named.calibrated, True)
    assert lowered.loss.has_link == named.loss.has_link
    np.testing.assert_allclose(lowered.psi(grid), named.psi(grid), atol=1e-9)
    np.testing.assert_allclose(lowered.best_risk(grid), named.best_risk(grid) - constant, atol=1e-9)
    np.testing.assert_allclose(lowered.minimizers(0.8), named.minimizers(0.8), atol=1e-7)


@pytest.mark.parametrize("loss", ["1 - u", lambda u: 1 - u], ids=["formula", "function"])
def test_a_straight_loss_is_calibrated_and_bounds_nothing(loss):
    analysis = theory.analyze(loss)
    assert (analysis.calibrated, analysis.loss.has_link) == (True, False)
    assert analysis.best_risk([0.2, 0.5, 0.8]).tolist() == pytest.approx([-np.inf, 1, -np.inf])
    assert (analysis.wrong_sign_risk(0.8), analysis.gap(0.8)) == (pytest.approx(1), np.inf)
    assert analysis.minimizers(0.8).approached == (np.inf,)
    for ask in (analysis.regret_bound, analysis.psi, lambda at: analysis.excess(at, 0)):
        with pytest.raises(InputError, match="no lower bound"):
            ask(0.1)


def test_the_slope_at_zero_decides_for_every_convex_loss():
    verdicts = [theory.analyze(formula) for formula in ("1 + u", "exp(-u) - u", "exp(u) - u - 2")]
    assert [(each.calibrated, each.proved) for each in verdicts] == [
        (False, True),
        (True, True),
        (False, True),
    ]
    assert verdicts[1].minimizers(0.8) == [pytest.approx((np.log(4), np.log(4)))]


@pytest.mark.parametrize("name", ["exponential", "hinge"])
def test_subtracting_a_constant_changes_no_fit(name):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 3))
    y = x[:, 0] + rng.normal(size=300) > 0.5
    named, lowered = (LinearClassifier(loss).fit(x, y) for loss in (name, f"{losses.get(name).formula} - 1"))
    np.testing.assert_allclose(lowered.coef_, named.coef_, atol=1e-6)
    with pytest.raises(InputError, match="no lower bound"):
        LinearClassifier("1 - u").fit(x, y)
