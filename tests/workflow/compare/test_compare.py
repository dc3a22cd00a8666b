"""Paired differences against independent calculations, and verdicts against a known truth."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, softmax
from sklearn import metrics

import oddsmith
from oddsmith import InputError, compare


def two_models(rows, noise=(1.0, 0.3), seed=0):
    random = np.random.default_rng(seed)
    score = random.normal(-1, 1.5, rows)
    old, new = (expit(score + random.normal(0, size, rows)) for size in noise)
    return random.random(rows) < expit(score), {"old": old, "new": new}


def figures(versus, model="new"):
    return np.array([[one.value, one.low, one.high] for one in versus.differences[model].values()])


def test_rows_with_no_outcome_yet_change_nothing():
    y, prob = two_models(300)
    waiting = compare(y=[*y, None], prob={name: [*own, 0.5] for name, own in prob.items()})
    assert waiting.decided_by == "log_loss"
    assert_allclose(figures(waiting), figures(compare(y=y, prob=prob)))


def test_the_differences_are_those_of_scikit_learn():
    y, prob = two_models(2000)
    weight = np.random.default_rng(1).uniform(0.2, 2, 2000)
    versus = compare(y=y, prob=prob, weight=weight, cost_miss=4)

    def own(p):
        (_, alarms), (misses, hits) = (
            metrics.confusion_matrix(y, p >= 0.2, sample_weight=weight) / weight.sum()
        )
        return {
            "cost": 4 * misses + alarms,
            "log_loss": metrics.log_loss(y, p, sample_weight=weight),
            "brier": metrics.brier_score_loss(y, p, sample_weight=weight),
            "auc": metrics.roc_auc_score(y, p, sample_weight=weight),
            "net_benefit": hits - alarms / 4,
        }

    before, after = own(prob["old"]), own(prob["new"])
    assert {key: one.value for key, one in versus.differences["new"].items()} == pytest.approx(
        {key: after[key] - before[key] for key in before}
    )
    assert (versus.verdict, versus.winner, versus.decided_by) == ("switch", "new", "cost")
    assert sum(swap.cost for swap in versus.swaps["new"]) == pytest.approx(after["cost"] - before["cost"])


@pytest.mark.parametrize("decimals", [1, 12])
def test_the_auc_interval_is_delongs(decimals):
    y, prob = two_models(1500)
    prob = {name: p.round(decimals) for name, p in prob.items()}
    wins = [(np.sign(p[y][:, None] - p[~y]) + 1) / 2 for p in prob.values()]
    covariance = sum(
        np.cov([one.mean(axis=axis) for one in wins]) / wins[0].shape[1 - axis] for axis in (0, 1)
    )
    margin = 1.96 * np.sqrt([-1, 1] @ covariance @ [-1, 1])
    found = compare(y=y, prob=prob).differences["new"]["auc"]
    assert found.value == pytest.approx(wins[1].mean() - wins[0].mean())
    assert (found.high - found.low) / 2 == pytest.approx(margin, rel=0.01)  # Student's quantile, not Gauss's


def test_the_order_of_the_models_turns_the_verdict():
    y, prob = two_models(2000)
    versus = compare(y=y, prob=dict(reversed(prob.items())))
    assert (versus.verdict, versus.winner, versus.decided_by) == ("stay", "new", "log_loss")
    assert_allclose(figures(versus, "old"), -figures(compare(y=y, prob=prob))[:, [0, 2, 1]])
    assert repr(versus).splitlines()[-1].startswith("Stay with new: old raises log loss")


def test_a_count_is_so_many_rows_and_a_repeat_within_a_group_is_not():
    y, prob = two_models(400)
    again = np.repeat(np.arange(400), 4)
    repeated = {"y": y[again], "prob": {name: p[again] for name, p in prob.items()}}
    counted = compare(y=y, prob=prob, count=np.full(400, 4))
    assert_allclose(figures(counted), figures(compare(**repeated)))
    assert counted.swaps["new"][0].rows == compare(**repeated).swaps["new"][0].rows
    once, grouped = figures(compare(y=y, prob=prob)), figures(compare(**repeated, groups=again))
    assert_allclose(grouped[:, 2] - grouped[:, 1], once[:, 2] - once[:, 1], rtol=0.06)


def test_rows_without_an_event_do_not_favour_the_lower_probability():
    """At a true rate of 1%, the first is far better, and 100 rows often have no event."""
    versus = compare(y=np.zeros(100, int), prob={"right": np.full(100, 0.01), "low": np.full(100, 1e-4)})
    assert versus.verdict == "too_few"


def test_the_same_decisions_on_few_rows_prove_nothing_but_the_same_model_stays():
    y, prob = np.arange(20) % 2, np.linspace(0.1, 0.3, 20)
    assert compare(y=y, prob={"a": prob, "b": prob / 2}, cost_miss=1).verdict == "too_few"
    assert compare(y=y, prob={"a": prob, "b": prob}).headline == "Stay with a: b makes the same predictions."


def test_more_challengers_widen_each_interval():
    y, prob = two_models(3000)
    alone = compare(y=y, prob=prob).differences["new"]["auc"]
    among = compare(y=y, prob=prob | {str(i): prob["old"] ** (i + 2) for i in range(4)}).differences["new"][
        "auc"
    ]
    assert (among.high - among.low) / (alone.high - alone.low) == pytest.approx(2.576 / 1.96, rel=0.01)


def test_a_subgroup_that_loses_is_named_in_the_verdict():
    y, prob = two_models(6000, noise=(1.5, 0))
    region = np.where(np.arange(6000) < 400, "north", "south")
    prob["new"] = np.where(region == "north", 1 - prob["new"], prob["new"])
    versus = compare(y=y, prob=prob, by={"region": region})
    assert [group.name for group in versus.subgroups["new"] if group.loses] == ["north"]
    assert versus.headline.endswith("though it does worse for region = north.")


def test_the_swaps_count_the_changed_decisions_and_their_outcomes():
    y, prob = two_models(1000)
    swaps = {(swap.before, swap.after): swap for swap in compare(y=y, prob=prob, capacity=50).swaps["new"]}
    old, new = (p >= np.sort(p)[-50] for p in prob.values())
    added = swaps["False", "True"]
    assert (added.rows, added.positives) == ((new & ~old).sum(), y[new & ~old].sum())
    assert (added.better, added.worse) == (added.positives, added.rows - added.positives)


def test_certainty_hands_the_verdict_to_the_brier_score():
    y, prob = two_models(1000)
    versus = compare(y=y, prob=prob | {"old": prob["old"].round()})
    assert (versus.decided_by, versus.verdict) == ("brier", "switch")
    assert versus.differences["new"]["log_loss"].value == -np.inf
    assert "-infinite" in versus.to_html()


def test_classes_are_matched_by_name_and_rows_by_index():
    random = np.random.default_rng(0)
    prob = pd.DataFrame(softmax(random.normal(size=(300, 3)), axis=1), columns=["a", "b", "c"])
    y = pd.Series(random.choice(["a", "b", "c"], 300))
    versus = compare(y=y, prob={"old": prob, "new": prob[["c", "a", "b"]][::-1]})
    assert not figures(versus).any()
    with pytest.raises(InputError, match="one model's probabilities"):
        compare(y=y, prob=prob)
    table = pd.concat([prob.add_prefix("p_"), prob.add_prefix("q_") * 0 + 1 / 3], axis=1).assign(y=y)
    assert compare(data=table, y="y", prob="p_*,q_*").winner == "q_*"


def test_a_score_may_fall_as_the_risk_rises():
    y, prob = two_models(1500, noise=(3, 0))
    versus = compare(y=y, scores={"old": prob["old"], "new": 850 - 500 * prob["new"]})
    gain = metrics.roc_auc_score(y, prob["new"]) - metrics.roc_auc_score(y, prob["old"])
    assert (versus.winner, versus.differences["new"]["auc"].value) == ("new", pytest.approx(gain))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"prob": [0.1, 0.9]}, "from 2 to 100 models"),
        ({"prob": {"a": [0.1, 0.9], "b": [0.1, 9]}}, "Model 'b': prob"),
        ({"prob": {"a": [0.1, 0.9], "b": [0.1]}}, "Model 'b'"),
        ({"prob": "a,b"}, "give their table as data"),
        ({}, "Give the models"),
    ],
)
def test_bad_input_names_its_cause(given, message):
    with pytest.raises(InputError, match=message):
        compare(y=[0, 1], **given)


def test_the_command_scores_saved_models_and_keeps_users_text_as_text(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(1500, 2)), columns=["a", "b"])
    table["risk"] = np.where(table.a + 2 * table.b > random.logistic(size=1500), "bad", "good")
    options = {"positive": "bad", "cost_miss": 3, "model": "linear", "report": False}
    oddsmith.fit(table[:500], "risk", drop="b", **options).save("old.json")
    oddsmith.fit(table[:500], "risk", **options).save("new.json")
    table[500:].assign(**{"<b>$x$": 0.5}).to_csv("recent.csv", index=False)
    start = ("compare", "recent.csv", "--target", "risk")
    result = run(*start, "--using", "old.json,new.json", "--report", "r.html", "--table", "t.csv", "--json")
    found = json.loads(result.out)
    audited = [
        oddsmith.audit(data="recent.csv", y="risk", using=one).decision.cost
        for one in ("old.json", "new.json")
    ]
    assert (found["winner"], found["decided_by"]) == ("new", "cost")
    assert found["differences"]["new"]["cost"]["value"] == pytest.approx(audited[1].value - audited[0].value)
    assert "differences" in set(pd.read_csv("t.csv").section)
    mixed = run(*start, "--prob", "<b>$x$", "--using", "new.json", "--by", "a", "--report", "r.html")
    assert mixed.out.splitlines()[-1].startswith("Switch to new")
    assert "<b>$x$" not in (tmp_path / "r.html").read_text()
