"""From a model's outputs to the probabilities that a rule reads, with their order unchanged."""

from dataclasses import replace
from typing import Any

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.calibrators.choice import CalibratorSearch
from oddsmith.calibrators.data import CalibrationData
from oddsmith.calibrators.identity import Identity
from oddsmith.calibrators.source import FLOAT_LIMITS, LARGEST, OutputSource
from oddsmith.errors import InputError
from oddsmith.metrics.predictions import Predictions
from oddsmith.workflow.calibrate.record import CalibratorRecord
from oddsmith.workflow.certify.binomial import round_number_between
from oddsmith.workflow.certify.result import GroupCertificate
from oddsmith.workflow.outputs import LabelledOutputs
from oddsmith.workflow.policy import Policy


def reader_of(given: LabelledOutputs, raw: Predictions) -> CalibratorRecord:
    """A calibrator that keeps the outputs' order, so that a rule is applied and saved as any other is.

    It changes nothing, but for scores, which it turns into probabilities.
    """
    fitted: Any
    if (kind := given.outputs.kind) == "scores":
        fitted = _monotone_map(raw, given.target)
    else:
        fitted = Identity(source=OutputSource(kind, *FLOAT_LIMITS) if kind == "prob" else OutputSource(kind))
    policy = Policy([]).with_totals(np.maximum(raw.class_mass, 0.5))  # a share is never 0
    return CalibratorRecord(
        **given.layout, rows=raw.cases, seen=(-LARGEST, LARGEST), policy=policy, map=fitted, notes=[]
    )


def _monotone_map(raw: Predictions, target: str) -> Any:
    if not raw.class_cases.all():
        raise InputError(f"{target} has only one class, so it cannot show which way the scores point.")
    cases = CalibrationData.of(raw, "scores", may_fall=True)
    return CalibratorSearch(cases, "logistic").fitted


def on_both_scales(
    parts: list[GroupCertificate], raw: Predictions, rows: Predictions, reader: CalibratorRecord
) -> tuple[list[GroupCertificate], list[GroupCertificate]]:
    """The parts with a round score as each threshold, and with that score's probability."""
    source = reader.map.source
    rising: Floats = source.oriented(raw.features)
    scores, probabilities = list(parts), list(parts)
    for place, part in enumerate(parts):
        if part.threshold is not None:
            flagged = rows.prob >= part.threshold
            lowest = float(rising[flagged].min())
            highest_left = lowest if flagged.all() else float(rising[~flagged].max())
            score = source.oriented(np.array([round_number_between(highest_left, lowest)]))
            scores[place] = replace(part, threshold=float(score[0]))
            mapped = float(reader.map.predict(score)[0])
            if np.array_equal(rows.prob >= mapped, flagged):  # far out, scores round to one probability
                probabilities[place] = replace(part, threshold=mapped)
    return scores, probabilities
