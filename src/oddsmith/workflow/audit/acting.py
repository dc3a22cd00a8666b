"""Does acting on the predictions help, and how much is left to gain?"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.data.inputs import check_length, check_probabilities
from oddsmith.data.labels import column, encode
from oddsmith.decisions import Costs, ErrorCosts, resolve_costs
from oddsmith.decisions.curves import CostCurve, Stakes, cost_curve_of, stakes
from oddsmith.errors import InputError
from oddsmith.metrics.intervals import Figure, mean_of, signed_mean_of
from oddsmith.metrics.predictions import Predictions
from oddsmith.regret.compared import challenger_regret
from oddsmith.regret.result import Regret
from oddsmith.regret.threshold import threshold_regret

Pricing = Literal["given", "equal", "implied", "per_row", "matrix"]
CONFIDENCE = 0.95


@dataclass(frozen=True)
class Decision:
    """What acting cost per row, and what it saved over `baseline`, the best action to take for everyone.

    `pricing` says where the costs came from: "equal" if none were given, "implied" if only a threshold was.
    """

    pricing: Pricing
    cost: Figure
    baseline: str
    baseline_cost: float
    saving: Figure
    actions: dict[str, float]  # the share of rows that got each
    threshold: float | None = None
    cost_miss: float | None = None
    cost_false_alarm: float | None = None
    flagged: float | None = None
    caught: float | None = None
    precision: float | None = None


@dataclass(frozen=True, eq=False)
class Policy:
    """The costs, and the threshold if one serves all rows, applied to the rows under audit."""

    rows: Predictions
    costs: Costs
    threshold: float | None
    pricing: Pricing

    def choose(self, prob: Floats) -> Ints:
        return self.costs.choose(prob) if self.threshold is None else (prob >= self.threshold).view(np.int8)

    @cached_property
    def action(self) -> Ints:
        return self.choose(self.rows.prob)

    @cached_property
    def stakes(self) -> Stakes | None:
        """What each cut would cost, where the decision is whether to flag."""
        rows, costs = self.rows, self.costs
        if not isinstance(costs, ErrorCosts):
            return None
        if not costs.per_row:
            return Stakes(rows.counts, costs.miss, costs.false_alarm, rows.counts.total)
        return stakes(rows.prob, rows.outcome, costs, rows.weight, rows.count)

    @property
    def curve(self) -> CostCurve | None:
        return None if self.stakes is None else cost_curve_of(self.stakes)


def policy(
    rows: Predictions,
    given: int,
    kept: Any,
    threshold: float | None,
    miss: Any,
    false_alarm: Any,
    matrix: Any,
) -> Policy:
    """Costs given for `given` rows are cut down to the `kept` ones. A threshold alone implies its costs."""
    priced = any(cost is not None for cost in (miss, false_alarm, matrix))
    if threshold is not None and not (0 <= threshold <= 1 if priced else 0 < threshold < 1):
        raise InputError(
            f"threshold is {threshold}. Give a probability between 0 and 1, such as 0.1 for 10%."
        )
    if threshold is not None and not priced and rows.binary:
        miss = (1 - threshold) / threshold
    costs = resolve_costs(rows.labels.classes, miss, false_alarm, matrix, rows=given).of_rows(kept)
    if not isinstance(costs, ErrorCosts):
        if threshold is not None:
            raise InputError(
                "A threshold needs two classes and two actions. "
                "Name one class with positive (--positive), or leave the decision to the costs."
            )
        return Policy(rows, costs, None, "matrix" if priced else "equal")
    if costs.per_row:
        return Policy(rows, costs, threshold, "per_row")
    pricing: Pricing = "given" if priced else "equal" if threshold is None else "implied"
    return Policy(rows, costs, float(costs.threshold if threshold is None else threshold), pricing)


def decision(policy: Policy) -> Decision:
    costs = policy.costs
    outcome, action, weight, squares = _cells(policy)
    constants = _constant_costs(costs, outcome, weight)
    baseline = int(np.argmin(constants))
    incurred, worst = costs.incurred(outcome, action), _worst(costs)
    shares = np.bincount(action, weight, len(costs.actions)) / weight.sum()
    saved = costs.incurred(outcome, baseline) - incurred
    common: dict[str, Any] = {
        "pricing": policy.pricing,
        "cost": mean_of(incurred, weight, squares, worst=worst),
        "baseline_cost": float(constants[baseline]),
        "actions": dict(zip(map(str, costs.actions), shares.tolist(), strict=True)),
    }
    if not isinstance(costs, ErrorCosts):
        saving = signed_mean_of(saved, weight, squares, worst=(worst, worst))
        return Decision(baseline=str(costs.actions[baseline]), saving=saving, **common)
    # Against flagging nobody, a row can lose a false alarm or gain a miss; against everyone, the reverse.
    extremes = (float(np.max(costs.false_alarm)), float(np.max(costs.miss)))
    saving = signed_mean_of(saved, weight, squares, worst=extremes[::-1] if baseline else extremes)
    hits, events, flagged = (float(weight @ wanted) for wanted in (outcome * action, outcome, action))
    return Decision(
        baseline=("flag_none", "flag_all")[baseline],
        saving=saving if (saved * weight).any() else Figure(0.0, 0.0, 0.0),
        threshold=policy.threshold,
        cost_miss=None if costs.per_row else costs.miss,
        cost_false_alarm=None if costs.per_row else costs.false_alarm,
        flagged=float(shares[1]),
        caught=hits / events if events else None,
        precision=hits / flagged if flagged else None,
        **common,
    )


def regrets(policy: Policy, challenger: Ints | None, *, independent: bool) -> dict[str, Regret]:
    """What a better threshold could save at most, and what a better model would save at least."""
    rows, costs, found = policy.rows, policy.costs, {}
    if isinstance(costs, ErrorCosts):
        priced, threshold = policy.stakes, policy.threshold
        if priced is None or threshold is None:
            # Each row has its own threshold, so the alternatives move them all together, in odds.
            priced, threshold = (
                stakes(_odds_over(rows.prob, costs), rows.outcome, costs, rows.weight, rows.count),
                1,
            )
        sound = independent and not costs.per_row
        found["threshold"] = threshold_regret(priced, threshold, CONFIDENCE, independent=sound)
    if challenger is not None and isinstance(costs, ErrorCosts):
        found["challenger"] = challenger_regret(
            rows.outcome, policy.action, challenger, costs, rows.mass, CONFIDENCE, independent=independent
        )
    elif challenger is not None:
        saved = costs.incurred(rows.outcome, policy.action) - costs.incurred(rows.outcome, challenger)
        value = max(float(np.average(saved, weights=rows.mass)), 0.0)
        found["challenger"] = Regret(value, "estimate", "what the challenger saves")
    return found


def challenger_actions(policy: Policy, challenger: Any, given: int, kept: Any) -> Ints:
    """From another model's probabilities under the same rule; with many classes, also from its choices."""
    rows = policy.rows
    check_length(challenger, given, name="challenger")
    if not rows.binary and np.shape(challenger)[1:] in ((), (1,)):
        choices = column(challenger, name="challenger")
        return encode(choices, classes=policy.costs.actions, name="challenger").codes[kept]
    prob = check_probabilities(challenger, name="challenger")[kept]
    if prob.shape != rows.prob.shape:
        wanted = "one column, of P(positive)" if rows.binary else "a column for each class, in the same order"
        raise InputError(f"challenger has {prob.shape[-1]} columns. Give it {wanted}.")
    return policy.choose(prob)


