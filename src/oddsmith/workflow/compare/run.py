"""Run a comparison: check each model's predictions, set each against the first, and recommend one."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

from oddsmith.arrays import Bools
from oddsmith.data.inputs import matched
from oddsmith.data.subgroups import Grouping
from oddsmith.errors import InputError, checked_seed
from oddsmith.metrics.intervals import Figure
from oddsmith.metrics.variance import TAIL
from oddsmith.progress import announce
from oddsmith.tables.cost_file import read_costs
from oddsmith.workflow.audit import Audit
from oddsmith.workflow.audit.inputs import AuditInputs, ModelRows
from oddsmith.workflow.audit.periods import shown_periods
from oddsmith.workflow.audit.rule import Actions, Decider, Pricing, Rule
from oddsmith.workflow.audit.run import measured
from oddsmith.workflow.audit.sample import HeldOut
from oddsmith.workflow.compare import models, paired
from oddsmith.workflow.compare.result import ModelComparison, Recommendation
from oddsmith.workflow.outputs import target_name


def compare(
    *,
    y: Any,
    prob: Any = None,
    logits: Any = None,
    scores: Any = None,
    positive: Any = None,
    classes: Any = None,
    by: Any = None,
    protected: Any = None,
    threshold: float | None = None,
    cost_miss: Any = None,
    cost_false_alarm: Any = None,
    costs: Any = None,
    capacity: Any = None,
    per: Any = None,
    limited: Any = None,
    weight: Any = None,
    count: Any = None,
    negatives_kept: float | None = None,
    base_rate: Any = None,
    groups: Any = None,
    time: Any = None,
    seed: int = 0,
    notes: Sequence[str] = (),
    data: Any = None,
    using: Any = None,
    memory: Any = None,
    scheduler: str | None = None,
    reading: Any = None,
) -> ModelComparison:
    """Say whether another model is better than the first, on rows that none of them was fitted on.

    With costs, a threshold or a capacity, the cost of the decisions settles it. Otherwise log loss does, or
    the Brier score if a model ever gives exactly 0 or 1.

    Parameters
    ----------
    y : column
        The outcomes. Rows with none yet are counted and left out.
    prob, logits, scores : mapping, list or frame
        Give one, with two or more models: each a column for the positive class, or a column for each class.
        The first is the one to beat. With `data`, a model is a column's name or a pattern such as "new_*".
    by, protected, time
        Subgroups and periods, in which a challenger that loses is named.
    positive, classes, threshold, cost_miss, cost_false_alarm, costs, capacity, per, limited
        As in `audit`, and the same for every model.
    weight, count, negatives_kept, base_rate, groups, seed, notes, data, memory, scheduler, reading
        As in `audit`.
    using : mapping or list of models or paths
        They score `data`, and come after any models in `prob`. The first brings its classes and costs.

    Returns
    -------
    ModelComparison

    Examples
    --------
    >>> models = {"old": [0.25, 0.25, 0.25, 0.25], "new": [0.1, 0.1, 0.4, 0.4]}
    >>> versus = compare(y=[0, 1, 0, 1], prob=models, count=[900, 100, 600, 400], cost_miss=4)
    >>> print(versus.verdict, versus.winner, round(versus.differences["new"]["cost"].value, 2))
    switch new -0.25
    """
    given = {
        "y": y, "positive": positive, "classes": classes, "by": by, "protected": protected,
        "threshold": threshold, "cost_miss": cost_miss, "cost_false_alarm": cost_false_alarm, "costs": costs,
        "capacity": capacity, "per": per, "limited": limited, "weight": weight, "count": count,
        "negatives_kept": negatives_kept, "base_rate": base_rate, "groups": groups, "time": time,
        "seed": checked_seed(seed), "notes": notes,
    }  # fmt: skip
    offered = {"prob": prob, "logits": logits, "scores": scores}
    kinds = [kind for kind, values in offered.items() if values is not None]
    if len(kinds) > 1 or not (kinds or using is not None):
        raise InputError(
            "Give the models as one of prob (--prob), logits (--logits) and scores (--scores), or as saved "
            "files with using (--using)."
        )
    kind = kinds[0] if kinds else "prob"
    if data is not None:
        from oddsmith.workflow.compare.tables import from_table  # Arrow is slow to import

        given |= {"memory": memory, "scheduler": scheduler, "reading": reading}
        return from_table(_compare, data, kind, offered[kind], using, **given)
    if using is not None or scheduler is not None:
        raise InputError("using and scheduler need a table. Give it as data, and name its outcomes with y.")
    named = models.named_values(offered[kind], kind)
    models.check_how_many(list(named))
    return _compare(named, kind, **given | {"costs": read_costs(costs, reading)})


def _compare(
    outputs: dict[str, Any],
    kind: str,
    *,
    own_thresholds: Mapping[str, float | None] | None = None,
    own_decisions: Mapping[str, Bools] | None = None,
    notes: Sequence[str],
    target: str | None = None,
    **given: Any,
) -> ModelComparison:
    """`given` has the other keywords. Saved models bring their own thresholds, or decisions by group."""
    announce("Checking the predictions")
    options = {one.name: given.pop(one.name) for one in fields(AuditInputs) if one.name in given}
    target = target_name(target, given["y"])
    inputs = AuditInputs(columns=matched(**given, models=outputs), target=target, **options)
    if kind == "scores" and inputs.threshold is not None:
        raise InputError(
            "Scores have their own scales, so one threshold cannot serve. Give costs or a capacity."
        )
    each = {name: _model_rows(inputs, name, kind) for name in outputs}
    deciding, common = _decided(inputs, each, own_thresholds or {}, own_decisions or {})

    first, actions = next(iter(each.values())), next(iter(deciding.values()))
    named = [*inputs.groupings("by", first, actions), *inputs.groupings("protected", first, actions)]
    split = list({grouping.column: grouping for grouping in named}.values())
    if (time := inputs.columns.get("time")) is not None:
        split += shown_periods(actions.rows, time, first.judged(inputs.given))

    announce("Measuring")
    held_out = HeldOut(notes=tuple(notes))
    audits = {
        name: measured(own, None, inputs.sample(each[name], own, held_out), [], [], (None, []))
        for name, own in deciding.items()
    }
    return _set_against_the_first(deciding, audits, common, split)


def _model_rows(inputs: AuditInputs, name: str, kind: str) -> ModelRows:
    try:
        checked = inputs.checked(**{kind: inputs.columns["models"][name]})
    except InputError as error:
        raise InputError(f"Model {name!r}: {error}") from error
    return inputs.model_rows(*checked, are_scores=kind == "scores")


def _decided(
    inputs: AuditInputs,
    each: dict[str, ModelRows],
    thresholds: Mapping[str, float | None],
    decisions: Mapping[str, Bools],
) -> tuple[dict[str, Actions], Rule]:
    """Each model's actions, and the rule that they share but for any threshold of their own."""
    if inputs.threshold is not None:
        thresholds = dict.fromkeys(each, inputs.threshold)
    incumbent, first = next(iter(each.items()))
    # Without costs, the incumbent's threshold implies them.
    is_priced = any(cost is not None for cost in inputs.prices)
    common = inputs.rule(first, inputs.threshold if is_priced else thresholds.get(incumbent))
    deciding = {}
    for name, model in each.items():
        rule = common if thresholds.get(name) is None else replace(common, threshold=thresholds[name])
        actions = Actions(models.with_classes_of(first.rows, model.rows, name), rule)
        if name in decisions:
            actions = actions.as_recorded(decisions[name], inputs.given, first.kept)
        deciding[name] = first.with_outcomes(inputs.within_capacity(actions, first.kept))
    return deciding, common


