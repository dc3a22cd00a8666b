import csv
import gzip
import json
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import oddsmith
from oddsmith.tables.source import Source
from oddsmith.workflow.predict import Job

UNTIDY = (
    '\ufeff"id";Amount ;age;purpose;note\r\n'
    '"007";1.200,50 €;N/A; Car;"two\nlines; ""quoted"""\r\n'
    '"12345678901234567890";900;40;home;=1+1\r\n'
)


def test_cells_come_back_unchanged_in_their_dialect(run, folder, model):
    Path("untidy.csv").write_bytes(UNTIDY.encode())
    assert run("predict", "model.json", "untidy.csv", "-o", "out.csv").code == 0
    sent, written = UNTIDY.split("\r\n"), Path("out.csv").read_bytes().decode().split("\r\n")
    assert written[0] == sent[0] + ";probability;decision;warning"
    assert all(line.startswith(own + ";0,") for own, line in zip(sent[1:3], written[1:3], strict=True))
    clean = model.predict_proba({"amount": [1200.5, 900], "age": [None, 40], "purpose": ["car", "home"]})
    scored = pd.read_csv("out.csv", sep=";", decimal=",")
    np.testing.assert_allclose(scored.probability, clean[:, 1], rtol=1e-12)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_the_encoding_is_kept(run, folder, encoding):
    Path("in.csv").write_text("amount,age,purpose,city\n900,40,car,Köln\n", encoding)
    assert run("predict", "model.json", "in.csv", "--encoding", encoding, "-o", "out.csv").code == 0
    assert pd.read_csv("out.csv", encoding=encoding).city.tolist() == ["Köln"]


@pytest.mark.parametrize(
    ("name", "reader"),
    [
        ("out.csv.gz", pd.read_csv),
        ("out.tsv", pd.read_table),
        ("out.parquet", pd.read_parquet),
        ("out.xlsx", lambda name: pd.read_excel(name, engine="openpyxl")),
    ],
)
def test_every_format_holds_the_same_predictions(run, folder, model, loans, name, reader):
    (new := loans(50, seed=1)).to_parquet("new.parquet")
    assert run("predict", "model.json", "new.parquet", "-o", name).code == 0
    scored = reader(name)
    pd.testing.assert_frame_equal(scored[new.columns], new, check_dtype=False)
    np.testing.assert_allclose(scored.probability, model.predict_proba(new)[:, 1], rtol=1e-12)
    assert scored.decision.tolist() == model.decide(new).tolist()


def test_nothing_becomes_a_formula(run, folder, loans):
    train = loans(100).replace({"bad": "=1+1", "good": "@ok"})
    oddsmith.fit(train, "risk", positive="=1+1", model="linear", report=False).save("model.json")
    own = [["amount", "age", "purpose", "id", "on"], [9000, "N/A", "=cmd", "007", datetime(2024, 1, 2, 3)]]
    own.append([100, 40, "car", "x", None])
    book = openpyxl.Workbook()
    for row in own:
        book.active.append(row)
    book.active["C2"].data_type = "s"
    book.save("in.xlsx")
    for name in ("out.xlsx", "out.csv"):
        assert run("predict", "model.json", "in.xlsx", "-o", name).code == 0
    rows = list(openpyxl.load_workbook("out.xlsx").active.rows)
    assert [[cell.value for cell in row[:5]] for row in rows] == own
    assert [row[6].value for row in rows[1:]] == ["=1+1", "@ok"]
    assert not any(cell.data_type == "f" for row in rows for cell in row)
    assert pd.read_csv("out.csv").decision.tolist() == ["'=1+1", "'@ok"]


def test_ids_and_dates_from_a_workbook_are_written_in_full(run, folder):
    row = {"amount": 900, "age": 40, "purpose": "car", "id": 123456789012345, "on": datetime(2024, 1, 2, 3)}
    pd.DataFrame([row]).to_excel("in.xlsx", index=False, engine="openpyxl")
    assert (
        "\n900,40,car,123456789012345,2024-01-02 03:00:00,0." in run("predict", "model.json", "in.xlsx").out
    )


