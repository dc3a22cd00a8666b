"""A certified rule goes from a saved model to one file, which `predict` and every export apply alike."""

import inspect
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import oddsmith
from oddsmith import InputError
from tests.export import engines

QUICK = {"model": "linear", "C": 1.0, "report": False}


def loans(rows, seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"x": random.normal(size=rows), "region": random.choice(["North", "south"], rows)})
    score = 3 * table.x + (table.region == "south") + random.logistic(size=rows)
    grade = np.array(["a", "b", "c"])[np.digitize(score, [-1.5, 1.5])]
    return table.assign(risk=np.where(score > 1, "bad", "good"), grade=grade)


PAST, RECENT = loans(400, 0), loans(3000, 1)


@pytest.fixture(scope="module")
def models():
    return {
        "risk": oddsmith.fit(PAST, "risk", positive="bad", drop="grade", cost_miss=5, **QUICK),
        "grade": oddsmith.fit(PAST, "grade", drop="risk", **QUICK),
    }


@pytest.mark.parametrize(
    ("target", "promise"),
    [
        ("risk", {"precision": 0.9}),
        ("risk", {"recall": 0.9, "by": "region"}),
        ("risk", {"max_error": 0.05}),
        ("grade", {"max_error": 0.2, "by": "region"}),
        ("grade", {"coverage": 0.9, "by": "grade"}),
        ("grade", {"coverage": 0.7, "by": "region"}),
    ],
)
def test_the_file_decides_as_was_certified_and_so_do_its_exports(models, target, promise, tmp_path):
    rule = oddsmith.certify(data=RECENT, y=target, using=models[target], **promise)
    rule.save(tmp_path / "certified.json")
    loaded = oddsmith.load(tmp_path / "certified.json")
    decided, key = loaded.decide(RECENT), next(iter(rule.observed))
    figure = {
        "flagged": np.mean(decided == "bad"),
        "answered": np.mean(decided != "abstain"),
        "set_size": np.mean([(text != "(none)") + text.count("|") for text in decided]),
    }
    assert figure[key] == pytest.approx(rule.observed[key])
    assert loaded.policy.cost_miss == models[target].policy.cost_miss
    rows = RECENT[["x", "region"]][:200].assign(region=["North", "SOUTH", "east", None] * 50)
    for engine in (engines.in_duckdb, engines.in_sqlite, engines.in_onnx):
        engines.assert_agrees(engine, loaded, pa.Table.from_pandas(rows))
    if promise.get("by") == "region":
        assert set(loaded.decide(rows)[2::4]) == {"a|b|c" if "coverage" in promise else "abstain"}


def test_audit_and_compare_judge_the_decisions_of_a_rule_by_group(models):
    model = oddsmith.certify(data=RECENT, y="risk", using=models["risk"], recall=0.97, by="region").model
    rows = loans(500, 2)
    flagged = np.mean(model.decide(rows) == "bad")
    assert flagged != np.mean(models["risk"].decide(rows) == "bad")
    found = oddsmith.audit(data=rows, y="risk", using=model)
    assert found.decision.flagged == pytest.approx(flagged) and "not one threshold" not in repr(found)
    versus = oddsmith.compare(data=rows, y="risk", using={"old": models["risk"], "new": model})
    assert versus.audits["new"].decision.cost.value == pytest.approx(found.decision.cost.value)
    assert versus.differences["new"]["cost"].value != 0 and "not one threshold" not in repr(versus)


@pytest.mark.parametrize("command", [oddsmith.audit, oddsmith.calibrate])
def test_the_training_rows_are_neither_audited_nor_calibrated_on(models, command):
    for table in (PAST.sample(frac=1, random_state=0), pd.concat([PAST, RECENT])):
        with pytest.raises(InputError, match="The 400 rows that the model was fitted on"):
            command(data=table, y="risk", using=models["risk"])
    assert not {"stated_costs", "checksum"} & inspect.signature(command).parameters.keys()


def test_people_that_fit_found_are_kept_together_when_its_model_is_audited():
    def visits(seed):
        people = loans(120, seed).assign(patient_id=np.arange(120) * 7 + 10_000 * seed)
        return people.loc[people.index.repeat(4)].sample(frac=1, random_state=0)

    model = oddsmith.fit(visits(1), "risk", positive="bad", drop="grade", **QUICK)
    assert oddsmith.audit(data=visits(2), y="risk", using=model).sample.groups == 120


