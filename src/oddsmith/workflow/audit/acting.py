"""Does acting on the predictions help, and how much is left to gain?"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import ndtr

from oddsmith.arrays import Floats, Ints
from oddsmith.data.dataset import Dataset
from oddsmith.decisions import Costs, ErrorCosts
from oddsmith.decisions.curves import Stakes, stakes
from oddsmith.metrics.intervals import Figure, mean_of, unseen_amount
from oddsmith.metrics.predictions import Predictions
from oddsmith.metrics.ranking import auc_of
from oddsmith.metrics.saving import saving_of
from oddsmith.metrics.scores import brier_of, log_loss_of
from oddsmith.metrics.tables import Confusion, confusion_of
from oddsmith.metrics.variance import from_sums, mean_and_variance
from oddsmith.regret.compared import challenger_regret
from oddsmith.regret.result import Regret
from oddsmith.regret.threshold import threshold_regret
from oddsmith.workflow.audit.rule import Actions, Decider, Pricing

CONFIDENCE = 0.95
_LUCKY_LEAD = 3  # standard errors, which one of two equally good actions hardly ever gains on the other
EVERY_OUTCOME = 20  # classes, up to which each is tried as a row's outcome; the time grows with them


@dataclass(frozen=True)
class Decision:
    """What acting cost per row, and what it saved over `baseline`, the best action to take for everyone.

    Where something other than the rule decided, `rule_saves` is what following the rule would have saved
    over those decisions, and `limit` is the cutoff, or the capacity of each of the `queues`.
    """

    pricing: Pricing
    decided_by: Decider
    cost: Figure
    baseline: str
    baseline_cost: float
    saving: Figure
    actions: dict[str, float]  # the share of rows that got each
    limit: Any = None
    queues: int | None = None
    rule_saves: Figure | None = None
    threshold: float | None = None
    cost_miss: float | None = None
    cost_false_alarm: float | None = None
    flagged: float | None = None
    caught: float | None = None
    precision: float | None = None
    confusion: Confusion | None = None


@dataclass(frozen=True)
class Challenger:
    """A second model's own figures. `saving` is what it saves per row over the audited decisions."""

    cost: Figure
    saving: Figure
    metrics: dict[str, Figure]


def decision_of(actions: Actions) -> Decision:
    rows, rule, costs = actions.rows, actions.rule, actions.rule.costs
    data, action = _pooled_by_action(actions)
    constants = _constant_costs(costs, data)
    baseline, runner_up = np.argsort(constants, kind="stable")[:2].tolist()
    baselines = _contenders(data, costs, baseline, runner_up)
    shares = np.bincount(action, data.evidence, len(costs.actions)) / data.effective_size
    common: dict[str, Any] = {
        "pricing": rule.pricing,
        "decided_by": actions.decider,
        "cost": _cost(data, costs, action),
        "baseline_cost": float(constants[baseline]),
        "saving": _saving(data, costs, action, np.full(len(data), baseline), baselines),
        "actions": dict(zip(map(str, costs.actions), shares.tolist(), strict=True)),
        "limit": actions.limit,
        "queues": actions.queues,
        "rule_saves": None if actions.taken is None else _saving(data, costs, rule.choose(rows.prob), action),
    }
    if not isinstance(costs, ErrorCosts):
        return Decision(baseline=str(costs.actions[baseline]), **common)
    threshold = rule.threshold if actions.decider in (Decider.RULE, Decider.CAPACITY) else None
    confusion = confusion_of(data, action, rows.cases, threshold)
    caught, precision = (
        None if np.isnan(rate.value) else rate.value for rate in (confusion.sensitivity, confusion.ppv)
    )
    return Decision(
        baseline=("flag_none", "flag_all")[baseline],
        threshold=threshold,
        cost_miss=None if costs.per_row else costs.miss,
        cost_false_alarm=None if costs.per_row else costs.false_alarm,
        flagged=float(shares[1]),
        caught=caught,
        precision=precision,
        confusion=confusion,
        **common,
    )


def challenger_of(actions: Actions, rival: Actions) -> Challenger:
    rows, costs, metrics = rival.rows, actions.rule.costs, {}
    if rival.decider is not Decider.RECORDED:
        metrics = {"log_loss": log_loss_of(rows), "brier": brier_of(rows)}
        metrics |= {"auc": auc_of(rows)} if rows.binary else {}
    return Challenger(
        _cost(rows, costs, rival.codes), _saving(rows, costs, rival.codes, actions.codes), metrics
    )


def stakes_of(actions: Actions) -> Stakes | None:
    """What each cut would cost, where the decision is whether to flag."""
    rows, costs = actions.rows, actions.rule.costs
    if not isinstance(costs, ErrorCosts):
        return None
    if not costs.per_row:
        return Stakes(rows.counts, costs.miss, costs.false_alarm, rows.counts.total)
    return stakes(rows.prob, rows.labels, costs, rows.weight, rows.count)


