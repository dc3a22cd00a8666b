"""Exports of the default model of whole public tables, in each real engine, and one row in ONNX Runtime."""

import os
import time
from contextlib import ExitStack
from functools import partial

import lightgbm
import numpy as np

import oddsmith
from benchmarks.harness import DATA, on_public_data, race
from tests.export import engines

# SQLite and PostgreSQL take milliseconds a row for a kernel model, so a quick run may check fewer.
MOST_ROWS = int(os.environ.get("ODDSMITH_EXPORT_ROWS", 10**9))
BATCH = 5000


def _in_onnx(model, rows):
    session = engines.onnx_session(model)
    parts = [
        session.run(None, engines.onnx_inputs(session, rows[i : i + BATCH]))
        for i in range(0, len(rows), BATCH)
    ]
    prob, decisions = map(np.concatenate, zip(*parts, strict=True))
    return prob.reshape(len(rows), -1), decisions.tolist()


@on_public_data
def agreement():
    with ExitStack() as stack:
        slow = {"SQLite": engines.in_sqlite}
        if engines.postgres_programs():
            slow["PostgreSQL"] = partial(engines.in_postgres, stack.enter_context(engines.postgres_server()))
        for name in engines.PUBLIC_TABLES:
            table, target, options = engines.public_table(DATA, name)
            model = oddsmith.fit(table, target, report=False, **options)
            print(f"\n{name}: {model.description}", flush=True)
            for engine, score in {"ONNX Runtime": _in_onnx, "DuckDB": engines.in_duckdb, **slow}.items():
                rows = (
                    table.take(np.arange(0, len(table), -(-len(table) // MOST_ROWS)))
                    if engine in slow
                    else table
                )
                start = time.perf_counter()
                prob, decisions = score(model, rows)
                seconds = time.perf_counter() - start
                expected, expected_decisions = engines.predicted(model, rows)
                gap, changed = (
                    np.abs(prob - expected).max(),
                    np.not_equal(decisions, expected_decisions).sum(),
                )
                limit = 1e-5 if score is _in_onnx else 1e-6
                print(
                    f"  {engine:<14}{len(rows):>7,} rows{seconds:>8.1f} s in all; largest gap {gap:.1e}, "
                    f"{changed} decisions changed; target {limit:g} {'met' if gap <= limit else 'MISSED'}",
                    flush=True,
                )


@on_public_data
def one_row():
    """LightGBM is given the row encoded, and the graph reads raw cells. Each has one thread."""
    for name in list(engines.PUBLIC_TABLES)[:4]:
        table, target, options = engines.public_table(DATA, name)
        model = oddsmith.fit(table, target, model="additive", report=False, **options)
        session = engines.onnx_session(model)
        features = model.scoring.features.run({model.scoring.table: oddsmith.tables.read(table)})
        x, y = np.hstack([features.numbers, features.codes + 1]), np.array(table[target]) == model.classes[1]
        rows = lightgbm.Dataset(x, y, categorical_feature=list(range(features.numbers.shape[1], x.shape[1])))
        booster = lightgbm.train({"objective": "binary", "verbose": -1, "num_threads": 1}, rows)
        ours = _thousand(session.run, None, engines.onnx_inputs(session, table[:1]))
        peers = {"Booster.predict": _thousand(partial(booster.predict, num_threads=1), x[:1])}
        race(f"An additive model in ONNX Runtime, 1,000 single rows of {name}", ours, peers, target=1)


def _thousand(function, *arguments):
    return lambda: [function(*arguments) for _ in range(1000)]
