import shlex

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import oddsmith
from oddsmith import InputError, monitor
from oddsmith.arrays import sigmoid, softmax


def predictions(rows, seed, truth=lambda z: z):
    random = np.random.default_rng(seed)
    z = random.normal(-2, 1.2, rows)
    return {"y": (random.random(rows) < sigmoid(truth(z))).astype(float), "prob": sigmoid(z)}


def after(row, changed):
    return lambda z: np.where(np.arange(len(z)) < row, z, changed(z))


def test_a_change_is_found_dated_and_priced():
    rows = predictions(30_000, 0, after(10_000, lambda z: z + np.log(2)))
    watch = monitor(**rows, cost_miss=5)
    assert 10_000 < watch.alarm < 11_500
    assert abs(watch.change.began - 10_000) < 400
    assert watch.change.remedy == "recalibrate"
    p, y = rows["prob"][10_000:], rows["y"][10_000:]
    true = 2 * p / (1 + p)
    cost = np.where(p >= 1 / 6, 1 - true, 5 * true)
    assert watch.change.damage.observed_cost == pytest.approx(np.where(p >= 1 / 6, 1 - y, 5 * y).mean())
    assert watch.change.damage.saving == pytest.approx(
        (cost - np.minimum(1 - true, 5 * true)).mean(), rel=0.15
    )


@pytest.mark.parametrize("factor", [1, 1.25, 0.8])
def test_odds_within_the_band_seldom_sound_it(factor):
    runs = [predictions(3000, seed, lambda z: z + np.log(factor)) for seed in range(20)]
    assert sum(monitor(**rows, by=np.arange(3000) % 20).alarm is not None for rows in runs) <= 1


@pytest.mark.parametrize(("slope", "remedy"), [(0.6, "recalibrate"), (0, "refit"), (-1, "refit")])
def test_a_model_that_no_longer_ranks_needs_a_refit(slope, remedy):
    change = monitor(**predictions(12_000, 1, after(2000, lambda z: -2 + slope * (z + 2)))).change
    assert (change.remedy, change.damage.slope) == (remedy, pytest.approx(slope, abs=0.1))


@pytest.mark.parametrize("branches", [2, 20])
def test_a_change_in_one_subgroup_is_named_and_needs_a_refit(branches):
    branch = np.arange(20_000) % branches
    watch = monitor(**predictions(20_000, 2, lambda z: z + 1.3 * (branch == 1)), by={"branch": branch})
    assert [one.name for one in watch.subgroups if one.alarm] == ["1"]
    assert "branch = 1" in watch.change.subgroups
    assert watch.change.remedy == "refit"


def test_a_measurement_is_cut_into_fifths_and_columns_may_be_crossed(model, stale):
    watch = monitor(data=stale.assign(even=stale.age % 2), using=model, y="risk", by="amount,region:even")
    assert pd.Series([one.column for one in watch.subgroups]).value_counts().to_dict() == {
        "region:even": 6,
        "amount": 5,
    }


def test_outcomes_that_come_early_are_not_judged_without_the_rest():
    rows, month = predictions(12_000, 3), np.arange(12_000) // 1000
    early = np.where((month >= 9) & (rows["y"] == 0), np.nan, rows["y"])
    for time in (month, None):
        watch = monitor(y=early, prob=rows["prob"], time=time)
        assert (watch.alarm, watch.judged, watch.rows) == (None, 9000, 12_000)


