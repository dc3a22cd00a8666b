"""A calibration's report: the audit of the outputs as they came, with what the calibration changes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from oddsmith.arrays import to_numpy
from oddsmith.calibrators.evidence import Recalibration, held_out_probabilities
from oddsmith.workflow.audit import Audit, HeldOut, audit
from oddsmith.workflow.calibrate.record import CalibratorRecord
from oddsmith.workflow.calibrate.rows import CalibrationRows


def audit_of(rows: CalibrationRows, record: CalibratorRecord, evidence: Recalibration) -> Audit:
    """Scores are no probabilities, so it is their held-out calibration that is audited."""
    data, kind, classes = rows.sampled, rows.search.data.source.kind, record.classes
    index: Any = slice(None)
    if kind == "scores":
        data, (_, prob) = held_out_probabilities(rows.search)
        outputs, index = {"prob": prob}, data.features
    else:
        outputs = {str(kind): to_numpy(data.features), "base_rate": _base_rate(record.policy.base_rate)}
    result = audit(
        y=np.array(classes, dtype=object)[data.labels],
        classes=classes,
        positive=classes[1] if len(classes) == 2 else None,
        by={one.column: np.array(one.names, dtype=object)[one.codes[index]] for one in rows.groupings},
        weight=data.weight,
        count=data.count,
        groups=data.group,
        time=data.time,
        target=record.target,
        held_out=HeldOut("cross-validation of the map", refitted=True) if kind == "scores" else None,
        notes=record.notes,
        recalibration=None,
        **outputs,
    )
    return replace(result, recalibration=evidence)


def _base_rate(shares: Sequence[float] | None) -> Any:
    return shares[1] if shares and len(shares) == 2 else shares
