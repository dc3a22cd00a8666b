"""A saved model goes into `audit` and `calibrate`, and one file comes out that keeps all it had."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import oddsmith
from oddsmith import InputError, calibrate
from oddsmith.decisions import shift_prior

MATRIX = "truth,approve,review,decline\ngood,0,40,150\nbad,amount,40,0\n"


@pytest.fixture
def recent(folder, loans):
    """Times have improved: half of the loans that would have gone bad did not."""
    frame = loans(3000, seed=3)
    frame.loc[::2, "risk"] = "good"
    frame.to_csv("recent.csv", index=False)
    return frame


def audited(**given):
    return oddsmith.audit(recalibration=None, **given)


def test_an_audit_using_a_model_is_that_of_its_probabilities_and_costs(model, recent):
    prob = model.predict_proba(recent)[:, 1]
    for given, own in (({}, {"cost_miss": 5}), ({"cost_false_alarm": 2}, {"cost_miss": 5})):
        expected = audited(y=recent.risk, prob=prob, positive="bad", **own, **given)
        found = audited(data=recent, y="risk", using=model, **given)
        assert (found.decision, found.metrics) == (expected.decision, expected.metrics)


def test_a_file_past_the_budget_is_scored_as_it_is_read(model, loans, folder):
    (many := loans(30_000, seed=4)).to_csv("many.csv", index=False)
    found = audited(data="many.csv", y="risk", using="model.json", memory="1MB")
    prob = model.predict_proba(many)[:, 1]
    brier = found.metrics["brier"]
    assert found.rows < 30_000
    assert brier.low < np.mean((prob - (many.risk == "bad")) ** 2) < brier.high


def test_recalibrating_keeps_the_costs_and_warnings_and_counts_what_changes(run, model, recent):
    done = run(
        "calibrate", "recent.csv", "--target", "risk", "--using", "model.json", "-o", "two.json", "--json"
    )
    before = model.predict_proba(recent)[:, 1]
    after = calibrate(y=recent.risk, prob=before, positive="bad").predict(prob=before)
    assert after.mean() < 0.7 * before.mean()
    assert json.loads(done.out)["decisions"]["changed"] == np.sum((before >= 1 / 6) != (after >= 1 / 6)) > 0
    recent.loc[0, "purpose"] = "boat"
    recent.to_csv("odd.csv", index=False)
    run("predict", "two.json", "odd.csv", "-o", "out.csv")
    scored = pd.read_csv("out.csv")
    assert_allclose(scored.probability[1:], after[1:], atol=1e-9)
    assert list(scored.decision == "bad") == list(scored.probability >= 1 / 6)
    assert list(scored.warning.fillna("")) == model.warnings(recent)
    assert "purpose" in scored.warning[0]


@pytest.mark.parametrize("first", ["model", "calibrator"])
def test_a_recalibrated_file_can_be_recalibrated(model, recent, loans, first):
    later, start = loans(3000, seed=5), model
    if first == "calibrator":
        start = calibrate(data=recent, y="risk", scores="amount", positive="bad", cost_miss=5)
    calibrate(data=recent, y="risk", using=start, method="beta").save("two.json")
    calibrate(data=later, y="risk", using="two.json", method="intercept").save("three.json")
    found = audited(data=later, y="risk", using="three.json")
    assert found.predicted == pytest.approx((later.risk == "bad").mean(), abs=1e-6)
    assert found.decision.threshold == 1 / 6


@pytest.fixture(scope="module")
def rare():
    random = np.random.default_rng(0)
    x = random.normal(size=60_000)
    frame = pd.DataFrame({"x": x, "y": random.random(len(x)) < expit(x - 4)})
    past, sample = (frame[frame.y | (random.random(len(x)) < 0.05)] for _ in range(2))
    return frame, sample, oddsmith.fit(past, "y", model="linear", negatives_kept=0.05, report=False)


@pytest.mark.parametrize("method", ["none", "logistic"])
@pytest.mark.parametrize("kept", [None, 0.05])
def test_down_sampling_is_allowed_for_exactly_once(run, tmp_path, rare, method, kept):
    frame, sample, model = rare
    fix = calibrate(data=sample if kept else frame, y="y", using=model, method=method, negatives_kept=kept)
    assert fix.classes == [False, True]
    fix.save(path := tmp_path / "two.json")
    prob = oddsmith.load(path).predict_proba(frame)[:, 1]
    assert prob.mean() == pytest.approx(frame.y.mean(), rel=0.06)
    assert_allclose(prob, fix.predict(prob=model.predict_proba(frame)[:, 1]), atol=1e-9)
    even = oddsmith.load(path).predict_proba(frame, base_rate=0.5)[:, 1]
    assert_allclose(even, shift_prior(prob, old=frame.y.mean(), new=0.5), atol=0.02)
    frame[:5].to_csv(tmp_path / "new.csv", index=False)
    assert "twice" in run("predict", path, tmp_path / "new.csv", "--negatives-kept", 0.05).err


def test_rows_that_look_down_sampled_cannot_undo_the_correction_unsaid(rare):
    _, sample, model = rare
    with pytest.raises(InputError, match="Say how they were sampled"):
        calibrate(data=sample, y="y", using=model)
    fix = calibrate(data=sample, y="y", using=model, negatives_kept=1, method="intercept")
    assert fix.model.predict_proba(sample)[:, 1].mean() == pytest.approx(sample.y.mean())


def test_many_classes_keep_their_order_and_base_rate(loans):
    frame = loans(600)
    model = oddsmith.fit(
        loans(600, seed=1), "purpose", model="linear", base_rate=[0.6, 0.3, 0.1], report=False
    )
    fix = calibrate(data=frame, y="purpose", using=model, base_rate=[0.6, 0.3, 0.1], method="vector")
    assert_allclose(fix.model.predict_proba(frame), fix.predict(prob=model.predict_proba(frame)), atol=1e-9)


def test_a_cost_matrix_may_name_columns_in_every_command(run, recent):
    Path("costs.csv").write_text(MATRIX)
    fitting = (
        "train.csv",
        "--target",
        "risk",
        "--positive",
        "bad",
        "--model",
        "linear",
        "--costs",
        "costs.csv",
    )
    assert run("fit", *fitting, "-o", "one.json").code == 0
    using = ("recent.csv", "--target", "risk", "--using")
    assert run("calibrate", *using, "one.json", "-o", "two.json", "--report", "two.html").code == 0
    run("predict", "two.json", "recent.csv", "-o", "out.csv")
    scored = pd.read_csv("out.csv")
    risk, bad = scored.probability, scored.risk == "bad"
    expected = pd.DataFrame({"approve": risk * scored.amount, "review": 40, "decline": (1 - risk) * 150})
    assert list(scored.decision) == list(expected.idxmin(axis=1))
    assert scored.decision.nunique() > 1
    paid = np.select(
        [scored.decision == "approve", scored.decision == "review"], [bad * scored.amount, 40], ~bad * 150
    )
    decision = json.loads(run("audit", *using, "two.json", "--json").out)["decision"]
    assert decision["cost"]["value"] == pytest.approx(paid.mean())
    assert decision["baseline_cost"] == pytest.approx(40)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"prob": "amount"}, "Leave out prob"),
        ({"positive": "good"}, "second is positive"),
        ({"using": object()}, "Give a model"),
        ({"using": "absent.json"}, "no such file"),
        ({"data": None}, "needs rows"),
        ({"y": "purpose"}, "not among the classes"),
        ({"costs": {"good": {"a": 0, "b": "fee"}, "bad": {"a": 1, "b": 1}}}, "cost 'fee' is not a number"),
    ],
)
def test_what_does_not_go_with_the_model_is_refused(model, loans, change, message):
    with pytest.raises(InputError, match=message):
        calibrate(**{"data": loans(50), "y": "risk", "using": model} | change)


def test_the_model_is_never_overwritten(run, recent):
    done = run("calibrate", "recent.csv", "--target", "risk", "--using", "model.json", "-o", "model.json")
    assert (done.code, "overwritten" in done.err) == (2, True)
