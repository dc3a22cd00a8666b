"""The calibrators' speed against scikit-learn's, each through its public interface, input checks included."""

import numpy as np
from scipy.special import expit, logsumexp
from sklearn.calibration import _SigmoidCalibration, _TemperatureScaling
from sklearn.isotonic import IsotonicRegression

import oddsmith
from benchmarks.harness import measure, race


def _two_classes(rows):
    random = np.random.default_rng(0)
    score = random.normal(-1, 3, rows)
    return score, (random.random(rows) < expit(0.6 * score + 0.3)).astype(int)


def _many_classes(rows, classes, dtype=np.float32):
    """Overconfident logits, of which the highest is right about three times in four."""
    random = np.random.default_rng(0)
    logits = random.standard_normal((rows, classes), dtype=np.float32)
    logits[np.arange(rows), random.integers(classes, size=rows)] += random.normal(
        np.log(classes) + 2.5, 2.5, rows
    )
    y = np.concatenate(
        [(part + random.gumbel(size=part.shape)).argmax(axis=1) for part in np.array_split(logits, 25)]
    )
    return (1.7 * logits).astype(dtype), y


def _isotonic(score, y):
    return IsotonicRegression(out_of_bounds="clip").fit(score, y)


def _predict(fitted, score):
    return fitted.predict(scores=score) if hasattr(fitted, "method") else fitted.predict(score)


def platt():
    score, y = _two_classes(5_000_000)
    target = np.where(y, (y.sum() + 1) / (y.sum() + 2), 1 / (len(y) - y.sum() + 2))

    def objective(fitted):
        prob = _predict(fitted, score)
        return -np.mean(target * np.log(prob) + (1 - target) * np.log1p(-prob))

    race(
        f"Platt, 5 million rows ({score.nbytes / 1e6:.0f} MB)",
        lambda: oddsmith.calibrate(y=y, scores=score, method="platt"),
        {"scikit-learn": lambda: _SigmoidCalibration().fit(score, y)},
        objective=objective,
        target=25,
    )


def isotonic():
    score, y = _two_classes(5_000_000)
    race(
        f"Isotonic, 5 million rows ({score.nbytes / 1e6:.0f} MB)",
        lambda: oddsmith.calibrate(y=y, scores=score, method="isotonic"),
        {"scikit-learn": lambda: _isotonic(score, y)},
        objective=lambda fitted: np.mean((_predict(fitted, score) - y) ** 2),
        target=10,
    )


def _temperature(dtype):
    logits, y = _many_classes(25_000, 1000, dtype)

    def objective(fitted):
        scaled = logits * np.float64(fitted.map.slope if hasattr(fitted, "method") else fitted.beta_)
        return np.mean(logsumexp(scaled, axis=1) - scaled[np.arange(len(y)), y])

    race(
        f"Temperature, 25,000 x 1,000 {logits.dtype} ({logits.nbytes / 1e6:.0f} MB)",
        lambda: oddsmith.calibrate(y=y, logits=logits, method="temperature"),
        {"scikit-learn": lambda: _TemperatureScaling().fit(logits, y)},
        objective=objective,
        target=25,
    )


def temperature():
    _temperature(np.float32)


def temperature_float64():
    _temperature(np.float64)


def auto():
    score, y = _two_classes(1_000_000)
    race(
        "auto with its whole comparison, 1 million rows",
        lambda: oddsmith.calibrate(y=y, logits=score).comparison,
        {
            "scikit-learn Platt, then isotonic": lambda: (
                _SigmoidCalibration().fit(score, y),
                _isotonic(score, y),
            )
        },
        target=1,
    )


def corners():
    """Sizes that nothing was tuned on."""
    print("\nauto with its whole comparison")
    for rows, classes in (
        (1000, 2),
        (30_000, 2),
        (1000, 10),
        (300_000, 4),
        (10_000, 100),
        (1000, 1000),
        (25_000, 1000),
    ):
        logits, y = _two_classes(rows) if classes == 2 else _many_classes(rows, classes)
        timing = measure(lambda y=y, logits=logits: oddsmith.calibrate(y=y, logits=logits).comparison)
        size = f"{rows:,} rows, {classes:,} classes"
        print(f"  {size:<38}{timing.seconds:>10.4f} s{timing.megabytes:>7.0f} MB")
