"""The command, and what is refused."""

import sqlite3
import subprocess
import sys
from dataclasses import dataclass, replace

import duckdb
import numpy as np
import pyarrow as pa
import pytest

import oddsmith
import oddsmith.export
from oddsmith.export import sql
from oddsmith.export.sql.dialects import DIALECTS
from tests.export.engines import assert_agrees
from tests.export.tables import fitted, loans


@pytest.fixture
def saved(tmp_path):
    fitted().save(path := tmp_path / "model.json")
    return path


def test_a_query_keeps_a_key_and_reads_a_table_in_a_schema(run, saved):
    rows = loans(20).append_column("id", [np.arange(20)])
    query = run("export", saved, "--to", "sql", "--from-table", "risk.new loans", "--keep", "id").out
    with duckdb.connect() as database:
        database.execute('CREATE SCHEMA risk; CREATE TABLE risk."new loans" AS FROM rows')
        scored = database.sql(query).fetchnumpy()
    assert list(scored) == ["id", "probability", "decision"]
    assert scored["probability"] == pytest.approx(fitted().predict_proba(rows)[scored["id"], 1])


def test_the_command_writes_what_the_method_gives(run, saved, tmp_path, onnx):
    assert run("export", saved, "--to", "onnx", "-o", tmp_path / "m.onnx").code == 0
    assert (tmp_path / "m.onnx").read_bytes() == fitted().export("onnx")
    result = run("export", saved, "--to", "scorecard", "--pdo", 40, "-o", tmp_path / "card.csv")
    assert (tmp_path / "card.csv").read_text() == str(fitted().export("scorecard", pdo=40))
    assert "Rounding moves" in result.out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--to pmml", "Use sql, onnx, scorecard"),
        ("--to sql --dialect oracle", "Use duckdb, sqlite, postgres"),
        ("--to sql --from-table a..b", "names no table"),
        ("--to sql --keep decision", "cannot keep"),
        ("--to sql --pdo 20", "takes no pdo"),
        ("--to scorecard --odds 0", "above zero"),
        ("--to scorecard --pdo 1e9", "smaller pdo"),
    ],
)
def test_bad_options_are_refused(run, saved, options, message):
    result = run("export", saved, *options.split())
    assert (result.code, result.out) == (2, "")
    assert message in result.err


def test_the_model_is_never_overwritten(run, saved):
    assert "would be overwritten" in run("export", saved, "--to", "sql", "-o", saved).err


def test_a_missing_column_is_an_error_in_sqlite():
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE input (amount)")
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        database.execute(fitted().export("sql", dialect="sqlite"))


def test_line_breaks_in_names_and_labels_stay_text(engine):
    table = pa.table({"two\nlines */": [0, 1, 2] * 10, "y": ["no\\", "yes'", "yes'"] * 10})
    assert_agrees(engine, oddsmith.fit(table, "y", positive="yes'", model="linear", report=False), table)


def test_a_refusal_names_a_model_that_would_do():
    notes = pa.table({"note": ["paid in full", "missed a payment"] * 20, "y": [0, 1] * 20})
    worded = oddsmith.fit(notes, "y", text=["note"], model="linear", report=False)
    for model, target, remedy in [
        (fitted("trees"), "scorecard", "--model additive"),
        (fitted("kernel"), "scorecard", "--model additive"),
        (fitted("linear", 3), "scorecard", "--positive"),
        (oddsmith.calibrate(y=[0, 1] * 9, prob=[0.2, 0.7] * 9), "scorecard", "--to sql"),
        (fitted(loss="focal(2)"), "sql", "logistic loss"),
        (worded, "sql", "'note'.*--drop"),
        (worded, "scorecard", "'note'.*--drop"),
    ]:
        with pytest.raises(oddsmith.InputError, match=remedy):
            model.export(target)


def test_an_unknown_operation_is_refused_by_name():
    @dataclass
    class Shuffle: ...

    pipeline = fitted().pipeline()
    with pytest.raises(oddsmith.InputError, match="cannot express Shuffle"):
        sql.write(replace(pipeline, probabilities=pipeline.probabilities.then(Shuffle())))


def test_a_query_with_more_columns_than_a_database_allows_is_refused(monkeypatch):
    monkeypatch.setattr(DIALECTS["postgres"], "most_columns", 4)
    with pytest.raises(oddsmith.InputError, match="postgres allows 4"):
        fitted().export("sql", dialect="postgres")


def test_loading_a_model_loads_no_library_for_export(saved):
    program = (
        "import sys, oddsmith; oddsmith.load(sys.argv[1]); print({'sqlglot', 'onnx'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program, saved], text=True) == "set()\n"