def _set_against_the_first(
    deciding: dict[str, Actions], audits: dict[str, Audit], common: Rule, split: list[Grouping]
) -> ModelComparison:
    (incumbent, old), *challengers = deciding.items()
    measure = _deciding_measure(deciding, audits, common)
    # Bonferroni's shares, so that more challengers or subgroups bring no more false findings.
    tail = TAIL / len(challengers)
    subgroup_tail = tail / max(sum(len(grouping.names) for grouping in split), 1)
    differences, swaps, subgroups = {}, {}, {}
    for name, new in challengers:
        by_row = paired.row_differences(old, new, common.threshold)
        differences[name] = {key: each.mean(tail) for key, each in by_row.items()}
        if old.rows.binary:
            gain = audits[name].metrics["auc"].value - audits[incumbent].metrics["auc"].value
            differences[name]["auc"] = paired.auc_difference(old.rows, new.rows, gain, tail)
        swaps[name] = paired.swaps(old, new, by_row["cost"])
        subgroups[name] = tuple(
            group
            for grouping in split
            for group in paired.by_subgroup(old, new, by_row[measure], grouping, subgroup_tail)
        )
    verdict, winner = _recommended(incumbent, {name: own[measure] for name, own in differences.items()})
    return ModelComparison(verdict, winner, incumbent, measure, differences, swaps, subgroups, audits)


def _deciding_measure(deciding: dict[str, Actions], audits: dict[str, Audit], common: Rule) -> str:
    """It must not depend on the outcomes, or each measure would be another chance of a false finding."""
    has_policy = (
        own.decider is not Decider.RULE or own.rule.threshold != common.threshold for own in deciding.values()
    )
    if common.pricing is not Pricing.EQUAL or any(has_policy):
        return "cost"
    is_ever_certain = any(one.sample.zeros.rows or one.sample.ones.rows for one in audits.values())
    return "brier" if is_ever_certain else "log_loss"


def _recommended(incumbent: str, losses: dict[str, Figure]) -> tuple[Recommendation, str | None]:
    if better := [name for name, added in losses.items() if added.high < 0]:
        return Recommendation.SWITCH, min(better, key=lambda name: losses[name].value)
    if all(added.low >= 0 for added in losses.values()):
        return Recommendation.STAY, incumbent
    return Recommendation.TOO_FEW, None
