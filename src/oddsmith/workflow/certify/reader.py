"""From a model's outputs to the probabilities that a rule reads, with their order unchanged."""

from dataclasses import replace
from typing import Any

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.calibrators.choice import CalibratorSearch
from oddsmith.calibrators.data import CalibrationData
from oddsmith.calibrators.identity import Identity
from oddsmith.calibrators.source import FLOAT_LIMITS, LARGEST, OutputSource
from oddsmith.data.labels import Labels
from oddsmith.errors import InputError
from oddsmith.metrics.predictions import Predictions
from oddsmith.scoring.outputs import Outputs
from oddsmith.workflow.calibrate.record import CalibratorRecord
from oddsmith.workflow.certify.binomial import round_number_between
from oddsmith.workflow.certify.result import GroupCertificate
from oddsmith.workflow.policy import Policy


def reader_of(outputs: Outputs, labels: Labels, columns: list[int] | None, target: str) -> CalibratorRecord:
    """A calibrator that changes nothing, so that a rule is applied and saved as any other is."""
    source = OutputSource("prob", *FLOAT_LIMITS) if outputs.kind == "prob" else OutputSource("logits")
    return CalibratorRecord(
        target=target,
        classes=list(labels.classes),
        rest=list(labels.rest),
        rows=len(labels.codes),
        columns=outputs.headers or [],
        width=1 if outputs.values.ndim == 1 else outputs.values.shape[1],
        positive_column=columns[-1] if columns and labels.binary else None,
        seen=(-LARGEST, LARGEST),
        policy=Policy([1 / len(labels.classes)] * len(labels.classes)),
        map=Identity(source=source),
        notes=[],
    )


def monotone_map(raw: Predictions, target: str) -> Any:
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
