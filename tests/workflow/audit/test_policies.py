"""Capacities, recorded decisions, scores, challengers and protected groups."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

import oddsmith
from oddsmith import InputError, audit, decisions
from oddsmith.arrays import logit, sigmoid


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    found = pd.DataFrame(
        {"x": rng.normal(size=3000), "day": np.arange(3000) % 10, "sex": rng.choice(["f", "m"], 3000)}
    )
    found["risk"] = sigmoid(1.5 * found.x - 1 + 0.6 * (found.sex == "m"))
    found["y"] = np.where(rng.random(3000) < found.risk, "bad", "good")
    return found


def cost(frame, flagged, miss=5):
    return np.where(flagged, frame.y == "good", miss * (frame.y == "bad")).mean()


@pytest.mark.parametrize("capacity", [40, "10%"])
def test_a_capacity_is_judged_as_predict_applies_it(frame, capacity):
    found = audit(data=frame, y="y", positive="bad", prob="risk", cost_miss=5, capacity=capacity, per="day")
    flagged = frame.groupby("day").risk.rank(ascending=False) <= (40 if capacity == 40 else 30)
    assert found.decision.cost.value == pytest.approx(cost(frame, flagged))
    assert found.decision.rule_saves.value == pytest.approx(
        cost(frame, flagged) - cost(frame, frame.risk >= 1 / 6)
    )
    assert found.headline.startswith("Costs")


def test_rows_with_no_outcome_take_up_capacity_and_counts_are_split():
    found = audit(y=[None, 1, 0], prob=[0.9, 0.8, 0.1], count=[3, 4, 5], capacity=5)
    assert (found.rows, found.sample.without_outcome, found.decision.caught) == (9, 3, 0.5)


def test_the_file_that_predict_wrote_is_judged_by_its_own_decisions(frame, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame.to_csv("rows.csv", index=False)
    oddsmith.calibrate(data=frame, y="y", positive="bad", prob="risk", method="none").save("fix.json")
    assert (
        run("predict", "fix.json", "rows.csv", "--cost-miss", 5, "--capacity", 100, "-o", "scored.csv").code
        == 0
    )
    command = [
        "audit",
        "scored.csv",
        "--target",
        "y",
        "--positive",
        "bad",
        "--prob",
        "probability",
        "--cost-miss",
        5,
    ]
    judged, ignored = (
        json.loads(run(*command, *more, "--json").out) for more in ([], ["--decision", "none"])
    )
    assert judged["decision"]["cost"]["value"] == pytest.approx(
        cost(frame, frame.risk.rank(ascending=False) <= 100)
    )
    assert judged["decision"]["saving"]["high"] < 0 < ignored["decision"]["saving"]["low"]
    assert "The decisions are those in the column 'decision'." in judged["notes"]


def test_decisions_may_be_labels_truths_or_a_matrixs_actions(frame):
    given, flagged = {"y": frame.y, "prob": frame.risk, "positive": "bad"}, frame.x > 1
    for decision in (flagged, flagged.astype(int), np.where(flagged, "bad", "good")):
        assert audit(**given, cost_miss=5, decision=decision).decision.cost.value == pytest.approx(
            cost(frame, flagged)
        )
    costs = {
        "good": {"approve": 0, "review": 1, "decline": 2},
        "bad": {"approve": 5, "review": 1, "decline": 0},
    }
    taken = np.where(flagged, "review", "approve")
    expected = np.where(flagged, 1, 5 * (frame.y == "bad")).mean()
    assert audit(**given, costs=costs, decision=taken).decision.cost.value == pytest.approx(expected)
    with pytest.raises(InputError, match=r"'(approve|review)' in row 1.*--costs"):
        audit(**given, decision=taken)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_score_is_audited_whichever_way_it_points(frame, sign):
    points = np.round(600 + sign * 30 * logit(frame.risk))
    found = audit(y=frame.y, positive="bad", scores=points, threshold=600 - sign * 30, cost_miss=5)
    assert found.sample.higher_is_safer == (sign < 0)
    assert found.metrics["auc"].value == pytest.approx(roc_auc_score(frame.y == "bad", sign * points))
    assert found.decision.cost.value == pytest.approx(cost(frame, sign * (points - 600) >= -30))
    true = oddsmith.metrics.log_loss(frame.y, frame.risk, positive="bad")
    assert found.metrics["log_loss"].value == pytest.approx(true, rel=0.01)


def test_a_worse_challenger_is_called_worse_and_shows_its_own_figures(frame):
    rival = np.where(frame.x > 0.5, 0.01, frame.risk)
    found = audit(y=frame.y, positive="bad", prob=frame.risk, threshold=0.4, cost_miss=5, challenger=rival)
    assert found.challenger.cost.value == pytest.approx(cost(frame, rival >= 0.4))
    assert found.challenger.saving.value == pytest.approx(
        found.decision.cost.value - found.challenger.cost.value
    )
    assert found.challenger.metrics["auc"].value == pytest.approx(roc_auc_score(frame.y == "bad", rival))
    assert dict(found.lines())["Challenger"].startswith("costs ")
    assert "a better model saves" not in repr(found)


def test_protected_groups_get_their_rates_and_ratios(frame):
    found = audit(data=frame, y="y", positive="bad", prob="risk", cost_miss=2, protected="sex")
    flagged = pd.Series(decisions.decide(frame.risk, cost_miss=2))
    women, men = found.protected
    own = flagged[frame.sex == "m"]
    limits = stats.binomtest(int(own.sum()), len(own)).proportion_ci()
    assert (men.flagged.value, men.flagged.low, men.flagged.high) == pytest.approx((own.mean(), *limits))
    assert men.miss_rate.value == pytest.approx(1 - own[frame.y == "bad"].mean())
    assert men.false_alarm_rate.value == pytest.approx(own[frame.y == "good"].mean())
    ratio = stats.contingency.relative_risk(
        (~own).sum(), len(own), (~flagged[frame.sex == "f"]).sum(), women.rows
    )
    assert (men.reference, men.impact_ratio.value) == ("f", pytest.approx(ratio.relative_risk))
    assert (men.impact_ratio.low, men.impact_ratio.high) == pytest.approx(
        tuple(ratio.confidence_interval()), rel=0.01
    )
    assert [group.name for group in found.subgroups] == ["f", "m"]


def test_two_columns_are_crossed_and_each_group_has_its_auc(frame):
    found = audit(data=frame, y="y", positive="bad", prob="risk", by="sex:day")
    own = frame[(frame.sex == "m") & (frame.day == 3)]
    (group,) = (group for group in found.subgroups if group.name == "m, 3")
    assert (len(found.subgroups), group.column, group.rows) == (20, "sex:day", len(own))
    assert group.auc.value == pytest.approx(roc_auc_score(own.y == "bad", own.risk))
    by = {"sex:day": frame[["sex", "day"]]}
    assert audit(y=frame.y, positive="bad", prob=frame.risk, by=by).subgroups == found.subgroups


def test_the_table_has_every_figure_and_keeps_a_label_as_text(frame, run, tmp_path):
    frame.assign(sex=frame.sex.replace("m", "=1+1")).to_csv(path := tmp_path / "rows.csv", index=False)
    options = ["--target", "y", "--positive", "bad", "--prob", "risk", "--protected", "sex", "--time", "day"]
    found = json.loads(run("audit", path, *options, "--table", tmp_path / "figures.csv", "--json").out)
    table = pd.read_csv(tmp_path / "figures.csv")
    written = table[table.section == "metrics"].set_index("figure")[["value", "low", "high", "kind"]]
    assert written.to_dict("index") == {
        name: pytest.approx(figure) for name, figure in found["metrics"].items()
    }
    assert set(table[table.section == "protected"].group) == {"f", "'=1+1"}
    assert {"thresholds", "deciles", "periods", "subgroups"} <= set(table.section)
