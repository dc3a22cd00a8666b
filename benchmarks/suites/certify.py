"""Certified rules beside MAPIE at the same confidence: their recall, their sets' size, and their speed."""

import os
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import expit, softmax

import oddsmith
from benchmarks.guarantee_trials import USUAL, true_rates
from benchmarks.harness import DATA, on_public_data, race

RUNS = int(os.environ.get("ODDSMITH_RUNS", 150))
PRECISION, CONFIDENCE = 0.8, 0.95
# A number is the starts of a fixed sequence, on MAPIE's grid turned round to walk from strict to lenient.
_SETTINGS = ("default", "split", 4, 10)
_GRID = np.linspace(0, 0.99, 100)


def _draw(rows, random):
    prob = expit(random.normal(-2, 2.2, rows))
    return (random.random(rows) < prob).astype(int), prob


def _ours(y, prob):
    return oddsmith.certify(y=y, prob=prob, precision=PRECISION, confidence=CONFIDENCE).threshold


def _mapie(y, prob, setting="default"):
    from mapie.risk_control import BinaryClassificationController
    from mapie.risk_control.fwer_control import FWERFixedSequenceTesting

    methods = {"default": "bonferroni_holm", "split": "split_fixed_sequence"}
    controller = BinaryClassificationController(
        lambda risk: np.column_stack([1 - risk, risk]),
        "precision",
        PRECISION,
        CONFIDENCE,
        list_predict_params=_GRID if setting in methods else _GRID[::-1],
        fwer_method=methods.get(setting) or FWERFixedSequenceTesting(setting),
    )
    with warnings.catch_warnings(action="ignore"):
        if learn := len(y) * 3 // 10 * (setting == "split"):
            controller.learn_fixed_sequence_order(prob[:learn], y[:learn])
        return controller.calibrate(prob[learn:], y[learn:]).best_predict_param


def _thresholds(y, prob):
    return [_ours(y, prob), *(_mapie(y, prob, one) for one in _SETTINGS)]


def _true(threshold):
    rates = true_rates(USUAL, (np.inf if threshold is None else threshold) <= USUAL)
    return rates["recall"], rates["precision"] < PRECISION


def recall(sizes=(1000, 3000, 20_000)):
    """A run that certifies nothing has a recall of 0."""
    for rows in sizes:
        random, names = np.random.default_rng(0), ["oddsmith", *(f"MAPIE, {one}" for one in _SETTINGS)]
        draws = (_draw(rows, random) for _ in range(RUNS))
        found = Parallel(-1)(delayed(_thresholds)(*draw) for draw in draws)
        recalls, broken = np.array([list(map(_true, run)) for run in found]).T
        print(f"\nPrecision {PRECISION} on {rows:,} rows: true recall and broken promises in {RUNS} runs")
        for name, own, failed in zip(names, recalls, broken, strict=True):
            print(f"  {name:<22}{own.mean():>8.3f}{failed.mean():>8.1%}")
        gains = recalls[0] - recalls[1 + recalls[1:].mean(axis=1).argmax()]
        noise, ratio = 2 * gains.std(ddof=1) / np.sqrt(RUNS), recalls[0].mean() / recalls[1].mean()
        print(f"  {gains.mean():+.3f} (noise {noise:.3f}) over its best; {_verdict(gains.mean() >= -noise)}")
        print(f"  {ratio:.2f}x its default" + f"; target 1.4x {_verdict(ratio >= 1.4)}" * (rows == 3000))


def _mapie_conformal(y, prob, coverage):
    from mapie.classification import SplitConformalClassifier
    from sklearn.base import BaseEstimator, ClassifierMixin

    class AsGiven(ClassifierMixin, BaseEstimator):
        def fit(self, x, y):
            self.classes_ = np.arange(x.shape[1])
            return self

        def predict_proba(self, x):
            return x

        def predict(self, x):
            return x.argmax(axis=1)

    conformal = SplitConformalClassifier(AsGiven().fit(prob, y), coverage, "lac", prefit=True)
    with warnings.catch_warnings(action="ignore"):
        return conformal.conformalize(prob, y)


@on_public_data
def sets():
    print("\nSets from 5,000 rows, on the other 5,000: mean size and coverage, ours and then MAPIE's")
    for name in ("cifar10_resnet20", "cifar10_vgg19", "cifar100_resnet20"):
        table = pd.read_csv(DATA / "predictions" / f"{name}_logits.csv.gz").sample(frac=1, random_state=0)
        y, prob = table.pop("label").to_numpy(), softmax(table.to_numpy(), axis=1)
        for coverage in (0.9, 0.95, 0.99):
            ours = oddsmith.certify(y=y[:5000], prob=prob[:5000], coverage=coverage).sets(prob=prob[5000:])
            theirs = _mapie_conformal(y[:5000], prob[:5000], coverage).predict_set(prob[5000:])[1][:, :, 0]
            figures = "".join(
                f"{kept.sum() / 5000:>9.3f}{kept[np.arange(5000), y[5000:]].mean():>8.2%}"
                for kept in (ours, theirs)
            )
            print(f"  {name:<20}{coverage:>5}{figures}  no larger {_verdict(ours.sum() <= theirs.sum())}")


def speed(rows=1_000_000):
    y, prob = _draw(rows, np.random.default_rng(0))
    race(f"Precision on {rows:,} rows", lambda: _ours(y, prob), {"MAPIE": lambda: _mapie(y, prob)}, target=20)


def speed_of_sets(rows=1_000_000, classes=10):
    """Both end with the set of one new row, since MAPIE finds its threshold only then."""
    random = np.random.default_rng(0)
    logits = random.normal(0, 3, (rows, classes))
    y, prob = (logits + random.gumbel(size=logits.shape)).argmax(axis=1), softmax(logits, axis=1)
    race(
        f"Coverage on {rows:,} rows of {classes} classes",
        lambda: oddsmith.certify(y=y, prob=prob, coverage=0.9).sets(prob=prob[:1]),
        {"MAPIE": lambda: _mapie_conformal(y, prob, 0.9).predict_set(prob[:1])},
        target=20,
    )


def _verdict(is_met):
    return "met" if is_met else "MISSED"
