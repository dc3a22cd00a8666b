"""Each feature through each interface at three sizes, to show any corner where time outgrows the job."""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import oddsmith
from benchmarks.harness import process

SIZES = (1000, 20_000, 200_000)


def _table(rows, numbers=8, levels=12, classes=2):
    random = np.random.default_rng(rows)
    x = random.standard_t(5, (rows, numbers))
    shop = random.zipf(1.3, rows) % levels
    scores = (
        np.tanh(x[:, :4]) @ random.standard_normal((4, classes))
        + random.normal(0, 0.5, (levels, classes))[shop]
    )
    y = (scores + random.gumbel(size=scores.shape)).argmax(axis=1)
    table = pd.DataFrame(x.round(3)).add_prefix("x").assign(shop=np.char.add("s", shop.astype(str)), y=y)
    return table, scores


def _seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def _show(title, times):
    print(f"  {title:<44}" + "".join(f"{seconds:>10.2f}" for seconds in times), flush=True)


def _header(title):
    print(f"\n{title + ', seconds':<46}" + "".join(f"{rows:>10,}" for rows in SIZES))


def commands():
    _header("Whole processes")
    jobs = {
        "fit --model linear": "fit t.csv --target y --drop p --model linear -o m.json",
        "fit": "fit t.csv --target y --drop p -o m.json",
        "predict": "predict m.json t.csv -o scored.csv",
        "audit --by --report": "audit t.csv --target y --prob p --by shop --report a.html",
        "calibrate": "calibrate t.csv --target y --prob p -o c.json",
    }
    times = {title: [] for title in jobs}
    with TemporaryDirectory() as folder:
        for rows in SIZES:
            table, scores = _table(rows)
            table.assign(p=1 / (1 + np.exp(scores @ [1, -1]))).to_csv(Path(folder, "t.csv"), index=False)
            for title, line in jobs.items():
                words = [Path(folder, word) if "." in word else word for word in line.split()]
                times[title].append(_seconds(process(sys.executable, "-m", "oddsmith", *words)))
    for title, found in times.items():
        _show(title, found)


def functions():
    _header("Functions")
    oddsmith.fit(_table(300)[0], "y")
    shapes = {
        "300 columns": {"numbers": 300},
        "5,000 levels": {"levels": 5000},
        "20 classes": {"classes": 20},
    }
    for title, shape in shapes.items():
        times = {"fit": [], "predict_proba": [], "audit": [], "calibrate": []}
        for rows in SIZES:
            table, scores = _table(rows, **shape)
            start = time.perf_counter()
            model = oddsmith.fit(table, "y", report=False)
            times["fit"].append(time.perf_counter() - start)
            given = {"y": table["y"], "logits": scores}
            calls = {
                "predict_proba": lambda model=model, table=table: model.predict_proba(table),
                "audit": lambda given=given, table=table: oddsmith.audit(**given, by=table["shop"]),
                "calibrate": lambda given=given: oddsmith.calibrate(**given),
            }
            for name, call in calls.items():
                times[name].append(_seconds(call))
        for name, found in times.items():
            _show(f"{name}, {title}", found)


def estimators():
    _header("Estimators, fit and predict")
    linear = oddsmith.LinearClassifier()
    tables = [_table(rows, numbers=30)[0].drop(columns="shop") for rows in SIZES]
    for estimator in (
        linear,
        oddsmith.LinearClassifier(C="auto", l1_ratio=1),
        oddsmith.LinearClassifier("hinge"),
        oddsmith.KernelClassifier(),
        oddsmith.CalibratedClassifier(linear),
        oddsmith.DecisionClassifier(linear),
    ):
        pairs = [(table.drop(columns="y"), table["y"]) for table in tables]
        times = [_seconds(lambda x=x, y=y, one=estimator: one.fit(x, y).predict(x)) for x, y in pairs]
        _show(repr(estimator).replace("estimator=LinearClassifier()", ""), times)
