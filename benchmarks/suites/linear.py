"""Linear models against the fastest peer that reaches the same objective."""

import sys
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.datasets import load_svmlight_file
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import log_loss

from benchmarks import linear_peers as peers
from benchmarks import synthetic
from benchmarks.harness import DATA, on_public_data, process, race
from oddsmith import LinearClassifier, losses


def _race(title, x, y, rivals, target, **options):
    race(
        f"{title}, {x.shape[0]:,} x {x.shape[1]:,}",
        lambda: peers.parts(LinearClassifier(**options).fit(x, y)),
        rivals,
        target=target,
        objective=peers.objective(x, y, **{k: v for k, v in options.items() if k != "fit_intercept"}),
        tolerance=1e-4 if options.get("loss") == "hinge" else 1e-6,
    )


def _logistic(title, x, y, target):
    rivals = {
        solver: peers.scikit_learn(x, y, solver) for solver in ("newton-cholesky", "lbfgs", "newton-cg")
    }
    if y.max() == 1:
        rivals |= {"glum": peers.glum(x, y), "LIBLINEAR": peers.liblinear(x, y, 0, (1e-2, 1e-3, 1e-4, 1e-6))}
    _race(title, x, y, rivals, target)


def independent():
    _logistic("Logistic, independent columns", *synthetic.dense(500_000, 100), 5)


def correlated():
    _logistic("Logistic, correlated columns", *synthetic.dense(500_000, 100, "correlated"), 20)


def unscaled():
    _logistic("Logistic, unscaled columns", *synthetic.dense(500_000, 100, "unscaled"), 20)


def rare():
    _logistic("Logistic, rare indicators and 1% positives", *synthetic.dense(500_000, 100, "rare"), 5)


def wide():
    _logistic("Logistic, correlated columns", *synthetic.dense(100_000, 500, "correlated"), 5)


def small():
    _logistic("Logistic", *synthetic.dense(2000, 20), 1)


def multinomial():
    for kind in ("independent", "correlated"):
        _logistic(f"Multinomial, 10 classes, {kind}", *synthetic.dense(100_000, 50, kind, classes=10), 5)


def hinge():
    x, y = synthetic.dense(200_000, 100)
    rivals = {"LinearSVC": peers.linear_svc(x, y, "hinge"), "ReHLine": peers.rehline(x, y)}
    _race("Hinge", x, y, rivals, 50, loss="hinge")


def squared_hinge():
    x, y = synthetic.dense(200_000, 100)
    rivals = {
        "LinearSVC": peers.linear_svc(x, y, "squared_hinge"),
        "LIBLINEAR": peers.liblinear(x, y, 2, (1e-2, 1e-3, 1e-4)),
    }
    _race("Squared hinge", x, y, rivals, 10, loss="squared_hinge")


def _sparse_logistic(title, x, y, C, target):
    rivals = {
        "LIBLINEAR primal": peers.liblinear(x, y, 0, (1e-2, 1e-3, 1e-4, 1e-5), C),
        "LIBLINEAR dual": peers.liblinear(x, y, 7, (1e-1, 1e-2), C),
        "lbfgs": peers.scikit_learn(x, y, "lbfgs", C=C),
        "newton-cg": peers.scikit_learn(x, y, "newton-cg", C=C),
    }
    _race(f"{title}, C = {C}", x, y, rivals, target, C=C)


def sparse_logistic():
    for C in (1, 10):
        _sparse_logistic("Sparse logistic", *synthetic.text(300_000, 50_000), C, 4)


def sparse_hinge():
    x, y = synthetic.text(300_000, 50_000)
    rivals = {
        "LIBLINEAR": peers.liblinear(x, y, 3, (1e-1, 1e-2, 1e-3)),
        "LinearSVC": peers.linear_svc(x, y, "hinge"),
    }
    _race("Sparse hinge", x, y, rivals, 2, loss="hinge")