@example(["\n \n"], ",")
@given(st.lists(st.text('a0 ,;\t"\n=é', max_size=6), min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_any_cell_survives_the_round_trip(tmp_path_factory, model, notes, separator):
    source, output = (tmp_path_factory.getbasetemp() / name for name in ("notes.txt", "scored.txt"))
    rows = [["amount", "note", "age", "purpose"], *(["900", note, "40", "car"] for note in notes)]
    with source.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows(rows)
    Job(model, Source.of(source, None, model.inputs, None), model.policy).write(output)
    with output.open(newline="", encoding="utf-8") as file:
        assert [row[:4] for row in csv.reader(file, delimiter=separator)] == rows


def test_standard_output_has_only_the_table_or_only_json(run, folder, model):
    Path("in.csv").write_text("amount,age,purpose\n900,40,car\n900,400,boat\n")
    result = run("predict", "model.json", "in.csv")
    usual, odd = csv.DictReader(result.out.splitlines())
    assert usual["warning"] == ""
    assert "out of range: age" in odd["warning"] and "category in purpose" in odd["warning"]
    assert "out of range: age" in result.err
    summary = json.loads(run("predict", "model.json", "in.csv", "--json").out)
    assert (summary["rows"], summary["warned"]) == (2, 1)
    assert summary["predictions"][1]["probability"] == float(odd["probability"])


def test_a_scored_table_can_be_scored_again(run, folder):
    run("predict", "model.json", "new.csv", "-o", "once.csv")
    run("predict", "model.json", "once.csv", "--base-rate", 0.01, "-o", "twice.csv")
    twice = pd.read_csv("twice.csv")
    assert (twice.new_probability < twice.probability).all()


@pytest.mark.parametrize("per", [None, "purpose"])
def test_a_capacity_holds_across_batches(run, folder, model, loans, per):
    (new := loans(5000, seed=2)).to_csv("many.csv", index=False)
    options = ["--cost-miss", "amount", "--cost-false-alarm", 750, "--capacity", 40] + ["--per", per] * bool(
        per
    )
    assert run("predict", "model.json", "many.csv", *options, "--memory", "1MB", "-o", "out.csv").code == 0
    scored = pd.read_csv("out.csv")
    saving = scored.probability * scored.amount - (1 - scored.probability) * 750
    rank = (saving.groupby(new[per]) if per else saving).rank(ascending=False)
    assert (scored.decision == "bad").tolist() == (rank <= 40).tolist()


def test_a_cost_matrix_over_three_classes(run, folder, loans):
    oddsmith.fit(loans(400), "purpose", model="linear", report=False).save("model.json")
    Path("costs.csv").write_text("truth,car,home,study,ask\ncar,0,1,1,.6\nhome,1,0,1,.6\nstudy,1,1,0,.6\n")
    assert run("predict", "model.json", "new.csv", "--costs", "costs.csv", "-o", "out.csv").code == 0
    scored = pd.read_csv("out.csv")
    prob = scored[["probability_car", "probability_home", "probability_study"]]
    likeliest = prob.idxmax(axis=1).str.removeprefix("probability_")
    assert scored.decision.tolist() == likeliest.where(prob.max(axis=1) >= 0.4, "ask").tolist()


def test_a_bad_row_late_in_a_file_leaves_nothing_behind(run, folder):
    Path("in.csv.gz").write_bytes(
        gzip.compress(b"amount,age,purpose\n" + b"9,40,car\n" * 5000 + b"x,40,car\n")
    )
    Path("out.csv").write_text("precious")
    before = set(folder.iterdir())
    for output in (["-o", "out.csv"], []):
        result = run("predict", "model.json", "in.csv.gz", "--memory", "1MB", *output)
        assert (result.code, result.out) == (2, "")
        assert "Row 5,001 of column 'amount' in in.csv.gz" in result.err
    assert Path("out.csv").read_text() == "precious"
    assert set(folder.iterdir()) == before


@pytest.mark.parametrize("output", ["new.csv", "model.json"])
def test_an_input_is_never_overwritten(run, folder, output):
    before = Path(output).read_bytes()
    assert run("predict", "model.json", "new.csv", "-o", output).code == 2
    assert Path(output).read_bytes() == before


def test_predicting_imports_nothing_heavy(folder):
    command = [sys.executable, "-X", "importtime", "-m", "oddsmith", "predict", "model.json", "new.csv"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}
    assert "numpy" in imported
    assert not imported & {"pandas", "scipy", "sklearn", "numba", "sympy", "matplotlib", "dask", "torch"}


@pytest.mark.parametrize("per", [None, "purpose"])
def test_a_threshold_and_a_share_hold_across_batches(run, folder, model, loans, per):
    (new := loans(5000, seed=2)).to_csv("many.csv", index=False)
    options = ["--threshold", 0.5, "--capacity", "15%", "--memory", "1MB"] + ["--per", per] * bool(per)
    assert "15% of rows" in run("predict", "model.json", "many.csv", *options, "-o", "out.csv").out
    scored = pd.read_csv("out.csv")
    groups = scored.probability.groupby(new[per] if per else np.zeros(5000))
    within = groups.rank(method="first", ascending=False) <= groups.transform("size") * 15 // 100
    assert (scored.decision == "bad").tolist() == (within & (scored.probability >= 0.5)).tolist()
    assert scored.decision.tolist() == model.decide(new, threshold=0.5, capacity=0.15, per=per).tolist()
