"""Reasons for 10,000 rows against SHAP on CatBoost, and whole fits with their reports at awkward shapes."""

import numpy as np
import pandas as pd

import oddsmith
from benchmarks import public_tables, table_peers
from benchmarks.harness import limit, on_public_data, race

ROWS = 10_000


def _shap_values(model, rows):
    import shap

    return shap.TreeExplainer(model).shap_values(rows)


def _race(name):
    frame, y = public_tables.load(name)
    ours, theirs = oddsmith.fit(frame, y, report=False), table_peers.catboost(frame, y)
    rows = frame.sample(ROWS, replace=len(frame) < ROWS, random_state=0)
    peers = {"SHAP on CatBoost": lambda: _shap_values(theirs, rows)}
    return race(f"{name}, {ROWS:,} rows: {ours.description}", lambda: ours.explain(rows), peers, target=2)


@on_public_data
def reasons(names=("german", "adult", "coupon", "magic")):
    ratios = [_race(name) for name in names]
    print(f"\nGeometric mean of the ratios: {np.exp(np.log(ratios).mean()):.2f}x")


def _reported(x, y):
    frame = pd.DataFrame(x).add_prefix("x")
    return lambda: oddsmith.fit(frame, y).audit.to_html()


def wide():
    x = np.random.default_rng(0).normal(size=(100, 20_000))
    limit("A fit and its report, 100 x 20,000", _reported(x, x[:, :5].sum(axis=1) > 0), seconds=10)


def many_classes():
    random, y = np.random.default_rng(0), np.arange(5000) % 1000
    x = random.normal(size=(1000, 10))[y] + 0.5 * random.normal(size=(5000, 10))
    limit("A fit and its report, 1,000 classes on 5,000 x 10", _reported(x, y), seconds=60)
