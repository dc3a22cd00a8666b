"""Each feature through each interface at three sizes, to show any corner where time outgrows the job."""

import sys
import time
from collections import defaultdict
from contextlib import chdir
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.special import softmax

import oddsmith
from benchmarks.harness import process

SIZES = (1000, 10_000, 100_000)


def _table(rows, numbers=8, levels=12, classes=2, seed=0):
    """Every size and seed has the same truth."""
    truth, random = np.random.default_rng(0), np.random.default_rng([rows, seed])
    x = random.standard_t(5, (rows, numbers))
    shop = random.zipf(1.3, rows) % levels
    scores = np.tanh(x[:, :4]) @ truth.standard_normal((4, classes))
    scores += truth.normal(0, 0.5, (levels, classes))[shop]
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
        "fit --model linear": "fit t.csv --target y --drop p --model linear -o linear.json",
        "fit": "fit t.csv --target y --drop p -o m.json",
        "predict": "predict m.json new.csv -o scored.csv",
        "predict --reasons 4": "predict m.json new.csv --reasons 4 -o scored.csv",
        "audit --by --report": "audit new.csv --target y --prob p --by shop --report a.html",
        "calibrate": "calibrate new.csv --target y --prob p -o c.json",
        "compare --report": "compare new.csv --target y --using m.json,linear.json --report c.html",
        "certify": "certify new.csv --target y --using m.json --recall 0.8 -o certified.json",
        "export --to sql": "export m.json --to sql -o score.sql",
        "monitor": "monitor new.csv --using m.json",
    }
    times = {title: [] for title in jobs}
    with TemporaryDirectory() as folder, chdir(folder):
        for rows in SIZES:
            for seed, name in enumerate(("t.csv", "new.csv")):
                table, scores = _table(rows, seed=seed)
                table.assign(p=1 / (1 + np.exp(scores @ [1, -1]))).to_csv(name, index=False)
            for title, line in jobs.items():
                times[title].append(_seconds(process(sys.executable, "-m", "oddsmith", *line.split())))
    for title, found in times.items():
        _show(title, found)


def functions():
    _header("Functions")
    oddsmith.fit(_table(300)[0], "y")
    shapes = {
        "100 columns": {"numbers": 100},
        "5,000 levels": {"levels": 5000},
        "10 classes": {"classes": 10},
    }
    for title, shape in shapes.items():
        times = defaultdict(list)
        for rows in SIZES:
            for name, seconds in _life(rows, shape).items():
                times[name].append(seconds)
        for name, found in times.items():
            _show(f"{name}, {title}", found)


def _life(rows, shape):
    start = time.perf_counter()
    model = oddsmith.fit(_table(rows, **shape)[0], "y", report=False)
    fitting, (table, scores) = time.perf_counter() - start, _table(rows, **shape, seed=1)
    given, prob = {"y": table["y"], "logits": scores}, softmax(scores, axis=1)
    calls = {
        "predict_proba": lambda: model.predict_proba(table),
        "explain": lambda: model.explain(table),
        "audit": lambda: oddsmith.audit(**given, by=table["shop"]),
        "calibrate": lambda: oddsmith.calibrate(**given),
        "compare": lambda: oddsmith.compare(
            y=table["y"], prob={"true": prob, "timid": softmax(scores / 2, axis=1)}
        ),
        "certify": lambda: oddsmith.certify(y=table["y"], prob=prob, coverage=0.9),
        "monitor": lambda: oddsmith.monitor(data=table, using=model),
    }
    return {"fit": fitting} | {name: _seconds(call) for name, call in calls.items()}


def estimators():
    _header("Estimators, fit and predict")
    linear = oddsmith.LinearClassifier()
    tables = [_table(rows, numbers=30)[0].drop(columns="shop") for rows in SIZES]
    for estimator in (
        linear,
        oddsmith.LinearClassifier(C="auto", l1_ratio=1),
        oddsmith.LinearClassifier("hinge"),
        oddsmith.KernelClassifier(),
        oddsmith.BoostedClassifier(),
        oddsmith.TableClassifier(),
        oddsmith.CalibratedClassifier(linear),
        oddsmith.DecisionClassifier(linear),
    ):
        pairs = [(table.drop(columns="y"), table["y"]) for table in tables]
        times = [_seconds(lambda x=x, y=y, one=estimator: one.fit(x, y).predict(x)) for x, y in pairs]
        _show(repr(estimator).replace("estimator=LinearClassifier()", ""), times)
