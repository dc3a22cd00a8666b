"""What drives a model, its equation, its protected columns, and the record of how it was made."""

import dataclasses
import datetime
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import oddsmith
from oddsmith import progress
from oddsmith.arrays import logit
from oddsmith.data.dataset import Dataset
from oddsmith.inspection import drivers
from oddsmith.learners.registry import LEARNERS
from oddsmith.tables.reading import read
from tests.learners.tables import table


def fit(frame, **options):
    return oddsmith.fit(frame, "y", **{"model": "linear", "report": False} | options)


def banded(rows=3000):
    """Twenty bands, of which the two rarest have the only strong effects, and fourteen other columns."""
    random = np.random.default_rng(0)
    band = random.choice(20, rows, p=[0.053] * 18 + [0.023] * 2)
    frame = pd.DataFrame(random.normal(size=(rows, 14))).add_prefix("x")
    y = random.logistic(size=rows) < 2.5 * (band == 18) - 2.5 * (band == 19)
    return frame.assign(band=[f"band {one}" for one in band], y=y)


def test_every_level_and_column_is_given_and_the_page_shows_the_strongest():
    model = fit(banded(), report=True)
    columns, page = model.audit.to_dict()["drivers"]["columns"], model.audit.to_html()
    assert len(columns) == 15 and len(columns[0]["effects"]) == 19
    for shown in (page, repr(model.summary())):
        assert "band 18 against" in shown and "band 19 against" in shown
    assert "the 12 strongest of 19 effects" in page and "the 12 most important" in page
    assert all(f"x{column}" in page.partition("15 inputs:")[2].partition("</p>")[0] for column in range(14))


def test_each_picture_can_be_drawn_after_another():
    model = fit(frame := table("straight"))
    bars = oddsmith.plots.importance(model.summary(frame), Figure().add_subplot())
    assert bars.get_yticklabels()[0].get_text() == "a"
    why = model.explain(frame[:2])
    steps = oddsmith.plots.reasons(why, Figure().add_subplot(), row=1, most=2)
    assert why.base + sum(bar.get_width() for bar in steps.patches) == pytest.approx(why.log_odds[1])


def test_importance_is_the_spread_of_a_columns_term():
    frame = table("straight")
    model = fit(frame, coefficients=True)
    slope = model.coefficients.effects[0].coefficient
    assert model.summary(frame).columns[0].importance == pytest.approx(slope * frame.a.std(ddof=0))


def test_a_column_past_the_budget_is_said_to_be_left_out_and_can_be_asked_for(monkeypatch):
    monkeypatch.setattr(drivers, "PROBES", 100)
    model = fit(frame := banded(600), model="trees")
    summary = model.summary(frame)
    last = summary.columns[-1]
    assert last.curve is None and "3 least important columns" in " ".join(summary.notes)
    assert model.summary(frame, columns=last.column).columns[-1].curve is not None


@pytest.mark.parametrize("model", [name for name in LEARNERS if name != "linear"])
def test_a_curve_is_smooth_and_quotes_no_row_and_its_band_holds_the_truth(model):
    frame = table("curved", 1500)[["a", "kind", "y"]]
    record = fit(frame, model=model).record
    rows = Dataset(record.encoder.encode(read(frame)), frame.y.to_numpy(int), 2)
    curve = (
        drivers.find_drivers(record.predictor, record.encoder, rows, record.classes, None).columns[0].curve
    )
    values, (ratios,) = np.array(curve.values), curve.odds_ratios
    assert np.count_nonzero(np.diff(np.sign(np.diff(ratios)))) <= 3  # as the truth turns
    assert not np.isin(values.round(6), frame.a.round(6)).any()
    assert sum(curve.rows) == len(frame)
    truth = np.exp(2 * np.cos(2 * values) - 2 * np.cos(2 * frame.a.median()))
    assert np.mean((np.array(curve.low[0]) <= truth) & (truth <= curve.high[0])) >= 0.8


@pytest.mark.parametrize("classes", [2, 3])
def test_the_equation_is_that_of_statsmodels(classes):
    frame = table("straight", 800)[["a", "c", "kind", "y"]].assign(a=lambda f: 50 + 20 * f.a)
    frame["y"] = frame.y.astype(int) + (classes == 3) * frame.y * (np.arange(800) % 3 == 0)
    effects = fit(frame, model="auto", penalty="none", coefficients=True).coefficients.effects
    base = frame.kind.mode()[0]
    x = pd.DataFrame({"a": frame.a, "c": frame.c.fillna(frame.c.mean()), "empty": frame.c.isna()})
    x = x.join(pd.get_dummies(frame.kind).drop(columns=base)).assign(one=1).astype(float)
    peer = sm.MNLogit(frame.y, x).fit(disp=0)
    # Statsmodels sets each class against the first, and we against the mean of all.
    contrast = np.kron(np.eye(1) if classes == 2 else (np.eye(3) - 1 / 3)[:, 1:], np.eye(6))
    errors = np.sqrt(np.diag(contrast @ peer.cov_params().to_numpy() @ contrast.T))
    assert_allclose([one.coefficient for one in effects], contrast @ peer.params.T.values.ravel(), atol=1e-4)
    assert_allclose([one.standard_error for one in effects], errors, rtol=1e-3)
    assert effects[3].name == f"kind = {x.columns[3]} (against {base})" and effects[5].name == "(intercept)"


