"""The whole audit, intervals included, beside four of scikit-learn's bare metrics."""

import numpy as np

import oddsmith
from benchmarks.harness import limit, race
from oddsmith.arrays import sigmoid, softmax


def _predictions(rows, centre=0.0):
    rng = np.random.default_rng(0)
    score = rng.normal(centre, 1.5, rows)
    return (rng.random(rows) < sigmoid(0.9 * score)).astype(int), sigmoid(score)


def _bare_metrics(y, prob):
    from sklearn import calibration, metrics

    curve = calibration.calibration_curve(y, prob, n_bins=15)
    return metrics.roc_auc_score(y, prob), metrics.brier_score_loss(y, prob), metrics.log_loss(y, prob), curve


def _race(title, y, prob, target):
    peers = {"scikit-learn, four metrics": lambda: _bare_metrics(y, prob)}
    race(title, lambda: oddsmith.audit(y=y, prob=prob, cost_miss=3), peers, target=target)


def balanced():
    _race("Audit, 5 million rows", *_predictions(5_000_000), target=2)


def rare():
    _race("Audit, 5 million rows, 1% positive", *_predictions(5_000_000, -6), target=2)


def small():
    y, prob = _predictions(1_000)
    limit("Audit, 1,000 rows", lambda: oddsmith.audit(y=y, prob=prob), seconds=0.05)


def subgroups():
    y, prob = _predictions(1_000_000)
    by = np.random.default_rng(1).integers(5_000, size=len(y))
    limit(
        "Audit, a million rows in 5,000 subgroups", lambda: oddsmith.audit(y=y, prob=prob, by=by), seconds=1
    )


def groups():
    y, prob = _predictions(1_000_000)
    person = np.random.default_rng(1).integers(50_000, size=len(y))
    limit(
        "Audit, a million rows in 50,000 groups",
        lambda: oddsmith.audit(y=y, prob=prob, groups=person),
        seconds=3,
    )


def classes():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 3, (25_000, 1_000))
    y, prob = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1), softmax(logits)
    limit("Audit, 25,000 rows of 1,000 classes", lambda: oddsmith.audit(y=y, prob=prob), seconds=1)


def report():
    y, prob = _predictions(5_000_000)
    audit = oddsmith.audit(y=y, prob=prob, by=np.arange(len(y)) % 5_000)
    page = limit("Report on 5 million rows in 5,000 subgroups", audit.to_html, seconds=1).result
    print(f"  {len(page.encode()) / 1e3:.0f} kB; target 1,000 kB")
