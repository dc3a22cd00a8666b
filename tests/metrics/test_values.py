import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from sklearn import metrics as peer
from sklearn.isotonic import IsotonicRegression

import oddsmith
from oddsmith import metrics
from oddsmith.arrays import logit, sigmoid
from oddsmith.metrics.counts import pool
from oddsmith.metrics.intervals import total_limits
from oddsmith.metrics.isotonic import isotonic, isotonic_of_rows


def sample(rows, seed=0):
    rng = np.random.default_rng(seed)
    score = rng.normal(-0.5, 1.5, rows)
    return (rng.random(rows) < sigmoid(0.7 * score + 0.2)).astype(int), sigmoid(score), rng.random(rows)


@pytest.mark.parametrize("rows", [300, 120_000])
@pytest.mark.parametrize("weighted", [False, True])
def test_scores_agree_with_scikit_learn(rows, weighted):
    y, prob, weight = sample(rows)
    weight = weight if weighted else None
    pairs = {
        metrics.log_loss: peer.log_loss,
        metrics.brier: peer.brier_score_loss,
        metrics.auc: peer.roc_auc_score,
    }
    for ours, theirs in pairs.items():
        assert ours(y, prob, weight=weight) == pytest.approx(theirs(y, prob, sample_weight=weight), rel=1e-10)


def test_roc_agrees_with_scikit_learn_under_ties():
    y, prob, _ = sample(200)
    ours, theirs = metrics.roc(y, prob.round(1)), peer.roc_curve(y, prob.round(1), drop_intermediate=False)
    np.testing.assert_allclose([ours.false_alarm_rate, ours.hit_rate, ours.threshold], theirs, atol=1e-12)


@pytest.mark.parametrize(("rows", "tolerance"), [(400, 1e-8), (120_000, 1e-5)])
def test_the_calibration_line_agrees_with_statsmodels(rows, tolerance):
    y, prob, _ = sample(rows)
    fit = sm.Logit(y, sm.add_constant(logit(prob))).fit(disp=0)
    line = metrics.calibration_line(y, prob)
    assert [line.intercept.value, line.slope.value] == pytest.approx(fit.params, abs=tolerance)
    assert line.slope.high - line.slope.value == pytest.approx(1.96 * fit.bse[1], rel=0.06)


@pytest.mark.parametrize("prob", [[0.1, 0.2, 0.8, 0.9], [0.9, 0.8, 0.2, 0.1], [0.3] * 4, [0, 0, 1, 1]])
def test_no_slope_is_reported_where_none_exists(prob):
    assert np.isnan(metrics.calibration_line([0, 0, 1, 1], prob).slope.value)


@given(st.lists(st.tuples(st.integers(-4, 4), st.booleans(), st.integers(1, 5)), min_size=1, max_size=40))
def test_isotonic_fits_agree_with_scikit_learn(rows):
    score, y, weight = np.array(rows, dtype=float).T
    plain, weighted = (IsotonicRegression().fit(score, y, w).predict(score) for w in (None, weight))
    assert isotonic_of_rows(score, y.astype(int)).at(score) == pytest.approx(plain)
    assert isotonic(pool(score, y.astype(int))).at(score) == pytest.approx(plain)
    assert isotonic_of_rows(score, y.astype(int), weight).at(score) == pytest.approx(weighted)


def test_smooth_ece_agrees_with_direct_integration():
    y, prob, _ = sample(300)
    grid = (np.arange(1500) + 0.5) / 1500

    def error(width):
        kernel = sum(stats.norm.pdf(grid[:, None], image, width) for image in (prob, -prob, 2 - prob))
        return np.abs(kernel @ (y - prob)).mean() / len(y)

    assert metrics.smooth_ece(y, prob) == pytest.approx(
        optimize.brentq(lambda w: error(w) - w, 0.005, 0.3), 1e-4
    )


def test_quantile_bins_hold_equal_numbers():
    y, prob, _ = sample(300)
    gaps = (y - prob)[np.argsort(prob)].reshape(10, 30).sum(axis=1)
    assert metrics.ece(y, prob, bins=10, strategy="quantile") == pytest.approx(np.abs(gaps).sum() / 300)


