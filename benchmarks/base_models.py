"""Held-out outputs of five kinds of model on the public tables. They are computed once and cached."""

import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.harness import DATA

CACHE = Path(tempfile.gettempdir(), "oddsmith-base-models")
MOST_TRAINING, MOST_HELD_OUT, MOST_LEVELS = 3000, 25_000, 20

# The file, how to read it, the target, its positive label, and the columns to leave out.
TABLES = {
    "adult": ("adult_tidy.csv.gz", {}, "income", ">50K", []),
    "bank": ("bank_additional_full.csv.gz", {"sep": ";"}, "y", "yes", ["duration"]),
    "diabetes": ("diabetes_130_hospitals.csv.gz", {}, "readmitted", "<30", ["encounter_id", "patient_nbr"]),
    "electricity": ("electricity.csv.gz", {}, "class", 1, []),
    "german": ("german_credit_tidy.csv", {}, "risk", "bad", []),
    "magic": ("magic04.csv.gz", {}, "class", "g", []),
    "mammography": ("mammography.csv", {"header": None}, 6, "'1'", []),
    "oil_spill": ("oil_spill.csv", {"header": None}, 49, 1, [0]),
    "letter": ("letter.csv.gz", {}, "Letter", None, []),
    "satimage": ("satimage_train.data.gz", {"header": None, "sep": " "}, 36, None, []),
}

# No margin of `auto` was set on these.
OTHER_TABLES = {
    "amazon": ("amazon_access.csv.gz", {}, "ACTION", 0, []),
    "coil": ("coil_insurance.csv.gz", {}, "CARAVAN", "insurance", []),
    "coupon": ("coupon.csv.gz", {}, "Y", 0, []),
    "dropout": ("student_dropout.csv.gz", {}, "Status", "Enrolled", []),
    "job change": ("hr_job_change.csv.gz", {}, "target", 1, ["enrollee_id"]),
    "shoppers": ("online_shoppers.csv.gz", {}, "Revenue", True, []),
}

MODELS = {
    "naive Bayes": GaussianNB,
    "forest": lambda: RandomForestClassifier(random_state=0),
    "boosting": lambda: HistGradientBoostingClassifier(random_state=0),
    "SVM": SVC,
    "logistic": lambda: LogisticRegression(max_iter=300),
}


@dataclass(frozen=True)
class Outputs:
    """An SVM has no probabilities, so its margins are read as logits, as its users tend to read them."""

    table: str
    model: str
    kind: str
    values: np.ndarray
    labels: np.ndarray


def outputs(table, model):
    path = CACHE / f"{table}-{model}.npz"
    if not path.exists():
        CACHE.mkdir(exist_ok=True)
        with warnings.catch_warnings(action="ignore"):
            np.savez(path, **_predict(MODELS[model](), *_read(table)))
    with np.load(path) as saved:
        return Outputs(table, model, "logits" if model == "SVM" else "prob", saved["values"], saved["labels"])


def _read(table):
    name, options, target, positive, unused = (TABLES | OTHER_TABLES)[table]
    frame = pd.read_csv(DATA / "tables" / name, **options).drop(columns=unused)
    frame = frame.sample(min(len(frame), MOST_TRAINING + MOST_HELD_OUT), random_state=0)
    outcome = frame.pop(target)
    labels = pd.factorize(outcome, sort=True)[0] if positive is None else (outcome == positive).to_numpy(int)
    text = frame.select_dtypes(exclude="number")
    frame = frame.drop(columns=[name for name in text if text[name].nunique() > MOST_LEVELS])
    return pd.get_dummies(frame).fillna(0).to_numpy(float), labels


def _predict(model, x, labels):
    training = min(MOST_TRAINING, len(x) * 35 // 100)
    x = StandardScaler().fit(x[:training]).transform(x)
    model.fit(x[:training], labels[:training])
    if isinstance(model, SVC):
        return {"values": model.decision_function(x[training:]), "labels": labels[training:]}
    prob = model.predict_proba(x[training:])
    return {"values": prob[:, 1] if prob.shape[1] == 2 else prob, "labels": labels[training:]}
