"""Run an audit: check the inputs, measure once, and gather the findings."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from oddsmith.calibrators.evidence import Recalibration, try_recalibration
from oddsmith.calibrators.source import Kind
from oddsmith.data.dataset import Dataset
from oddsmith.data.inputs import matched
from oddsmith.data.subgroups import Grouping
from oddsmith.decisions.curves import cost_curve_of, net_benefit_of
from oddsmith.errors import checked_seed
from oddsmith.metrics.catalogue import measure
from oddsmith.metrics.decomposition import decomposition_of
from oddsmith.metrics.level import overall_level
from oddsmith.metrics.predictions import Predictions
from oddsmith.metrics.ranking import roc_of
from oddsmith.metrics.reliability_curve import reliability_of
from oddsmith.metrics.tables import deciles_of, thresholds_of
from oddsmith.progress import announce
from oddsmith.workflow.audit import acting, verdict
from oddsmith.workflow.audit.acted_on import acted_on_check, extremes_check
from oddsmith.workflow.audit.inputs import AuditInputs, ModelRows
from oddsmith.workflow.audit.periods import periods_of
from oddsmith.workflow.audit.protected import protected_groups
from oddsmith.workflow.audit.result import Audit, AuditCurves
from oddsmith.workflow.audit.rule import Actions
from oddsmith.workflow.audit.sample import HeldOut, Sample
from oddsmith.workflow.audit.subgroups import Subgroup, per_class, subgroups, with_auc_and_slope
from oddsmith.workflow.audit.verdict import Check
from oddsmith.workflow.outputs import target_name
from oddsmith.workflow.tabular import takes_tables


@takes_tables
def audit(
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
    decision: Any = None,
    challenger: Any = None,
    weight: Any = None,
    count: Any = None,
    negatives_kept: float | None = None,
    base_rate: Any = None,
    groups: Any = None,
    time: Any = None,
    recalibration: str | None = None,
    seed: int = 0,
    target: str | None = None,
    held_out: HeldOut | None = None,
    notes: Sequence[str] = (),
    data: Any = None,
    using: Any = None,
    memory: Any = None,
    scheduler: str | None = None,
    reading: Any = None,
) -> Audit:
    """Audit a model's predictions for rows that it was not fitted on.

    Parameters
    ----------
    y : column
        The outcomes, as labels or one-hot. Rows with none yet are counted and left out. Columns that have a
        pandas index are matched by it.
    prob, logits, scores : column or matrix
        Give one: a column for the positive class, or a column for each class. Scores may be on any scale, and
        may fall as the risk rises. They are turned into probabilities by cross-validation.
    positive, classes : label, list of labels
        The outcome to flag, and the class of each column, where the labels do not say.
    by, protected : frame, mapping or column
        Subgroups to check. In a mapping, a frame of two columns crosses them. Protected groups also get their
        shares flagged, impact ratios and error rates.
    threshold : float
        Flag at this probability and above. Without costs, it implies them. With `scores` it is a score.
    cost_miss, cost_false_alarm, costs
        Numbers or columns; or a matrix of true classes by actions.
    capacity, per, limited
        The most rows to flag, in all or for each value of a column, and which action of a matrix is limited.
    decision : column
        The actions that were taken, to judge in place of the cheapest. True flags. In `data` that
        `predict` wrote they are its column `decision`, unless this is "none".
    challenger : column or matrix
        Another model's probabilities, to show its figures and the least that a better model would save.
    weight, count : column
        How much each row matters, and how many times it was seen. Only counts narrow intervals.
    negatives_kept, base_rate : float
        How these rows were down-sampled. They are weighted back to the population, and the probabilities are
        judged as they are, so a correction is never applied twice.
    groups : column
        Rows that share a value, such as a patient's stays, are not independent. Every interval allows for it.
    time : column
        Dates or numbers. Each period is checked, and recalibration is tried on later rows.
    recalibration : str or None
        A method, or "auto" for all, to try on held-out rows for the report. That takes far longer than the
        audit, so by default the report says only what a perfect recalibration would gain.
    seed : int
        Seeds that trial, and the folds for `scores`.
    target, held_out, notes
        For the report: the outcome's name, how rows were kept from the model, and remarks.
    data : path or frame
        A file, a glob, a Parquet folder or a frame. Every column above is then given by its name.
    using : Model, Calibration or path
        Scores `data` in place of `prob`, and brings its positive class, costs and base rate.
    memory, scheduler, reading
        A budget such as "2GB", past which `data` is pooled or sampled, as the result's notes then say; the
        address of a Dask scheduler; and how to read a file.

    Returns
    -------
    Audit

    Examples
    --------
    >>> found = audit(y=[0, 1, 0, 1], prob=[0.1, 0.1, 0.6, 0.6], count=[900, 100, 400, 600], cost_miss=3)
    >>> print(found.verdict, found.decision.cost.value, round(found.metrics["auc"].value, 3))
    ok 0.35 0.775
    """
    announce("Checking the predictions")
    target = target_name(target, y)
    columns = matched(
        y=y, prob=prob, logits=logits, scores=scores, weight=weight, count=count, groups=groups, time=time,
        by=by, protected=protected, per=per, decision=decision, challenger=challenger, cost_miss=cost_miss,
        cost_false_alarm=cost_false_alarm,
    )  # fmt: skip
    inputs = AuditInputs(
        columns=columns, target=target, positive=positive, classes=classes, threshold=threshold, costs=costs,
        capacity=capacity, limited=limited, negatives_kept=negatives_kept, base_rate=base_rate,
        seed=checked_seed(seed),
    )  # fmt: skip
    checked = inputs.checked(**{kind: columns[kind] for kind in ("prob", "logits", "scores")})
    model = inputs.model_rows(*checked, are_scores=scores is not None)
    actions, rival = _decided(inputs, model)
    held_out = held_out or HeldOut()
    sample = inputs.sample(model, actions, replace(held_out, notes=(*held_out.notes, *notes)))
    guarded, split = (inputs.groupings(keyword, model, actions) for keyword in ("protected", "by"))
    split += [grouping for grouping in guarded if grouping.column not in {other.column for other in split}]

    announce("Measuring")
    periods = (None, []) if time is None else periods_of(actions, columns["time"], model.judged(inputs.given))
    found = measured(actions, rival, sample, split, guarded, periods)
    if recalibration is None or scores is not None:
        return found
    announce("Trying recalibration")
    trial = _trial(actions.rows, split, recalibration, inputs.seed)
    return replace(found, recalibration=trial, tried_recalibration=True)


def _decided(inputs: AuditInputs, model: ModelRows) -> tuple[Actions, Actions | None]:
    """The actions of the rows that have an outcome, and the challenger's under the same rule."""
    given, kept, threshold = inputs.given, model.kept, inputs.threshold
    if model.higher_is_safer is None or threshold is None:
        actions = Actions(model.rows, inputs.rule(model, threshold))
    else:
        actions = Actions(model.rows, inputs.rule(model, None))
        actions = actions.at_cutoff(threshold, higher_is_safer=model.higher_is_safer)
    rival = None
    if (challenger := inputs.columns["challenger"]) is not None:
        rival = actions.challenged_by(challenger, given, kept)
        rival = model.with_outcomes(inputs.within_capacity(rival, kept))
    if (decision := inputs.columns["decision"]) is not None:
        actions = actions.as_recorded(decision, given, kept)
    return model.with_outcomes(inputs.within_capacity(actions, kept)), rival


