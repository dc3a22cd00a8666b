"""Certify a rule: check the promise and the rows, search each group, and put the rule in a model."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from oddsmith.data.inputs import matched
from oddsmith.data.labels import encode
from oddsmith.decisions import Costs, resolve_costs
from oddsmith.errors import InputError, checked_seed
from oddsmith.metrics.predictions import Predictions
from oddsmith.progress import announce
from oddsmith.scoring.outputs import Outputs
from oddsmith.scoring.rules import AnyRule
from oddsmith.scoring.rules.certified import Promise
from oddsmith.workflow.calibrate.models import refuse_unstated_sampling
from oddsmith.workflow.calibrate.result import Calibration
from oddsmith.workflow.certify.procedures import Flagging, Procedure
from oddsmith.workflow.certify.promises import CONFIDENCE, checked_promise, needs_base_rate, procedure_for
from oddsmith.workflow.certify.reader import on_both_scales, reader_of
from oddsmith.workflow.certify.result import Certificate, GroupCertificate
from oddsmith.workflow.certify.sample import Strata, independent_cases
from oddsmith.workflow.outputs import LabelledOutputs, target_name
from oddsmith.workflow.predict import Servable
from oddsmith.workflow.tabular import takes_unseen_tables


@takes_unseen_tables
def certify(
    *,
    y: Any,
    prob: Any = None,
    logits: Any = None,
    scores: Any = None,
    precision: float | None = None,
    recall: float | None = None,
    false_alarm_rate: float | None = None,
    max_error: float | None = None,
    coverage: float | None = None,
    confidence: float | None = None,
    by: Any = None,
    positive: Any = None,
    classes: Any = None,
    cost_miss: Any = None,
    cost_false_alarm: Any = None,
    costs: Any = None,
    weight: Any = None,
    count: Any = None,
    groups: Any = None,
    time: Any = None,
    negatives_kept: float | None = None,
    base_rate: Any = None,
    seed: int = 0,
    target: str | None = None,
    notes: Sequence[str] = (),
    data: Any = None,
    using: Any = None,
    memory: Any = None,
    scheduler: str | None = None,
    reading: Any = None,
    stated_costs: Mapping[str, Any] | None = None,
) -> Certificate:
    """Find a rule that meets a target on new rows, or say that these rows cannot show one.

    The rows must be drawn as the new ones will be, and have had no part in fitting or choosing the model.
    Its probabilities need not be calibrated.

    Parameters
    ----------
    y, prob, logits, scores, positive, classes
        As in `audit`. Scores may rise or fall with the risk, and serve only rules that flag.
    precision, recall, false_alarm_rate : float
        Any of these, for a rule that flags: at least this share of flags are right, at least this share of
        positives are flagged, and at most this share of negatives are.
    max_error : float
        In their place, answer with the likeliest class or abstain, with at most this share of answers wrong.
    coverage : float
        Or give each row a set of classes, which holds the true one at least this often.
    confidence : float
        The chance, over the draw of these rows, that the promise holds. It is 0.95 by default, except that
        a coverage then holds on average over such draws.
    by : column
        Keep the promise within each of these groups, all at once. For sets, `y` itself covers each class.
    cost_miss, cost_false_alarm, costs
        Choose the cheapest of the certified thresholds.
    count, groups, weight
        Counts are so many rows. One row is drawn from each group, by `seed`. Unequal weights are refused.
    time
        Refused, since no promise survives a drift.
    negatives_kept, base_rate : float
        How the rows were down-sampled. Precision needs `negatives_kept`.
    target, notes, data, using, memory, scheduler, reading
        As in `audit`. The rows that the model in `using` was fitted on are refused.
    stated_costs
        Leave this out: it is filled in from `data`.

    Returns
    -------
    Certificate

    References
    ----------
    Angelopoulos, Bates, Candès, Jordan and Lei (2021), Learn then Test. Vovk (2012), Conditional validity of
    inductive conformal predictors.

    Examples
    --------
    >>> table = {"y": [0, 1, 0, 1], "prob": [0.1, 0.1, 0.9, 0.9], "count": [900, 100, 10, 190]}
    >>> rule = certify(**table, precision=0.9)
    >>> rule.certified, rule.threshold, rule.decide(prob=[0.1, 0.9]).tolist()
    (True, 0.5, [False, True])
    >>> certify(**table, precision=0.94).certified
    False
    """
    announce("Checking the predictions")
    promise = checked_promise(Promise(precision, recall, false_alarm_rate, max_error, coverage, confidence))
    if time is not None:
        raise InputError(
            "A guarantee takes the rows to be alike at all times. Check that with audit, and then give the "
            "period that is like the future, without time."
        )
    is_table, target = target is not None, target_name(target, y)
    y, prob, logits, scores, weight, count, groups, by, cost_miss, cost_false_alarm = matched(
        y=y, prob=prob, logits=logits, scores=scores, weight=weight, count=count, groups=groups, by=by,
        cost_miss=cost_miss, cost_false_alarm=cost_false_alarm,
    ).values()  # fmt: skip
    outputs = Outputs.one_of(prob, logits, scores)
    given = LabelledOutputs.of(y, outputs, target, positive=positive, classes=classes, using=using)
    raw, kept, left_out = independent_cases(
        given, checked_seed(seed), weight=weight, count=count, group=groups
    )
    strata = None if by is None else Strata.of(by, len(given), kept, raw, target)
    priced = resolve_costs(raw.names, cost_miss, cost_false_alarm, costs, rows=len(given))
    procedure = procedure_for(promise, raw, strata, priced, outputs, negatives_kept, base_rate)
    flags = isinstance(procedure, Flagging)
    if flags and given.positive_column is not None and positive is None:
        encode(raw.names, name=target)  # the order of two columns does not say which class to flag
    is_sampling_stated = negatives_kept is not None or base_rate is not None
    if using is not None and not is_sampling_stated and needs_base_rate(promise, strata):
        refuse_unstated_sampling(using.policy, raw)

    announce("Testing thresholds")
    alpha, reader = 1 - (promise.confidence or CONFIDENCE), reader_of(given, raw)
    if scores is not None:
        alpha /= 2  # these rows say which way the scores point, so each way has half
    rows = raw if outputs.kind == "prob" else replace(raw, features=reader.map.predict(raw.features))
    is_cheapest = flags and any(cost is not None for cost in (cost_miss, cost_false_alarm, costs))
    shown = parts = _searched(procedure, rows, strata, alpha, priced.of_rows(kept) if is_cheapest else None)
    if scores is not None:
        shown, parts = on_both_scales(parts, raw, rows, reader)
    model, certified = None, all(part.threshold is not None for part in parts)
    if certified:
        # Costs for each row can be saved only as the name of their column.
        savable = stated_costs if is_table or not priced.per_row else None
        model = _with_rule(using or Calibration(reader), _rule(procedure, parts, strata), savable or {})
    if strata is not None:
        left_out = replace(left_out, by=strata.column, in_small_groups=strata.left_out)
    threshold = shown[0].threshold if strata is None else {part.name: part.threshold for part in shown}
    return Certificate(
        certified=certified,
        promise=promise,
        threshold=threshold if certified else None,
        rows_needed=_rows_needed(parts, rows.cases),
        observed=_observed(procedure, rows, strata, parts) if certified else {},
        target=target,
        rows=rows.cases,
        by=None if strata is None else strata.column,
        by_class=strata is not None and strata.are_classes,
        groups=() if strata is None else tuple(shown),
        higher_is_safer=None if scores is None else reader.map.source.falling,
        is_cheapest=is_cheapest,
        notes=(*notes, *left_out.sentences()),
        curve=procedure.curve(rows, alpha),
        reader=reader,
        model=model,
    )


def _rule(procedure: Procedure, parts: list[GroupCertificate], strata: Strata | None) -> AnyRule:
    by = None if strata is None or strata.are_classes else strata.column
    return procedure.rule(_thresholds(parts, strata), by)


def _with_rule(model: Servable, rule: AnyRule, costs: Mapping[str, Any]) -> Servable:
    """Any earlier rule goes first, since it may not suit the new costs."""
    policy = model.policy.with_rule(model.classes, None).with_costs(model.classes, **costs)
    return model.with_policy(policy.with_rule(model.classes, rule))


def _searched(
    procedure: Procedure, rows: Predictions, strata: Strata | None, alpha: float, costs: Costs | None
) -> list[GroupCertificate]:
    """The groups share the chance of error, so that their promises hold together."""
    members: Mapping[str, Any] = {"": slice(None)} if strata is None else strata.members
    parts = []
    for name, index in members.items():
        own = rows if strata is None else rows.take(index)
        threshold, needed = procedure.search(own, alpha / len(members), costs and costs.of_rows(index))
        observed = {} if threshold is None else procedure.observed(own, threshold)
        if strata is not None and strata.are_classes:
            observed.pop("set_size", None)  # it depends on the other classes' thresholds too
        parts.append(GroupCertificate(name, own.cases, threshold, needed, observed))
    return parts


def _thresholds(parts: list[GroupCertificate], strata: Strata | None) -> Any:
    if strata is None:
        return parts[0].threshold
    found = {part.name: part.threshold for part in parts}
    return list(found.values()) if strata.are_classes else found


def _observed(
    procedure: Procedure, rows: Predictions, strata: Strata | None, parts: list[GroupCertificate]
) -> dict[str, float]:
    """Over all the rows that the rule is certified for."""
    if strata is None:
        return parts[0].observed
    if strata.are_classes:
        return procedure.observed(rows, _thresholds(parts, strata))
    threshold = np.repeat(
        np.array([part.threshold for part in parts]), list(map(len, strata.members.values()))
    )
    return procedure.observed(rows.take(np.concatenate(list(strata.members.values()))), threshold[:, None])


def _rows_needed(parts: list[GroupCertificate], cases: int) -> int | None:
    """In all, for the group that is furthest from enough, if the groups keep their shares."""
    needed = [
        part.rows_needed * cases / part.rows if part.rows_needed and part.rows else math.inf
        for part in parts
        if part.threshold is None
    ]
    return math.ceil(max(needed)) if needed and max(needed) < math.inf else None
