"""Which calibrator is best on real tables, and does `auto` ever do harm?

Each base model's held-out rows are drawn into a calibration set of 100 to 10,000 rows, and the rest judge it.
"""

import io
import warnings
from contextlib import redirect_stderr, redirect_stdout
from importlib import import_module

import numpy as np
from joblib import Parallel, delayed
from scipy.special import expit, softmax
from sklearn.calibration import _SigmoidCalibration
from sklearn.isotonic import IsotonicRegression

from benchmarks.base_models import MODELS, OTHER_TABLES, TABLES, outputs
from benchmarks.harness import on_public_data
from oddsmith import calibrate
from oddsmith.calibrators import methods_for

SIZES = {100: 3, 250: 3, 500: 3, 1000: 3, 3000: 1, 10_000: 1}  # rows, and how many draws of them
FEWEST_JUDGING, MOST_JUDGING = 300, 10_000
RARE_DRAWS = 40
TINY = 1e-15


def two_classes():
    methods = {name: _ours(name) for name in ["auto", *methods_for(2)]}
    methods["scikit-learn Platt on logits"] = _plain(
        lambda p, y, new: _SigmoidCalibration().fit(_logit(p), y).predict(_logit(new))
    )
    methods["scikit-learn isotonic"] = _plain(
        lambda p, y, new: IsotonicRegression(out_of_bounds="clip").fit(p, y).predict(new)
    )
    methods |= _peer("betacal", "BetaCalibration", lambda fit, p, y, new: fit().fit(p, y).predict(new))
    methods |= _peer("netcal.binning", "BBQ", lambda fit, p, y, new: fit().fit(p, y).transform(new))
    methods |= _peer("probmetrics.calibrators", "BinaryLogisticCalibrator", _probmetrics_quadratic)
    _compare("Two classes", [name for name, table in TABLES.items() if table[3] is not None], methods)


def more_classes():
    methods = {name: _ours(name) for name in ["auto", *methods_for(3)]}
    methods |= _peer(
        "netcal.scaling", "TemperatureScaling", lambda fit, p, y, new: fit().fit(p, y).transform(new)
    )
    methods |= _peer(
        "probmetrics.calibrators", "SMSCalibrator", lambda fit, p, y, new: fit().fit(p, y).predict_proba(new)
    )
    _compare("More classes", [name for name, table in TABLES.items() if table[3] is None], methods, draws=1)


@on_public_data
def few_events():
    """A forest's probabilities with about 60 events, on draws and tables that no margin was set on."""
    print("\nThe change in held-out Brier score and log loss that auto makes to a forest, on about 60 events")
    print(f"  {'':<14}{'draws':>6}{'Brier':>8}{'worst':>8}{'>3%':>5}{'log loss':>10}")
    tables = [*OTHER_TABLES, "mammography", "bank", "magic"]
    for table, changes in zip(tables, Parallel(-1)(map(delayed(_changes_on_few), tables)), strict=True):
        brier, log_loss = np.transpose(changes)
        worst = f"{brier.max():>+8.1%}{np.sum(brier > 0.03):>5}"
        print(f"  {table:<14}{RARE_DRAWS:>6}{brier.mean():>+8.1%}{worst}{log_loss.mean():>+10.1%}")
    print("  Target: no draw raises the Brier score by more than 3%")


def _changes_on_few(table):
    base, changes = outputs(table, "forest"), []
    size = round(60 / min(base.labels.mean(), 1 - base.labels.mean()))
    for draw in range(RARE_DRAWS):
        order = np.random.default_rng([60, draw]).permutation(len(base.labels))
        fitting, judging = order[:size], order[size : size + MOST_JUDGING]
        given = base.kind, base.values[fitting], base.labels[fitting], base.values[judging]
        after, before = (_scores(_ours(name)(*given), base.labels[judging]) for name in ("auto", "none"))
        changes.append(np.divide(after, before) - 1)
    return changes


def _ours(method):
    return lambda kind, values, y, new: calibrate(y=y, method=method, **{kind: values}).predict(**{kind: new})


def _plain(predict):
    """A method that takes probabilities only."""

    def probabilities(kind, values):
        return values if kind == "prob" else expit(values) if values.ndim == 1 else softmax(values, axis=1)

    return lambda kind, values, y, new: predict(probabilities(kind, values), y, probabilities(kind, new))


def _peer(module, name, predict):
    try:
        found = getattr(import_module(module), name)
    except ImportError as error:
        print(f"{module} is left out: {error}")
        return {}
    return {f"{module.partition('.')[0]} {name}": _plain(lambda p, y, new: predict(found, p, y, new))}


def _probmetrics_quadratic(kind, prob, y, new):
    return kind(type="quadratic").fit(np.c_[1 - prob, prob], y).predict_proba(np.c_[1 - new, new])[:, 1]


def _logit(prob):
    return np.log(prob.clip(TINY)) - np.log((1 - prob).clip(TINY))


def _scores(prob, y):
    prob = np.c_[1 - prob, prob] if prob.ndim == 1 else prob
    own = prob[np.arange(len(y)), y]
    brier = np.mean((prob**2).sum(axis=1) - 2 * own + 1) / (2 if prob.shape[1] == 2 else 1)
    return brier, -np.mean(np.log(own.clip(TINY)))


def _trials(tables, draws):
    for base in (outputs(table, model) for table in tables for model in MODELS):
        for size, repeats in SIZES.items():
            for draw in range(min(repeats, draws) if size + FEWEST_JUDGING <= len(base.labels) else 0):
                order = np.random.default_rng([size, draw]).permutation(len(base.labels))
                if len(set(base.labels[order[:size]])) > 1:
                    yield base, size, order[:size], order[size : size + MOST_JUDGING]


@on_public_data
def _compare(title, tables, methods, draws=3):
    trials = list(_trials(tables, draws))
    found = Parallel(-1)(delayed(_each_method)([*methods.values()], base, *rows) for base, _, *rows in trials)
    results = dict(zip(methods, np.swapaxes(found, 0, 1), strict=True))
    _show(title, results, np.array([size for _, size, *_ in trials]))


def _each_method(methods, base, fitting, judging):
    scores, chatter = [], io.StringIO()
    for method in methods:
        with warnings.catch_warnings(action="ignore"), redirect_stderr(chatter), redirect_stdout(chatter):
            try:
                prob = method(base.kind, base.values[fitting], base.labels[fitting], base.values[judging])
                scores.append(_scores(np.asarray(prob, float), base.labels[judging]))
            except (ValueError, IndexError, RuntimeError):
                scores.append((np.nan, np.nan))
    return scores


def _show(title, results, sizes):
    """A method that fails a trial is scored as if it had changed nothing."""
    untouched, shown = results["none"], np.unique(sizes)
    print(f"\n{title}, {len(sizes)} trials: mean held-out Brier score by calibration rows")
    print(f"  {'':<38}{''.join(f'{size:>8,}' for size in shown)}     all log loss  worst  >3% failed")
    for name, own in results.items():
        failed = np.isnan(own).any(axis=1)
        brier, log_loss = np.where(failed[:, None], untouched, own).T
        harm = (brier / untouched[:, 0] - 1)[sizes >= 500]
        by_size = "".join(f"{brier[sizes == size].mean():>8.4f}" for size in shown)
        overall = f"{brier.mean():>8.4f}{log_loss.mean():>9.4f}{harm.max():>+7.1%}{np.sum(harm > 0.03):>5}"
        print(f"  {name:<38}{by_size}{overall}{failed.sum():>7}")
    print("  worst, >3%: the rise in Brier score over no calibration, from 500 rows up. Target for auto: 3%")