def _penalised(title, x, y, C):
    for name, l1_ratio in {"L1": 1.0, "Elastic net": 0.5}.items():
        rivals = {"skglm": peers.skglm(x, y, C, l1_ratio)}
        if l1_ratio == 1:
            rivals["LIBLINEAR"] = peers.liblinear(x, y, 6, (1e-2, 1e-3, 1e-4, 1e-5), C)
        if isinstance(x, np.ndarray):
            rivals["glum"] = peers.glum(x, y, C, l1_ratio)
        _race(f"{name}, {title}, C = {C}", x, y, rivals, 2, C=C, l1_ratio=l1_ratio)


def l1_dense():
    _penalised("correlated", *synthetic.dense(100_000, 200, "correlated", used=0.1), 0.01)


def l1_sparse():
    _penalised("sparse", *synthetic.text(100_000, 50_000, used=0.05), 1.0)


def tuning():
    for rows, columns in ((50_000, 100), (5000, 200)):
        x, y = synthetic.dense(rows + 50_000, columns, "correlated")
        train = x[:rows], y[:rows]
        race(
            f"Tuning C, {rows:,} x {columns}; the figure is log loss on fresh rows",
            lambda train=train: LinearClassifier(C="auto").fit(*train),
            {
                f"LogisticRegressionCV {solver}": lambda solver=solver, train=train: LogisticRegressionCV(
                    scoring="neg_log_loss", solver=solver
                ).fit(*train)
                for solver in ("lbfgs", "newton-cholesky")
            },
            target=20,
            objective=lambda model, x=x[rows:], y=y[rows:]: log_loss(y, model.predict_proba(x)),
            tolerance=2e-3,
        )


def formula():
    x, y = synthetic.dense(200_000, 100)
    for name in ("logistic", "squared_hinge", "hinge"):
        twin = {name: lambda name=name: peers.parts(LinearClassifier(name).fit(x, y))}
        typed = losses.get(name).formula
        _race(f"The formula {typed}", x, y, twin, 0.5, loss=typed)


def compiling():
    """What the first sparse fit of a process takes beyond its second, without a cache and then with one."""
    script = (
        "import time; from benchmarks import synthetic; from oddsmith import LinearClassifier\n"
        "x, y = synthetic.text(2000, 5000); times = []\n"
        "for _ in 'ab': start = time.perf_counter(); LinearClassifier().fit(x, y); "
        "times.append(time.perf_counter() - start)\n"
        "print(times[0] - times[1])"
    )
    with TemporaryDirectory() as cache:
        run = process("env", f"NUMBA_CACHE_DIR={cache}", sys.executable, "-c", script)
        first, *later = (float(run()) for _ in range(4))
    print(f"\nCompiled loops: {first:.2f} s the first time, then {min(later):.2f} s a process (target 0.5)")


@on_public_data
def real():
    """The tables as a user would prepare them: numbers standardised, categories one-hot."""
    for name, target, separator in (
        ("german_credit_tidy.csv", "risk", ","),
        ("adult_tidy.csv.gz", "income", ","),
        ("bank_additional_full.csv.gz", "y", ";"),
        ("magic04.csv.gz", "class", ","),
        ("electricity.csv.gz", "class", ","),
        ("letter.csv.gz", "Letter", ","),
    ):
        frame = pd.read_csv(DATA / "tables" / name, sep=separator)
        y = pd.factorize(frame.pop(target), sort=True)[0]
        numbers = frame.select_dtypes("number")
        x = pd.get_dummies(frame.assign(**(numbers - numbers.mean()) / numbers.std())).to_numpy(float)
        _logistic(name, np.ascontiguousarray(x), y, 2)
    x, y = load_svmlight_file(str(DATA / "text" / "sms_spam_counts.svm"))
    _sparse_logistic("sms_spam_counts.svm", x, (y > 0).astype(int), 1, 2)