def test_the_written_equation_gives_the_predictions_at_the_stated_base_rate(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (frame := table("straight")[["a", "b", "y"]]).to_csv("rows.csv", index=False)
    options = "--penalty", "none", "--coefficients", "terms.csv", "--base-rate", 0.02, "--no-report"
    assert "terms.csv" in run("fit", "rows.csv", "--target", "y", *options).out
    terms = pd.read_csv("terms.csv", index_col="term")
    own = frame[["a", "b"]] @ terms.coefficient[["a", "b"]] + terms.coefficient["(intercept)"]
    assert_allclose(own, logit(oddsmith.load("model.json").predict_proba(frame)[:, 1]), atol=1e-9)
    assert_allclose(np.log(terms.high / terms.odds_ratio), 1.959964 * terms.standard_error, rtol=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"penalty": "l1"}, "'auto' or 'none'"),
        ({"penalty": "none", "C": 1.0}, "Give one"),
        ({"coefficients": True, "model": "trees"}, "for the linear model"),
        ({"coefficients": True, "loss": "squared_hinge"}, "not log odds"),
    ],
)
def test_an_equation_that_cannot_be_had_is_refused(options, message):
    with pytest.raises(oddsmith.InputError, match=message):
        fit(table("straight"), **options)


def test_the_summary_lists_the_inputs_and_says_that_subgroups_and_costs_are_among_them(run, tmp_path):
    table("straight").assign(loan=lambda f: 1 + f.d**2).to_csv(path := tmp_path / "rows.csv", index=False)
    options = "--by", "kind", "--cost-miss", "loan", "--model", "linear", "-o", tmp_path / "model.json"
    out = run("fit", path, "--target", "y", *options).out
    assert "a, b, c, d, kind, loan\n" in out
    for shown in (out, (tmp_path / "model.html").read_text()):
        assert "kind, which you named for subgroups, is also an input" in shown
        assert "loan, which you named for costs, is also an input" in shown


def test_a_protected_column_is_no_input_and_its_stand_ins_are_named():
    random, frame = np.random.default_rng(1), table("straight", 1000)
    frame["sex"] = np.where(frame.d**2 + random.normal(size=1000) > 1, "f", "m")  # with no correlation
    frame["age"] = 40 + 10 * (frame.kind == "q") + 5 * random.normal(size=1000)
    frame["faith"] = random.choice(list("xyz"), 1000)
    model = fit(frame, protected="sex,age,faith", by="sex:kind", keep="sex", report=True)
    assert sorted(model.inputs) == ["a", "b", "c", "d", "kind"]
    assert {group.column for group in model.audit.protected} == {"sex", "age", "faith"}
    assert "sex:kind" in {group.column for group in model.audit.subgroups}
    found = model.audit.to_dict()["stand_ins"]
    assert [(one["protected"], one["column"]) for one in found] == [("age", "kind"), ("sex", "d")]
    assert found[0]["correlation"] == pytest.approx(
        frame.age.rank().corr(1.0 * (frame.kind == "q")), abs=0.01
    )
    assert "sex is not an input, but d stands in for it" in model.audit.to_html()


def test_the_file_records_how_it_was_made_and_no_path(tmp_path):
    (frame := table("straight").round(4)).to_csv(path := tmp_path / "alice.csv", index=False)
    fit(path, drop="d", seed=3).save(tmp_path / "model.json")
    text = Path(tmp_path, "model.json").read_text()
    assert "alice" not in text
    saved = json.loads(text)["content"]["provenance"]
    assert saved["version"] == oddsmith.__version__ and saved["inputs"] == ["a", "b", "c", "kind"]
    assert saved["options"].items() >= {"drop": ["d"], "seed": 3, "target": "y", "model": "linear"}.items()
    loaded = oddsmith.load(tmp_path / "model.json").record.provenance
    assert abs(datetime.date.fromisoformat(loaded.date) - datetime.date.today()).days <= 1
    assert dataclasses.replace(loaded, date="2000-01-01") == fit(frame, drop="d", seed=3).record.provenance
    frame.loc[5, "a"] += 0.001
    assert fit(frame, drop="d", seed=3).record.provenance.sha256 != saved["sha256"]


def test_the_progress_of_a_fit_only_advances():
    with progress.listening((heard := []).append, (shares := []).append):
        fit(table("straight", 100), report=True)
    assert shares == sorted(shares) and shares[0] == 0 and 0.9 < shares[-1] <= 1
    assert "Check 2 of 5. Fitting the linear model" in heard


def test_with_no_penalty_a_level_of_one_outcome_is_named_but_one_in_a_fold_alone_stops_nothing():
    frame = table("straight")
    frame.loc[frame.index[frame.y][:9], "kind"] = "sure"
    with pytest.raises(oddsmith.InputError, match="separated along 'kind'"):
        fit(frame, penalty="none")
    frame.loc[frame.index[~frame.y][0], "kind"] = "sure"
    assert fit(frame, penalty="none", report=True).audit.metrics["auc"].value > 0.7


@pytest.mark.parametrize("model", ["additive", "trees"])
def test_the_curve_and_the_contributions_of_a_rising_column_only_rise(model):
    fitted = fit(frame := table("straight"), model=model, rising="a")
    (ratios,) = fitted.summary(frame).columns[0].curve.odds_ratios
    why = fitted.explain(frame.iloc[[0] * 50].assign(a=np.linspace(-3, 3, 50)))
    for heights in (np.log(ratios), why.contributions[:, 0]):
        assert np.diff(heights).min() > -1e-9 and np.ptp(heights) > 1


def test_a_model_of_the_base_rate_claims_no_intervals():
    frame = table("straight", 200).assign(y=np.arange(200) % 2)[["a", "y"]]
    frame["a"] = frame.a.to_numpy()[::2].repeat(2)
    summary = fit(frame, model="auto").summary(frame)
    assert summary.headline == "No column stands out."
    assert summary.columns[0].effects[0].low is None
