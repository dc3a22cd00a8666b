"""The general method, against closed forms and against a brute-force search on unfamiliar losses."""

import numpy as np
import pytest
from scipy.optimize import linprog, minimize_scalar

from oddsmith import InputError, losses, theory
from oddsmith.losses.formula import from_formula

inf = np.inf


def softplus(x):
    return np.logaddexp(0, x)


def dip(u, at, sharpness):
    return np.exp(-sharpness * (u - at) ** 2)


# Each with an independent implementation, and the span of scores that holds its minima.
UNFAMILIAR = {
    "log(1 + exp(3 - u))": (lambda u: softplus(3 - u), 30),
    "log(1 + exp(-2 - u))": (lambda u: softplus(-2 - u), 30),
    "100*log(1 + exp(-u/100))": (lambda u: 100 * softplus(-u / 100), 3000),
    "exp(-100*u)/100": (lambda u: np.exp(-100 * u) / 100, 0.3),
    "100*max(0, 0.7 - 100*u)**1.5": (lambda u: 100 * np.maximum(0, 0.7 - 100 * u) ** 1.5, 0.1),
    "max(0, 250 - u)": (lambda u: np.maximum(0, 250 - u), 1000),
    "max(1 - 1.001*u, 1 - u, 0)": (lambda u: np.maximum(np.maximum(1 - 1.001 * u, 1 - u), 0), 4),
    "exp(-u) + 0.001*abs(u - 0.3)": (lambda u: np.exp(-u) + 0.001 * abs(u - 0.3), 20),
    "min(3, log(1 + exp(-u)))": (lambda u: np.minimum(3, softplus(-u)), 60),
    "1 - tanh(u - 2)": (lambda u: 1 - np.tanh(u - 2), 40),
    "min((u - 1)**2 + 0.2, 3*(u - 4)**2, (u + 2)**2 + 1)": (
        lambda u: np.minimum(np.minimum((u - 1) ** 2 + 0.2, 3 * (u - 4) ** 2), (u + 2) ** 2 + 1),
        10,
    ),
    "2 - exp(-(u - 1)**2) - 1.5*exp(-9*(u - 3)**2) - 0.8*exp(-4*(u + 5)**2)": (
        lambda u: 2 - dip(u, 1, 1) - 1.5 * dip(u, 3, 9) - 0.8 * dip(u, -5, 4),
        10,
    ),
    "1 + 1/(1 + exp(u)) - 0.9*exp(-10000*(u + 7)**2)": (
        lambda u: 1 + np.exp(-softplus(u)) - 0.9 * dip(u, -7, 1e4),
        40,
    ),
}


def brute_force(function, eta, low, high):
    def risk(t):
        return eta * function(t) + (1 - eta) * function(-t)

    t, step = np.linspace(low, high, 40_001, retstep=True)
    best = t[risk(t).argmin()]
    offsets = (max(-step, low - best), min(step, high - best))
    found = minimize_scalar(lambda x: risk(best + x), bounds=offsets, options={"xatol": 1e-14})
    return min(found.fun, risk(best))


@pytest.mark.parametrize("formula", UNFAMILIAR)
def test_risks_and_minimizers_agree_with_brute_force(formula):
    function, span = UNFAMILIAR[formula]
    for eta in (0.51, 0.62, 0.77, 0.9, 0.995):
        best, wrong = brute_force(function, eta, -span, span), brute_force(function, eta, -span, 0)
        for analysis in (theory.analyze(formula), theory.analyze(function)):
            assert analysis.best_risk([eta, 1 - eta]) == pytest.approx(best, abs=1e-7)
            assert analysis.wrong_sign_risk([eta, 1 - eta]) == pytest.approx(wrong, abs=1e-7)
            found = analysis.minimizers(eta)
            ends = np.clip([*np.ravel(found), *found.approached], -span, span)
            assert len(ends)
            assert analysis.conditional_risk(eta, ends) == pytest.approx(best, abs=1e-7)


@pytest.mark.parametrize("formula", [formula for formula in UNFAMILIAR if not losses.get(formula).convex])
def test_psi_is_the_cheapest_mixture_of_gaps(formula):
    analysis, z = theory.analyze(formula), np.linspace(0, 1, 4001)
    gaps = analysis.gap((1 + z) / 2)
    for theta in (0.1, 0.45, 0.8):
        cheapest = linprog(gaps, A_eq=[z, np.ones_like(z)], b_eq=[theta, 1]).fun
        # The program can only use corners on its grid, so it may be a little dearer.
        assert cheapest - 1e-4 <= analysis.psi(theta) <= cheapest + 1e-8
        assert analysis.calibration_function(theta) == pytest.approx(gaps[z >= theta - 1e-12].min(), abs=1e-4)


def test_a_corner_of_the_hull_is_found_between_grid_points():
    # The gap is 0 up to z = 1/7, rises as 3.5 z - 0.5, and bends down at the last moment to end at 2.9.
    analysis = theory.analyze("2.9 if u < -5 else 7 if u < -1 else 3 if u <= 1 else 0 if u <= 5 else 20")
    z = np.linspace(0, 1, 101)
    np.testing.assert_allclose(analysis.psi(z), 2.9 * np.maximum(7 * z - 1, 0) / 6, atol=1e-9)