def test_rows_sorted_by_outcome_within_a_month_raise_no_alarm():
    frame = pd.DataFrame(predictions(12_000, 4)).assign(month=np.arange(12_000) // 3000)
    assert monitor(data=frame.sort_values("y"), y="y", prob="prob", time="month").alarm is None


def test_only_one_row_of_a_group_is_bet_on():
    rows = {name: np.repeat(values, 40) for name, values in predictions(300, 5).items()}
    assert monitor(**rows).alarm is not None
    assert monitor(**rows, groups=np.arange(12_000) // 40).alarm is None


def test_of_many_classes_the_likeliest_is_watched():
    random = np.random.default_rng(6)
    logits = random.normal(size=(4000, 5))
    y = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    fine = monitor(y=y, prob=softmax(logits))
    assert fine.alarm is None
    assert fine.observed.cost == pytest.approx(np.mean(y != logits.argmax(axis=1)))
    assert "top class right" in monitor(y=y, prob=softmax(2 * logits)).to_html()
    assert monitor(y=y, prob=softmax(2 * logits)).alarm < 1000


def test_certain_predictions_are_refuted_by_one_miss_and_not_by_none():
    y = np.arange(200) % 2
    assert monitor(y=y, prob=y).alarm is None
    assert monitor(y=np.append(y, 1), prob=np.append(y, 0)).alarm == 201


def test_expected_figures_match_simulated_outcomes():
    prob, random = predictions(1500, 7)["prob"], np.random.default_rng(7)
    expected, flagged = monitor(prob=prob, cost_miss=5).expected, prob >= 1 / 6
    outcomes = random.random((200, len(prob))) < prob
    costs = np.where(flagged, ~outcomes, 5 * outcomes).mean(axis=1)
    aucs = [roc_auc_score(y, prob) for y in outcomes]
    for estimate, seen in ((expected.cost, costs), (expected.auc, aucs)):
        assert estimate.value == pytest.approx(np.mean(seen), abs=estimate.standard_error / 4)
        assert estimate.standard_error == pytest.approx(np.std(seen), rel=0.15)
    assert expected.flagged == pytest.approx(flagged.mean())


def test_a_new_base_rate_is_estimated_and_not_applied(model, loans):
    frame = loans(30_000, 8)
    frame = frame[(frame.risk == "bad") | (np.arange(len(frame)) % 3 == 0)]
    expected = monitor(data=frame, using=model).expected
    assert expected.base_rate.value == pytest.approx(np.mean(frame.risk == "bad"), abs=0.03)
    assert expected.rate == pytest.approx(model.predict_proba(frame)[:, 1].mean())


def test_columns_of_classes_are_matched_by_their_names(stale):
    alarm, both = monitor(y=stale.risk == "bad", prob=stale.p).alarm, {"bad": stale.p, "good": 1 - stale.p}
    assert monitor(y=stale.risk, prob=pd.DataFrame(both), classes=["good", "bad"]).alarm == alarm
    assert monitor(y=stale.risk, prob=pd.DataFrame(both), classes="bad,good", positive="bad").alarm == alarm
    table = {"p_1": stale.p, "p_0": 1 - stale.p, "y": 1 * (stale.risk == "bad")}
    assert monitor(data=table, y="y", prob="p_*").alarm == alarm


def test_columns_are_matched_by_their_index(stale):
    y, prob = stale.risk == "bad", stale.p
    assert monitor(y=y, prob=prob.sample(frac=1, random_state=0)).alarm == monitor(y=y, prob=prob).alarm


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"y": ["good", "bad"], "prob": [0.1, 0.2]}, "which is positive"),
        ({"y": ["good", "bad"], "prob": [0.1, 0.2], "positive": "bda"}, "has no label 'bda'"),
        ({"y": [0, 1, 2], "prob": [0.1, 0.2, 0.3]}, "positive"),
        ({"y": [0, 1], "prob": [0.1, 20]}, r"outside \[0, 1\]"),
        ({"y": [0, 1], "prob": [0.1, np.nan]}, "Row 2 .* is empty"),
        ({"y": [0, 1, 1], "prob": [0.1, 0.2]}, "length|rows"),
        ({"y": ["a", "b"], "prob": [[0.1, 0.9], [0.2, 0.8]]}, "--classes"),
        ({"y": [], "prob": []}, "no rows"),
        ({"y": [0, 1]}, "using .* or predictions"),
        ({"y": "risk", "prob": [0.1]}, "the table as data"),
    ],
)
def test_bad_input_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        monitor(**given)


def test_a_label_that_the_model_never_saw_is_refused(model, stale):
    with pytest.raises(InputError, match=r"Row 3 .* 'pending'.* --missing"):
        monitor(data=stale.assign(risk=stale.risk.mask(stale.index == 2, "pending")), using=model, y="risk")


@pytest.mark.parametrize("using", [["--using", "model.json"], ["--prob", "p", "--positive", "bad"]])
def test_the_printed_repair_runs_and_lowers_the_cost(folder, run, loans, model, using):
    options = ["--target", "risk", "--cost-miss", 5, "--recent", "recent.csv", "--strict"]
    result = run("monitor", "year.csv", *using, *options)
    assert result.code == 1
    assert 2500 < len(pd.read_csv("recent.csv")) < 3400
    (command,) = (shlex.split(line) for line in result.out.splitlines() if "oddsmith calibrate" in line)
    assert run(*command[1:]).code == 0
    later = loans(20_000, 9, np.log(2))
    before, repaired = (
        monitor(data=later, using=one, y="risk") for one in (model, oddsmith.load(command[-1]))
    )
    assert repaired.alarm is None
    assert repaired.observed.cost < before.observed.cost


def test_the_report_keeps_the_users_text_as_text(model, stale):
    frame = stale.assign(tag="<script>$x$", rate=3.0)
    page = monitor(data=frame, using=model, y="risk", time="day", by="tag").to_html()
    assert page.count("<svg") == 3
    assert "<script>" not in page
    assert "&lt;script&gt;" in page


def test_the_models_own_column_of_outcomes_is_judged_unasked(model, stale):
    assert oddsmith.monitor(data=stale, using=model).alarm > 3000
    assert oddsmith.monitor(data=stale.drop(columns="risk"), using=model).alarm is None
