"""Awkward rows give a finite, sensible map, and wrong ones an error that names the cause."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from oddsmith import InputError, calibrate
from oddsmith.calibrators import methods_for

RISING = [method for method in methods_for(2) if method not in ("none", "intercept")]


@pytest.mark.parametrize("method", sorted(set(methods_for(2)) - {"none", "temperature"}))
@pytest.mark.parametrize("value", [0.5, 0.0, 1.0, 0.3])
def test_constant_scores_give_the_base_rate(method, value):
    fix = calibrate(y=[0, 1, 0, 1], prob=[value] * 4, method=method)
    assert_allclose(fix.predict(prob=[value]), 0.5, atol=1e-9)
    assert any("same score" in note for note in fix.notes)


@pytest.mark.parametrize("method", RISING)
def test_a_score_that_points_the_wrong_way_is_flattened_and_reported(two_groups, method):
    with pytest.warns(UserWarning, match="wrong way"):
        fix = calibrate(y=1 - two_groups.y, prob=0.2 + 0.6 * two_groups.group, method=method)
    assert_allclose(fix.predict(prob=[0.2, 0.8]), 0.5, atol=0.06 if method == "venn_abers" else 1e-9)
    assert "wrong way" in fix.notes[0]


@pytest.mark.parametrize("method", ["temperature", "bias_temperature"])
def test_class_logits_that_point_the_wrong_way_are_flattened_and_reported(method):
    with pytest.warns(UserWarning, match="wrong way"):
        fix = calibrate(y=[0, 1, 2] * 4, logits=np.tile(-np.eye(3), (4, 1)), method=method)
    assert_allclose(fix.predict(logits=np.eye(3)), 1 / 3, atol=1e-9)


@pytest.mark.parametrize("method", ["temperature", "logistic", "platt", "beta", "quadratic", "spline"])
def test_separable_scores_get_platts_smoothed_labels(method):
    fix = calibrate(y=[0] * 8 + [1] * 8, logits=[-1] * 8 + [1] * 8, method=method)
    assert_allclose(fix.predict(logits=[-1, 1]), [1 / 10, 9 / 10], atol=1e-7)


@pytest.mark.parametrize("method", methods_for(3, "scores"))
def test_separable_class_logits_give_a_confident_but_finite_map(method):
    fix = calibrate(y=[0, 1, 2] * 10, logits=np.tile(np.eye(3), (10, 1)), method=method)
    assert np.all(np.abs(np.diag(fix.predict(logits=np.eye(3))) - 0.97) < 0.029)


@pytest.mark.parametrize("method", ["temperature", "logistic", "beta", "quadratic", "isotonic"])
def test_exact_zeros_and_ones_get_their_own_rates(two_groups, method):
    fix = calibrate(y=two_groups.y, prob=two_groups.group, method=method)
    assert_allclose(fix.predict(prob=[0, 1]), [1 / 4, 3 / 4], atol=1e-7)
    assert "8 of the rows came with a probability of exactly 0 or 1, 2 wrongly." in fix.notes
    assert fix.comparison.gain["log_loss"].before == np.inf


def test_one_wrong_zero_does_not_flatten_the_map(draw):
    logits, y = draw(1000, slope=1, bias=0)
    prob = expit(logits).round(2)
    y[np.flatnonzero(prob == 0)[0]] = 1
    assert calibrate(y=y, prob=prob, method="logistic").map.slope == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("method", [*methods_for(4), "auto"])
def test_a_class_with_no_rows_or_one_is_kept_possible(draw, method):
    logits, y = draw(200, 4)
    y[y >= 2] = 0
    y[0] = 2
    fix = calibrate(y=y, logits=logits, method=method)
    assert fix.predict(logits=np.eye(4)).min() > 1e-4
    assert "No row has the class 3" in fix.notes[-1]
    assert np.isfinite(fix.comparison.gain["log_loss"].after)


def test_one_event_is_enough_for_an_answer():
    fix = calibrate(y=[1] + [0] * 49, scores=np.linspace(1, 0, 50))
    assert 0.01 < fix.predict(scores=np.linspace(1, 0, 50)).mean() < 0.05


GOOD = {"y": [0, 1, 0, 1], "prob": [0.1, 0.4, 0.6, 0.9]}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": [1, 1, 1, 1]}, "only one class, 1"),
        ({"weight": [1, 0, 1, 0]}, "only one class, 0"),
        ({"y": [], "prob": []}, "no rows"),
        ({"y": ["a", "b", "a", "b"]}, "which is positive"),
        ({"y": [0, 1, 2, 1]}, "3 classes"),
        ({"prob": np.array([-2, 3, 0.5, 0.1])}, r"-2 in row 1, outside \[0, 1\].*--logits"),
        ({"prob": np.full((4, 2), 0.3)}, "sums to 0.6 in row 1"),
        ({"prob": np.array([0.1, np.nan, 0.6, 0.9])}, "missing in row 2"),
        ({"prob": [0.1, 0.4, 0.6]}, "lengths differ"),
        ({"logits": [1, 2, 3, 4]}, "Give one of"),
        ({"prob": None}, "Give one of"),
        ({"prob": None, "scores": [1, 2, np.inf, 4]}, "infinite in row 3"),
        ({"prob": None, "scores": [1, 2, 3, 1e300]}, "beyond 1e.100 in row 4"),
        ({"prob": None, "scores": [1, 2, 3, 4], "method": "none"}, "needs probabilities or logits"),
        ({"method": "sigmoid"}, "No method is called 'sigmoid'. Use auto, none, temperature"),
        ({"method": "vector"}, "does not take 2 classes"),
        ({"weight": [1, -1, 1, 1]}, "negative in row 2"),
        ({"count": [1, 2.5, 1, 1]}, "count is 2.5 in row 2"),
        ({"groups": [1, 1, 1, 1]}, "two groups"),
        ({"groups": [1, 2, None, 1]}, "groups is missing in row 3"),
        ({"groups": [1, 2]}, "lengths differ"),
        ({"time": [5, 5, 5, 5]}, "same time"),
        (
            {"time": pd.to_datetime(["2026-01-02", None, "2026-01-01", "2026-01-03"])},
            "time is missing in row 2",
        ),
        ({"negatives_kept": 0.1, "base_rate": 0.1}, "only one of them"),
        ({"y": pd.Series([0, 1, 0, 1]), "prob": pd.Series(GOOD["prob"], [1, 2, 3, 4])}, "different indexes"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_input_is_refused_by_name(change, message):
    with pytest.raises(InputError, match=message):
        calibrate(**GOOD | change)


@pytest.mark.parametrize(
    ("new", "message"),
    [
        ({"scores": [0.5]}, "fitted on prob"),
        ({"prob": [2.0]}, "outside"),
        ({"prob": [[0.2, 0.3, 0.5]]}, "3 columns"),
        ({}, "Give one of"),
    ],
)
def test_new_outputs_must_be_like_the_old(new, message):
    with pytest.raises(InputError, match=message):
        calibrate(**GOOD).predict(**new)


def test_rows_with_no_outcome_yet_are_counted_and_left_out(draw):
    logits, y = draw(200)
    site, given = np.arange(200) % 2, {"method": "platt"}
    fix = calibrate(y=[None] * 20 + list(y[20:]), logits=logits, by=site, **given)
    known = calibrate(y=y[20:], logits=logits[20:], by=site[20:], **given)
    assert (fix.map, fix.evidence.subgroups) == (known.map, known.evidence.subgroups)
    assert fix.notes == ["Left out 20 of the rows, which have no outcome yet."]
