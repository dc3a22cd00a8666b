"""From outcomes and a model's outputs to a fitted calibration."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from oddsmith.calibrators.choice import CalibratorSearch
from oddsmith.calibrators.data import CalibrationData
from oddsmith.calibrators.source import LARGEST
from oddsmith.data.alignment import align
from oddsmith.data.dataset import Dataset
from oddsmith.data.ranges import training_range
from oddsmith.data.subgroups import groupings
from oddsmith.decisions import resolve_costs
from oddsmith.decisions.prior import weighted_back
from oddsmith.errors import InputError, checked_seed
from oddsmith.progress import announce
from oddsmith.scoring.outputs import Outputs
from oddsmith.workflow.calibrate.context import CalibrationContext
from oddsmith.workflow.calibrate.models import policy_after, recalibrated, refuse_unstated_sampling
from oddsmith.workflow.calibrate.notes import notes_on
from oddsmith.workflow.calibrate.record import CalibratorRecord
from oddsmith.workflow.calibrate.result import Calibration
from oddsmith.workflow.outputs import LabelledOutputs, target_name
from oddsmith.workflow.policy import Policy
from oddsmith.workflow.seen import RowsChecksum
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
    count: Any = None,
    groups: Any = None,
    time: Any = None,
    by: Any = None,
    negatives_kept: float | None = None,
    base_rate: Any = None,
    cost_miss: Any = None,
    cost_false_alarm: Any = None,
    costs: Any = None,
    seed: int = 0,
    target: str | None = None,
    notes: Sequence[str] = (),
    data: Any = None,
    using: Any = None,
    memory: Any = None,
    scheduler: str | None = None,
    reading: Any = None,
    stated_costs: Mapping[str, Any] | None = None,
    checksum: RowsChecksum | None = None,
) -> Calibration:
    """Learn a map from a model's outputs, on rows that it was not fitted to, to trustworthy probabilities.

    Parameters
    ----------
    y : column
        The outcomes. Rows with none yet are left out. Columns that have a pandas index are matched by it.
    prob, logits, scores : column or matrix
        Give one: a column for the positive class, or a column for each class. Scores may be on any scale,
        and may fall as the risk rises.
    method : str
        "auto" compares the methods on held-out rows, and leaves a good model alone. Or name one.
    positive, classes : label, list of labels
        The outcome to flag, and the class of each column, where the labels do not say.
    weight, count : column
        How much each row matters, in any unit, and how many times it was seen.
    groups, time : column
        Hold out whole groups, or later rows.
    by : frame, mapping or column
        Subgroups. Those that the map harms are named.
    negatives_kept, base_rate : float
        How these rows were down-sampled. They are weighted back, so the map gives the population's
        probabilities whether or not the model had allowed for the sampling.
    cost_miss, cost_false_alarm, costs : float or a column's name; matrix
        They take no part in the fit. They are saved with it, and say which decisions it changes.
    seed : int
        Seeds the folds.
    target, notes : str, list of str
        The outcome's name, and remarks to keep with the map.
    data : path or frame
        A file, a glob, a Parquet folder or a frame. Every column above is then given by its name.
    using : Model, Calibration or path
        Scores `data` in place of `prob`, and brings its positive class, costs and base rate.
    memory, scheduler, reading
        A budget such as "2GB", past which `data` is pooled or sampled, as the notes then say; the address of
        a Dask scheduler; and how to read a file.
    stated_costs, checksum
        Leave these out: they are filled in from `data`.

    Returns
    -------
    Calibration
        The map, with its evidence. With `using`, its `model` is that model with the map added, and that is
        what `save` writes.

    Examples
    --------
    >>> from oddsmith import calibrate
    >>> table = {"scores": [700, 700, 500, 500], "y": [0, 1, 0, 1], "count": [90, 10, 60, 40]}
    >>> fix = calibrate(**table, method="logistic")
    >>> fix.predict(scores=[500, 700]).round(2)
    array([0.4, 0.1])
    """
    announce("Checking the predictions")
    target = target_name(target, y)
    y, prob, logits, scores, weight, count, groups, time, by = align(
        y=y, prob=prob, logits=logits, scores=scores, weight=weight, count=count, groups=groups, time=time,
        by=by,
    ).values()  # fmt: skip
    outputs = Outputs.one_of(prob, logits, scores)
    given = LabelledOutputs.of(y, outputs, target, positive=positive, classes=classes, using=using)
    classes = given.labels.classes
    sampled, kept, waiting = _rows(given, weight=weight, count=count, group=groups, time=time)
    if using is not None and negatives_kept is None and base_rate is None:
        refuse_unstated_sampling(using.policy, sampled)
    priced = resolve_costs(classes, cost_miss, cost_false_alarm, costs, rows=len(given)).of_rows(kept)
    split = groupings(by, len(given), kept, sampled)
    population = weighted_back(sampled, negatives_kept, base_rate)
    extremes = outputs.extremes if sampled.features is outputs.values else None
    cases = CalibrationData.of(population, outputs.kind, extremes=extremes, may_fall=outputs.kind == "scores")
    search = CalibratorSearch(cases, method, checked_seed(seed))

    announce("Fitting the calibrator")
    fitted, is_reweighted = search.fitted, population is not sampled
    if warning := cases.warning(classes):
        warnings.warn(warning, stacklevel=3)
    policy = _policy(cases, classes, stated_costs or {}, is_reweighted=is_reweighted)
    if using is not None:
        policy = policy_after(using.policy, fitted, policy)
    lost_rule = using is not None and using.policy.rule != policy.rule
    notes = [*notes_on(search, classes, waiting, is_reweighted=is_reweighted, lost_rule=lost_rule), *notes]
    record = CalibratorRecord(
        **given.layout, rows=cases.cases, seen=_seen(cases), policy=policy, map=fitted, notes=notes
    )
    context = CalibrationContext(sampled, search, split, priced, policy.threshold)
    return Calibration(record, context, using and recalibrated(using, fitted, policy, checksum))


def _rows(given: LabelledOutputs, **columns: Any) -> tuple[Dataset[Any], Any, int]:
    labels = given.labels
    checked = Dataset.checked(given.values, labels.codes, len(labels.classes), **columns)
    rows, kept, waiting = given.with_outcomes(*checked)
    if np.count_nonzero(rows.class_mass) < 2:
        raise InputError(
            f"{given.target} has only one class, {labels.classes[rows.class_mass.argmax()]!r}, so there is "
            "nothing to calibrate against. Use rows that have two outcomes at least."
        )
    return rows, kept, waiting


def _policy(
    cases: CalibrationData, classes: Sequence[Any], costs: Mapping[str, Any], *, is_reweighted: bool
) -> Policy:
    """It goes through JSON, so that a cost which cannot be saved is refused now."""
    shares = np.maximum(cases.class_mass / cases.class_mass.sum(), LEAST_SHARE).tolist()
    policy = Policy(shares, shares if is_reweighted else None).with_costs(classes, **costs)
    try:
        return msgspec.json.decode(msgspec.json.encode(policy), type=Policy)
    except (TypeError, msgspec.ValidationError):
        raise InputError(
            "Costs are saved with the map, so give numbers or, with data, columns' names."
        ) from None


def _seen(data: CalibrationData) -> tuple[float, float]:
    low, high = np.clip(training_range(np.clip(data.extremes, -LARGEST, LARGEST)), -LARGEST, LARGEST).tolist()
    return low, high
