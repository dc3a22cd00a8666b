"""Regret where each row's true probability is known, as it is in a simulation."""

from typing import Any

import numpy as np

from oddsmith.arrays import Ints
from oddsmith.data.inputs import as_vector, check_length, check_probabilities, check_weight, matched
from oddsmith.data.labels import column, encode
from oddsmith.decisions import error_costs
from oddsmith.errors import InputError
from oddsmith.regret.result import Regret


def exact(
    eta: Any, decision: Any, *, cost_miss: Any = 1, cost_false_alarm: Any = 1, weight: Any = None
) -> Regret:
    """The expected cost of `decision` over that of the best decisions. At equal costs, the extra error rate.

    Parameters
    ----------
    eta : column
        Each row's true P(positive).
    decision : column
        1 or True to flag.
    cost_miss, cost_false_alarm : float or column, default 1
        The costs of the two errors.
    weight : column, optional

    Returns
    -------
    Regret

    Examples
    --------
    >>> exact([0.75, 0.25], [0, 0]).value
    0.25
    """
    eta, decision, cost_miss, cost_false_alarm, weight = matched(
        eta=eta, decision=decision, cost_miss=cost_miss, cost_false_alarm=cost_false_alarm, weight=weight
    ).values()
    truth = _truth(eta)
    expected = error_costs(cost_miss, cost_false_alarm, rows=len(truth)).expected(truth)
    taken = expected[np.arange(len(truth)), flags(np.atleast_1d(decision), len(truth), name="decision")]
    value = np.average(taken - expected.min(axis=1), weights=check_weight(weight, len(truth)))
    return Regret(float(value), "exact", "what the best possible decisions save on these rows")


def exact_excess(eta: Any, score: Any, *, loss: Any = "logistic", weight: Any = None) -> Regret:
    """The expected `loss` of `score` over the least possible, in the units of the loss.

    Parameters
    ----------
    eta, score : column
        Each row's true P(positive), and the model's score for it.
    loss : str or Loss, default "logistic"
    weight : column, optional

    Returns
    -------
    Regret

    Examples
    --------
    >>> exact_excess([0.75], [0], loss="hinge").value
    0.5
    """
    from oddsmith.theory import analyze

    eta, score, weight = matched(eta=eta, score=score, weight=weight).values()
    truth = _truth(eta)
    excess = analyze(loss).excess(
        truth, as_vector(np.atleast_1d(score), len(truth), name="score", finite=False)
    )
    value = np.average(excess, weights=check_weight(weight, len(truth)))
    return Regret(float(value), "exact", "the excess risk on these rows")


def flags(decision: Any, rows: int, *, name: str, classes: tuple[Any, ...] | None = None) -> Ints:
    """Decisions as 0 and 1. They may be given as booleans, as 0/1 or -1/+1, or as two `classes`."""
    values = column(decision, name=name)
    check_length(values, rows, name=name)
    if values.dtype.kind == "f" and (values % 1 != 0).any():
        raise InputError(f"{name} must be decisions, not probabilities or scores. Apply the threshold first.")
    named = classes is not None and values.dtype.kind != "b" and set(classes) not in ({0, 1}, {-1, 1})
    labels = encode(values, classes=classes if named else None, name=name)
    if not labels.binary:
        raise InputError(f"{name} must say of each row whether it is flagged. Apply the threshold first.")
    return labels.codes


def _truth(eta: Any) -> Any:
    truth = check_probabilities(np.atleast_1d(eta), name="eta")
    if truth.ndim != 1 or not len(truth):
        raise InputError("eta must give P(positive) for each of one or more rows.")
    return truth
