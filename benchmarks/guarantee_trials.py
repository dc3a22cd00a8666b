"""Populations in which the truth of a certified promise, or the equality of two models, is known exactly."""

from functools import partial

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, ndtri, softmax

import oddsmith

KINDS = 20_000  # equally common kinds of row, each with its own score and true risk
_PLACE = (np.arange(KINDS) + 0.5) / KINDS
_NORMAL = ndtri(_PLACE)

USUAL, RARE = expit(-2 + 2.2 * _NORMAL), expit(-8 + 3 * _NORMAL)
_WAVY = 0.79 + 0.15 * np.sin(40 * _PLACE)  # precision crosses 0.8 again and again


def true_rates(risk, flagged):
    return {
        "precision": risk[flagged].mean() if flagged.any() else 1.0,
        "recall": risk[flagged].sum() / risk.sum(),
        "false_alarm_rate": (1 - risk[flagged]).sum() / (1 - risk).sum(),
    }


def _breaks(risk, flagged, targets):
    rates = true_rates(risk, flagged)
    return any(
        rates[name] > target if name == "false_alarm_rate" else rates[name] < target
        for name, target in targets.items()
    )


def _flagging(prob, risk, rows, targets, random, copies=1, kept=None, kind="prob"):
    """Whether a rule was certified, and whether it breaks its promise. A group's rows share their outcome."""
    drawn = random.integers(KINDS, size=rows)
    y = random.random(rows) < risk[drawn]
    seen = np.repeat(np.flatnonzero(y | (random.random(rows) < (kept or 1))), copies)
    rule = oddsmith.certify(
        y=y[seen],
        **{kind: prob[drawn[seen]]},
        groups=seen if copies > 1 else None,
        negatives_kept=kept,
        **targets,
    )
    return rule.certified, rule.certified and _breaks(risk, rule.decide(**{kind: prob}), targets)


def _by_group(random, groups=4, rows=2000):
    drawn = random.integers(KINDS, size=rows)
    y = random.random(rows) < USUAL[drawn]
    rule = oddsmith.certify(y=y, prob=USUAL[drawn], by=np.arange(rows) % groups, recall=0.8)
    limits = rule.threshold.values() if rule.certified else ()
    return rule.certified, any(_breaks(USUAL, limit <= USUAL, {"recall": 0.8}) for limit in limits)


