import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import oddsmith
from oddsmith import InputError
from oddsmith.arrays import logit, sigmoid, softmax
from oddsmith.display.audit import sentences
from oddsmith.workflow.audit import HeldOut


def sample(rows, centre=0.0, seed=0):
    rng = np.random.default_rng(seed)
    score = rng.normal(centre, 1.5, rows)
    return (rng.random(rows) < sigmoid(score)).astype(int), score


def flat(value, path=""):
    if isinstance(value, dict | list | tuple):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {name: leaf for key, item in items for name, leaf in flat(item, f"{path}.{key}").items()}
    return {path: value}


@pytest.mark.parametrize(
    ("rows", "distort", "verdict", "words"),
    [
        (5000, lambda z: z, "ok", "face value"),
        (150, lambda z: z, "too_few", "too few rows"),
        (5000, lambda z: z / 0.6, "problem", "too extreme"),
        (5000, lambda z: z / 2, "problem", "too timid"),
        (5000, lambda z: -z, "problem", "wrong way round"),
        (5000, lambda z: z + 0.6, "problem", "too high"),
        (5000, lambda z: z - 0.6, "problem", "too low"),
        (5000, lambda z: 0 * z, "ok", "No clear gain"),
    ],
)
def test_the_verdict_names_the_fault(rows, distort, verdict, words):
    y, score = sample(rows)
    audit = oddsmith.audit(y=y, logits=distort(score))
    assert audit.verdict == verdict
    assert words in sentences.verdict(audit)


def test_hard_labels_are_not_probabilities_even_when_right_on_average():
    y = np.repeat([0, 0, 1, 1], [49_500, 200, 200, 100])
    audit = oddsmith.audit(y=y, prob=np.repeat([0, 1, 0, 1], [49_500, 200, 200, 100]))
    assert audit.verdict == "problem"
    assert "300 rows got a probability of exactly 1, 200 wrongly, so log loss is infinite" in repr(audit)


@pytest.mark.parametrize("events", [0, 5, 995, 1000])
def test_few_events_give_what_can_be_computed(events):
    audit = oddsmith.audit(y=np.arange(1000) < events, prob=np.full(1000, 0.5))
    assert audit.verdict == "too_few"
    assert audit.metrics["brier"].value == 0.25
    assert "TOO FEW TO TELL" in repr(audit)


def test_a_failing_subgroup_is_found_among_many_sound_ones():
    y, score = sample(40_000)
    branch = np.arange(len(y)) % 40
    assert oddsmith.audit(y=y, logits=score, by=branch).verdict == "ok"
    audit = oddsmith.audit(y=y, logits=score + 0.9 * (branch == 7), by={"branch": branch})
    assert audit.verdict == "problem"
    assert [group.name for group in audit.subgroups if group.check.verdict == "problem"] == ["7"]
    assert audit.subgroups[7].caught == pytest.approx((score + 0.9 >= 0)[(branch == 7) & (y == 1)].mean())


def test_intervals_widen_with_the_number_of_groups_tested():
    y, score = sample(2000)
    by = {"half": np.arange(2000) % 2}
    few, many = (
        oddsmith.audit(y=y, logits=score, by=columns).subgroups[0].check.figure
        for columns in (by, by | {"other": np.arange(2000) % 50})
    )
    assert many.low < few.low < few.high < many.high


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, dict])
def test_measurements_are_banded_and_tiny_groups_are_pooled(frame):
    y, score = sample(500)
    name = ["common"] * 470 + [None] * 20 + [f"person {i}" for i in range(10)]
    audit = oddsmith.audit(y=y, logits=score, by=frame({"age": np.linspace(20, 70, 500), "name": name}))
    assert [(group.name, group.rows) for group in audit.subgroups[5:]] == [
        ("common", 470),
        ("(empty)", 20),
        ("(small groups)", 10),
    ]
    assert [group.rows for group in audit.subgroups[:5]] == pytest.approx([100] * 5, abs=1)