def test_the_rows_that_a_model_learnt_from_are_refused(models):
    model = models["risk"]
    for table in (
        PAST,
        PAST.sample(frac=1, random_state=0),
        pd.concat([PAST, RECENT]),
        pd.concat([RECENT, PAST]),
    ):
        with pytest.raises(InputError, match="The 400 rows that the model was fitted on"):
            oddsmith.certify(data=table, y="risk", using=model, recall=0.5)
    with pytest.raises(InputError, match="rows that 'new' was fitted on"):
        oddsmith.compare(data=PAST.assign(old=0.5), y="risk", prob="old", using={"new": model})
    recalibrated = oddsmith.calibrate(data=RECENT, y="risk", using=model, method="isotonic").model
    with pytest.raises(InputError, match="was recalibrated on"):
        oddsmith.certify(data=RECENT, y="risk", using=recalibrated, recall=0.5)
    assert oddsmith.certify(data=loans(400, 2), y="risk", using=recalibrated, recall=0.5).certified


def test_training_rows_are_known_through_words_gaps_and_counts():
    table = PAST[["x", "risk"]].assign(
        x=PAST.x.where(PAST.x < 1),
        n=np.arange(400) % 3 + 1,
        note=[f"paid w{i % 7} and v{i % 11}" for i in range(400)],
    )
    model = oddsmith.fit(table, "risk", positive="bad", text="note", count="n", **QUICK)
    with pytest.raises(InputError, match="was fitted on"):
        oddsmith.certify(data=table, y="risk", count="n", using=model, recall=0.5)


def test_groups_that_were_declared_to_fit_still_count():
    model = oddsmith.fit(PAST.assign(who=np.arange(400) // 2), "risk", positive="bad", group="who", **QUICK)
    assert (
        oddsmith.certify(data=RECENT.assign(who=np.arange(3000) // 3), y="risk", using=model, recall=0.9).rows
        == 1000
    )


def test_the_command_writes_a_file_only_for_a_certified_rule(models, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    models["risk"].save("model.json")
    RECENT.to_csv("recent.csv", index=False)
    start = ("certify", "recent.csv", "--target", "risk", "--using", "model.json", "-o", "certified.json")
    failed = run(*start, "--precision", "0.999")
    assert (failed.code, (tmp_path / "certified.json").exists()) == (1, False)
    assert failed.out.startswith("Not certified: 3,000 rows cannot show a precision of at least 99.9%")
    found = json.loads(run(*start, "--precision", "90%", "--json", "--report", "rule.html").out)
    assert (
        "certified for a precision of at least 90%"
        in run("predict", "certified.json", "recent.csv", "-o", "s.csv").out
    )
    scored = pd.read_csv("s.csv")
    assert ((scored.decision == "bad") == (scored.probability >= found["threshold"])).all()
    audited = oddsmith.audit(data="recent.csv", y="risk", using="certified.json").decision
    assert audited.precision == pytest.approx(found["observed"]["precision"])
    assert "would void the rule" in run("predict", "certified.json", "recent.csv", "--capacity", "5").err


def test_another_models_columns_get_a_file_too(models, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    logits = pd.DataFrame(np.log(models["grade"].predict_proba(RECENT)), columns=["z_a", "z_b", "z_c"])
    logits.assign(grade=RECENT.grade).to_csv("logits.csv", index=False)
    run(
        "certify",
        "logits.csv",
        "--target",
        "grade",
        "--logits",
        "z_*",
        "--coverage",
        "0.9",
        "-o",
        "sets.json",
    )
    run("predict", "sets.json", "logits.csv", "-o", "sets.csv")
    sets = pd.read_csv("sets.csv")
    assert (
        sum(grade in text.split("|") for grade, text in zip(sets.grade, sets.decision, strict=True)) == 2701
    )


def test_a_table_too_large_to_hold_is_refused_since_pooling_would_move_its_scores(tmp_path):
    random = np.random.default_rng(0)
    pd.DataFrame({"y": random.integers(2, size=200_000), "p": random.random(200_000)}).to_parquet(
        tmp_path / "t.parquet"
    )
    with pytest.raises(InputError, match="needs every row in memory"):
        oddsmith.certify(data=tmp_path / "t.parquet", y="y", prob="p", recall=0.9, memory="1MB")
