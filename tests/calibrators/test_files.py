"""The command, the saved calibrator, and `predict` on it."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit, softmax

import oddsmith
from oddsmith import InputError, calibrate, plots
from oddsmith.calibrators import methods_for

VERSION_1 = Path(__file__).with_name("calibrator_v1.json")


@pytest.fixture
def risks(draw, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    logits, y = draw(1500)
    rows = np.arange(1500)
    frame = pd.DataFrame(
        {
            "y": np.where(y, "bad", "good"),
            "risk": expit(logits),
            "margin": 7 * logits + 100,
            "day": rows // 50,
        }
    )
    frame.assign(site=np.where(rows % 2, "<b>north</b>", "south")).to_csv("risks.csv", index=False)
    return frame


RISKS = ("calibrate", "risks.csv", "--target", "y", "--positive", "bad")


def test_the_command_saves_what_predict_applies(run, risks):
    done = run(*RISKS, "--prob", "risk", "-o", "fix.json")
    assert done.code == 0
    assert done.out.startswith("Calibrating by platt helps: log loss falls by")
    assert "<- chosen" in done.out
    assert run("predict", "fix.json", "risks.csv", "--cost-miss", 4, "-o", "scored.csv").code == 0
    scored = pd.read_csv("scored.csv")
    expected = calibrate(y=risks.y, prob=risks.risk, positive="bad").predict(prob=risks.risk)
    assert_allclose(scored.probability, expected, atol=1e-9)
    assert list(scored.decision) == list(np.where(expected >= 0.2, "bad", "good"))


@pytest.mark.parametrize(
    "options",
    [
        ("--prob", "risk", "--by", "site"),
        ("--scores", "margin", "--time", "day"),
        ("--prob", "risk", "--group", "day", "--method", "isotonic"),
    ],
)
def test_json_and_report(run, risks, options):
    done = run(*RISKS, *options, "--json", "--report", "report.html")
    found, page = json.loads(done.out), Path("report.html").read_text()
    assert found["method"] in found["comparison"]
    assert found["gain"]["brier"]["low"] > 0
    assert "Would recalibration help?" in page
    assert f"<b>{found['method']}</b>" in page
    assert "<b>north" not in page


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--prob", "margin"), "'margin' in risks.csv is"),
        ((), "one of --prob, --logits and --scores"),
        (("--prob", "risk", "--method", "best"), "No method is called 'best'"),
        (("--prob", "risk", "--report", "risks.csv"), "would be overwritten"),
        (("--prob", "risk", "--report", "."), "not a regular file"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(run, risks, options, message):
    done = run(*RISKS, *options, "-o", "fix.json")
    assert (done.code, done.out) == (2, "")
    assert message in done.err
    assert not Path("fix.json").exists()


@pytest.mark.parametrize(
    "options",
    [
        {"positive": 1},
        {"base_rate": [0.7, 0.2, 0.1]},
        {"positive": 1, "negatives_kept": 0.1},
        {"method": "none"},
    ],
    ids=str,
)
def test_class_logits_are_reported_on_however_they_are_read(draw, options):
    logits, y = draw(300, 3)
    fix = calibrate(y=y, logits=logits, weight=np.arange(300) % 3, by=np.arange(300) % 2, **options)
    assert f"<b>{fix.method}</b>" in fix.to_html()


def test_a_score_in_other_units_is_warned_of(run, risks):
    run(*RISKS, "--scores", "margin", "-o", "fix.json")
    Path("new.csv").write_text("margin\n100\n100000\n")
    rows = json.loads(run("predict", "fix.json", "new.csv", "--json").out)["predictions"]
    assert ["far outside" in row["warning"] for row in rows] == [False, True]


def test_class_columns_are_matched_by_name(run, draw, tmp_path):
    logits, y = draw(600, 3)
    names = np.array(["dog", "cat", "bird"])
    frame = pd.DataFrame(logits, columns=[f"z_{name}" for name in names])
    fix = calibrate(y=names[y], logits=frame, method="vector")
    expected = calibrate(y=y, logits=logits, method="vector").predict(logits=logits)
    assert_allclose(fix.predict(logits=frame.iloc[:, ::-1]), expected, atol=1e-12)
    with pytest.raises(InputError, match="lacks the columns 'z_dog'"):
        fix.predict(logits=frame.rename(columns={"z_dog": "z_fox"}))
    with pytest.raises(InputError, match="Which column is which class"):
        calibrate(y=names[y], logits=logits)
    fix.save(tmp_path / "fix.json")
    frame.iloc[:, ::-1].to_csv(tmp_path / "new.csv", index=False)
    run("predict", tmp_path / "fix.json", tmp_path / "new.csv", "-o", tmp_path / "out.csv")
    assert_allclose(pd.read_csv(tmp_path / "out.csv")[[f"probability_{name}" for name in names]], expected)


def test_two_columns_come_back_in_their_own_order_and_one_class_can_face_the_rest(draw):
    logits, y = draw(400)
    prob = expit(logits)
    expected = calibrate(y=y, prob=prob, method="beta").predict(prob=prob)
    matrix = np.column_stack([prob, 1 - prob])
    found = calibrate(y=y, prob=matrix, classes=[1, 0], method="beta").predict(prob=matrix)
    assert_allclose(found, np.column_stack([expected, 1 - expected]), atol=1e-9)
    logits, y = draw(400, 3)
    own = softmax(logits, axis=1)[:, 1]
    expected = calibrate(y=y == 1, prob=own, method="beta").predict(prob=own)
    assert_allclose(
        calibrate(y=y, logits=logits, positive=1, method="beta").predict(logits=logits)[:, 1], expected
    )


def test_sampling_is_saved_and_cannot_be_applied_twice(run, risks):
    run(*RISKS, "--prob", "risk", "--negatives-kept", 0.05, "--method", "logistic", "-o", "fix.json")
    bad = (risks.y == "bad").to_numpy()
    for options, weight in (((), np.where(bad, 1, 20)), (("--base-rate", bad.mean()), np.ones(1500))):
        run("predict", "fix.json", "risks.csv", *options, "-o", "out.csv")
        predicted = np.average(pd.read_csv("out.csv").probability, weights=weight)
        assert predicted == pytest.approx(np.average(bad, weights=weight), rel=0.02)
    assert "must not be done twice" in run("predict", "fix.json", "risks.csv", "--negatives-kept", 0.05).err


def test_a_fit_on_few_negatives_gives_the_full_datas_base_rate_and_cost():
    random = np.random.default_rng(0)
    x = random.normal(size=(200_000, 2))
    truth = expit(x @ [1.2, -0.8] - 5)
    frame = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": random.random(len(x)) < truth})
    sample, costs = frame[frame.y | (random.random(len(x)) < 0.05)], {"cost_miss": 20, "cost_false_alarm": 1}
    model = oddsmith.fit(sample, "y", model="linear", negatives_kept=0.05, **costs)
    prob = model.predict_proba(frame)[:, 1]
    assert prob.mean() == pytest.approx(frame.y.mean(), rel=0.04)
    full = oddsmith.audit(y=frame.y, prob=truth, **costs).decision.cost.value
    on_the_sample = oddsmith.audit(
        y=sample.y, prob=prob[sample.index], negatives_kept=0.05, recalibration="auto", **costs
    )
    for audit in (model.audit, on_the_sample):
        assert audit.decision.cost.low < full < audit.decision.cost.high
        assert audit.recalibration.map.method == "none"
    assert oddsmith.audit(y=frame.y, prob=prob, **costs).decision.cost.value == pytest.approx(full, rel=0.01)


def test_an_audit_tries_recalibration_on_a_bounded_sample(draw):
    logits, y = draw(300_000, bias=-6)
    audit = oddsmith.audit(y=y, logits=logits, recalibration="auto")
    comparison = audit.recalibration.comparison
    assert comparison.rows < 160_000
    assert comparison.scheme.sampled_from == 300_000
    assert comparison.gain["brier"].before == pytest.approx(audit.metrics["brier"].value, rel=0.02)


def test_the_picture_has_both_curves(draw):
    from matplotlib.figure import Figure

    logits, y = draw(3000)
    before, after, _ = plots.recalibration(calibrate(y=y, logits=logits), Figure().add_subplot()).lines
    gaps = [np.abs(line.get_xdata() - line.get_ydata()).mean() for line in (before, after)]
    assert gaps[1] < gaps[0] / 3


def test_a_version_1_file_loads_with_no_heavy_import(tmp_path):
    """The map is logit(p) = logit(prob) / 2 + 1."""
    (tmp_path / "new.csv").write_text("risk\n0.5\n0.8\n")
    code = (
        "import sys, atexit; from oddsmith.cli import main; "
        "heavy = {'sklearn', 'numba', 'sympy', 'matplotlib', 'scipy.linalg', 'scipy.special', 'pandas'}; "
        "atexit.register(lambda: print(heavy & set(sys.modules) or 'light', file=sys.stderr)); main()"
    )
    command = [sys.executable, "-c", code, "predict", VERSION_1, tmp_path / "new.csv", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    found = [row["probability"] for row in json.loads(done.stdout)["predictions"]]
    assert_allclose(found, expit([1, np.log(4) / 2 + 1]))
    assert done.stderr.strip() == "light"


@pytest.mark.parametrize(
    "change",
    [
        {"slope": -1},
        {"slope": 1e300},
        {"method": "pickle"},
        {"floor": 0.9},
        {"source": {"kind": "scores"}, "halfway": True},
        {"code": "import os"},
    ],
)
def test_a_damaged_map_is_refused(tmp_path, change):
    saved = json.loads(VERSION_1.read_text())
    saved["content"]["map"] |= change
    (tmp_path / "fix.json").write_text(json.dumps(saved))
    with pytest.raises(InputError, match="Cannot load"):
        oddsmith.load(tmp_path / "fix.json")


@pytest.fixture(scope="module")
def saved_files(tmp_path_factory):
    random, path, files = np.random.default_rng(0), tmp_path_factory.mktemp("saved") / "fix.json", []
    for classes in (2, 3):
        logits = random.normal(size=(40, classes))
        y = (2 * logits + random.gumbel(size=logits.shape)).argmax(axis=1)
        for method in methods_for(classes):
            calibrate(y=y, logits=logits, method=method).save(path)
            files.append((path.read_text(), 30 * logits))
    return path, files


def places_in(node):
    for key in node if isinstance(node, dict) else range(min(len(node), 2)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places_in(node[key])


JUNK = [
    None,
    True,
    -1,
    0,
    1,
    3,
    10**30,
    0.5,
    5e-324,
    -1e100,
    1e100,
    1e308,
    "",
    "scores",
    "prob",
    [],
    [0.0],
    [[]],
    {},
]


@settings(max_examples=600)
@given(data=st.data())
def test_a_changed_file_is_refused_or_still_gives_probabilities(saved_files, data):
    path, files = saved_files
    text, logits = data.draw(st.sampled_from(files))
    saved = json.loads(text)
    for _ in range(data.draw(st.integers(1, 2))):
        node, key = data.draw(st.sampled_from(list(places_in(saved["content"]))))
        node[key] = json.loads(json.dumps(data.draw(st.sampled_from(JUNK))))
    path.write_text(json.dumps(saved))
    try:
        fix = oddsmith.load(path)
        prob = fix.predict(logits=logits)
    except InputError:
        return
    assert fix.equation
    assert np.all((prob >= 0) & (prob <= 1))
    assert_allclose(prob.sum(axis=1), 1)
