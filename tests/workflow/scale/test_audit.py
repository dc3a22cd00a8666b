"""An audit or a calibration of a file that is past its memory budget."""

import json
from operator import itemgetter

import numpy as np
import pandas as pd
import pytest

import oddsmith
from oddsmith import InputError
from oddsmith.tables.budget import budget

ROWS = 120_000

ends = itemgetter("low", "value", "high")


@pytest.fixture(scope="module")
def frame():
    """Sorted by outcome, and too sure of itself."""
    random = np.random.default_rng(0)
    logit = random.normal(-2, 1.2, ROWS)
    columns = {
        "y": np.where(logit / 1.3 + random.logistic(size=ROWS) > 0, "bad", "good"),
        "logit": logit,
        "risk": 1 / (1 + np.exp(-logit)),
        "rounded": np.round(1 / (1 + np.exp(-logit)), 2),
        "shop": random.choice(["north", "south"], ROWS),
        "amount": random.exponential(20, ROWS),
    }
    return pd.DataFrame(columns).sort_values("y", ignore_index=True)


@pytest.fixture(scope="module")
def path(frame, tmp_path_factory):
    frame.to_parquet(path := tmp_path_factory.mktemp("audit") / "scores.parquet", row_group_size=25_000)
    return path


@pytest.mark.parametrize(
    ("outputs", "tolerance"),
    [({"prob": "risk"}, 1e-4), ({"logits": "logit"}, 1e-4), ({"prob": "rounded"}, 1e-9)],
)
def test_pooled_counts_give_the_figures_of_all_rows(path, outputs, tolerance):
    given = {"data": path, "y": "y", "positive": "bad", "by": "shop", "threshold": 0.1, **outputs}
    whole, pooled = oddsmith.audit(**given).to_dict(), oddsmith.audit(**given, memory="24MB").to_dict()
    assert any("pooled" in note for note in pooled["notes"])
    assert not any("pooled" in note for note in whole["notes"])
    assert (pooled["rows"], pooled["events"], pooled["verdict"]) == (ROWS, whole["events"], whole["verdict"])
    for name in ("auc", "brier", "log_loss", "slope", "observed_expected"):
        assert ends(pooled["metrics"][name]) == pytest.approx(ends(whole["metrics"][name]), rel=tolerance)
    assert ends(pooled["decision"]["cost"]) == pytest.approx(ends(whole["decision"]["cost"]), rel=1e-9)
    assert [group["events"] for group in pooled["subgroups"]] == [
        group["events"] for group in whole["subgroups"]
    ]


def test_rows_that_cannot_be_pooled_are_sampled_and_the_result_says_so(path, run):
    command = ["audit", path, "--target", "y", "--positive", "bad", "--prob", "risk", "--cost-miss", "amount"]
    whole = json.loads(run(*command, "--json").out)
    first, again, other = (
        json.loads(run(*command, "--json", "--memory", "16MB", "--seed", seed).out) for seed in (0, 0, 1)
    )
    assert first == again != other
    assert f"a random sample of {first['rows']:,} of the {ROWS:,} rows" in " ".join(first["notes"])
    auc = first["metrics"]["auc"]
    assert abs(auc["value"] - whole["metrics"]["auc"]["value"]) < auc["high"] - auc["low"]


def test_a_rare_outcome_is_kept_and_weighted_back(frame, tmp_path):
    rare = frame[(frame["y"] == "good") | (frame.index < 150)]
    rare.to_csv(path := tmp_path / "rare.csv", index=False)
    audit = oddsmith.audit(data=path, y="y", positive="bad", prob="risk", cost_miss="amount", memory="4MB")
    assert audit.rows < len(rare) / 5 and audit.sample.events == 150
    assert audit.to_dict()["observed"] == pytest.approx(150 / len(rare), rel=0.05)


def test_calibration_of_pooled_rows_finds_the_true_temperature(path, run, tmp_path):
    options = ["--target", "y", "--positive", "bad", "--logits", "logit", "--method", "temperature"]
    result = run("calibrate", path, *options, "--memory", "20MB", "-o", tmp_path / "fix.json")
    assert "pooled" in result.out
    fix = oddsmith.load(tmp_path / "fix.json")
    assert fix.predict(logits=[-1.3])[0] == pytest.approx(1 / (1 + np.e), abs=0.01)


@pytest.mark.parametrize("costs", [{}, {"cost_miss": "amount"}])
@pytest.mark.parametrize(("column", "cell"), [("risk", 1.5), ("risk", None), ("y", "fair")])
def test_a_bad_row_late_in_the_file_is_named(frame, tmp_path, column, cell, costs):
    bad = frame.copy()
    bad.loc[ROWS - 2, column] = cell
    bad.to_parquet(path := tmp_path / "bad.parquet", row_group_size=50_000)
    with pytest.raises(InputError, match=r"(?i)row 119,?999") as refusal:
        oddsmith.audit(data=path, y="y", classes="good,bad", prob="risk", memory="16MB", **costs)
    assert "bad.parquet" in str(refusal.value)


def test_budgets():
    assert [budget(size) for size in ("2GB", "1.5 g", "512MiB", 3e8)] == [2e9, 1.5e9, 512 * 2**20, 3e8]
    for size in ("2", "lots", "-1GB", 0, float("nan")):
        with pytest.raises(InputError, match="such as 2GB"):
            budget(size)