def _cells(policy: Policy) -> tuple[Ints, Ints, Floats, Floats]:
    """Outcomes, actions, weights and squared weights: of each row, or of the four cells that sum them up."""
    rows = policy.rows
    if policy.threshold is None or policy.pricing == "per_row":
        return rows.outcome, policy.action, rows.mass, rows.squares
    cut = rows.counts.cut(policy.threshold)
    weight, squares = (
        np.array([part.sum() for side in sides for part in (side[:cut], side[cut:])])
        for sides in ((rows.counts.negatives, rows.counts.positives), rows.counts.squared)
    )
    return np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1]), weight, squares


def _constant_costs(costs: Costs, outcome: Ints, weight: Floats) -> Floats:
    """The cost per row of taking each action for everyone."""
    if isinstance(costs, ErrorCosts) or costs.per_row:
        actions = range(len(costs.actions))
        return np.array([np.average(costs.incurred(outcome, action), weights=weight) for action in actions])
    return costs.expected(np.bincount(outcome, weight, len(costs.classes))[None] / weight.sum())[0]


def _worst(costs: Costs) -> float:
    if isinstance(costs, ErrorCosts):
        return float(max(np.max(costs.miss), np.max(costs.false_alarm)))
    return costs.largest


def _odds_over(prob: Floats, costs: ErrorCosts) -> Floats:
    """The odds of each probability over those of the row's own threshold, so 1 or more is flagged."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        ratio = prob * (1 - costs.threshold) / ((1 - prob) * costs.threshold)
    return np.where(np.isnan(ratio), 1.0, ratio)
