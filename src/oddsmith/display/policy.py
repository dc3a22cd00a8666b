"""A policy in words: how decisions are made, and for what base rate."""

from collections.abc import Sequence
from functools import singledispatch
from typing import Any

import msgspec

from oddsmith.decisions import CostColumn, Costs, ErrorCosts
from oddsmith.display.wording import error_costs, listed, name, quoted, threshold, trimmed
from oddsmith.scoring.rules import DecisionRule, Threshold
from oddsmith.scoring.rules.certified import CertifiedRule, CertifiedThreshold, Promise
from oddsmith.tables.cells import spell
from oddsmith.workflow.policy import Policy

_PROMISES = {
    "precision": "a precision of at least {}",
    "recall": "a recall of at least {}",
    "false_alarm_rate": "a false-alarm rate of at most {}",
    "max_error": "at most {} of answers wrong",
    "coverage": "a coverage of at least {}",
}


def decision(policy: Policy, classes: Sequence[Any]) -> str:
    costs = policy.stated_costs(classes)
    if policy.rule is not None:
        return rule(policy.rule, costs)
    if policy.costs is not None:
        return "the cheapest action under the cost matrix"
    if not isinstance(costs, ErrorCosts):
        return "the likeliest class (no costs given, so every error costs 1)"
    if policy.cost_miss is None and policy.cost_false_alarm is None:
        return f"{_flag(classes)} at risk >= 50% (no costs given, so every error costs 1)"
    pair = (costs.miss, costs.false_alarm)
    miss, alarm = (name(cost.name) if isinstance(cost, CostColumn) else f"{cost:,.10g}" for cost in pair)
    where = "each row's own threshold" if costs.per_row else f"risk >= {threshold(costs.threshold)}"
    return f"{_flag(classes)} at {where} ({error_costs(miss, alarm)})"


def _flag(actions: Sequence[Any]) -> str:
    """The second of two actions, spelt as in the column that `predict` writes."""
    return f"flag as {quoted(spell(actions[1]))}"


@singledispatch
def rule(stated: DecisionRule, costs: Costs) -> str:
    """A rule that registers no wording of its own is shown by its name and fields."""
    fields = [f"{key} {name(value)}" for key, value in msgspec.structs.asdict(stated).items()]
    return f"by the rule {stated.__struct_config__.tag} ({listed(fields, most=6)})"


@rule.register
def _threshold(stated: Threshold, costs: Costs) -> str:
    return f"{_flag(costs.actions)} at risk >= {threshold(stated.threshold)}"


@rule.register
def _certified_threshold(stated: CertifiedThreshold, costs: Costs) -> str:
    does = f"{_flag(costs.actions)} at risk >= {exactly(stated.threshold)}"
    return f"{does}, certified for {promise(stated.promise)}"


@rule.register
def _certified(stated: CertifiedRule, costs: Costs) -> str:
    if stated.promise.coverage is not None:
        does = "a set of classes"
    elif stated.promise.max_error is not None:
        does = "the likeliest class, or abstain"
    else:
        does = f"{_flag(costs.actions)} at its group's threshold"
    within = "class" if stated.by is None else f"group of {name(stated.by)}"
    each = f" in each {within}" * isinstance(stated.threshold, list | dict)
    return f"{does}, certified for {promise(stated.promise, each)}"


def promise(stated: Promise, within: str = "") -> str:
    targets = listed([_PROMISES[key].format(exactly(rate)) for key, rate in stated.targets.items()])
    surety = "on average" if stated.confidence is None else f"with {exactly(stated.confidence)} confidence"
    return f"{targets}{within}, {surety}"


def exactly(share: float) -> str:
    return f"{trimmed(100 * share, 8)}%"


def base_rate(policy: Policy) -> list[tuple[str, str]]:
    """A labelled line on the change of base rate, or none if there is no change."""
    if policy.base_rate is None:
        return []
    fitted, true = (
        ", ".join(f"{100 * share:.3g}%" for share in shares[len(shares) == 2 :])
        for shares in (policy.shares, policy.base_rate)
    )
    how = ", with the down-sampling allowed for" if fitted == true else f"; the fitted rows had {fitted}"
    return [("Base rate", f"probabilities are for a base rate of {true}{how}")]
