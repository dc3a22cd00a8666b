"""The reference values that name no loss. There the two costs sum to one, and `c` is the false alarm's."""

import json
from pathlib import Path

import numpy as np
import pytest

from oddsmith import decisions, metrics, regret
from oddsmith.arrays import logit, sigmoid
from oddsmith.metrics.intervals import rate_lower, rate_upper

ENTRIES = [
    e for e in json.loads((Path(__file__).parents[1] / "oracle.json").read_text()) if e["loss"] is None
]


def costs(c):
    return {"cost_miss": 1 - c, "cost_false_alarm": c}


def threshold_regret_upper(score, positives, negatives, threshold, c, delta):
    y, scores = (
        np.repeat([1, 0], [sum(positives), sum(negatives)]),
        np.repeat(score * 2, positives + negatives),
    )
    return regret.threshold_upper(y, scores, threshold=threshold, confidence=1 - delta, **costs(c)).value


def challenger_regret_lower(n, m_A, k_A, m_B, k_B, c, delta):
    kinds = [(1, 0, 1), (0, 0, 1), (0, 1, 0), (1, 1, 0), (0, 0, 0)]
    rows = np.repeat(kinds, [k_A, m_A - k_A, k_B, m_B - k_B, n - m_A - m_B], axis=0)
    return regret.challenger_lower(*rows.T, confidence=1 - delta, **costs(c)).value


def expected_cost_interval(n, fp, fn, c, delta):
    rows = np.repeat([(0, 1), (1, 0), (0, 0)], [fp, fn, n - fp - fn], axis=0)
    found = regret.expected_cost(*rows.T, confidence=1 - delta, **costs(c))
    return [found.low, found.high]


def odds_ratio(coef):
    """A coefficient moves the log-odds just as a shift of the prior does."""
    moved = decisions.shift_prior(0.3, old=0.5, new=sigmoid(coef))
    return np.exp(logit(moved) - logit(0.3))


QUANTITIES = {
    "zero_one_regret": lambda eta, t: regret.exact(eta, t >= 0).value,
    "cost_threshold": lambda cost_fp, cost_fn: decisions.threshold(
        cost_miss=cost_fn, cost_false_alarm=cost_fp
    ),
    "odds_ratio": odds_ratio,
    "intercept_shift": lambda prevalence_train, prevalence_true: logit(
        decisions.shift_prior(0.5, old=prevalence_train, new=prevalence_true)
    ),
    "log_loss": lambda p, y: metrics.log_loss(y, p),
    "brier": lambda p, y: metrics.brier(y, p),
    "ece_equal_width": lambda bins, p, y: metrics.ece(y, p, bins=bins),
    "cp_upper": lambda k, m, d: rate_upper(k, m, d),
    "cp_lower": lambda k, m, d: rate_lower(k, m, d),
    "threshold_regret_upper": threshold_regret_upper,
    "challenger_regret_lower": challenger_regret_lower,
    "expected_cost_interval": expected_cost_interval,
    "miscalibration_isotonic": lambda p, y: metrics.decompose(y, p, score="log").miscalibration,
    "miscalibration_split_isotonic": lambda p, y, c: regret.miscalibration_upper(y, p, **costs(c)).excess,
    "empirical_threshold_regret": lambda p, y, c: (
        regret.threshold_upper(y, p, threshold=c, weight=[1] * len(y), **costs(c)).value
    ),
}


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry["quantity"])
def test_reference_value(entry):
    assert QUANTITIES[entry["quantity"]](**entry["args"]) == pytest.approx(
        entry["value"], rel=1e-9, abs=1e-12
    )
