"""Run an audit: check the inputs, measure once, and gather the findings."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from oddsmith.arrays import to_numpy
from oddsmith.calibrators.evidence import try_recalibration
from oddsmith.data.dataset import Dataset
from oddsmith.data.inputs import check_keys
from oddsmith.data.labels import encode
from oddsmith.decisions import sampling_weights
from oddsmith.decisions.curves import net_benefit_of
from oddsmith.errors import checked_seed
from oddsmith.metrics.catalogue import measure
from oddsmith.metrics.decomposition import decomposition_of
from oddsmith.metrics.level import overall_level
from oddsmith.metrics.predictions import Predictions, with_kept_rows
from oddsmith.metrics.ranking import roc_of
from oddsmith.metrics.reliability_curve import reliability_of
from oddsmith.progress import announce
from oddsmith.workflow.audit import acting, verdict
from oddsmith.workflow.audit.result import Audit, Curves
from oddsmith.workflow.audit.sample import HeldOut, describe
from oddsmith.workflow.audit.subgroups import groupings, per_class, subgroups
from oddsmith.workflow.tabular import takes_tables


@takes_tables
def audit(
    *,
    y: Any,
    prob: Any = None,
    logits: Any = None,
    positive: Any = None,
    classes: Any = None,
    by: Any = None,
    threshold: float | None = None,
    cost_miss: Any = None,
    cost_false_alarm: Any = None,
    costs: Any = None,
    challenger: Any = None,
    weight: Any = None,
    count: Any = None,
    negatives_kept: float | None = None,
    base_rate: Any = None,
    groups: Any = None,
    time: Any = None,
    seed: int = 0,
    recalibration: str | None = "auto",
    target: str | None = None,
    held_out: HeldOut | None = None,
    notes: Sequence[str] = (),
) -> Audit:
    """Audit a model's predictions for rows that it was not fitted on.

    y, prob, logits: The outcomes, and one of: P(positive), its log-odds, or a column for each class.
    positive, classes: The outcome to flag, and the class of each column, where the labels do not say.
    by: A frame, a mapping of names to columns, or one column, whose values make subgroups.
    threshold: Flag at this probability and above. Without costs, it implies them.
    cost_miss, cost_false_alarm, costs: Numbers or columns; or a matrix of true classes by actions.
    challenger: Another model's probabilities, to show the least that a better model would save.
    weight, count: How much each row matters, and how many times it was seen. Only counts narrow intervals.
    negatives_kept, base_rate: How these rows were down-sampled. They are weighted back to the population,
        and the probabilities are judged as they are, so a correction is never applied twice.
    groups, time, seed: How the trial of recalibration holds rows out: by whole groups, or later rows.
    recalibration: The method for that trial, or None to skip it.
    target, held_out, notes: For the report: the outcome's name, how rows were kept from the model, remarks.
    """
    announce("Checking the predictions")
    target = target or str(getattr(y, "name", None) or "y")
    rows, kept = with_kept_rows(y, prob, logits, weight, count, positive, classes, target)
    given = len(rows.prob) if isinstance(kept, slice) else len(kept)
    one_sided = any(option is not None for option in (threshold, cost_miss, cost_false_alarm, negatives_kept))
    if (
        one_sided
        and rows.binary
        and positive is None
        and np.shape(logits if prob is None else prob)[1:] == (2,)
    ):
        encode(rows.labels.classes, name=target)  # the columns' order does not say which class to flag
    restored = _restored(rows, negatives_kept, base_rate)
    sampling = None if restored is rows else _sampling(negatives_kept, base_rate)
    keys = [check_keys(groups, given, name="groups"), check_keys(time, given, name="time")]
    keys = [None if key is None else np.unique(key[kept], return_inverse=True)[1] for key in keys]
    seed, held_out = checked_seed(seed), held_out or HeldOut()
    if logits is not None and given >= 20 and 0 <= np.min(to_numpy(logits)) <= np.max(to_numpy(logits)) <= 1:
        notes = [
            *notes,
            "Every logit is between 0 and 1. If they are probabilities, pass them as prob (--prob).",
        ]
    held_out = replace(
        held_out,
        grouped=held_out.grouped or groups is not None,
        time_ordered=held_out.time_ordered or time is not None,
        notes=(*held_out.notes, *notes),
    )
    sample, rows = describe(rows, target, held_out, sampling), restored
    policy = acting.policy(rows, given, kept, threshold, cost_miss, cost_false_alarm, costs)
    rival = None if challenger is None else acting.challenger_actions(policy, challenger, given, kept)
    split = groupings(by, given, kept, rows)

    announce("Measuring")
    metrics, level = measure(rows), overall_level(rows)
    checks = verdict.checks(rows, sample, level, metrics)
    tested = sum(len(grouping.names) for grouping in split) + (0 if rows.binary else len(sample.classes))
    by_group = [
        g for grouping in split for g in subgroups(rows, grouping, tested, policy.costs, policy.action)
    ]
    by_class = [] if rows.binary else per_class(rows, target, tested)
    known = {"brier": metrics["brier"], "log": metrics["log_loss"], "misclassification": None}
    trial = None
    if recalibration is not None:
        values = rows.prob if rows.logits is None else rows.logits
        outputs = Dataset(values, rows.outcome, len(sample.classes), rows.weight, rows.count, *keys)
        kind: Any = "prob" if rows.logits is None else "logits"
        trial = try_recalibration(outputs, kind, sample.classes, split, method=recalibration, seed=seed)
    return Audit(
        verdict=verdict.overall(sample, checks.values(), (part.check for part in by_group + by_class)),
        sample=sample,
        predicted=float(level.predicted[0]),
        checks=checks,
        metrics=metrics,
        decompositions={name: decomposition_of(rows, name, known[name]) for name in known if rows.binary},
        decision=acting.decision(policy),
        regret=acting.regrets(policy, rival, independent=not sample.caveats),
        subgroups=tuple(by_group),
        per_class=tuple(by_class),
        curves=Curves(
            reliability_of(rows),
            roc_of(rows.ranked, points=400) if rows.binary else None,
            policy.curve,
            net_benefit_of(rows.counts) if rows.binary else None,
        ),
        recalibration=trial,
    )


def _restored(rows: Predictions, negatives_kept: float | None, base_rate: Any) -> Predictions:
    """The rows weighted back to the population from which they were down-sampled."""
    factors = sampling_weights(
        rows.outcome,
        len(rows.labels.classes),
        weight=None if base_rate is None else rows.mass,
        negatives_kept=negatives_kept,
        base_rate=base_rate,
    )
    if factors is None:
        return rows
    return replace(
        rows, weight=(factors / factors.max())[rows.outcome] * (1 if rows.weight is None else rows.weight)
    )


def _sampling(negatives_kept: float | None, base_rate: Any) -> str:
    if negatives_kept is not None:
        return f"{100 * negatives_kept:.4g}% of negatives were kept"
    shares = ", ".join(f"{100 * share:.4g}%" for share in np.atleast_1d(base_rate))
    return f"the true base rate is {shares}"