_TRUE = softmax(2 * np.random.default_rng(0).normal(size=(KINDS // 4, 5)), axis=1)
_BOLD = softmax(2 * np.log(_TRUE), axis=1)
_VOTES = np.random.default_rng(0).multinomial(10, _TRUE) / 10


def _many_classes(prob, promise, random, rows=1000):
    drawn = random.integers(len(_TRUE), size=rows)
    y = (random.random((rows, 1)) > _TRUE[drawn].cumsum(axis=1)).sum(axis=1)
    rule = oddsmith.certify(y=y, prob=prob[drawn], confidence=0.95, **promise)
    if not rule.certified:
        return False, False
    if "coverage" in promise:
        return True, (_TRUE * rule.sets(prob=prob)).sum(axis=1).mean() < promise["coverage"]
    right = _TRUE[np.arange(len(prob)), prob.argmax(axis=1)][prob.max(axis=1) >= rule.threshold]
    return True, 1 - right.mean() > promise["max_error"]


def _by_class(random, rows=1500):
    drawn = random.integers(len(_TRUE), size=rows)
    y = (random.random((rows, 1)) > _TRUE[drawn].cumsum(axis=1)).sum(axis=1)
    rule = oddsmith.certify(y=y, prob=_BOLD[drawn], by=y, coverage=0.9, confidence=0.95)
    return rule.certified, ((_TRUE * rule.sets(prob=_BOLD)).sum(axis=0) / _TRUE.sum(axis=0)).min() < 0.9


def _flat(risk):
    return np.full(KINDS, risk)


_PRECISION, _RECALL, _ALARMS = {"precision": 0.8}, {"recall": 0.9}, {"false_alarm_rate": 0.05}
RULES = {
    "precision 0.8, 3,000 rows": partial(_flagging, USUAL, USUAL, 3000, _PRECISION),
    "precision 0.8, scores tied in tenths": partial(_flagging, USUAL.round(1), USUAL, 3000, _PRECISION),
    "precision 0.5, 1% positive": partial(_flagging, RARE, RARE, 10_000, {"precision": 0.5}),
    "precision 0.8, a useless score at a rate of 0.799": partial(
        _flagging, _PLACE, _flat(0.799), 1000, _PRECISION
    ),
    "precision 0.8, a risk that rises and falls": partial(_flagging, _PLACE, _WAVY[::-1], 2000, _PRECISION),
    "precision 0.8, five copies in each group": partial(_flagging, USUAL, USUAL, 1500, _PRECISION, copies=5),
    "precision 0.8, a fifth of the negatives kept": partial(
        _flagging, USUAL, USUAL, 10_000, _PRECISION, kept=0.2
    ),
    "recall 0.9, 1,000 rows": partial(_flagging, USUAL, USUAL, 1000, _RECALL),
    "recall 0.9, scores tied in hundredths": partial(_flagging, USUAL.round(2), USUAL, 1000, _RECALL),
    "recall 0.9, 1% positive": partial(_flagging, RARE, RARE, 5000, _RECALL),
    "recall 0.9, a useless score that may point either way": partial(
        _flagging, _NORMAL, _flat(0.3), 500, _RECALL, kind="scores"
    ),
    "recall 0.8 in each of four groups": _by_group,
    "false-alarm rate 0.05, 1,000 rows": partial(_flagging, USUAL, USUAL, 1000, _ALARMS),
    "precision 0.6, recall 0.6 and false-alarm rate 0.1": partial(
        _flagging, USUAL, USUAL, 3000, {"precision": 0.6, "recall": 0.6, "false_alarm_rate": 0.1}
    ),
    "error 0.15, five classes, overconfident": partial(_many_classes, _BOLD, {"max_error": 0.15}),
    "coverage 0.9, five classes, overconfident": partial(_many_classes, _BOLD, {"coverage": 0.9}),
    "coverage 0.9 in each of five classes": _by_class,
    "coverage 0.8, five classes, ten votes": partial(_many_classes, _VOTES, {"coverage": 0.8}),
}


def _noisy(risk, rows, random, models=2, decimals=12, group_size=1, weighted=False, **options):
    """Every model sees the true log odds through noise of one size, which the rows of a group share."""
    groups = np.arange(rows) // group_size
    true = random.choice(risk, rows)[groups]
    noise = random.normal(0, 0.7, (models, rows))[:, groups]
    prob = expit(np.log(true / (1 - true)) + noise).round(decimals)
    return options | {
        "y": random.random(rows)[groups] < true,
        "prob": dict(enumerate(prob)),
        "groups": groups if group_size > 1 else None,
        "weight": random.lognormal(0, 1.5, rows) if weighted else None,
    }


def _log_loss(prob):
    return -np.mean(RARE * np.log(prob) + (1 - RARE) * np.log1p(-prob))


def _shifted(by):
    return expit(np.log(RARE / (1 - RARE)) + by)


_HIGH = _shifted(1.0)
_LOW = _shifted(brentq(lambda by: _log_loss(_shifted(by)) - _log_loss(_HIGH), -5, 0))


def _high_and_low(random, rows=1000):
    """One predicts too many events and one too few, at one log loss. Their difference is very skewed."""
    drawn = random.integers(KINDS, size=rows)
    return {"y": random.random(rows) < RARE[drawn], "prob": {"high": _HIGH[drawn], "low": _LOW[drawn]}}


EQUAL_MODELS = {
    "log loss, 2,000 rows": partial(_noisy, USUAL, 2000),
    "cost, probabilities tied in tenths": partial(_noisy, USUAL, 1000, decimals=1, cost_miss=4),
    "cost, 1% positive": partial(_noisy, RARE, 2000, cost_miss=50),
    "log loss, 1% positive, one too high and one too low": _high_and_low,
    "log loss, 20 groups of 25": partial(_noisy, USUAL, 500, group_size=25),
    "log loss, very uneven weights": partial(_noisy, USUAL, 500, weighted=True),
    "log loss, four challengers": partial(_noisy, USUAL, 500, models=5),
}
