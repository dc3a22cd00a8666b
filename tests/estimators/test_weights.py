"""A weight says how much a row matters, and a count how many times it was seen."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn.base import clone

import oddsmith
from oddsmith import BoostedClassifier, KernelClassifier, LinearClassifier, TableClassifier
from tests.solvers.oracle import table

TUNED = [
    LinearClassifier(C="auto"),
    LinearClassifier(C="auto", l1_ratio=0.5),
    LinearClassifier("squared_hinge", C="auto"),
    KernelClassifier(C="auto"),
    BoostedClassifier(),
    TableClassifier("linear"),
]


def scores(estimator, x):
    return getattr(estimator, "decision_function", getattr(estimator, "predict_proba", None))(x)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("estimator", TUNED, ids=repr)
def test_the_unit_of_the_weights_changes_no_tuned_estimator(estimator, classes):
    x, y, _ = table(0, 100, 4, classes)
    weight = np.arange(100) % 9 + 1
    plain, scaled = (clone(estimator).fit(x, y, weight * unit) for unit in (1, 0.01))
    assert_allclose(scores(scaled, x), scores(plain, x), atol=1e-5)
    if hasattr(plain, "C_"):
        assert pytest.approx(100 * plain.C_) == scaled.C_


@pytest.mark.parametrize("estimator", TUNED, ids=repr)
def test_a_count_equals_repeated_rows(estimator):
    (x, y, _), count = table(1, 80, 4), np.arange(80) % 4
    repeated = clone(estimator).fit(x.repeat(count, axis=0), y.repeat(count))
    counted = clone(estimator).fit(x, y, count=count)
    assert_allclose(scores(counted, x), scores(repeated, x), atol=1e-9)


def test_vast_counts_give_the_intervals_of_so_many_rows():
    x, y, count = np.c_[[0, 0, 1, 1]], [0, 1, 0, 1], np.array([9e8, 1e8, 6e8, 4e8])
    slope = LinearClassifier(C=np.inf).fit(x, y, count=count).summary().effects[0]
    assert slope.odds_ratio == pytest.approx(6)
    assert slope.standard_error == pytest.approx(np.sqrt((1 / count).sum()))  # Woolf's formula


def test_weighted_errors_are_the_sandwich_of_statsmodels():
    x, y, _ = table(2, 2000, 3)
    weight = np.random.default_rng(0).lognormal(0, 0.7, 2000)
    peer = sm.GLM(y, sm.add_constant(x, prepend=False), sm.families.Binomial(), var_weights=weight)
    expected = peer.fit(cov_type="HC0").bse
    effects = LinearClassifier(C=np.inf).fit(x, y, weight).summary().effects
    assert_allclose([one.standard_error for one in effects], expected, rtol=0.01)


def test_the_interval_of_an_odds_ratio_covers_under_weights():
    random, covered = np.random.default_rng(0), 0
    for _ in range(400):
        x = random.integers(2, size=(1000, 1))
        y, weight = random.logistic(size=1000) < x[:, 0] - 0.5, random.lognormal(size=1000)
        slope = LinearClassifier(C=np.inf).fit(x, y, weight).summary().effects[0]
        covered += slope.low <= np.e <= slope.high
    assert covered >= 0.93 * 400


def test_fit_and_the_estimator_give_one_interval():
    x, y, _ = table(3, 500, 1)
    frame, weight = pd.DataFrame({"a": x[:, 0].round(), "y": y}), np.arange(500) % 7 + 0.5
    expected = LinearClassifier(C=np.inf).fit(frame[["a"]], y, weight).summary().effects[0]
    (effect,) = oddsmith.fit(frame, "y", C=np.inf, weight=weight).summary().columns[0].effects
    assert_allclose([effect.low, effect.high], [expected.low, expected.high], rtol=1e-4)


def test_outcomes_are_matched_to_rows_by_their_index():
    x, y, _ = table(4, 100, 3)
    frame, outcomes = pd.DataFrame(x), pd.Series(y)
    assert_allclose(LinearClassifier().fit(frame, outcomes[::-1]).coef_, LinearClassifier().fit(x, y).coef_)