@pytest.mark.parametrize("loss", losses.CATALOGUE.values(), ids=repr)
def test_closed_forms_agree_with_the_general_method(loss):
    named, typed, grid = (
        theory.analyze(loss),
        theory.analyze(from_formula(loss.formula)),
        np.linspace(0, 1, 201),
    )
    for method in ("best_risk", "wrong_sign_risk", "gap", "calibration_function", "psi"):
        np.testing.assert_allclose(getattr(typed, method)(grid), getattr(named, method)(grid), atol=1e-10)


@pytest.mark.parametrize("size", [1e-6, 1e6])
def test_the_units_of_the_margin_and_of_the_loss_do_not_matter(size):
    analysis, theta = theory.analyze(f"{size} * log(1 + exp(-{size} * u))"), np.linspace(0, 1, 11)
    np.testing.assert_allclose(analysis.psi(theta) / size, theory.analyze("logistic").psi(theta), atol=1e-12)
    assert analysis.minimizers(0.8)[0][0] * size == pytest.approx(np.log(4), rel=1e-10)
    assert analysis.probability(np.log(4) / size) == pytest.approx(0.8, rel=1e-12)


@pytest.mark.parametrize(
    ("formula", "eta", "intervals", "approached"),
    [
        ("log(1 + exp(-u))", 1, [], (inf,)),
        ("exp(u)", 1, [], (-inf,)),
        ("1 - tanh(u)", 0.3, [], (-inf,)),
        ("1 - u/(1 + abs(u))", 0.7, [], (inf,)),
        ("sqrt(1 + u**2) - u", 1, [], (inf,)),
        ("exp(1000 - u) if u > 1000 else 1001 - u", 1, [], (inf,)),
        ("exp(-u) + max(0, -1000 - u)", 1, [], (inf,)),
        ("exp(-u**2)", 0.6, [], (-inf, inf)),
        ("3 if u <= 1 else u", 1, [], (1,)),
        ("1 + max(0, 1 - u)**4", 1, [(1, inf)], ()),
        ("max(0, 1 - u)**20", 1, [(1, inf)], ()),
        ("(1 - u)**20", 1, [(1, 1)], ()),
        ("max(0, abs(u - 3) - 1)**2", 1, [(2, 4)], ()),
        ("1/u if u > 0.5 else 4 - 4*u", 0.5, [(-0.5, 0.5)], ()),
        ("max(1 - 2*u, 1 - u, 0)", 2 / 3, [(0, 1)], ()),
        ("min(2, max(1 - 2*u, 1 - u, 0))", 0.5, [(-inf, -1), (0, 0), (1, inf)], ()),
        ("(u*u - 4)**2", 0.9, [(-2, -2), (2, 2)], ()),
    ],
)
def test_minimizers_are_sets(formula, eta, intervals, approached):
    found = theory.analyze(formula).minimizers(eta)
    assert (found, found.approached) == (intervals, approached)


@pytest.mark.parametrize("loss", ["logistic", "savage", "smoothed_hinge", "sqrt(1 + u**2) - u", "(1 - u)**4"])
def test_the_link_is_the_minimizer_and_the_probability_undoes_it(loss):
    analysis, eta = theory.analyze(loss), np.array([0.001, 0.2, 0.5, 0.65, 0.99])
    scores = analysis.link(eta)
    np.testing.assert_allclose(scores, [analysis.minimizers(one)[0][0] for one in eta], atol=1e-9)
    np.testing.assert_allclose(analysis.probability(scores), eta, atol=1e-11)


def test_the_link_of_certainty():
    assert theory.analyze("logistic").link([0, 1]).tolist() == [-inf, inf]
    assert theory.analyze("squared_hinge").link([0, 1]).tolist() == [-1, 1]


@pytest.mark.parametrize("loss", ["hinge", "min(3, log(1 + exp(-u)))", "exp(-u) + max(0, 1 - u)", "exp(u)"])
def test_no_link_where_a_score_serves_many_probabilities(loss):
    with pytest.raises(InputError, match="do not determine probabilities"):
        theory.analyze(loss).link(0.7)


@pytest.mark.parametrize("loss", [loss for loss in losses.CATALOGUE.values() if loss.convex], ids=repr)
def test_a_loss_and_its_conjugate_meet_at_every_slope(loss):
    u = np.linspace(-5, 5, 41)
    v = loss.slope(u)
    np.testing.assert_allclose(theory.analyze(loss).conjugate(v), u * v - loss.value(u), atol=1e-9)


def test_the_conjugate_at_the_ends_of_its_range():
    found = theory.analyze("logistic").conjugate([-1.000001, -1, 0, 1e-6])
    np.testing.assert_allclose(found, [inf, 0, 0, inf], atol=1e-12)
    with pytest.raises(InputError, match="not convex"):
        theory.analyze("ramp").conjugate(-0.5)
