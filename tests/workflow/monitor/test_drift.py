import json
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import pytest

import oddsmith
from oddsmith import InputError, monitor
from oddsmith.data.ranges import FEWEST_ROWS
from oddsmith.workflow.model import Model

CHANGES = [
    ("age", lambda rows: 40, "stuck"),
    ("amount", lambda rows: 0, "stuck"),
    ("region", lambda rows: "north", "stuck"),
    ("rate", lambda rows: np.nan, "emptied"),
    ("region", lambda rows: rows.region.replace("north", "N"), "new_levels"),
    ("amount", lambda rows: rows.amount * 100, "changed_unit"),
    ("amount", lambda rows: rows.amount / 1000, "changed_unit"),
    ("age", lambda rows: rows.age * 12, "changed_unit"),
    ("rate", lambda rows: rows.rate / 100, "changed_unit"),
    ("rate", lambda rows: rows.rate - 3.5, "lower"),
    ("rate", lambda rows: rows.rate - 4.5, "lower"),  # a tenth on average, but with its old spread
    ("amount", lambda rows: rows.amount * 2.2, "higher"),
]


@pytest.mark.parametrize(("column", "changed", "kind"), CHANGES)
def test_each_kind_of_change_is_told_apart(model, loans, column, changed, kind):
    watch = monitor(data=loans(1000, 2).assign(**{column: changed}), using=model)
    assert (watch.drifted, watch.columns[0].worst.kind, watch.problem) == ([column], kind, True)


@pytest.mark.parametrize("rows", [1, 5, 30, 200, 5000])
def test_rows_like_the_training_rows_have_not_changed(model, loans, rows):
    assert [monitor(data=loans(rows, seed), using=model).columns for seed in range(5)] == [[]] * 5


def test_psi_is_the_textbook_one_less_its_noise(model, loans):
    rows = loans(1000, 3).assign(region=["north"] * 600 + ["south"] * 300 + ["east"] * 100)
    shares = np.array([0.6, 0.3, 0.1])
    assert monitor(data=rows, using=model).periods[0].psi["region"] == pytest.approx(
        (shares - 1 / 3) @ np.log(3 * shares), rel=0.05
    )
    small = [monitor(data=loans(200, seed), using=model).periods[0].psi["age"] for seed in range(20)]
    assert np.mean(small) < 0.02  # and about 11 / 200 without the allowance


def test_inputs_are_ranked_by_their_effect_and_one_with_none_is_no_problem(model, loans):
    rows = loans(1000, 4)
    harmless = monitor(data=rows.assign(noise=rows.noise + 5), using=model)
    assert (harmless.drifted, harmless.problem, harmless.columns[0].worst.column) == ([], False, "noise")
    watch = monitor(data=rows.assign(noise=0, rate=rows.rate + 0.2, age=75), using=model)
    assert watch.drifted == ["age", "rate"]
    stuck, found = rows.assign(age=75), watch.columns[0].worst
    moved = np.abs(model.predict_proba(stuck) - model.predict_proba(rows)).mean()
    assert found.probability_moved == pytest.approx(moved, rel=0.2)
    assert found.decisions_changed == pytest.approx(
        np.mean(model.decide(stuck) != model.decide(rows)), rel=0.2
    )


def test_small_changes_matter_once_they_add_up():
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.normal(size=(20_000, 8)), columns=list("abcdefgh"))
    y = random.logistic(size=len(rows)) < 0.15 * rows.sum(axis=1)
    model, new = oddsmith.fit(rows, y, model="linear", report=False), rows[:1000]
    assert not monitor(data=new.assign(a=new.a + 1), using=model).problem
    assert monitor(data=new + 1, using=model).problem


def test_as_many_new_codes_as_training_foretells_are_no_change():
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"shop": random.zipf(1.3, 4000) % 10**6, "x": random.normal(size=4000)})
    y = random.logistic(size=2000) < rows.x[:2000].to_numpy()
    model = oddsmith.fit(rows[:2000], y, categorical="shop", model="linear", report=False)
    assert np.mean(~rows.shop[2000:].isin(rows.shop[:2000])) > 0.1
    assert monitor(data=rows[2000:], using=model).columns == []


def test_a_broken_input_is_to_be_checked_before_any_repair(model, loans):
    watch = monitor(data=loans(2000, 2).assign(amount=0), using=model, y="risk")
    assert watch.change.faulty == ["amount"]
    assert dict(watch.lines())["Repair"].startswith("First check the export of amount")


def test_later_dates_and_stated_down_sampling_are_no_drift(loans):
    rows = loans(12_000, 5).drop(columns="p")
    sampled = rows[(rows.risk == "bad") | (rows.index % 10 == 0)].sample(frac=1, random_state=0)
    model = oddsmith.fit(sampled, "risk", positive="bad", negatives_kept=0.1, model="linear", report=False)
    later = loans(3000, 6).assign(day=lambda rows: rows.day + pd.Timedelta(days=400))
    assert monitor(data=later, using=model, time="day").columns == []


def test_a_baseline_holds_no_rows_value_and_no_small_count(loans):
    rows = loans(60, 7).drop(columns=["p", "day"])
    rows["amount"] += 0.00123
    rows.loc[0, "rate"] = np.nan
    baseline = oddsmith.fit(rows, "risk", positive="bad", model="linear", report=False).record.baseline
    assert not {*baseline.numbers[0].edges, *baseline.numbers[0].typical} & {*rows.amount}
    assert {count for one in baseline.numbers for count in one.counts if count < FEWEST_ROWS} == {0, 2}


def test_a_file_with_no_baseline_is_told_how_to_get_one(model, loans):
    old, rows = Model(msgspec.structs.replace(model.record, baseline=None)), loans(500, 8).assign(age=40)
    watch = monitor(data=rows, using=old)
    assert (watch.drifted, watch.compares_inputs) == ([], False)
    assert "--baseline" in watch.notes[0]
    assert monitor(data=rows, using=old, baseline=loans(1000, 9)).drifted == ["age"]
    assert oddsmith.load(Path(__file__).parents[1] / "version_1" / "linear.json").record.baseline is None


def test_a_baseline_of_other_columns_is_refused(folder):
    saved = json.loads(Path("model.json").read_text())
    saved["content"]["baseline"]["categories"][0]["codes"][0] = 99
    Path("model.json").write_text(json.dumps(saved))
    with pytest.raises(InputError, match="baseline does not match"):
        oddsmith.load("model.json")


def test_predict_names_the_drift_of_its_table_and_leaves_the_rows_alone(folder, run, loans):
    loans(120, 10).assign(age=40, rate=5.5).to_csv("stuck.csv", index=False)
    out = run("predict", "model.json", "stuck.csv", "-o", "scored.csv").out
    assert "age is stuck at 40" in out
    assert "rate is stuck at 5.5" in out
    assert pd.read_csv("scored.csv").warning.isna().all()
    found = json.loads(run("predict", "model.json", "stuck.csv", "--json").out)["drift"]
    assert found == monitor(data="stuck.csv", using="model.json").to_dict()["periods"][0]["changes"]
    assert "Drift" not in run("predict", "model.json", "year.csv", "-o", "scored.csv").out
