"""Run an export where users would: in each database, and in ONNX Runtime. Each scores an Arrow table."""

import getpass
import secrets
import shutil
import socket
import sqlite3
import subprocess
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
import pyarrow as pa
from numpy.testing import assert_allclose
from pyarrow import csv

from oddsmith.tables.cells import spell
from oddsmith.tables.options import SCORING
from oddsmith.tables.source import Source
from oddsmith.workflow.predict import Job, PredictionSummary


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def _fetched(cursor):
    """Probabilities, with NaN for NULL, and decisions."""
    rows = cursor.fetchall()
    return np.array([row[:-1] for row in rows], float), [row[-1] for row in rows]


def in_duckdb(model, rows):
    with duckdb.connect(config={"threads": 1}) as database:
        database.from_arrow(rows).create("input")
        return _fetched(database.execute(model.export("sql", dialect="duckdb")))


def in_sqlite(model, rows):
    def stored(cell):
        return cell if isinstance(cell, int | float | str | None) else str(cell)

    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE input ({', '.join(map(quoted, rows.column_names))})")
        cells = [list(map(stored, row.values())) for row in rows.to_pylist()]
        database.executemany(f"INSERT INTO input VALUES ({', '.join('?' * rows.num_columns)})", cells)
        return _fetched(database.execute(model.export("sql", dialect="sqlite")))


def in_postgres(database, model, rows):
    types = {
        "string": "text",
        "large_string": "text",
        "double": "float8",
        "int64": "bigint",
        "date32": "date",
    }
    types |= {"time64": "time", "duration": "interval", "null": "text"}
    kinds = [str(field.type).partition("[")[0] for field in rows.schema]
    columns = [
        f"{quoted(name)} {types.get(one, one)}" for name, one in zip(rows.column_names, kinds, strict=True)
    ]
    with database.transaction(force_rollback=True), database.cursor() as cursor:
        cursor.execute(f"CREATE TABLE input ({', '.join(columns)})")
        with cursor.copy("COPY input FROM STDIN") as copy:
            for row in rows.to_pylist():
                copy.write_row(list(row.values()))
        return _fetched(cursor.execute(model.export("sql", dialect="postgres")))


def onnx_session(model):
    import onnx
    import onnxruntime

    onnx.checker.check_model(graph := model.export("onnx"), full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(graph, options)


def onnx_inputs(session, rows):
    def converted(column, kind):
        if kind == "tensor(string)":
            return np.array(list(map(spell, column.to_pylist())), object)
        return np.array([None if cell == "" else cell for cell in column.to_pylist()], float)

    return {one.name: converted(rows[one.name], one.type) for one in session.get_inputs()}


def in_onnx(model, rows):
    session = onnx_session(model)
    prob, decisions = session.run(["probability", "decision"], onnx_inputs(session, rows))
    return prob if prob.ndim == 2 else prob[:, None], decisions.tolist()


def postgres_programs():
    found = [
        *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")),
        *filter(None, [shutil.which("initdb")]),
    ]
    return Path(found[-1]).parent if found else None


@contextmanager
def postgres_server():
    """A connection to a server of our own, on a free port of the loopback interface."""
    import psycopg

    user = "postgres" if getpass.getuser() == "root" else None  # the server refuses to run as root
    with TemporaryDirectory(prefix="oddsmith-") as folder:
        if user:
            shutil.chown(folder, user)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        run = partial(
            subprocess.run, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL, timeout=120
        )
        programs, secret = postgres_programs(), Path(folder, "password")
        secret.write_text(password := secrets.token_hex())
        setup = ["--no-sync", "--locale=C", "-EUTF8", "-Utests", "--auth=scram-sha-256", f"--pwfile={secret}"]
        run([programs / "initdb", "-Ddata", *setup])
        settings = f"-h 127.0.0.1 -p {port} -k {folder} -F -c jit=off"
        run([programs / "pg_ctl", "start", "-Ddata", "-llog", "-o", settings])
        try:
            with psycopg.connect(
                host="127.0.0.1", port=port, user="tests", password=password, dbname="postgres"
            ) as database:
                yield database
        finally:
            run([programs / "pg_ctl", "stop", "-Ddata", "-mimmediate"])


def predicted(model, rows):
    """What `oddsmith predict` adds to the rows, in the engines' form."""
    job = Job(model, Source.of(rows, SCORING, model.inputs, None), model.policy)
    added = pa.concat_tables(pa.table(columns) for _, columns in job.scored(PredictionSummary()))
    *prob, decisions, _ = added.columns
    return np.column_stack(prob), decisions.to_pylist()


def assert_agrees(engine, model, rows):
    """Far within the 1e-6 that is promised, since every target works in double precision."""
    (prob, decisions), (expected, expected_decisions) = engine(model, rows), predicted(model, rows)
    assert_allclose(prob, expected, rtol=0, atol=1e-9)
    assert decisions == expected_decisions


PUBLIC_TABLES = {
    "german_credit_tidy.csv": ("risk", {"positive": "bad", "cost_miss": 5}),
    "adult_tidy.csv.gz": ("income", {"positive": ">50K"}),
    "bank_additional_full.csv.gz": ("y", {"positive": "yes", "drop": ["duration"]}),
    "hr_job_change.csv.gz": ("target", {"drop": ["enrollee_id"], "base_rate": 0.1}),
    "student_dropout.csv.gz": ("Status", {}),
}


def public_table(folder, name):
    """Its rows as a database would hold them, its target, and the options to fit it with."""
    separator = csv.ParseOptions(delimiter=";" if name.startswith("bank") else ",")
    return csv.read_csv(folder / "tables" / name, parse_options=separator), *PUBLIC_TABLES[name]
