"""Where calibration meets the audit: the section "Would recalibration help?", and a calibration's report."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from oddsmith.arrays import to_numpy
from oddsmith.calibrators.choice import MOST_CELLS, Contest
from oddsmith.calibrators.plan import Plan
from oddsmith.calibrators.rows import Rows
from oddsmith.design import Block
from oddsmith.design.sampling import class_rates, draw
from oddsmith.metrics.counts import row_mass
from oddsmith.metrics.predictions import Predictions
from oddsmith.workflow.calibrate.evidence import Evidence

if TYPE_CHECKING:
    from oddsmith.workflow.audit import Audit
    from oddsmith.workflow.audit.subgroups import Grouping

MOST_ROWS = 100_000
FEWEST_OF_A_CLASS = 5


def evidence_for(audited: Predictions, groupings: list["Grouping"], plan: Plan) -> Evidence | None:
    """A contest, not yet run, on a bounded sample of the audited rows. None if they are too few."""
    codes, classes = audited.outcome, audited.labels.classes
    cases = np.bincount(codes, audited.count, len(classes))
    if np.sort(cases)[-2] < FEWEST_OF_A_CLASS or any(_is_single(key) for key in (plan.groups, plan.time)):
        return None
    most = max(min(MOST_ROWS, MOST_CELLS // len(classes)), 10 * len(classes))
    drawn = Block(np.arange(len(codes)), codes, row_mass(audited.weight, audited.count))
    if len(codes) > most:
        drawn = draw(drawn, class_rates(np.bincount(codes), most))
    index, weight = drawn.x, drawn.weight
    counted = audited.weight is None and len(index) == len(codes)
    if weight is not None and not counted:
        # An audit's weights have no scale, and a map reads them as cases. The lightest class sets the unit.
        sizes = np.bincount(drawn.labels)
        weight = weight / (np.bincount(drawn.labels, weight)[sizes > 0] / sizes[sizes > 0]).min()
    values = audited.prob if audited.logits is None else audited.logits
    rows = Rows.of(values[index], drawn.labels, weight, "prob" if audited.logits is None else "logits")
    kept = tuple(replace(grouping, codes=grouping.codes[index]) for grouping in groupings)
    return Evidence(
        Contest(replace(rows, counted=counted), "auto", plan.take(index), len(codes)), classes, kept
    )


def audit_with(evidence: Evidence, given: Rows, target: str, base_rate: Any) -> "Audit":
    """The audit of the outputs as they came. Scores are no probabilities, so their calibration is audited."""
    from oddsmith.workflow.audit import HeldOut, audit

    plan, kind = evidence.contest.plan, given.source.kind
    held_out = HeldOut(grouped=plan.groups is not None, time_ordered=plan.time is not None)
    index: Any = slice(None)
    outputs, weight = {str(kind): to_numpy(given.values)}, given.weight
    if kind == "scores":
        index, prob = evidence.held_out_probabilities()
        outputs, weight = {"prob": prob}, None if weight is None else weight[index]
        held_out = replace(held_out, how=evidence.comparison.held_out, refitted=True)
    result = audit(
        y=np.array(evidence.classes, dtype=object)[given.labels[index]],
        classes=evidence.classes,
        positive=evidence.classes[1] if given.classes == 2 else None,
        by={
            split.column: np.array(split.names, dtype=object)[split.codes[index]]
            for split in evidence.groupings
        },
        weight=weight,
        base_rate=base_rate[1] if base_rate and given.classes == 2 else base_rate,
        target=target,
        held_out=held_out,
        **outputs,
    )
    return replace(result, recalibration=evidence)


def _is_single(key: Any) -> bool:
    return key is not None and bool((key == key[0]).all())
