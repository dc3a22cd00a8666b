import json
from functools import partial
from itertools import takewhile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import oddsmith
from oddsmith.workflow.fit import checking

fit = partial(oddsmith.fit, model="linear")
FIT = ("fit", "train.csv", "--model", "linear", "--target", "risk")
BAD = (*FIT, "--positive", "bad")


def log_loss(model):
    return model.audit.metrics["log_loss"].value


def test_fit_writes_a_model_and_its_report(run, folder, loans):
    loans(400).assign(loan_id=range(400), country="NZ").to_csv("train.csv", index=False)
    result = run(*BAD, "--cost-miss", 5, "--by", "purpose", "-o", "loans.json")
    assert result.code == 0
    for words in (
        "Saves",
        "400 unseen rows",
        "16.7%",
        "log loss",
        "'loan_id' (an id)",
        "'country' (constant)",
    ):
        assert words in result.out
    assert oddsmith.load("loans.json").inputs == ["amount", "age", "purpose"]
    assert "study" in Path("loans.html").read_text()


def test_without_a_report_the_model_is_the_same(run, folder, model):
    summary = json.loads(run(*BAD, "--cost-miss", 5, "--no-report", "--json", "-o", "quick.json").out)
    assert summary["wrote"] == ["quick.json"]
    assert not Path("quick.html").exists()
    assert model.audit is None
    quick = oddsmith.load("quick.json").record
    assert quick == fit("train.csv", "risk", positive="bad", cost_miss=5).record
    assert quick.predictor == model.record.predictor


def test_demo(run, folder):
    summary = json.loads(run("demo", "--json").out)
    assert summary["rows"] == 569
    assert summary["metrics"]["auc"]["value"] > 0.98
    assert all(Path(name).exists() for name in summary["wrote"])


def test_figures_do_not_flatter_a_model_of_noise():
    random = np.random.default_rng(0)
    model = fit(random.normal(size=(200, 60)), np.arange(200) % 2, C=100.0)
    assert log_loss(model) > np.log(2)


def test_groups_are_held_out_whole():
    """A person's rows share an outcome and a nickname, which tells nothing of other people."""
    person = np.arange(400) // 8
    rows = {"person": person, "nickname": [f"n{i}" for i in person], "y": person % 2}
    assert log_loss(fit(rows, "y", group="person", keep="nickname")) > 0.68
    del rows["person"]
    assert log_loss(fit(rows, "y", keep="nickname")) < 0.2


