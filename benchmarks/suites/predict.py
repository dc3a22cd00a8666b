"""Serving the default model, against pandas and CatBoost's default: one row, a few, and a million."""

import pickle
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import oddsmith
from benchmarks.harness import process, race
from benchmarks.table_peers import catboost

PEER = """
import pickle, sys
import pandas as pd
path, source, output = sys.argv[1:]
model = pickle.load(open(path, "rb"))
frame = pd.read_csv(source)
frame["probability"] = model.predict_proba(frame[model.feature_names_])[:, 1]
frame["decision"] = frame["probability"] >= 1 / 6
frame.to_csv(output, index=False)
"""


def _applicants(rows, seed):
    """An id, five amounts (one with gaps), five counts and ten categories, with an outcome."""
    random = np.random.default_rng(seed)
    columns = {"id": np.arange(rows)}
    columns |= {f"amount{i}": random.lognormal(7, 1, rows).round(2) for i in range(5)}
    columns |= {f"count{i}": random.poisson(3 + 10 * i, rows) for i in range(5)}
    for i in range(10):
        levels = np.array([f"level {k}" for k in range(3 + 2 * i)], dtype=object)
        columns[f"kind{i}"] = random.choice(levels, rows)
    score = np.log(columns["amount0"]) - 8 + (columns["kind0"] == "level 0")
    score += (columns["count1"] - 13) * (columns["count2"] - 23) / 10
    score += 2 * ((columns["amount2"] > 1500) & (columns["count0"] < 3))
    columns["amount1"][random.random(rows) < 0.05] = np.nan
    return pd.DataFrame(columns), (random.random(rows) < 1 / (1 + np.exp(-score))).astype(int)


@cache
def _fitted():
    frame, y = _applicants(5000, 0)
    model = oddsmith.fit(frame, y, cost_miss=5, report=False)
    print(f"\nThe default fit chose: {model.description}")
    kinds = {name: "category" for name in frame if name.startswith("kind")}
    return model, catboost(frame.drop(columns="id").astype(kinds), y)


def _commands(folder, rows):
    model, peer = _fitted()
    ours, theirs, source, output = (Path(folder, name) for name in ("m.json", "m.pkl", "in.csv", "out.csv"))
    model.save(ours)
    theirs.write_bytes(pickle.dumps(peer))
    _applicants(rows, 1)[0].to_csv(source, index=False)
    return (
        process(sys.executable, "-m", "oddsmith", "predict", ours, source, "-o", output),
        process(sys.executable, "-c", PEER, theirs, source, output),
    )


def one_row():
    model, peer = _fitted()
    row = _applicants(1, 1)[0].drop(columns="id")
    peers = {"CatBoost": lambda: peer.predict_proba(row)}
    race("predict_proba, one row of a frame", lambda: model.predict_proba(row), peers, target=2)

    x = np.random.default_rng(0).normal(size=(2000, 50))
    y = (x[:, :2].sum(axis=1) > x[:, 2] ** 2 - 1).astype(int)
    linear = oddsmith.fit(x, y, model="linear", report=False)
    pipeline = make_pipeline(StandardScaler(), LogisticRegression()).fit(x, y)
    peers = {"Pipeline": lambda: pipeline.predict_proba(x[:1])}
    race("predict_proba, linear, one row of 50 numbers", lambda: linear.predict_proba(x[:1]), peers, target=1)


def few_rows():
    with TemporaryDirectory() as folder:
        peers = {"import sklearn.linear_model": process(sys.executable, "-c", "import sklearn.linear_model")}
        race("oddsmith predict, 300 rows, whole process", _commands(folder, 300)[0], peers, target=1)


def million_rows():
    with TemporaryDirectory() as folder:
        ours, theirs = _commands(folder, 1_000_000)
        race("oddsmith predict, CSV of 1,000,000 x 21", ours, {"pandas and CatBoost": theirs}, target=2)