def test_each_class_has_the_calibration_of_its_own_column():
    rng = np.random.default_rng(0)
    y, prob = rng.integers(4, size=500), rng.dirichlet(np.ones(4), 500)
    for label, found in enumerate(oddsmith.audit(y=y, prob=prob).per_class):
        assert found.ece == pytest.approx(metrics.ece(y, prob, positive=label))
        assert found.check.figure.value / found.predicted == pytest.approx(
            metrics.observed_expected(y, prob, positive=label)
        )
    assert metrics.brier(y, prob) == pytest.approx(np.square(prob - np.eye(4)[y]).sum(axis=1).mean())


def test_limits_of_a_count_are_the_poisson_limits():
    assert total_limits(7.0, 7.0, 1.0) == pytest.approx(stats.chi2.ppf([0.025, 0.975], [14, 16]) / 2)


@pytest.mark.parametrize("prob", [[0.92, 1], [0, 0.08]])
def test_zero_and_one_fall_in_the_end_bins(prob):
    assert metrics.ece([1, 0], prob, bins=10) == pytest.approx(0.46, abs=1e-12)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("bins", [6, 7, 10, 15])
def test_values_on_edges_each_get_their_own_bin(bins, dtype):
    prob, y = (np.arange(1, bins + 1) / bins).astype(dtype), np.arange(bins) % 2
    assert metrics.ece(y, prob, bins=bins) == pytest.approx(np.abs(y - prob).mean())


def test_constant_predictions_make_one_bin():
    y, prob = [0, 0, 0, 1], [0.7] * 4
    assert metrics.ece(y, prob, bins=3, strategy="quantile") == pytest.approx(0.45)
    assert metrics.smooth_ece(y, prob) == pytest.approx(0.45)


def test_reliability_takes_weights():
    assert metrics.reliability([0, 1], [0.1, 0.1], weight=[9, 1]).observed == pytest.approx([0.1])
    assert metrics.ece([0, 1], [0.1, 0.1], weight=[9, 1]) == pytest.approx(0, abs=1e-15)


@pytest.mark.parametrize("y", [[1, 1], [True, True]])
def test_one_class_is_scored_the_right_way_round(y):
    assert metrics.brier(y, [0.9, 0.7]) == pytest.approx(0.05)
    assert metrics.log_loss(y, [0.9, 0.7]) == pytest.approx(0.2310177298, abs=1e-9)
    assert np.isnan(metrics.auc(y, [0.9, 0.7]))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_log_loss_is_never_clipped(dtype):
    assert metrics.log_loss([0, 1], np.array([1, 0.5], dtype)) == np.inf
    assert metrics.log_loss([1, 0], np.array([1, 0.5], dtype)) == pytest.approx(0.3465735903, abs=1e-9)
    assert metrics.log_loss([1, 0], [1e-30, 0.5]) == pytest.approx(34.8853499852, abs=1e-9)


def test_large_logits_keep_their_digits():
    audit = oddsmith.audit(y=[0, 1, 0, 1], logits=[40, 50, -900, -800])
    assert audit.metrics["log_loss"].value == pytest.approx(840 / 4)
    assert audit.metrics["auc"].value == 0.75
    assert audit.sample.ones.rows == 0


def test_a_column_near_one_does_not_hide_the_digits_of_the_other():
    assert metrics.log_loss([0], [[1e-20, 1.0]]) == pytest.approx(20 * np.log(10))


@pytest.mark.parametrize(
    ("score", "expected"),
    [
        ("brier", [0.185, 0.06, 0.125, 0.25]),
        ("log", [0.5108256238, 0.1642520335, 0.3465735903, 0.6931471806]),
    ],
)
def test_the_decomposition_survives_recalibration_to_zero_and_one(score, expected):
    parts = metrics.decompose([0, 1, 0, 1], [0.1, 0.4, 0.6, 0.9], score=score)
    found = [parts.score, parts.miscalibration, parts.discrimination, parts.uncertainty]
    assert found == pytest.approx(expected, abs=1e-9)
