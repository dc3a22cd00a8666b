"""Regret bounds hold on every distribution, and some distribution attains them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oddsmith import InputError, theory
from oddsmith.arrays import logit, sigmoid
from oddsmith.theory import logistic

SHAPES = [
    "log(1 + exp({b} - {a}*u))",
    "max(0, {a} - u)**2",
    "max(0, 1 - {a}*u)",
    "exp(-{a}*u)",
    "min({a}, max(0, {b} - u))",
    "1 - tanh({a}*u + {b})",
    "{a}*(u < {b})",
    "1 - exp(-{a}*(u - {b})**2)",
    "abs(u - {b})/{a}",
]
tenths = st.integers(2, 30).map(lambda count: count / 10)
terms = st.builds(
    lambda shape, a, b: shape.format(a=a, b=round(b - 1, 1)), st.sampled_from(SHAPES), tenths, tenths
)
formulas = st.lists(terms, min_size=1, max_size=3).map(" + ".join)
seeds = st.integers(0, 1000)
LINKED = ["logistic", "exponential", "squared_hinge", "smoothed_hinge", "savage", "log(1 + max(0, 1 - u)**2)"]


def distributions(seed, centre=0.0):
    """Two hundred distributions on three points each, with many scores close to the decision boundary."""
    chance = np.random.default_rng(seed)
    mass, eta = chance.dirichlet(np.full(3, 0.5), 200), chance.uniform(-0.05, 1.05, (200, 3)).clip(0, 1)
    return mass, eta, centre + chance.normal(size=(200, 3)) * 10.0 ** chance.integers(-6, 2, (200, 3)) / 3


def regret(mass, eta, flagged, cost_miss=1, cost_false_alarm=1):
    if_flagged, if_not = cost_false_alarm * (1 - eta), cost_miss * eta
    return (mass * (np.where(flagged, if_flagged, if_not) - np.minimum(if_flagged, if_not))).sum(axis=-1)


def weighted_excess(analysis, eta, score, cost_miss, cost_false_alarm):
    weight = cost_miss * eta + cost_false_alarm * (1 - eta)
    return weight * analysis.excess(cost_miss * eta / weight, score)


@given(formulas, seeds)
def test_psi_of_the_regret_never_exceeds_the_excess(formula, seed):
    analysis, (mass, eta, score) = theory.analyze(formula), distributions(seed)
    excess = (mass * analysis.excess(eta, score)).sum(axis=1)
    assert np.all(analysis.psi(regret(mass, eta, score >= 0)) <= excess + 1e-9)


@given(formulas, seeds, tenths, tenths)
def test_the_weighted_bound_holds_for_any_loss(formula, seed, miss, false_alarm):
    analysis, (mass, eta, score) = theory.analyze(formula), distributions(seed)
    costs = {"cost_miss": 3 * miss, "cost_false_alarm": false_alarm}
    excess = (mass * weighted_excess(analysis, eta, score, **costs)).sum(axis=1)
    least = analysis.least_excess(regret(mass, eta, score >= 0, **costs), **costs, route="weighted")
    assert np.all(least <= excess + 1e-8)


@pytest.mark.parametrize("loss", LINKED)
@pytest.mark.parametrize(("miss", "false_alarm"), [(5, 1), (2, 3), (1, 200)])
def test_the_threshold_bound_holds_for_a_loss_with_a_link(loss, miss, false_alarm):
    analysis, costs = theory.analyze(loss), {"cost_miss": miss, "cost_false_alarm": false_alarm}
    cut = analysis.link(false_alarm / (miss + false_alarm))
    mass, eta, score = distributions(0, cut)
    least = analysis.least_excess(regret(mass, eta, score >= cut, **costs), **costs)
    assert np.all(least <= (mass * analysis.excess(eta, score)).sum(axis=1) + 1e-10)


@pytest.mark.parametrize("loss", ["logistic", "hinge", "max(0, 2 - u)**3", "exp(-u) + abs(u - 1)"])
def test_one_point_with_a_score_of_zero_attains_the_bound_of_a_convex_loss(loss):
    analysis = theory.analyze(loss)
    assert analysis.regret_bound(analysis.excess(0.3, 0.0)) == pytest.approx(0.4, abs=1e-10)


def test_two_points_attain_the_bound_where_psi_is_below_the_gap():
    analysis = theory.analyze("4 if u < -1 else 3 if u <= 0 else 2 if u <= 1 else 0")
    mass, eta, score = np.array([0.6, 0.4]), np.array([0.5, 1.0]), np.array([2.0, -0.5])
    assert regret(mass, eta, score >= 0) == pytest.approx(0.4)
    assert analysis.regret_bound(mass @ analysis.excess(eta, score)) == pytest.approx(0.4, abs=1e-10)
    assert analysis.gap(0.7) > analysis.psi(0.4) + 0.2


@pytest.mark.parametrize("loss", ["logistic", "log(1 + exp(-u))", "savage"])
def test_one_point_attains_the_bound_on_each_route(loss):
    analysis, costs = theory.analyze(loss), {"cost_miss": 9, "cost_false_alarm": 1}
    missed = 9 * 0.25 - 0.75
    assert analysis.regret_bound(analysis.excess(0.25, analysis.link(0.1)), **costs) == pytest.approx(missed)
    excess = weighted_excess(analysis, 0.25, 0.0, **costs)
    assert analysis.regret_bound(excess, **costs, route="weighted") == pytest.approx(missed)


def test_the_smoothed_hinge_is_bounded_by_its_cheaper_side():
    analysis, costs = theory.analyze("smoothed_hinge"), {"cost_miss": 0.7, "cost_false_alarm": 0.3}
    below, above = analysis.excess([0.2, 0.4], analysis.link(0.3))
    assert below < above
    assert analysis.least_excess(0.1, **costs) == pytest.approx(below, abs=1e-9)


def test_bounds_are_in_the_units_of_the_costs():
    analysis, excess = theory.analyze("logistic"), np.array([0, 1e-20, 1e-3, 0.1, np.inf])
    error_rate = analysis.regret_bound(excess)
    np.testing.assert_allclose(error_rate[[0, 1, -1]], [0, np.sqrt(2e-20), 1], rtol=1e-6)
    costs = {"cost_miss": 7, "cost_false_alarm": 7}
    np.testing.assert_allclose(analysis.regret_bound(excess, **costs), 7 * error_rate)
    np.testing.assert_allclose(
        analysis.regret_bound(7 * excess, **costs, route="weighted"), 7 * error_rate, rtol=1e-6
    )
    assert analysis.regret_bound(np.inf, cost_miss=20) == pytest.approx(20)


@pytest.mark.parametrize("loss", ["logistic", "squared_hinge", "exp(-2*u)"])
@pytest.mark.parametrize("miss", [1, 4])
def test_noise_conditions_sharpen_the_bound_and_it_still_holds(loss, miss):
    analysis, threshold = theory.analyze(loss), 1 / (1 + miss)
    eta = (np.arange(20_000) + 0.5) / 20_000
    stake, cut = 2 * np.abs(eta - threshold), analysis.link(threshold)
    for noise, rows in (({"tsybakov": (1, 1)}, stake > 0), ({"massart": 0.2}, stake >= 0.2)):
        wrong = rows & (eta > threshold) & (stake < stake[rows].min() + 0.02)
        mass, score = rows / rows.sum(), np.where(wrong, cut - 1e-12, analysis.link(eta))
        excess, actual = mass @ analysis.excess(eta, score), regret(mass, eta, score >= cut, cost_miss=miss)
        sharpened = analysis.regret_bound(excess, cost_miss=miss, **noise)
        assert actual <= sharpened < analysis.regret_bound(excess, cost_miss=miss)


@pytest.mark.parametrize(
    ("loss", "floor"),
    [("squared", 1), ("exponential", 1 / 2), ("smoothed_hinge", 1 / 2), ("savage", 1 / 4), ("hinge", 1)],
)
def test_the_quadratic_floor_of_psi_is_found(loss, floor):
    analysis = theory.analyze(loss)
    expected = min(1.5 * 0.5 ** (1 / 3) * (1e-4 / floor) ** (2 / 3), analysis.regret_bound(1e-4))
    assert analysis.regret_bound(1e-4, tsybakov=(1, 1)) == pytest.approx(expected, rel=1e-7)


def test_noise_conditions_promise_nothing_where_psi_is_flat():
    analysis = theory.analyze("max(1 - 2*u, 1 - u, 0)")
    assert analysis.regret_bound(0, massart=0.2, tsybakov=(1, 1)) == pytest.approx(1 / 3)
    assert analysis.regret_bound(0, massart=0.5) == 0


def test_a_comparator_adds_its_own_excess():
    analysis = theory.analyze("squared_hinge")
    assert analysis.comparator_bound(0.01, approximation=0.03) == pytest.approx(0.2)
    assert analysis.comparator_bound(-0.02, approximation=0.03) == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: a.regret_bound(-0.1), "excess must be at least 0"),
        (lambda a: a.regret_bound(np.nan), "excess must be"),
        (lambda a: a.regret_bound("much"), "must be a number"),
        (lambda a: a.regret_bound(0.1, cost_miss=0), "cost_miss must be"),
        (lambda a: a.regret_bound(0.1, cost_miss=[1, 2]), "cost_miss must be one"),
        (lambda a: a.regret_bound(0.1, cost_miss=5), "route='weighted'"),
        (lambda a: a.regret_bound(0.1, route="both"), "route must be"),
        (lambda a: a.regret_bound(0.1, massart=1.5), "massart must be from 0 to 1"),
        (lambda a: a.regret_bound(0.1, tsybakov=2), "a pair"),
        (lambda a: a.comparator_bound(-0.2, approximation=0.1), "at least 0"),
        (lambda a: a.psi(1.2), "theta must be from 0 to 1"),
        (lambda a: a.gap([0.5, 80]), "eta must be from 0 to 1, not 80"),
        (lambda a: a.minimizers([0.2, 0.4]), "one eta at a time"),
        (lambda a: a.excess([0.2, 0.4], [1, 2, 3]), "same length"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call(theory.analyze("hinge"))


def test_the_logistic_excess_is_a_divergence_even_at_certainty():
    eta, score = np.linspace(0, 1, 21)[:, None], np.array([-800, -3, 0, 0.4, 800])
    np.testing.assert_allclose(
        logistic.divergence(eta, score), theory.analyze("logistic").excess(eta, score), atol=1e-12
    )
    assert theory.analyze("logistic").excess([1, 0], np.inf).tolist() == [0, np.inf]


def test_the_exact_logistic_bound_is_below_the_square_root():
    excess = np.geomspace(1e-6, 2, 30)
    assert np.all(theory.analyze("logistic").regret_bound(excess) < logistic.square_root_bound(excess))


def test_the_curvature_bound_is_a_floor_inside_its_interval_and_refuses_outside():
    inside = np.linspace(-1.99, 1.99, 21)
    eta = sigmoid(inside)[:, None]
    assert np.all(logistic.curvature_bound(eta, inside, 2) <= logistic.divergence(eta, inside) + 1e-15)
    with pytest.raises(InputError, match="the score is 3 from 0"):
        logistic.curvature_bound(0.5, 3, 2)
    with pytest.raises(InputError, match=f"is {logit(np.float64(0.99)):.4g} from 0"):
        logistic.curvature_bound(0.99, 0, 2)


@pytest.mark.parametrize("threshold", [-3, -2, -1.9, 0, 2, 2.1])
def test_clipping_says_when_it_keeps_decisions(threshold):
    clip, score = logistic.Clipping(2), np.linspace(-5, 5, 201)
    assert clip.keeps_decisions(threshold) == np.array_equal(clip(score) >= threshold, score >= threshold)
    assert clip.probability_range == pytest.approx((1 / (1 + np.e**2), 1 / (1 + np.e**-2)))