def regrets(
    actions: Actions, priced: Stakes | None, rival: Actions | None, *, independent: bool
) -> dict[str, Regret]:
    """What a better threshold could save at most, and what a better model would save at least."""
    rows, costs, found = actions.rows, actions.rule.costs, {}
    independent &= actions.decider is not Decider.CAPACITY  # rows that compete for room are not
    if priced is not None and isinstance(costs, ErrorCosts):
        threshold = actions.rule.threshold
        if threshold is None:
            # Each row has its own threshold, so the alternatives move them all together, in odds.
            priced, threshold = (
                stakes(_odds_over(rows.prob, costs), rows.labels, costs, rows.weight, rows.count),
                1,
            )
        if actions.taken is None:
            sound = independent and not costs.per_row
            found["threshold"] = threshold_regret(priced, threshold, CONFIDENCE, independent=sound)
        elif actions.decider is not Decider.CAPACITY:
            paid = np.average(costs.incurred(rows.labels, actions.taken), weights=rows.mass)
            saved = max(float(paid - priced.best.cost), 0.0)
            found["threshold"] = Regret(saved, "estimate", "what the best threshold saved in hindsight")
    if rival is not None and isinstance(costs, ErrorCosts):
        found["challenger"] = challenger_regret(
            rows, actions.codes, rival.codes, costs, CONFIDENCE, independent=independent
        )
    elif rival is not None:
        more = costs.incurred(rows.labels, actions.codes) - costs.incurred(rows.labels, rival.codes)
        value = max(float(np.average(more, weights=rows.mass)), 0.0)
        found["challenger"] = Regret(value, "estimate", "what the challenger saves")
    return found


def _pooled_by_action(actions: Actions) -> tuple[Predictions, Ints]:
    """The rows and their actions, or the four cells that sum them up under one threshold."""
    rows, rule = actions.rows, actions.rule
    if (
        rule.threshold is None
        or rule.pricing is Pricing.PER_ROW
        or actions.taken is not None
        or rows.group is not None
    ):
        return rows, actions.codes
    counts, cut = rows.counts, rows.counts.cut(rule.threshold)

    sides = slice(cut), slice(cut, None)

    def sums(by_label: tuple[Floats, Floats]) -> Floats:
        return np.array([[values[side].sum() for side in sides] for values in by_label])

    mass = sums((counts.negatives, counts.positives))
    cells = from_sums(np.arange(2), mass, counts.squares and sums(counts.squares))
    expected = np.array([counts.score[side] @ counts.weight[side] for side in sides])
    action = cells.features
    return Predictions.of(replace(cells, features=expected[action] / mass.sum(axis=0)[action])), action


def _cost(rows: Predictions, costs: Costs, action: Ints) -> Figure:
    unseen = unseen_amount(rows, _by_outcome(costs, _possible_outcomes(rows)[0], action))
    return mean_of(rows, costs.incurred(rows.labels, action), unseen=unseen)


def _saving(rows: Predictions, costs: Costs, action: Ints, over: Ints, baselines: float = 1) -> Figure:
    outcomes, prob = _possible_outcomes(rows)
    possible = _by_outcome(costs, outcomes, over) - _by_outcome(costs, outcomes, action)
    saved = costs.incurred(rows.labels, over) - costs.incurred(rows.labels, action)
    return saving_of(rows, saved, outcomes, possible, prob, baselines)


def _possible_outcomes(rows: Predictions) -> tuple[Ints, Floats]:
    """Labels that each row could have had, (outcomes, rows), and their predicted probabilities.

    Of many classes, the row's own label stands for all that the model expects, beside two others.
    """
    if rows.classes > EVERY_OUTCOME:
        outcomes = np.stack(np.broadcast_arrays(rows.labels, 0, 1))
        return outcomes, np.broadcast_to([[1.0], [0.0], [0.0]], outcomes.shape)
    outcomes = np.broadcast_to(np.arange(rows.classes)[:, None], (rows.classes, len(rows)))
    return outcomes, np.array([1 - rows.prob, rows.prob]) if rows.binary else rows.prob.T


def _by_outcome(costs: Costs, outcomes: Ints, action: Ints) -> Floats:
    return np.array([costs.incurred(outcome, action) for outcome in outcomes])


def _contenders(rows: Predictions, costs: Costs, best: int, runner_up: int) -> float:
    """How many actions may really be the best for everyone: from 2 to 1 as the best one's lead grows."""
    lead = costs.incurred(rows.labels, runner_up) - costs.incurred(rows.labels, best)
    mean, spread = mean_and_variance(rows, lead / (np.abs(lead).max() or 1.0))
    return 1 + float(ndtr(_LUCKY_LEAD - mean / np.sqrt(spread.adjusted))) if spread.adjusted else 1.0


def _constant_costs(costs: Costs, data: Dataset[Any]) -> Floats:
    """The cost per row of taking each action for everyone."""
    if costs.per_row:
        each = (costs.incurred(data.labels, action) for action in range(len(costs.actions)))
        return np.array([np.average(incurred, weights=data.mass) for incurred in each])
    return costs.expected(data.class_mass[None] / data.class_mass.sum())[0]


def _odds_over(prob: Floats, costs: ErrorCosts) -> Floats:
    """The odds of each probability over those of the row's own threshold, so 1 or more is flagged."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        ratio = prob * (1 - costs.threshold) / ((1 - prob) * costs.threshold)
    return np.where(np.isnan(ratio), 1.0, ratio)
