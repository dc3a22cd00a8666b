"""Serving a fitted model, against pandas and a scikit-learn Pipeline: one row, a few, and a million."""

import pickle
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import oddsmith
from benchmarks.harness import process, race

PEER = """
import pickle, sys
import pandas as pd
model, source, output = sys.argv[1:]
pipeline = pickle.load(open(model, "rb"))
frame = pd.read_csv(source)
frame["probability"] = pipeline.predict_proba(frame)[:, 1]
frame["decision"] = frame["probability"] >= 1 / 6
frame.to_csv(output, index=False)
"""


def _applicants(rows, seed, curved=False):
    """An id, five amounts (one with gaps), five counts and ten categories, with an outcome."""
    random = np.random.default_rng(seed)
    columns = {"id": np.arange(rows)}
    columns |= {f"amount{i}": random.lognormal(7, 1, rows).round(2) for i in range(5)}
    columns |= {f"count{i}": random.poisson(3 + 10 * i, rows) for i in range(5)}
    for i in range(10):
        levels = np.array([f"level {k}" for k in range(3 + 2 * i)], dtype=object)
        columns[f"kind{i}"] = random.choice(levels, rows)
    score = np.log(columns["amount0"]) - 8 + (columns["kind0"] == "level 0")
    score += curved * (columns["count1"] - 13) * (columns["count2"] - 23) / 10
    columns["amount1"][random.random(rows) < 0.05] = np.nan
    return pd.DataFrame(columns), (random.random(rows) < 1 / (1 + np.exp(-score))).astype(int)


def _fitted(curved=False):
    frame, y = _applicants(5000, 0, curved)
    prepare = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), make_column_selector("amount|count")),
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector("kind")),
    )
    pipeline = make_pipeline(prepare, LogisticRegression()).fit(frame, y)
    return oddsmith.fit(frame, y, cost_miss=5, report=False), pipeline


def _commands(folder, rows, curved=False):
    model, pipeline = _fitted(curved)
    print(f"\nThe default fit chose: {model.description}")
    ours, theirs, source, output = (Path(folder, name) for name in ("m.json", "m.pkl", "in.csv", "out.csv"))
    model.save(ours)
    theirs.write_bytes(pickle.dumps(pipeline))
    _applicants(rows, 1)[0].to_csv(source, index=False)
    return (
        process(sys.executable, "-m", "oddsmith", "predict", ours, source, "-o", output),
        process(sys.executable, "-c", PEER, theirs, source, output),
    )


def one_row():
    model, pipeline = _fitted()
    row = _applicants(1, 1)[0]
    peers = {"Pipeline": lambda: pipeline.predict_proba(row)}
    race("predict_proba, one row of a frame", lambda: model.predict_proba(row), peers, target=1)

    x = np.random.default_rng(0).normal(size=(2000, 50))
    y = (x[:, :2].sum(axis=1) > x[:, 2] ** 2 - 1).astype(int)
    model = oddsmith.fit(x, y, model="linear", report=False)
    pipeline = make_pipeline(StandardScaler(), LogisticRegression()).fit(x, y)
    peers = {"Pipeline": lambda: pipeline.predict_proba(x[:1])}
    race("predict_proba, one row of 50 numbers", lambda: model.predict_proba(x[:1]), peers, target=1)


def few_rows():
    with TemporaryDirectory() as folder:
        peers = {"import sklearn.linear_model": process(sys.executable, "-c", "import sklearn.linear_model")}
        race("oddsmith predict, 300 rows, whole process", _commands(folder, 300)[0], peers, target=1)


def million_rows():
    """Where two columns act together we choose a kernel model, and the Pipeline stays linear."""
    for curved in (False, True):
        with TemporaryDirectory() as folder:
            ours, theirs = _commands(folder, 1_000_000, curved)
            race("oddsmith predict, CSV of 1,000,000 x 21", ours, {"pandas and Pipeline": theirs}, target=3)
