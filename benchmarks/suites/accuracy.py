"""The default fit beside the strongest untuned peers: log loss and time, on the same splits and cores."""

import sys
import time
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.metrics import log_loss

import oddsmith
from benchmarks.harness import DATA, limit, on_public_data, process
from benchmarks.public_tables import TABLES, split
from benchmarks.table_peers import BaggedLightGBM, catboost, ebm

TWO_CLASSES, MANY_CLASSES, WORST, FASTER = 0.975, 0.95, 1.03, 4
DIRECTIONS = {
    "german": {"credit_amount": 1, "duration_months": 1, "age": -1},
    "adult": {"education_num": 1, "capital_gain": 1, "hours_per_week": 1},
    "credit default": {"LIMIT_BAL": -1, "PAY_0": 1, "PAY_AMT1": -1},
}


def ours(frame, y, **options):
    codes = list(frame.select_dtypes("category"))
    return oddsmith.fit(frame, y, categorical=codes, **{"report": False} | options)


def _tested(contestant, rows, **options):
    """Test log loss, and the seconds that the fit took."""
    train, test, y, y_test = rows
    with warnings.catch_warnings(action="ignore"):
        start = time.perf_counter()
        model = contestant(train, y, **options)
        seconds = time.perf_counter() - start
        return log_loss(y_test, model.predict_proba(test)), seconds


def _warm(*contestants):
    x, y = make_classification(300, random_state=0)
    for contestant in contestants:
        contestant(pd.DataFrame(x).rename(columns=str), y)


def _verdict(what, value, target, met):
    print(f"  {what}: {value:.3f}; target {target} {'met' if met else 'MISSED'}")


def _mean(ratios):
    return float(np.exp(np.log(list(ratios)).mean()))


def _table_of(peers):
    """Each table's results, ours first."""
    contestants, results = {"oddsmith": ours} | peers, {}
    _warm(*contestants.values())
    print(f"\nTest log loss, and seconds to fit\n{'':<16}", *(f"{name:>16}" for name in contestants))
    for name in TABLES:
        rows = split(name)
        results[name] = np.array([_tested(one, rows) for one in contestants.values()])
        print(f"{name:<16}", *(f"{loss:>9.4f}{seconds:>7.1f}" for loss, seconds in results[name]), flush=True)
    return results


@on_public_data
def against_catboost():
    results = _table_of({"CatBoost": catboost})
    losses, speeds = (
        {name: own[a, b] / own[1 - a, b] for name, own in results.items()} for a, b in ((0, 0), (1, 1))
    )
    for what, many, target in (("two", False, TWO_CLASSES), ("many", True, MANY_CLASSES)):
        names = [name for name, table in TABLES.items() if table.many_classes == many]
        ratio = _mean(losses[name] for name in names)
        _verdict(f"log loss over CatBoost's, {what} classes", ratio, target, ratio <= target)
        aside = _mean(losses[name] for name in names if TABLES[name].set_aside)
        print(f"    on the tables set aside: {aside:.3f}")
    _verdict("Amazon's published split", results["amazon"][0, 0], 0.138, results["amazon"][0, 0] <= 0.138)
    _verdict("times faster than CatBoost", _mean(speeds.values()), FASTER, _mean(speeds.values()) >= FASTER)


def _against(name, peer):
    for table, own in _table_of({name: peer}).items():
        if (ratio := own[0, 0] / own[1, 0]) > WORST:
            _verdict(f"{table}, over {name}", ratio, WORST, False)


@on_public_data
def against_lightgbm():
    _against("bagged LightGBM", BaggedLightGBM)


@on_public_data
def against_ebm():
    """It takes over an hour."""
    _against("EBM", ebm)


@on_public_data
def amazon_with_rare_combinations():
    rows = split("amazon")
    print(f"\nAmazon with --keep, which saves rare combinations: {_tested(ours, rows, keep='*')[0]:.4f}")


@on_public_data
def monotone():
    print(f"\nTest log loss under constraints\n{'':<16}{'oddsmith':>10}{'LightGBM':>10}{'EBM':>10}")
    for name, directions in DIRECTIONS.items():
        rows = split(name)
        if name == "german":  # whose outcomes are numbered with "good" as 1
            directions = {column: -sign for column, sign in directions.items()}
        signs = [directions.get(column, 0) for column in rows[0]]
        rising, falling = (
            [column for column in directions if directions[column] == sign] for sign in (1, -1)
        )
        losses = (
            _tested(ours, rows, rising=rising, falling=falling),
            _tested(BaggedLightGBM, rows, monotone_constraints=signs),
            _tested(ebm, rows, monotone_constraints=signs),
        )
        print(f"{name:<16}", *(f"{loss:>9.4f}" for loss, _ in losses), flush=True)


def many_classes():
    _warm(ours, catboost)
    for classes in (10, 100):
        x, y = make_classification(
            4000, 10, n_informative=8, n_redundant=0, n_classes=classes, random_state=1
        )
        frame = pd.DataFrame(x).rename(columns=str)
        rows = frame[:2000], frame[2000:], y[:2000], y[2000:]
        (loss, seconds), (peer_loss, peer_seconds) = (_tested(one, rows) for one in (ours, catboost))
        print(
            f"\n2,000 x 10, {classes} classes: {loss:.3f} in {seconds:.1f} s; "
            f"CatBoost {peer_loss:.3f} in {peer_seconds:.1f} s"
        )
        _verdict("times faster", peer_seconds / seconds, 3, peer_seconds >= 3 * seconds)


def corners():
    random = np.random.default_rng(0)
    y = np.arange(5000) % 1000
    x = 1.5 * random.normal(size=(1000, 10))[y] + random.normal(size=(5000, 10))
    limit("1,000 classes, 5,000 x 10", lambda: oddsmith.fit(x, y, report=False), seconds=60)
    wide = random.normal(size=(100, 20_000))
    limit("100 x 20,000", lambda: oddsmith.fit(wide, np.arange(100) % 2, report=False), seconds=10)


@on_public_data
def report_and_kinks():
    _warm(ours)
    for name in ("magic", "adult"):
        rows = split(name)
        plain, checked = (_tested(ours, rows, report=report)[1] for report in (False, True))
        print(f"\n{name}: {plain:.1f} s, and {checked:.1f} s with its report")
        _verdict("the report's time over the fit's", checked / plain - 1, 1, checked <= 2 * plain)
    rows = split("credit default")
    start, logistic = time.perf_counter(), _tested(ours, rows)[1]
    try:
        _tested(ours, rows, loss="hinge")
    except oddsmith.InputError as refusal:
        print(f"  {refusal}")
    ratio = (time.perf_counter() - start) / logistic - 1
    _verdict("hinge's time over logistic's, credit default", ratio, 3, ratio <= 3)


@on_public_data
def _timed_fit(name, positive, seconds):
    table = TABLES[name]
    with TemporaryDirectory() as folder:
        options = "--target", table.target, "--positive", positive, "-o", Path(folder, "model.json")
        command = process(sys.executable, "-m", "oddsmith", "fit", DATA / "tables" / table.file, *options)
        limit(f"oddsmith fit with its report, {name}, whole process", command, seconds=seconds)


def german_time():
    _timed_fit("german", "bad", 5)


def adult_time():
    _timed_fit("adult", ">50K", 30)
