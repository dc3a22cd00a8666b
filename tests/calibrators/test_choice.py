"""`auto` leaves a good model alone, repairs a bad one, and does not flatter itself."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.metrics import log_loss

from oddsmith import calibrate
from oddsmith.calibrators.choice import CalibratorSearch
from oddsmith.calibrators.comparison import before_and_after
from oddsmith.calibrators.data import CalibrationData
from oddsmith.data.dataset import Dataset
from oddsmith.decisions import shift_prior


@pytest.mark.parametrize("classes", [2, 3])
def test_a_calibrated_model_is_left_alone(draw, classes):
    samples = [draw(600, classes, slope=1, bias=0, seed=seed) for seed in range(20)]
    assert sum(calibrate(y=y, logits=logits).method == "none" for logits, y in samples) >= 18


@pytest.mark.parametrize(
    ("classes", "slope", "bias", "simplest"),
    [(2, 0.5, 0, "temperature"), (2, 1, 1, "intercept"), (2, 0.5, 1, "platt"), (5, 0.5, 0, "temperature")],
)
def test_the_simplest_map_that_is_right_wins(draw, classes, slope, bias, simplest):
    logits, y = draw(4000, classes, slope=slope, bias=bias)
    fix = calibrate(y=y, logits=logits)
    assert (fix.method, fix.map.halfway) == (simplest, False)
    assert fix.comparison[simplest]["log_loss"] < fix.comparison["none"]["log_loss"]


def test_folds_do_not_flatter_a_map_that_learns_the_classes_shares():
    """Stratified folds would hide the cost of estimating 50 biases, and show a gain where there is a loss."""
    random = np.random.default_rng(0)
    y, logits = random.integers(50, size=1000), random.normal(0, 1e-3, (1000, 50))
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        assert calibrate(y=y, logits=logits, method="bias_temperature").comparison.gain["log_loss"].high < 0


def test_a_richer_map_wins_where_it_is_needed():
    random = np.random.default_rng(0)
    logits = random.normal(0, 3, 20_000)
    truth = expit(2 * np.tanh(2 * logits))
    fix = calibrate(y=random.random(len(truth)) < truth, logits=logits)
    assert np.abs(fix.predict(logits=logits) - truth).mean() < 0.015


def test_a_doubtful_repair_goes_half_way(draw):
    fixes = (calibrate(y=y, logits=z) for z, y in (draw(400, slope=0.7, bias=0, seed=s) for s in range(30)))
    fix = next(fix for fix in fixes if fix.map.halfway and fix.method == "temperature")
    at = np.linspace(-5, 5, 11)
    assert_allclose(fix.predict(logits=at), (expit(fix.map.slope * at) + expit(at)) / 2)
    assert "the mean of p and the model's own" in fix.equation


def test_few_events_never_buy_a_whole_repair_on_log_loss_alone():
    """A forest's votes: right on the whole, but for zeros that an event now and then proves wrong."""
    for seed in range(10):
        random = np.random.default_rng(seed)
        truth = expit(random.normal(-7, 3, 50_000))
        votes = random.binomial(100, truth) / 100
        fix = calibrate(y=random.random(1800) < truth[:1800], prob=votes[:1800])
        before, after = (
            np.mean((p - truth) ** 2 + truth * (1 - truth)) for p in (votes, fix.predict(prob=votes))
        )
        assert fix.method == "none" or fix.map.halfway
        assert after < 1.03 * before


def test_auto_is_never_certain_even_where_it_changes_nothing_else(draw):
    logits, y = draw(2000, slope=1, bias=0)
    fix = calibrate(y=y, prob=expit(logits).round(3))
    assert fix.method == "none"
    assert_allclose(fix.predict(prob=[0, 0.001, 0.3, 1]), [0.5 / 2001, 0.001, 0.3, 1 - 0.5 / 2001])


def test_a_wild_score_is_not_followed_to_certainty(draw):
    score, y = draw(1000, slope=0.1, bias=0)
    assert calibrate(y=y, scores=score).predict(scores=[1e9])[0] < 0.99


def test_the_reported_gain_owes_nothing_to_the_rows_that_measure_it(draw):
    logits, y = draw(600, slope=0.8, bias=0.2)
    folds = np.arange(600) % 5
    spoilt = np.where(folds == 3, 1 - y, y)
    honest, other = (
        before_and_after(
            CalibratorSearch(CalibrationData.of(Dataset(logits, labels, 2), "logits"), fold=folds)
        )
        for labels in (y, spoilt)
    )
    assert honest[3] == other[3]
    assert honest[0] != other[0]


def test_the_interval_of_the_gain_covers_the_true_gain(draw):
    fresh, outcomes = draw(200_000, seed=999)
    covered = 0
    for seed in range(30):
        logits, y = draw(1500, seed=seed)
        fix = calibrate(y=y, logits=logits, method="platt")
        true = np.mean((expit(fresh) - outcomes) ** 2 - (fix.predict(logits=fresh) - outcomes) ** 2)
        covered += fix.comparison.gain["brier"].low < true < fix.comparison.gain["brier"].high
    assert covered >= 26


