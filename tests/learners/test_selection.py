"""What `auto` claims of its choice holds on fresh rows, whatever the weights, the width or the loss."""

from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import oddsmith
from oddsmith import InputError
from oddsmith.arrays import sigmoid

fit = partial(oddsmith.fit, report=False)


@pytest.fixture(scope="module")
def german(data):
    frame = pd.read_csv(data / "tables/german_credit_tidy.csv")
    return frame[:700], frame[700:]


@pytest.mark.parametrize("weight", [np.full(700, 2), np.random.default_rng(0).integers(1, 10, 700)])
def test_whole_weights_are_not_twins(german, weight):
    train, test = german
    prob = fit(train, "risk", positive="bad", weight=weight).predict_proba(test)[:, 1]
    assert oddsmith.metrics.log_loss(test.risk, prob, positive="bad") < 0.52


def test_a_larger_loan_is_never_approved_more_often(german):
    train, test = german
    model = fit(train, "risk", positive="bad", cost_miss=5)
    approved = [
        np.sum(model.decide(test.assign(credit_amount=one)) == "good")
        for one in (15_000, 19_862, 19_863, 1e6)
    ]
    assert approved[0] >= approved[1] == approved[2] == approved[3]


def test_with_no_penalty_a_long_tail_is_not_capped():
    random = np.random.default_rng(0)
    visits = np.append(random.geometric(0.7, 2998) - 1, [150, 400])
    y = random.logistic(size=3000) < 0.2 * np.minimum(visits, 5) - 1
    peer = sm.Logit(y, sm.add_constant(visits)).fit(disp=False)
    assert_allclose(
        fit({"visits": visits}, y, C=np.inf).predict_proba({"visits": visits})[:, 1],
        peer.predict(),
        atol=1e-7,
    )


def test_a_later_date_is_scored_as_the_last_one_and_is_no_anomaly():
    random = np.random.default_rng(0)
    x, day = random.normal(size=600), np.datetime64("2024-01-01") + random.integers(90, size=600)
    model = fit({"x": x, "on": day}, random.logistic(size=600) < 4 * x - 5, model="linear")
    later, much_later = ({"x": [-3.0], "on": [np.datetime64("2024-04-29") + 7 * weeks]} for weeks in (0, 50))
    assert model.predict_proba(later)[0, 1] == model.predict_proba(much_later)[0, 1] < 1e-5
    assert model.warnings(later | {"x": [0.0]}) == [""]


def test_wide_noise_gets_the_base_rate_and_no_candidate_claims_more():
    fresh, claims = [], []
    for seed in range(4):
        random = np.random.default_rng(seed)
        x, y = random.normal(size=(600, 400)), random.random(600) < 0.5
        model = fit(x[:100], y[:100])
        fresh.append(oddsmith.metrics.log_loss(y[100:], model.predict_proba(x[100:])[:, 1]))
        claims.append([entry.log_loss for entry in model.record.predictor.comparison.entries[:5]])
    assert np.mean(fresh) < 1.02 * np.log(2)
    assert np.mean(claims, axis=0).min() > 0.97 * np.log(2)


@pytest.mark.parametrize("loss", ["sigmoid", "ramp", "hinge"])
def test_a_loss_with_no_link_gives_the_risk_of_a_rare_outcome(loss):
    random = np.random.default_rng(0)
    x = random.normal(size=6000)
    truth = sigmoid(0.5 * x - 2.1)
    model = fit({"x": x}, random.random(6000) < truth, loss=loss, model="linear")
    assert np.abs(model.predict_proba({"x": x})[:, 1] - truth).mean() < 0.02  # three standard errors


def test_hinge_finds_the_likeliest_of_three_classes_though_none_has_a_majority():
    counts = {"group": list("aaabbb"), "y": list("pqrpqr"), "n": [250, 300, 450, 450, 300, 250]}
    assert fit(counts, "y", count="n", loss="hinge").decide({"group": ["a", "b"]}).tolist() == ["r", "p"]


def test_hinge_tells_apart_levels_on_one_side_of_its_threshold():
    counts = {"level": list("aabbccdd"), "y": [0, 1] * 4, "n": [1980, 20, 1400, 600, 600, 1400, 20, 1980]}
    with suppress(InputError):  # a refusal is right too, and wrong risks are not
        risk = fit(counts, "y", count="n", loss="hinge").predict_proba({"level": list("abcd")})[:, 1]
        assert_allclose(risk, [0.01, 0.3, 0.7, 0.99], atol=0.05)


def test_a_loss_that_cannot_hold_the_risks_is_refused_with_the_reason():
    random = np.random.default_rng(0)
    a, b = random.normal(size=(6000, 2)).T
    y = random.logistic(size=6000) < 3 * np.tanh(5 * a) + 1.5 * b
    with pytest.raises(InputError, match="which side of one threshold"):
        fit({"a": a > 0, "b": b}, y, loss="hinge", model="linear")
