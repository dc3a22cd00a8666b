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
            wanted, wanted_decisions = engines.predicted(model, table)
            for engine, score in {"ONNX Runtime": _in_onnx, "DuckDB": engines.in_duckdb, **slow}.items():
                step = -(-len(table) // MOST_ROWS) if engine in slow else 1
                rows = table.take(np.arange(0, len(table), step))
                start = time.perf_counter()
                prob, decisions = score(model, rows)
                seconds = time.perf_counter() - start
                gap = np.abs(prob - wanted[::step]).max()
                changed = np.not_equal(decisions, wanted_decisions[::step]).sum()
                limit = 1e-5 if score is _in_onnx else 1e-6
                print(
                    f"  {engine:<14}{len(rows):>7,} rows{seconds:>8.1f} s in all; largest gap {gap:.1e}, "
                    f"{changed} decisions changed; target {limit:g} {'met' if gap <= limit else 'MISSED'}",
                    flush=True,
                )


@on_public_data
def one_row():
    """The graph reads raw cells. LightGBM gets them as a frame, and then already encoded."""
    for name in list(engines.PUBLIC_TABLES)[:4]:
        table, target, options = engines.public_table(DATA, name)
        model = oddsmith.fit(table, target, model="additive", report=False, **options)
        session = engines.onnx_session(model)
        ours = _hundred(session.run, None, engines.onnx_inputs(session, table[:1]))
        frame = table.select(model.inputs).to_pandas(strings_to_categorical=True)
        rows = lightgbm.Dataset(frame, np.array(table[target]) == model.classes[1])
        booster = lightgbm.train({"objective": "binary", "verbose": -1, "num_threads": 1}, rows)
        encoded = frame.apply(lambda one: one.cat.codes if one.dtype == "category" else one).to_numpy(float)
        for form, row in (("a frame", frame[:1]), ("an encoded matrix", encoded[:1])):
            peers = {f"Booster.predict, {form}": _hundred(partial(booster.predict, num_threads=1), row)}
            race(f"An additive model in ONNX Runtime, 100 single rows of {name}", ours, peers, target=1)


def _hundred(function, *arguments):
    return lambda: [function(*arguments) for _ in range(100)]
