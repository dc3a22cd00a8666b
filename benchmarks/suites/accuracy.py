"""The default fit against its peers' defaults: test log loss on real tables, and whole-process time."""

import sys
import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.svm import SVC

import oddsmith
from benchmarks.harness import DATA, limit, on_public_data, process

SPLITS, TEST_SHARE, MOST_SVC_ROWS = 3, 0.3, 10_000
TARGETS = {"boosting": 0.98, "logistic CV": 0.85, "SVC": 0.90}

# Each table's file, its outcome, and how to read it. Ids go, and so does a column known only afterwards.
TABLES = {
    "german": ("german_credit_tidy.csv", "risk", {}),
    "oil spill": ("oil_spill.csv", 49, {"header": None}),
    "mammography": ("mammography.csv", 6, {"header": None}),
    "magic": ("magic04.csv.gz", "class", {}),
    "electricity": ("electricity.csv.gz", "class", {}),
    "bank": ("bank_additional_full.csv.gz", "y", {"sep": ";", "usecols": lambda name: name != "duration"}),
    "adult": ("adult_tidy.csv.gz", "income", {}),
    "diabetes": ("diabetes_130_hospitals.csv.gz", "readmitted", {"low_memory": False}),
    "satimage": ("satimage_train.data.gz", 36, {"header": None, "sep": " "}),
    "letter": ("letter.csv.gz", "Letter", {}),
}


def _table(name):
    file, target, options = TABLES[name]
    frame = pd.read_csv(DATA / "tables" / file, **options)
    y = frame.pop(target)
    if name == "diabetes":
        first = ~frame.duplicated("patient_nbr")
        frame, y = frame[first].drop(columns=["encounter_id", "patient_nbr"]), y[first] == "<30"
        frame = frame.apply(lambda column: "code " + column.astype(str) if "_id" in column.name else column)
    return frame.rename(columns=str), np.unique(y, return_inverse=True)[1]


def _split(frame, y, seed):
    return train_test_split(frame, y, stratify=y, random_state=seed, test_size=TEST_SHARE)


def _prepared(numbers, categories):
    return make_column_transformer(
        (categories, make_column_selector(dtype_exclude="number")), remainder=numbers, sparse_threshold=0
    )


def _standardised(model):
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    return make_pipeline(_prepared(numbers, OneHotEncoder(handle_unknown="ignore", max_categories=50)), model)


def _boosting(frame, y):
    codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan, max_categories=250)
    categories = np.arange(frame.shape[1]) < frame.select_dtypes(exclude="number").shape[1]
    model = HistGradientBoostingClassifier(
        early_stopping=True, categorical_features=categories, random_state=0
    )
    return make_pipeline(_prepared("passthrough", codes), model).fit(frame, y)


def _logistic(frame, y):
    return _standardised(LogisticRegressionCV(scoring="neg_log_loss")).fit(frame, y)


def _svc(frame, y):
    model = CalibratedClassifierCV(SVC(), cv=3, ensemble=False)
    return _standardised(model).fit(frame[:MOST_SVC_ROWS], y[:MOST_SVC_ROWS])


_CONTESTANTS = {
    "oddsmith": partial(oddsmith.fit, report=False),
    "linear": partial(oddsmith.fit, report=False, model="linear"),
    "boosting": _boosting,
    "logistic CV": _logistic,
    "SVC": _svc,
}


def _test_loss(contestant, split):
    train, test, y, y_test = split
    with warnings.catch_warnings(action="ignore"):
        return log_loss(y_test, _CONTESTANTS[contestant](train, y).predict_proba(test))


@on_public_data
def log_losses():
    print(f"\nMean test log loss over {SPLITS} splits\n{'':<14}", *(f"{name:>12}" for name in _CONTESTANTS))
    losses = []
    for name in TABLES:
        splits = [_split(*_table(name), seed) for seed in range(SPLITS)]
        losses.append([np.mean([_test_loss(one, split) for split in splits]) for one in _CONTESTANTS])
        print(f"{name:<14}", *(f"{loss:>12.4f}" for loss in losses[-1]), flush=True)
    ratios = dict(zip(_CONTESTANTS, np.array(losses).T[0] / np.array(losses).T, strict=True))
    for peer, target in TARGETS.items():
        ratio = np.exp(np.log(ratios[peer]).mean())
        print(f"  {ratio:.3f} of {peer}; target {target} {'met' if ratio <= target else 'MISSED'}")
    worst = ratios["linear"].max()
    print(f"  at worst {worst:.3f} of the linear model; target 1.02 {'met' if worst <= 1.02 else 'MISSED'}")


@on_public_data
def _timed_fit(name, positive, seconds):
    file, target, _ = TABLES[name]
    with TemporaryDirectory() as folder:
        options = "--target", target, "--positive", positive, "-o", Path(folder, "model.json")
        command = process(sys.executable, "-m", "oddsmith", "fit", DATA / "tables" / file, *options)
        limit(f"oddsmith fit with its report, {name}, whole process", command, seconds=seconds)


def german_time():
    _timed_fit("german", "bad", 5)


def adult_time():
    _timed_fit("adult", ">50K", 30)