def measured(
    actions: Actions,
    rival: Actions | None,
    sample: Sample,
    split: list[Grouping],
    guarded: list[Grouping],
    periods: tuple[Check | None, list[Subgroup]],
) -> Audit:
    rows, priced = actions.rows, acting.stakes_of(actions)
    metrics, level = measure(rows), overall_level(rows)
    local = {"extremes": extremes_check(rows), "acted_on": acted_on_check(actions), "periods": periods[0]}
    checks = verdict.overall_checks(rows, sample, level, metrics)
    checks |= {name: check for name, check in local.items() if check is not None}
    tested = sum(len(grouping.names) for grouping in split) + (0 if rows.binary else rows.classes)
    by_group = [
        group
        for grouping in split
        for group in with_auc_and_slope(subgroups(actions, grouping, tested), rows, grouping)
    ]
    by_class = [] if rows.binary else per_class(rows, sample.target, tested)
    known = {"brier": metrics["brier"], "log": metrics["log_loss"], "misclassification": None}
    return Audit(
        verdict=verdict.overall(sample, checks.values(), (part.check for part in by_group + by_class)),
        sample=sample,
        predicted=float(level.predicted[0]),
        checks=checks,
        metrics=metrics,
        decompositions={name: decomposition_of(rows, name, known[name]) for name in known if rows.binary},
        decision=acting.decision_of(actions),
        challenger=None if rival is None else acting.challenger_of(actions, rival),
        regret=acting.regrets(actions, priced, rival, independent=sample.independent),
        subgroups=tuple(by_group),
        periods=tuple(periods[1]),
        per_class=tuple(by_class),
        protected=tuple(group for grouping in guarded for group in protected_groups(actions, grouping)),
        thresholds=thresholds_of(rows) if rows.binary else (),
        deciles=deciles_of(rows),
        curves=AuditCurves(
            reliability_of(rows),
            roc_of(rows.ranked, points=400) if rows.binary else None,
            None if priced is None else cost_curve_of(priced, rows.design_effect),
            net_benefit_of(rows.counts) if rows.binary else None,
        ),
    )


def _trial(rows: Predictions, split: list[Grouping], method: str, seed: int) -> Recalibration | None:
    kind: Kind = "prob" if rows.logits is None else "logits"
    outputs = rows.prob if rows.logits is None else rows.logits
    data = Dataset(outputs, rows.labels, rows.classes, rows.weight, rows.count, rows.group, rows.time)
    return try_recalibration(data, kind, rows.names, split, method=method, seed=seed)