def test_later_rows_are_predicted_from_earlier_ones_only():
    """Each month has its own outcome, which earlier months do not tell."""
    day = np.random.default_rng(0).permutation(360)
    rows = {
        "on": np.datetime64("2024-01-01") + day,
        "month": [f"m{i}" for i in day // 30],
        "y": day // 30 % 2,
    }
    model = fit(rows, "y", time="on")
    assert model.inputs == ["month"]
    assert model.audit.rows == 300
    assert log_loss(model) > 0.68


@pytest.mark.parametrize("tested", [False, True])
def test_periods_are_named_by_the_calendar_and_are_not_all_pooled(tested):
    """At one row a day, every day and week is too small to judge, so the months are shown."""

    def half_year(start, seed):
        x, noise = np.random.default_rng(seed).normal(size=(2, 180))
        return {"on": np.datetime64(start) + np.arange(180), "x": x, "y": x + 1.7 * noise > 0}

    test = half_year("2024-07-01", 1) if tested else None
    model = fit(half_year("2024-01-01", 0), "y", time="on", test=test)
    months = {"2024-08", "2024-09"} if tested else {"2024-04", "2024-05"}
    assert months <= {period.name for period in model.audit.periods}


def test_a_test_table_is_what_is_judged(loans):
    test = loans(300, seed=1)
    model = fit(loans(400), "risk", positive="bad", test=test.assign(risk=test.risk.str.upper() + "."))
    prob = model.predict_proba(test)[np.arange(300), (test.risk == "bad").astype(int)]
    assert log_loss(model) == pytest.approx(-np.log(prob).mean())


def test_a_large_table_is_checked_on_one_share(loans, monkeypatch):
    monkeypatch.setattr(checking, "MANY_ROWS", 400)
    monkeypatch.setattr(checking, "ENOUGH_EVENTS", 10)
    assert fit(loans(400), "risk", positive="bad").audit.rows == 80


def test_down_sampling_reaches_the_probabilities_and_the_figures(loans):
    everyone = loans(20_000)
    sample = everyone[(everyone.risk == "bad") | (np.arange(20_000) % 20 == 0)]
    model, rate = fit(sample, "risk", positive="bad", negatives_kept=0.05), np.mean(everyone.risk == "bad")
    assert model.predict_proba(everyone)[:, 1].mean() == pytest.approx(rate, abs=0.02)
    assert model.audit.predicted == pytest.approx(rate, abs=0.02)


def test_a_class_with_one_row_and_tiny_tables_are_checked(loans):
    frame = loans(60)
    frame.loc[0, "purpose"] = "boat"
    assert np.isfinite(log_loss(fit(frame, "purpose")))
    assert fit({"x": [1, 2, 3, 4], "y": [0, 0, 0, 1]}, "y").audit.verdict == "too_few"


@pytest.mark.parametrize(
    ("change", "arguments", "message"),
    [
        ({}, (*FIT[:-1], "rsk"), "Did you mean 'risk'"),
        ({}, FIT, "--positive"),
        ({}, (*FIT, "--positive", "awful"), "has no label 'awful'"),
        ({"risk": "bad"}, BAD, "'bad' in every row"),
        ({"risk": ["bad", "good", None, "bad"] * 100}, BAD, "Row 3 of column 'risk' in train.csv is empty"),
        ({}, (*FIT[:-1], "amount"), "different values"),
        ({"w": [1, -1] * 200}, (*BAD, "--weight", "w"), "Row 2 of column 'w' in train.csv is negative"),
        ({"w": 0}, (*BAD, "--weight", "w"), "zero in every row"),
        ({}, (*BAD, "--cost-miss", "-5"), "negative"),
        ({}, (*BAD, "--cost-miss", "nan"), "cost_miss"),
        ({}, (*BAD, "--cost-miss", "age"), "column 'age' in train.csv is empty"),
        ({"amount": [1, np.inf] * 200}, BAD, "Row 2 of column 'amount' in train.csv is infinite"),
        ({}, (*BAD, "--drop", "*"), "No column"),
        ({}, (*BAD, "--loss", "u**2"), "calibrated"),
        ({"n": [1, 2.5] * 200}, (*BAD, "--count", "n"), "Row 2 of column 'n' in train.csv is 2.5"),
        ({}, (*BAD, "--negatives-kept", 2), "negatives_kept"),
        ({}, (*BAD, "--test", "absent.csv"), "no file absent.csv"),
        ({}, (*BAD, "--report", "train.csv"), "is an input"),
    ],
)
def test_bad_input_is_explained_and_changes_nothing(run, folder, loans, change, arguments, message):
    loans(400).assign(**change).to_csv("train.csv", index=False)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    result = run(*arguments)
    assert (result.code, result.out) == (2, "")
    assert message in result.err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_german_credit_costs_less_than_refusing_everyone(data):
    frame = pd.read_csv(data / "tables/german_credit_tidy.csv")
    model = oddsmith.fit(frame[:700], "risk", positive="bad", cost_miss=5, cost_false_alarm=1, report=False)
    refused, bad = model.decide(frame[700:]) == "bad", frame.risk[700:] == "bad"
    assert np.mean(5 * (bad & ~refused) + (~bad & refused)) <= 0.60


@pytest.mark.parametrize(
    ("name", "options", "most"),
    [
        (
            "tables/adult_train.csv.gz",
            "--no-header --target column15 --positive >50K --test tables/adult_test.csv.gz",
            0.33,
        ),
        # Judged on its last sixth, where the earlier rows' base rate scores 1.02.
        ("tables/bank_additional_full.csv.gz", "--target y --positive yes --drop duration", 1.02),
        ("tables/mammography.csv", "--no-header --target column7", 0.07),
        ("text/sms_spam.tsv", "--names label,message --target label --positive spam --text message", 0.07),
        ("text/sms_spam_counts.svm", "", 0.07),
    ],
)
def test_untidied_public_files_fit_and_predict(run, data, tmp_path, monkeypatch, name, options, most):
    monkeypatch.chdir(data)
    model, options = tmp_path / "model.json", options.split()
    summary = json.loads(run("fit", name, *options, "--model", "linear", "--json", "-o", model).out)
    assert summary["metrics"]["log_loss"]["value"] < most
    reading = list(takewhile("--target".__ne__, options))
    scored = json.loads(run("predict", model, name, *reading, "--json", "-o", tmp_path / "out.csv").out)
    assert scored["rows"] == summary["model"]["rows"]


def test_the_check_does_not_refuse_a_loss_that_the_fit_accepted():
    random = np.random.default_rng(8)  # hinge falls well behind logistic in one fold of these rows
    x = random.normal(size=(300, 3))
    y = (random.random(300) < 1 / (1 + np.exp(1.5 - x[:, 0]))).astype(int)
    checked, plain = (oddsmith.fit(x, y, model="linear", loss="hinge", report=one) for one in (True, False))
    np.testing.assert_array_equal(checked.predict_proba(x), plain.predict_proba(x))


def test_the_column_of_zeros_is_the_one_named():
    table = {"x": [1, 2, 3, 4], "y": [0, 1, 0, 1], "amount": [1, 2, 1, 2], "seen": [0, 0, 0, 0]}
    with pytest.raises(oddsmith.InputError, match="'seen' is zero in every row"):
        oddsmith.fit(table, "y", weight="amount", count="seen")
