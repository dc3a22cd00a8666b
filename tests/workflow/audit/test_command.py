import json

import numpy as np
import pandas as pd
import pytest

import oddsmith
from oddsmith.arrays import sigmoid


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    score = rng.normal(0, 1.5, 5000)
    frame = pd.DataFrame({"risk": sigmoid(score), "loud": 2 * score, "sex": rng.choice(["f", "m"], 5000)})
    frame["y"] = np.where(rng.random(5000) < frame.risk, "Bad", "Good")
    frame["amount"] = rng.integers(1, 9, 5000)
    frame.to_csv("preds.csv", index=False)
    return frame


AUDIT = ["audit", "preds.csv", "--target", "y", "--positive", "bad"]


def test_json_is_the_functions_result(run, table):
    result = run(*AUDIT, "--prob", "risk", "--by", "sex", "--cost-miss", "amount", "--json")
    found = json.loads(result.out, parse_constant=pytest.fail)
    expected = oddsmith.audit(y=table.y, prob=table.risk, positive="Bad", cost_miss=table.amount).to_dict()
    assert (result.code, found["rows"], found["verdict"], len(found["subgroups"])) == (0, 5000, "ok", 2)
    for name in ("log_loss", "brier", "ece", "auc", "slope", "intercept", "observed_expected"):
        assert found["metrics"][name] == pytest.approx(expected["metrics"][name])
    assert found["decision"]["cost"] == pytest.approx(expected["decision"]["cost"])


def test_strict_fails_only_on_a_problem(run, table, tmp_path):
    assert run(*AUDIT, "--prob", "risk", "--strict").code == 0
    assert run(*AUDIT, "--logits", "loud").code == 0
    result = run(*AUDIT, "--logits", "loud", "--strict", "--challenger", "risk", "--report", "audit.html")
    assert result.code == 1
    assert "PROBLEM: too extreme" in result.out
    assert "too extreme" in (tmp_path / "audit.html").read_text()


def test_class_columns_and_a_cost_file(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "p.csv").write_text("y,p_cat,p_ant,p_bee\ncat,.9,.05,.05\nant,.4,.3,.3\nbee,.9,.1,0\n")
    (tmp_path / "c.csv").write_text(",ant,bee,cat,ask\nant,0,1,1,.25\nbee,1,0,1,.25\ncat,1,1,0,.25\n")
    command = ["audit", "p.csv", "--target", "y", "--prob", "p_*", "--costs", "c.csv", "--json"]
    found = json.loads(run(*command).out)
    assert found["decision"]["cost"]["value"] == pytest.approx(1.25 / 3)
    assert found["metrics"]["log_loss"]["value"] == "inf"
    assert json.loads(run(*command, "--classes", "cat,ant,bee").out) == found


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--prob", "loud"], "'loud' in preds.csv is"),
        (["--prob", "risk", "--logits", "loud"], "one of --prob, --logits and"),
        (["--prob", "nope"], "no column 'nope'"),
        (["--prob", "risk", "--threshold", "10"], "between 0 and 1"),
        (["--prob", "risk", "--cost-miss", "-1"], "negative"),
        (["--prob", "risk", "--negatives-kept", "0.1", "--base-rate", "0.1"], "only one"),
        (["--prob", "risk", "--report", "preds.csv"], "would be overwritten"),
    ],
)
def test_bad_input_exits_2_with_its_cause(run, table, options, message):
    result = run(*AUDIT, *options)
    assert (result.code, result.out) == (2, "")
    assert message in result.err
