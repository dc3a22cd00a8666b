"""Regret bounds that pass through a loss: from miscalibration, and from a floor on the best risk."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from oddsmith import losses
from oddsmith.decisions import ErrorCosts, error_costs
from oddsmith.errors import InputError
from oddsmith.metrics.counts import Counts
from oddsmith.metrics.isotonic import isotonic
from oddsmith.metrics.predictions import predictions, scored
from oddsmith.metrics.scores import PENALTIES, log_loss_of, total_penalty
from oddsmith.regret.result import INDEPENDENT, Regret, failure_chance
from oddsmith.theory import analyze


@dataclass(frozen=True)
class SurrogateRegret(Regret):
    excess: float = math.nan  # the excess loss from which the bound follows


def miscalibration_upper(
    y: Any,
    prob: Any,
    *,
    cost_miss: float = 1,
    cost_false_alarm: float = 1,
    weight: Any = None,
    positive: Any = None,
    classes: Any = None,
) -> SurrogateRegret:
    """The most that another threshold saves *on these rows*, given how miscalibrated the probabilities are.

    Each side of the threshold is recalibrated on its own: with one isotonic fit the inequality is false.
    For new rows use `threshold_upper`.

    Parameters
    ----------
    y, prob : column
        The outcomes, of two classes, and P(positive).
    cost_miss, cost_false_alarm : float, default 1
        The costs of the two errors.
    weight, positive, classes : optional
        As in `oddsmith.audit`.

    Returns
    -------
    SurrogateRegret
        A `Regret` that also has the `excess` log loss behind it.

    Examples
    --------
    >>> round(miscalibration_upper([1, 0, 0, 0], [0.25] * 4).value, 6)
    0.0
    """
    rows = predictions(y, prob, weight=weight, positive=positive, classes=classes).needs_two_classes("Regret")
    counts, costs = rows.counts, _fixed(cost_miss, cost_false_alarm)
    cut, recalibrated = counts.cut(costs.threshold), 0.0
    for side in (slice(None, cut), slice(cut, None)):
        if len(counts.score[side]):
            steps = isotonic(Counts(counts.score[side], counts.negatives[side], counts.positives[side]))
            negatives = steps.weight - steps.positives
            recalibrated += total_penalty(PENALTIES["log"], steps.rate, negatives, steps.positives)
    excess = max(log_loss_of(rows).value - recalibrated / counts.total, 0.0)
    value = analyze("logistic").regret_bound(excess, cost_miss=costs.miss, cost_false_alarm=costs.false_alarm)
    meaning = "the most that another threshold saves on these rows"
    return SurrogateRegret(value, "bound", meaning, 1.0, "nothing, but it speaks only of these rows", excess)


def floor_upper(
    y: Any,
    score: Any,
    *,
    floor: float,
    clip: float,
    loss: Any = "logistic",
    cost_miss: float = 1,
    cost_false_alarm: float = 1,
    route: Any = "threshold",
    confidence: float = 0.95,
    positive: Any = None,
    classes: Any = None,
) -> SurrogateRegret:
    """The most that the best possible model saves, *if* no model's mean `loss` can be under `floor`.

    Parameters
    ----------
    y, score : column
        The outcomes, of two classes, and a score that rises with the risk.
    floor : float
        Your assertion. Zero is always valid, and another model's loss is a ceiling, never a floor.
    clip : float
        Scores are held within [-clip, clip], so that Maurer and Pontil's (2009) limit on the mean loss
        applies. Choose it before you see the rows.
    loss : str or Loss, default "logistic"
    cost_miss, cost_false_alarm : float, default 1
        The costs of the two errors.
    route : {"threshold", "weighted"}, default "threshold"
        As in `theory.analyze(loss).regret_bound`. On the weighted route, `floor` is a weighted loss too.
    confidence : float, default 0.95
    positive, classes : optional
        As in `oddsmith.audit`.

    Returns
    -------
    SurrogateRegret
        A `Regret` that also has the `excess` risk behind it.

    Examples
    --------
    >>> floor_upper([0, 1] * 5000, [-1, 1] * 5000, floor=0, clip=1, loss="hinge").value < 0.01
    True
    """
    outcome, values = scored(y, score, positive=positive, classes=classes)
    chosen, costs = losses.get(loss), _fixed(cost_miss, cost_false_alarm)
    analysis, rows = analyze(chosen), len(values)
    if not (0 <= floor < math.inf and 0 < clip < math.inf and rows > 1):
        raise InputError("A bound from a floor needs floor >= 0, a finite clip > 0, and two or more rows.")
    weighted = route == "weighted"
    boundary = 0.0 if weighted or costs.miss == costs.false_alarm else analysis.link(costs.threshold)
    if not -clip < boundary <= clip:
        raise InputError(f"Clipping at {clip:g} would change decisions, made at {boundary:.4g}. Raise clip.")
    prices = np.array([costs.false_alarm, costs.miss] if weighted else [1.0, 1.0])
    incurred = prices[outcome] * chosen.value(np.where(outcome, 1, -1) * np.clip(values, -clip, clip))
    # A convex loss is largest at an end of the range; any other is searched for its peak.
    margins = np.linspace(-clip, clip, 2 if chosen.convex else 100_001)
    largest = prices.max() * max(chosen.value(margins).max(), (incurred / prices[outcome]).max())
    surprise = math.log(2 / failure_chance(confidence))
    for_variance = math.sqrt(2 * incurred.var(ddof=1) * surprise / rows)
    allowance = for_variance + 7 * largest * surprise / (3 * (rows - 1))
    ceiling = float(incurred.mean() + allowance)
    if ceiling < floor:
        raise InputError(
            f"The floor of {floor:g} is contradicted: this model's own mean loss is at most {ceiling:.4g}. "
            "Lower the floor; 0 is always valid."
        )
    value = analysis.regret_bound(
        ceiling - floor, cost_miss=costs.miss, cost_false_alarm=costs.false_alarm, route=route
    )
    assumes = f"that no model has a mean loss under {floor:g}, and {INDEPENDENT}"
    meaning = "the most that the best possible model saves, conditional on the floor"
    return SurrogateRegret(value, "bound", meaning, confidence, assumes, ceiling - floor)


def _fixed(miss: Any, false_alarm: Any) -> ErrorCosts:
    costs = error_costs(miss, false_alarm)
    if costs.per_row:
        raise InputError("This bound needs the same costs for every row. Give each cost as one number.")
    return costs
