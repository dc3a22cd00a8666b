"""From outcomes and a model's outputs to a fitted calibration."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.calibrators.choice import Contest
from oddsmith.calibrators.plan import Plan
from oddsmith.calibrators.remarks import backwards, remarks
from oddsmith.calibrators.rows import Rows
from oddsmith.calibrators.source import LARGEST
from oddsmith.data.inputs import check_alignment, check_weight, match_columns
from oddsmith.data.labels import Labels
from oddsmith.decisions import sampling_weights
from oddsmith.errors import InputError
from oddsmith.progress import announce
from oddsmith.workflow.calibrate.evidence import Evidence
from oddsmith.workflow.calibrate.outputs import Outputs
from oddsmith.workflow.calibrate.record import Record
from oddsmith.workflow.calibrate.result import Calibration
from oddsmith.workflow.policy import Policy
from oddsmith.workflow.tabular import takes_tables

LEAST_SHARE = 1e-12  # stands for a class that has no rows


@takes_tables
def calibrate(
    *,
    y: Any,
    prob: Any = None,
    logits: Any = None,
    scores: Any = None,
    method: str = "auto",
    positive: Any = None,
    classes: Any = None,
    weight: Any = None,
    groups: Any = None,
    time: Any = None,
    by: Any = None,
    negatives_kept: float | None = None,
    base_rate: Any = None,
    seed: int = 0,
    target: str | None = None,
    notes: Sequence[str] = (),
) -> Calibration:
    """Learn a map from a model's outputs, on rows that it was not fitted to, to trustworthy probabilities.

    prob, logits, scores: Give one. It is a column for the positive class, or a column for each class.
    method: "auto" compares the methods on held-out rows, and leaves a good model alone. Or name one.
    positive, classes: The outcome to flag, and the class of each column, where the labels do not say.
    weight: How many cases each row stands for.
    groups, time: Hold out whole groups, or later rows.
    by: A frame, a mapping of names to columns, or one column. Subgroups that the map harms are named.
    negatives_kept, base_rate: How these rows were down-sampled. They are weighted back, so the map gives
        the population's probabilities whether or not the model had allowed for the sampling.
    """
    announce("Checking the predictions")
    target = target or str(getattr(y, "name", None) or "y")
    outputs = Outputs.one_of(prob, logits, scores)
    for values in (prob, logits, scores):
        check_alignment(y, values)
    labels, columns = match_columns(
        y, outputs.values, positive=positive, classes=classes, headers=outputs.headers, name=target
    )
    given = len(labels.codes)
    weight = check_weight(weight, given)
    if weight is not None and not 1e-30 < weight.max() < 1e30:
        raise InputError(f"The largest weight is {weight.max():g}. Rescale the weights to numbers of cases.")
    kept = slice(None) if weight is None or weight.all() else np.flatnonzero(weight)
    plan = Plan.of(given, groups, time, seed).take(kept)

    column = columns[-1] if columns and labels.binary else None
    values = outputs.values if column is None else outputs.against_the_rest(column)
    rows = Rows.of(values, labels.codes, weight, outputs.kind, outputs.extremes if column is None else None)
    policy = _policy(rows, labels, target).with_sampling(negatives_kept, base_rate)
    restored = _restored(rows, negatives_kept, base_rate)
    evidence = Evidence(Contest(restored, method, plan), labels.classes, _groupings(by, labels, kept))

    announce("Fitting the calibrator")
    fitted = evidence.map
    if warning := backwards(rows, labels.classes):
        warnings.warn(warning, stacklevel=3)
    notes = [*remarks(rows, fitted, labels.classes), *notes]
    if restored is not rows and method in ("none", "temperature"):
        notes.append(f"{method} cannot shift a base rate, so the model must have allowed for the sampling.")
    record = Record(
        target=target,
        classes=list(labels.classes),
        rest=list(labels.rest),
        rows=len(rows),
        columns=outputs.headers or [],
        width=1 if outputs.values.ndim == 1 else outputs.values.shape[1],
        positive_column=column,
        seen=_seen(rows),
        policy=policy,
        map=fitted,  # type: ignore[arg-type]
        notes=notes,
    )
    return Calibration(record, evidence, rows)


def _policy(rows: Rows, labels: Labels, target: str) -> Policy:
    totals = rows.class_totals
    if np.count_nonzero(totals) < 2:
        raise InputError(
            f"{target} has only one class, {labels.classes[int(totals.argmax())]!r}, so there is nothing to "
            "calibrate against. Use rows that have two outcomes at least."
        )
    return Policy(np.maximum(totals / totals.sum(), LEAST_SHARE).tolist())


def _restored(rows: Rows, negatives_kept: float | None, base_rate: Any) -> Rows:
    """The rows weighted back to the population from which they were down-sampled."""
    factors = sampling_weights(
        rows.labels, rows.classes, weight=rows.weight, negatives_kept=negatives_kept, base_rate=base_rate
    )
    if factors is None:
        return rows
    weight: Floats = factors[rows.labels] * (1 if rows.weight is None else rows.weight)
    return replace(rows, weight=weight)


def _seen(rows: Rows) -> tuple[float, float]:
    low, high = np.clip(rows.extremes, -LARGEST, LARGEST).tolist()
    return low, high


def _groupings(by: Any, labels: Labels, kept: Any) -> tuple[Any, ...]:
    if by is None:
        return ()
    from oddsmith.metrics.predictions import Predictions
    from oddsmith.workflow.audit.subgroups import groupings

    return tuple(
        groupings(by, len(labels.codes), kept, Predictions(labels, np.empty(len(labels.codes[kept]))))
    )
