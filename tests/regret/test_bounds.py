import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from oddsmith import InputError, decisions, regret, theory
from oddsmith.arrays import logit, sigmoid


def sample(rows, seed=0):
    rng = np.random.default_rng(seed)
    eta = sigmoid(rng.normal(0, 1.5, rows))
    return (rng.random(rows) < eta).astype(int), eta


def over_every_band(y, score, threshold, even):
    def upper(hits, rows, tail):
        return np.where(hits < rows, stats.beta.isf(tail, hits + 1, np.maximum(rows - hits, 1)), 1)

    below, cuts = score < threshold, np.append(np.unique(score), [np.inf, -np.inf])[:, None]
    sides = [(below & (score >= cuts), y, even), (~below & (score <= cuts), 1 - y, 1 - even)]
    return max(
        (upper(band.sum(1), len(y), 0.005) * (upper(band @ right, band.sum(1), 0.045) - g)).max()
        for band, right, g in sides
    )


@given(st.integers(1, 700), st.integers(1, 4), st.floats(0, 1), st.floats(0.01, 0.99))
def test_screening_loses_no_band(rows, digits, threshold, even):
    y, eta = sample(rows, seed=rows)
    score = eta.round(digits)
    found = regret.threshold_upper(y, score, threshold=threshold, cost_miss=1 - even, cost_false_alarm=even)
    assert found.value == pytest.approx(over_every_band(y, score, threshold, even), rel=1e-9)


def test_bounds_are_in_the_users_units_and_ignore_the_scale_of_the_score():
    y, eta = sample(500)
    found = regret.threshold_upper(y, eta, threshold=0.5, cost_miss=3)
    scaled = regret.threshold_upper(y, logit(eta), threshold=0, cost_miss=300, cost_false_alarm=100)
    assert (scaled.value, scaled.kind, scaled.confidence) == (pytest.approx(100 * found.value), "bound", 0.95)


def test_weights_and_costs_by_row_make_estimates_but_counts_do_not():
    y, eta = sample(200)
    times = np.arange(200) % 3
    for options in ({"weight": times}, {"cost_miss": 1.0 + times}):
        assert regret.threshold_upper(y, eta, threshold=0.8, **options).kind == "estimate"
        assert regret.challenger_lower(y, eta > 0.8, eta > 0.5, **options).kind == "estimate"
    repeated = regret.threshold_upper(y.repeat(times), eta.repeat(times), threshold=0.8)
    assert regret.threshold_upper(y, eta, threshold=0.8, count=times) == repeated


def test_the_bounds_enclose_the_true_regret():
    _, eta = sample(100_000)
    true = regret.exact(eta, eta >= 0.6, cost_miss=3)
    assert true.kind == "exact"
    assert true.value == pytest.approx((4 * (eta - 0.25) * ((eta >= 0.25) & (eta < 0.6))).mean())
    for seed in range(20):
        y, eta = sample(4000, seed)
        upper = regret.threshold_upper(y, eta, threshold=0.6, cost_miss=3, confidence=0.999).value
        lower = regret.challenger_lower(y, eta >= 0.6, eta >= 0.25, cost_miss=3, confidence=0.999).value
        assert true.value / 2 < lower < true.value < upper < 2 * true.value


def test_trying_many_challengers_lowers_the_bound():
    y, eta = sample(2000)
    one, ten = (
        regret.challenger_lower(y, eta > 0.8, eta > 0.5, challengers=tried).value for tried in (1, 10)
    )
    assert 0 < ten < one


def test_decisions_may_be_spelt_as_the_classes():
    y, eta = sample(2000)
    names = np.array(["good", "bad"])
    spelt = (names[values.astype(int)] for values in (y, eta > 0.8, eta > 0.5))
    assert regret.challenger_lower(*spelt, positive="bad") == regret.challenger_lower(y, eta > 0.8, eta > 0.5)


@given(st.lists(st.tuples(st.floats(0.01, 0.99), st.booleans()), min_size=1, max_size=12), st.floats(0.1, 9))
def test_split_miscalibration_bounds_the_regret_of_the_sample(rows, miss):
    prob, y = np.array(rows).T
    cost = np.where(decisions.decide(prob, cost_miss=miss), 1 - y, miss * y).mean()
    saved = cost - decisions.best_threshold(y, prob, cost_miss=miss).cost
    assert saved <= regret.miscalibration_upper(y, prob, cost_miss=miss).value + 1e-7


@pytest.mark.parametrize(("route", "miss"), [("threshold", 1), ("threshold", 3), ("weighted", 3)])
def test_a_floor_gives_maurer_and_pontils_bound(route, miss):
    y, eta = sample(5000)
    score, price = logit(eta) + 1, np.where(y, miss, 1) if route == "weighted" else np.ones(len(y))
    losses = price * np.logaddexp(0, -(2 * y - 1) * score.clip(-4, 4))
    largest, surprise = price.max() * np.logaddexp(0, 4), np.log(40)
    ceiling = (
        losses.mean() + np.sqrt(2 * losses.var(ddof=1) * surprise / 5000) + 7 * largest * surprise / 14997
    )
    found = regret.floor_upper(y, score, floor=0.5, clip=4, cost_miss=miss, route=route)
    expected = theory.analyze("logistic").regret_bound(ceiling - 0.5, cost_miss=miss, route=route)
    assert found.value == pytest.approx(expected)
    assert "no model has a mean loss under 0.5" in found.assumes


def test_a_floor_that_the_rows_contradict_is_no_regret_of_zero():
    y, eta = sample(5000)
    with pytest.raises(InputError, match="contradicted"):
        regret.floor_upper(y, logit(eta), floor=0.69, clip=4)
    with pytest.raises(InputError, match="would change decisions"):
        regret.floor_upper(y, logit(eta), floor=0, clip=1, cost_miss=20)


def test_the_exact_logistic_excess_is_a_divergence():
    assert regret.exact_excess([0.7], [-0.1]).value == pytest.approx(0.103532358019)
