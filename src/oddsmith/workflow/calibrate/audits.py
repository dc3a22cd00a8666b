"""A calibration's report: the audit of the outputs as they came, with what the calibration changes."""

from dataclasses import replace
from typing import Any

import numpy as np

from oddsmith.arrays import to_numpy
from oddsmith.calibrators.evidence import Recalibration, held_out_probabilities
from oddsmith.decisions import Costs, ErrorCosts
from oddsmith.workflow.audit import Audit, HeldOut, audit
from oddsmith.workflow.calibrate.context import CalibrationContext
from oddsmith.workflow.calibrate.record import CalibratorRecord
from oddsmith.workflow.policy import Policy


def audit_of(context: CalibrationContext, record: CalibratorRecord, evidence: Recalibration) -> Audit:
    """Scores are no probabilities, so it is their held-out calibration that is audited."""
    data, kind, classes = context.sampled, context.search.data.source.kind, record.classes
    index: Any = slice(None)
    outputs: dict[str, Any]
    if kind == "scores":
        data, (_, prob) = held_out_probabilities(context.search)
        outputs, index = {"prob": prob}, data.features
    else:
        outputs = {str(kind): to_numpy(data.features), "base_rate": _base_rate(context)}
    result = audit(
        y=np.array(classes, dtype=object)[data.labels],
        classes=classes,
        positive=classes[1] if len(classes) == 2 else None,
        by={one.column: np.array(one.names, dtype=object)[one.codes[index]] for one in context.groupings},
        weight=data.weight,
        count=data.count,
        groups=data.group,
        time=data.time,
        target=record.target,
        held_out=HeldOut("cross-validation of the map", refitted=True) if kind == "scores" else None,
        notes=record.notes,
        recalibration=None,
        threshold=context.threshold,
        **_cost_keywords(context.costs.of_rows(index), record.policy),
        **outputs,
    )
    return replace(result, recalibration=evidence)


def _cost_keywords(costs: Costs, policy: Policy) -> dict[str, Any]:
    if not isinstance(costs, ErrorCosts):
        return {"costs": costs if policy.costs else None}
    is_priced = any(cost is not None for cost in (policy.cost_miss, policy.cost_false_alarm, policy.costs))
    return {"cost_miss": costs.miss, "cost_false_alarm": costs.false_alarm} if is_priced else {}


def _base_rate(context: CalibrationContext) -> Any:
    """The population's shares, if the rows were weighted back to them."""
    population = context.search.data
    if population.weight is context.sampled.weight:
        return None
    shares = (population.class_mass / population.class_mass.sum()).tolist()
    return shares[1] if len(shares) == 2 else shares