@pytest.mark.parametrize(("rows", "classes"), [(500, 2), (20_000, 2), (500, 3)])
def test_the_score_of_doing_nothing_is_the_models_own(draw, rows, classes):
    logits, y = draw(rows, classes)
    weight, fix = np.linspace(1, 3, rows), calibrate(y=y, logits=logits, method="none")
    expected = log_loss(y, fix.predict(logits=logits), sample_weight=weight)
    comparison = calibrate(y=y, logits=logits, weight=weight, method="temperature").comparison
    assert comparison["none"]["log_loss"] == pytest.approx(expected, rel=3e-4)
    assert comparison.gain["log_loss"].before == pytest.approx(expected, rel=3e-4)


def test_copies_of_a_row_fool_the_choice_unless_they_are_grouped(draw):
    logits, y = draw(150, slope=1, bias=0)
    rows = {"y": y.repeat(20), "logits": logits.repeat(20)}
    assert calibrate(**rows).method != "none"
    grouped = calibrate(**rows, groups=[f"patient {row}" for row in np.arange(150).repeat(20)])
    assert grouped.method == "none"
    widths = [
        np.ptp([gain.low, gain.high])
        for gain in (
            calibrate(**given, method="platt").comparison.gain["brier"]
            for given in (rows | {"groups": np.arange(150).repeat(20)}, {"y": y, "logits": logits})
        )
    ]
    assert 0.5 < widths[0] / widths[1] < 2


def test_a_surveys_large_weights_do_not_pass_for_evidence(draw):
    logits, y = draw(400, slope=1, bias=0)
    assert calibrate(y=y, logits=logits, weight=np.full(400, 200_000)).method == "none"


def test_a_table_of_counts_is_split_case_by_case():
    prob, y = np.repeat([0.1, 0.3, 0.7, 0.9], 2), np.tile([0, 1], 4)
    fix = calibrate(y=y, prob=prob, count=[7000, 3000, 6000, 4000, 4000, 6000, 3000, 7000])
    assert_allclose(fix.predict(prob=[0.1, 0.3, 0.7, 0.9]), [0.3, 0.4, 0.6, 0.7], atol=0.01)


def test_in_time_order_only_earlier_rows_predict_later_ones(draw):
    logits, y = draw(600)
    days = np.random.default_rng(0).permutation(600)
    fix = calibrate(y=y, logits=logits, time=pd.Timestamp("2026-01-01") + pd.to_timedelta(days, "D"))
    folds = fix.context.search.folds
    for train, test in folds.splits(folds.all):
        assert days[np.isin(folds.fold, train)].max() < days[folds.fold == test].min()
    assert fix.comparison.rows == 400
    assert "4 periods in time order" in fix.to_dict()["held_out"]["how"]


def test_a_subgroup_that_the_repair_harms_is_named(draw):
    (wrong, y_wrong), (right, y_right) = draw(8000, slope=1, bias=2), draw(2000, slope=1, bias=0, seed=1)
    site = ["big"] * 8000 + ["small"] * 2000
    fix = calibrate(y=np.r_[y_wrong, y_right], logits=np.r_[wrong, right], by={"site": site})
    found = {group["name"]: (group["harmed"], group["rows"]) for group in fix.to_dict()["subgroups"]}
    assert found == {"big": (False, 8000), "small": (True, 2000)}


def test_balanced_probabilities_are_brought_back_to_the_base_rate():
    assert_allclose(shift_prior([0.5, 0.8], old=0.5, new=0.1), [0.1, 4 / 13], atol=1e-12)
    fix = calibrate(y=[0, 1] * 5, prob=[0.5] * 10, base_rate=0.1, method="intercept")
    assert_allclose(fix.predict(prob=[0.5, 0.8]), [0.1, 4 / 13], atol=1e-9)
    assert_allclose(fix.predict(prob=[0.5, 0.8], base_rate=0.5), [0.5, 0.8], atol=1e-9)


@pytest.mark.parametrize("offset", [0, np.log(20)], ids=["already corrected", "not corrected"])
def test_down_sampling_is_undone_once_whatever_the_model_did(offset):
    random = np.random.default_rng(0)
    truth = random.normal(-5, 1.5, 300_000)
    y = random.random(len(truth)) < expit(truth)
    kept = y | (random.random(len(y)) < 0.05)
    fix = calibrate(y=y[kept], logits=truth[kept] + offset, negatives_kept=0.05)
    assert fix.predict(logits=truth + offset).mean() == pytest.approx(y.mean(), rel=0.04)
    assert (fix.method == "none") == (offset == 0)


def test_many_classes_are_restated_for_a_stated_base_rate(draw):
    logits, y = draw(3000, 3)
    shares = [0.7, 0.2, 0.1]
    prob = calibrate(y=y, logits=logits, base_rate=shares, method="bias_temperature").predict(logits=logits)
    assert_allclose(np.average(prob, axis=0, weights=(shares / np.bincount(y))[y]), shares, atol=1e-3)