def test_too_many_subgroups_are_refused():
    y, score = sample(100_010)
    with pytest.raises(InputError, match="limit is 10,000"):
        oddsmith.audit(y=y, logits=score, by=np.arange(len(y)) // 10)


@pytest.mark.parametrize("classes", [2, 4])
def test_counts_give_the_audit_of_the_repeated_rows(classes):
    rng = np.random.default_rng(0)
    count = rng.integers(4, size=400)
    prob, rival = rng.dirichlet(np.ones(classes), (2, 400))
    columns = {"y": rng.integers(classes, size=400), "by": rng.random(400), "prob": prob, "challenger": rival}
    if classes == 2:
        columns |= {"prob": prob[:, 1], "challenger": rival[:, 1]}
    repeated = oddsmith.audit(**{name: values.repeat(count, axis=0) for name, values in columns.items()})
    assert flat(oddsmith.audit(**columns, count=count).to_dict()) == pytest.approx(flat(repeated.to_dict()))


def test_costs_by_row_that_are_all_alike_equal_plain_costs():
    y, score = sample(800)
    plain, by_row = (oddsmith.audit(y=y, logits=score, cost_miss=miss) for miss in (4, np.full(800, 4)))
    for name in ("cost", "saving", "baseline_cost", "flagged", "caught"):
        assert flat(by_row.to_dict()["decision"][name]) == pytest.approx(
            flat(plain.to_dict()["decision"][name])
        )
    assert plain.decision.cost.value == pytest.approx(np.where(score >= logit(0.2), 1 - y, 4 * y).mean())
    assert by_row.regret["threshold"].value == pytest.approx(
        plain.decision.cost.value - plain.curves.cost.best.cost
    )


def test_a_threshold_alone_implies_its_costs_and_says_so():
    y, score = sample(300)
    assert "as if a miss costs 9, a false alarm 1" in repr(oddsmith.audit(y=y, logits=score, threshold=0.1))
    assert "no costs given, so every error costs 1" in repr(oddsmith.audit(y=y, logits=score))


@pytest.mark.parametrize(
    "options",
    [
        {"weight": np.ones(300)},
        {"negatives_kept": 0.5},
        {"base_rate": 0.1},
        {"held_out": HeldOut(refitted=True)},
        {"held_out": HeldOut(grouped=True)},
        {"held_out": HeldOut(time_ordered=True)},
    ],
)
def test_a_bound_whose_assumptions_fail_becomes_an_estimate(options):
    y, score = sample(300)
    kinds = [
        {found.kind for found in oddsmith.audit(y=y, logits=score, challenger=y, **given).regret.values()}
        for given in ({}, options)
    ]
    assert kinds == [{"bound"}, {"estimate"}]


def test_down_sampling_is_undone_in_every_figure():
    y, score = sample(200_000, centre=-4)
    kept = (y == 1) | (np.arange(len(y)) % 20 == 0)
    whole = oddsmith.audit(y=y, logits=score, cost_miss=10)
    for sampling in ({"negatives_kept": 0.05}, {"base_rate": y.mean()}):
        audit = oddsmith.audit(y=y[kept], logits=score[kept], cost_miss=10, **sampling)
        assert audit.verdict == "ok"
        for name in ("log_loss", "auc", "slope", "observed_expected"):
            assert audit.metrics[name].low < whole.metrics[name].value < audit.metrics[name].high
        assert audit.decision.cost.low < whole.decision.cost.value < audit.decision.cost.high


def test_many_classes_take_costs_and_a_challenger():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (20_000, 4))
    y, costs = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1), np.c_[1 - np.eye(4), np.full(4, 0.2)]
    audit = oddsmith.audit(y=y, logits=logits, costs=costs, challenger=y)
    assert audit.verdict == "ok"
    assert audit.decision.actions["4"] == pytest.approx((softmax(logits).max(axis=1) < 0.8).mean())
    assert (audit.decision.baseline, audit.decision.baseline_cost) == ("4", pytest.approx(0.2))
    assert audit.regret["challenger"].value == pytest.approx(audit.decision.cost.value)


def test_the_order_of_two_columns_does_not_choose_the_class_to_flag():
    columns = {"y": ["bad", "good"], "prob": [[0.8, 0.2], [0.3, 0.7]], "classes": ["bad", "good"]}
    assert oddsmith.audit(**columns, cost_miss=5, positive="bad").decision.flagged == 1
    with pytest.raises(InputError, match="which is positive"):
        oddsmith.audit(**columns, cost_miss=5)


EXTREMES = st.sampled_from([0, 1, 0.5, 1e-300, 1 - 1e-16, 1e-9, 0.2, 0.2 + 1e-16])
OPTIONS = [
    {},
    {"threshold": 0.999},
    {"cost_miss": 0},
    {"cost_false_alarm": 0},
    {"cost_miss": 1e12},
    {"capacity": 1},
]


@settings(max_examples=60)
@given(st.lists(st.tuples(st.booleans(), EXTREMES), min_size=1, max_size=12), st.sampled_from(OPTIONS))
def test_any_valid_rows_get_an_audit(rows, options):
    y, prob = np.array(rows).T
    audit = oddsmith.audit(y=y, prob=prob, by=y, protected=y, challenger=1 - prob, **options)
    assert "NaN" not in json.dumps(audit.to_dict())
    assert "nan" not in repr(audit)
    assert all(
        row["value"] is None or row["low"] is None or row["low"] <= row["value"] + 1e-9
        for row in audit.to_table()
    )
