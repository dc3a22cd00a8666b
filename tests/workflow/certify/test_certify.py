"""Certified rules against closed forms, a plain walk over every threshold, and a known truth."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit, softmax

from oddsmith import InputError, certify
from oddsmith.metrics.counts import pool
from oddsmith.workflow.certify.binomial import ThresholdTests, round_number_between


def scored(rows, seed=0):
    random = np.random.default_rng(seed)
    prob = expit(random.normal(-2, 2.2, rows))
    return random.random(rows) < prob, prob


def three_classes(rows, seed=0):
    random = np.random.default_rng(seed)
    prob = softmax(2.5 * random.normal(size=(rows, 3)) + [1, 0, -2], axis=1)
    return (random.random((rows, 1)) > prob.cumsum(axis=1)).sum(axis=1), prob


def test_recall_and_the_false_alarm_rate_are_order_statistics():
    y, prob = scored(2000)
    misses = stats.binom.ppf(0.05, y.sum(), 0.1) - 1
    assert (y & ~certify(y=y, prob=prob, recall=0.9).decide(prob=prob)).sum() == misses
    false_alarms = stats.binom.ppf(0.01, (~y).sum(), 0.02) - 1
    rule = certify(y=y, prob=prob, false_alarm_rate=0.02, confidence=0.99)
    assert (~y & rule.decide(prob=prob)).sum() == false_alarms


@pytest.mark.parametrize(("positives", "is_enough"), [(58, False), (59, True)])
def test_95_per_cent_with_95_per_cent_confidence_takes_wilks_59_cases(positives, is_enough):
    rule = certify(y=[0, 1], prob=[0.2, 0.8], count=[100, positives], recall=0.95)
    assert rule.certified is is_enough


@given(st.integers(0, 999), st.sampled_from([0.5, 0.7, 0.9]), st.sampled_from([1, 2, 9]))
def test_striding_stops_where_a_test_of_every_threshold_does(seed, precision, decimals):
    y, prob = scored(1500, seed)
    tests = ThresholdTests.of(pool(prob.round(decimals), y.view(np.int8)), 0.05, precision=precision)
    p_values = stats.binom.sf(tests.hits - 1, tests.hits + tests.false_alarms, precision)
    level, passed = 0, []
    for step, p_value in enumerate(p_values):
        level += 0.05 / 4 * tests._starts().count(step)
        level *= p_value <= level
        passed += [step] * bool(level)
    assert tests.certified().tolist() == passed


def test_a_score_that_falls_just_short_everywhere_is_seldom_certified():
    """The best threshold on the rows themselves reaches the target nearly every time."""
    random = np.random.default_rng(0)
    draws = ((random.random(500), (random.random(500) < 0.799).view(np.int8)) for _ in range(600))
    passed = [len(ThresholdTests.of(pool(*draw), 0.1, precision=0.8).certified()) > 0 for draw in draws]
    assert 0.01 < np.mean(passed) <= 0.1


def test_several_targets_share_the_chance_of_error():
    y, prob = scored(20_000)
    flagged = certify(y=y, prob=prob, precision=0.6, recall=0.6, false_alarm_rate=0.1).decide(prob=prob)
    for right, least in ((y[flagged], 0.6), (flagged[y], 0.6), (~flagged[~y], 0.9)):
        assert stats.binomtest(right.sum(), len(right), least, "greater").pvalue <= 0.025
    assert not certify(y=y, prob=prob, precision=0.8, recall=0.8).certified


def test_costs_choose_the_cheapest_certified_threshold():
    y, prob = scored(5000)
    lenient = certify(y=y, prob=prob, precision=0.4).threshold
    assert certify(y=y, prob=prob, precision=0.4, cost_miss=100).threshold < lenient + 0.02
    flagged = certify(y=y, prob=prob, precision=0.4, cost_miss=1).decide(prob=prob)
    assert (flagged != y).sum() == min(((prob >= cut) != y).sum() for cut in prob[prob > lenient])
    by_row = certify(y=y, prob=prob, precision=0.4, cost_miss=np.ones(5000))
    assert (by_row.decide(prob=prob) != y).sum() == (flagged != y).sum()


def test_too_few_rows_give_no_rule_and_the_number_that_would(tmp_path):
    table, count = {"y": [0, 1, 0, 1], "prob": [0.1, 0.1, 0.9, 0.9]}, np.array([90, 10, 3, 37])
    rule = certify(**table, count=count, precision=0.9)
    assert (rule.certified, rule.threshold) == (False, None)
    for use in (lambda: rule.decide(prob=[0.9]), lambda: rule.save(tmp_path / "rule.json")):
        with pytest.raises(InputError, match="Not certified"):
            use()
    times = -(-rule.rows_needed // 140)
    assert certify(**table, count=count * times, precision=0.9).certified
    assert not certify(**table, count=count * (times // 3), precision=0.9).certified
    assert certify(**table, count=count, precision=0.95).rows_needed is None


def test_down_sampling_is_undone_or_refused():
    table = {"y": [0, 1, 0, 1], "prob": [0.1, 0.1, 0.9, 0.9], "count": [9000, 1000, 1000, 9000]}
    assert not certify(**table, precision=0.5, negatives_kept=0.1).certified  # truly 9,000 of 19,000
    assert certify(**table, precision=0.4, negatives_kept=0.1).observed["precision"] == pytest.approx(9 / 19)
    assert certify(**table, recall=0.8, base_rate=0.01).certified
    for promise in ({"precision": 0.4, "base_rate": 0.01}, {"coverage": 0.9, "negatives_kept": 0.1}):
        with pytest.raises(InputError, match="down-sampling changed"):
            certify(**table, **promise)


def test_copies_within_a_group_add_no_evidence():
    y, prob = scored(1500)
    again = np.repeat(np.arange(1500), 5)
    once = certify(y=y, prob=prob, precision=0.7).threshold
    assert certify(y=y[again], prob=prob[again], groups=again, precision=0.7).threshold == once
    counted = certify(y=y, prob=prob, count=np.full(1500, 5), precision=0.7).threshold
    assert certify(y=y[again], prob=prob[again], precision=0.7).threshold == counted < once


def test_a_score_may_fall_as_the_risk_rises():
    y, prob = scored(3000)
    score = (850 - 500 * prob).round()
    rule = certify(y=y, scores=score, recall=0.9)
    same = certify(y=y, prob=(850 - score) / 500, recall=0.9, confidence=0.975)
    assert rule.decide(scores=score).tolist() == (score <= rule.threshold).tolist()
    assert rule.observed == same.observed
    assert "score <=" in repr(rule)


def test_each_group_gets_its_own_threshold_and_others_get_none():
    y, prob = scored(6000)
    region = np.where(np.arange(6000) % 2, "North", "south")
    prob = np.where(region == "south", prob / 10, prob)
    rule = certify(y=y, prob=prob, recall=0.8, by={"region": region})
    for name, threshold in rule.threshold.items():
        own = region == name
        assert threshold == certify(y=y[own], prob=prob[own], recall=0.8, confidence=0.975).threshold
    assert rule.decide(prob=[0.1, 0.1], by=[" north", "SOUTH"]).tolist() == [False, True]
    with pytest.raises(InputError, match="no rule was certified"):
        rule.decide(prob=[0.9], by=["east"])
    region[:20] = "east"
    short = certify(y=y, prob=prob, recall=0.8, by=region)
    assert (short.certified, [group.name for group in short.groups if group.threshold is None]) == (
        False,
        ["east"],
    )
    assert "NOT CERTIFIED" in short.to_html()


def test_abstaining_keeps_the_error_of_the_answers_under_the_limit():
    (y, prob), (new_y, new_prob) = three_classes(4000), three_classes(100_000, seed=1)
    answers = certify(y=y, prob=prob, max_error=0.05).decide(prob=new_prob)
    given = answers != "abstain"
    assert 0.03 < (answers[given] != new_y[given]).mean() <= 0.05


@pytest.mark.parametrize(("confidence", "rank"), [(None, 100), (0.9, stats.binom.ppf(0.1, 999, 0.1))])
def test_sets_keep_classes_from_the_conformal_order_statistic(confidence, rank):
    y, prob = three_classes(999)
    rule = certify(y=y, prob=prob, coverage=0.9, confidence=confidence)
    assert (rule.sets(prob=prob) == (prob >= np.sort(prob[np.arange(999), y])[int(rank) - 1])).all()
    size = np.interp(rule.observed["coverage"], rule.curve.rates["coverage"], rule.curve.reach)
    assert size == pytest.approx(rule.observed["set_size"], rel=0.01)


def test_sets_by_class_cover_the_rare_class_too():
    y, prob = three_classes(8000)
    overall, each = (certify(y=y, prob=prob, coverage=0.9, confidence=0.9, by=by) for by in (None, y))
    assert overall.sets(prob=prob)[y == 2, 2].mean() < 0.85
    for label, kept in enumerate(each.sets(prob=prob).T):
        assert (~kept[y == label]).sum() == stats.binom.ppf(0.1 / 3, (y == label).sum(), 0.1) - 1


def test_named_columns_may_come_in_any_order():
    y, prob = three_classes(500)
    frame = pd.DataFrame(prob, columns=["c", "a", "b"])
    rule = certify(y=np.array(["c", "a", "b"])[y], prob=frame, coverage=0.95)
    assert (rule.sets(prob=frame[["a", "b", "c"]]) == (prob >= rule.threshold)).all()
    assert rule.decide(prob=[[0.5, 0.5, 0.0]]).tolist() == ["c|a"]


def test_a_coverage_needs_enough_rows_for_its_order_statistic():
    y, prob = three_classes(18)
    assert certify(y=y, prob=prob, coverage=0.95).rows_needed == 19


@given(st.floats(0, 1), st.floats(0, 1))
def test_a_rounded_threshold_flags_the_same_rows(one, other):
    low, high = sorted([one, other])
    assert low < round_number_between(low, high) <= high or low == high


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "Say what to promise"),
        ({"precision": 0.9, "coverage": 0.9}, "Say what to promise"),
        ({"precision": 90}, "such as 0.9 for 90%"),
        ({"recall": 0.9, "confidence": 1}, "confidence is 1"),
        ({"recall": 0.9, "weight": [1, 2] * 10}, "weigh alike"),
        ({"recall": 0.9, "time": np.arange(20)}, "alike at all times"),
        ({"recall": 0.9, "by": [0, 1] * 10}, "is the outcome"),
        ({"recall": 0.9, "by": np.arange(20) / 7}, "Cut it into bands"),
    ],
)
def test_what_would_void_a_guarantee_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        certify(y=[0, 1] * 10, prob=[0.2, 0.8] * 10, **given)


@pytest.mark.parametrize("promise", ["precision", "recall", "false_alarm_rate", "max_error", "coverage"])
@pytest.mark.parametrize(("y", "prob"), [([0], [0.5]), ([0] * 99, [0.0] * 99), ([1] * 99, [1.0] * 99)])
def test_rows_of_one_class_get_an_answer_and_no_promise_about_the_other(y, prob, promise):
    rule = certify(y=y, prob=prob, **{promise: 0.5})
    assert rule.to_dict()["summary"].startswith("Certified" if rule.certified else "Not certified")
    if promise in (("false_alarm_rate",) if y[0] else ("precision", "recall")):
        assert not rule.certified
