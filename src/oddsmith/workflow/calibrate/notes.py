"""Look over a fitted map and its rows for what a person should be told."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from oddsmith.arrays import to_numpy
from oddsmith.calibrators.choice import CalibratorSearch
from oddsmith.calibrators.data import CalibrationData
from oddsmith.calibrators.identity import Identity
from oddsmith.calibrators.temperature import Temperature
from oddsmith.workflow.notes import CalibrationNotes


def notes_on(
    search: CalibratorSearch, classes: Sequence[Any], waiting: int, *, is_reweighted: bool, lost_rule: bool
) -> list[str]:
    """`waiting` cases have no outcome yet."""
    data, fitted = search.data, search.fitted
    certain, certain_and_wrong = _certain(data)
    cannot_shift = search.method != "auto" and isinstance(fitted, Identity | Temperature)
    found = CalibrationNotes(
        falls=fitted.source.falling,
        is_constant=_is_constant(data),
        certain=certain,
        certain_and_wrong=certain_and_wrong,
        absent=[label for label, total in zip(classes, data.class_mass, strict=True) if not total],
        without_outcome=waiting,
        unshifted_by=search.method if is_reweighted and cannot_shift else None,
        lost_rule=lost_rule,
    )
    return [*filter(None, [data.warning(classes), fitted.remark]), *found.sentences()]


def _certain(data: CalibrationData) -> tuple[int, int]:
    """The cases that came with a probability of exactly 0 or 1, and those of them that were wrong."""
    never, always = data.source.certainties
    if not {never, always} & set(data.extremes):
        return 0, 0
    certain = data.features == never
    certain = to_numpy(certain.any(1) if data.classes > 2 else certain | (data.features == always))
    cases, wrong = (data.take(np.flatnonzero(which)).cases for which in (certain, data.certain_and_wrong()))
    return cases, wrong


def _is_constant(data: CalibrationData) -> bool:
    return all(bool((some.features == data.features[0]).all()) for some in (data.preview(100), data))
