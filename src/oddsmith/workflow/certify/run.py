"""Certify a rule: check the promise and the rows, search each group, and put the rule in a model."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from oddsmith.arrays import to_numpy
from oddsmith.data.dataset import Dataset
from oddsmith.data.inputs import match_columns, matched
from oddsmith.data.labels import encode
from oddsmith.data.subgroups import SMALLEST
from oddsmith.decisions import Costs, resolve_costs
from oddsmith.errors import InputError, checked_seed
from oddsmith.metrics.predictions import Predictions
from oddsmith.progress import announce
from oddsmith.scoring.outputs import Outputs
from oddsmith.scoring.rules.certified import Promise
from oddsmith.workflow.calibrate.models import refuse_unstated_sampling
from oddsmith.workflow.calibrate.result import Calibration
from oddsmith.workflow.certify.procedures import Flagging, Procedure
from oddsmith.workflow.certify.promises import CONFIDENCE, checked_promise, needs_base_rate, procedure_for
from oddsmith.workflow.certify.reader import monotone_map, on_both_scales, reader_of
from oddsmith.workflow.certify.result import Certificate, GroupCertificate
from oddsmith.workflow.certify.sample import Strata, independent_cases
from oddsmith.workflow.policy import Policy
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
    is_table, target = target is not None, target or str(getattr(y, "name", None) or "y")
    y, prob, logits, scores, weight, count, groups, by, cost_miss, cost_false_alarm = matched(
        y=y, prob=prob, logits=logits, scores=scores, weight=weight, count=count, groups=groups, by=by,
        cost_miss=cost_miss, cost_false_alarm=cost_false_alarm,
    ).values()  # fmt: skip
    outputs = Outputs.one_of(prob, logits, scores)
    labels, columns = match_columns(
        y, outputs.values, positive=positive, classes=classes, headers=outputs.headers, name=target,
        allow_missing=True,
    )  # fmt: skip
    if using is not None:  # as the model spells them, which the table may not
        labels = replace(labels, classes=tuple(using.classes))
    given, reader = len(labels.codes), reader_of(outputs, labels, columns, target)
    values = (
        outputs.values if reader.positive_column is None else outputs.against_the_rest(reader.positive_column)
    )
    dataset, kept = Dataset.checked(
        to_numpy(values).astype(np.float64, copy=False), labels.codes, len(labels.classes), weight=weight,
        count=count, group=groups,
    )  # fmt: skip
    raw, kept, left_out = independent_cases(
        Predictions.of(dataset, labels.classes), np.arange(given)[kept], checked_seed(seed)
    )
    strata = None if by is None else Strata.of(by, given, kept, raw, target)
    priced = resolve_costs(labels.classes, cost_miss, cost_false_alarm, costs, rows=given)
    procedure = procedure_for(promise, raw, strata, priced, outputs, negatives_kept, base_rate)
    if isinstance(procedure, Flagging) and columns and positive is None:
        encode(labels.classes, name=target)  # the order of two columns does not say which class to flag
    if (
        using is not None
        and negatives_kept is None
        and base_rate is None
        and needs_base_rate(promise, strata)
    ):
        refuse_unstated_sampling(using.policy, raw)

    announce("Testing thresholds")
    alpha = 1 - (promise.confidence or CONFIDENCE)
    if scores is not None:
        # The map keeps the scores' order. It takes their direction from these rows, so each way has half.
        alpha, reader = alpha / 2, msgspec.structs.replace(reader, map=monotone_map(raw, target))
    rows = raw if outputs.kind == "prob" else replace(raw, features=reader.map.predict(raw.features))
    is_cheapest = isinstance(procedure, Flagging) and any(
        cost is not None for cost in (cost_miss, cost_false_alarm, costs)
    )
    parts = _searched(procedure, rows, strata, alpha, priced.of_rows(kept) if is_cheapest else None)
    shown = parts
    if scores is not None:
        shown, parts = on_both_scales(parts, raw, rows, reader)

    model, certified = None, all(part.threshold is not None for part in parts)
    if certified:
        # Costs for each row can be saved only as the name of their column.
        savable = stated_costs if is_table or not priced.per_row else None
        served = using or Calibration(msgspec.structs.replace(reader, rows=rows.cases, policy=_policy(rows)))
        rule = procedure.rule(
            _thresholds(parts, strata), None if strata is None or strata.are_classes else strata.column
        )
        policy = served.policy.with_rule(served.classes, None).with_costs(served.classes, **savable or {})
        model = served.with_policy(policy.with_rule(served.classes, rule))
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
        notes=(*notes, *left_out, *_small_groups(strata)),
        curve=procedure.curve(rows, alpha),
        reader=reader,
        model=model,
    )


def _policy(rows: Predictions) -> Policy:
    return Policy([]).with_totals(np.maximum(rows.class_mass, 0.5))  # a share is never 0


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


def _small_groups(strata: Strata | None) -> list[str]:
    if strata is None or not strata.left_out:
        return []
    return [f"Left out {strata.left_out:,} of the rows, in groups of {strata.column} under {SMALLEST} rows."]
