"""What a person should know about the rows that a map was fitted to. These notes are saved with it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from oddsmith.arrays import to_numpy
from oddsmith.calibrators.base import Calibrator
from oddsmith.calibrators.choice import CalibratorSearch
from oddsmith.calibrators.data import CalibrationData
from oddsmith.calibrators.identity import Identity
from oddsmith.calibrators.temperature import Temperature
from oddsmith.data.labels import listing


def notes_on(data: CalibrationData, fitted: Calibrator, classes: Sequence[Any]) -> list[str]:
    absent = [label for label, total in zip(classes, data.class_mass, strict=True) if not total]
    found = [
        data.warning(classes),
        "Higher scores go with a lower probability, so the map falls." * fitted.source.falling,
        "Every row has the same score, so only the base rate can be learnt." * _is_constant(data),
        _certain(data),
        fitted.remark,
        f"No row has the class {listing(absent)}, so its probability is a guess." * bool(absent),
    ]
    return [note for note in found if note]


def notes_on_use(
    search: CalibratorSearch, waiting: int, *, is_reweighted: bool, lost_rule: bool
) -> list[str]:
    """`waiting` cases have no outcome yet. A rule is lost if it was certified for the old probabilities."""
    notes = [f"Left out {waiting:,} of the rows, which have no outcome yet."] if waiting else []
    if is_reweighted and search.method != "auto" and isinstance(search.fitted, Identity | Temperature):
        notes.append(
            f"{search.method} cannot shift a base rate, so the model must have allowed for the sampling."
        )
    if lost_rule:
        notes.append("The model's certified rule does not hold for the new probabilities. Certify it again.")
    return notes


def _certain(data: CalibrationData) -> str:
    never, always = data.source.certainties
    if not {never, always} & set(data.extremes):
        return ""
    certain = data.features == never
    certain = to_numpy(certain.any(1) if data.classes > 2 else certain | (data.features == always))
    rows, wrong = (data.take(np.flatnonzero(which)).cases for which in (certain, data.certain_and_wrong()))
    return f"{rows:,} of the rows came with a probability of exactly 0 or 1, {wrong:,} wrongly." * (rows > 0)


def _is_constant(data: CalibrationData) -> bool:
    return all(bool((some.features == data.features[0]).all()) for some in (data.preview(100), data))
