"""What a calibration would change on held-out rows: overall, along the range, and for each subgroup."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from oddsmith.arrays import Array, Floats, Ints, to_numpy
from oddsmith.calibrators.base import Calibrator
from oddsmith.calibrators.choice import CalibratorSearch, cases_to_compare
from oddsmith.calibrators.comparison import LossReduction, MethodComparison, before_and_after, compare_methods
from oddsmith.calibrators.cross_validation import row_losses
from oddsmith.calibrators.data import CalibrationData
from oddsmith.calibrators.source import Kind
from oddsmith.data.dataset import Dataset
from oddsmith.data.ranges import FEWEST_ROWS
from oddsmith.data.subgroups import Grouping
from oddsmith.metrics.predictions import Predictions
from oddsmith.metrics.reliability_curve import Reliability, reliability_of
from oddsmith.metrics.variance import TAIL, mean_and_variance

MOST_TRIED = 100_000  # cases, so that a trial adds a fraction of a second to an audit of any size
FEWEST_TO_HARM = 30  # cases: in a smaller subgroup the outcomes are often all alike, which shows no spread


@dataclass(frozen=True)
class SubgroupGain:
    """The fall in one subgroup's Brier score. The interval allows for the number of subgroups."""

    column: str
    name: str
    rows: int
    brier: LossReduction
    harmed: bool


@dataclass(frozen=True, eq=False)
class Recalibration:
    """A map and what it does to held-out rows. With more than two classes, `curves` are of the top class."""

    map: Calibrator
    requested: str  # the method that was asked for, which may be "auto"
    classes: tuple[Any, ...]
    comparison: MethodComparison
    subgroups: tuple[SubgroupGain, ...]
    curves: tuple[Reliability, ...]  # before and after


def try_recalibration(
    data: Dataset[Array],
    kind: Kind,
    classes: Sequence[Any],
    groupings: Sequence[Grouping] = (),
    *,
    method: str = "auto",
    seed: int = 0,
) -> Recalibration | None:
    """A trial on a bounded sample of a model's outputs. None if they are too few to hold any out."""
    is_single = [key is not None and (key == key[0]).all() for key in (data.group, data.time)]
    if np.sort(data.class_cases)[-2] < FEWEST_ROWS or any(is_single):
        return None
    drawn = data.numbered().sample(min(MOST_TRIED, cases_to_compare(data.classes)), seed)
    rows = drawn.features
    search = CalibratorSearch(
        CalibrationData.of(replace(drawn, features=data.features[rows]), kind), method, seed
    )
    kept = [replace(grouping, codes=grouping.codes[rows]) for grouping in groupings]
    return evidence_for(search, compare_methods(search, data.cases), classes, kept)


def evidence_for(
    search: CalibratorSearch,
    comparison: MethodComparison,
    classes: Sequence[Any],
    groupings: Sequence[Grouping],
) -> Recalibration:
    cases, both = held_out_probabilities(search)
    tested = sum(len(grouping.names) for grouping in groupings)
    brier = np.column_stack([row_losses(prob, cases.labels)[1] for prob in both])
    subgroups = [gain for grouping in groupings for gain in _gains(cases, brier, grouping, tested)]
    curves = [reliability_of(Predictions.of(replace(cases, features=prob), classes)) for prob in both]
    return Recalibration(
        search.fitted, search.method, tuple(classes), comparison, tuple(subgroups), tuple(curves)
    )


def held_out_probabilities(search: CalibratorSearch) -> tuple[Dataset[Any], list[Floats]]:
    """The held-out cases, with their rows' numbers as features, and their probabilities before and after."""
    pairs, folds = before_and_after(search), search.folds
    tests = [np.flatnonzero(folds.fold == test) for test in pairs]
    pieces = [
        [to_numpy(fitted.predict(folds.cases.take(rows).features)) for fitted in maps]
        for rows, maps in zip(tests, pairs.values(), strict=True)
    ]
    return search.sample.take(np.concatenate(tests)), list(map(np.concatenate, zip(*pieces, strict=True)))


def _gains(cases: Dataset[Ints], brier: Floats, grouping: Grouping, tested: int) -> list[SubgroupGain]:
    codes, parts = grouping.codes[cases.features], len(grouping.names)
    means, variance = mean_and_variance(
        cases, np.column_stack([brier, brier[:, 0] - brier[:, 1]]), by=codes, parts=parts
    )
    figures = np.column_stack([means[:, :2], variance.margin(TAIL / tested)[:, 2]]).tolist()
    gains, sizes = [LossReduction.of(*own) for own in figures], np.bincount(codes, minlength=parts).tolist()
    return [
        SubgroupGain(grouping.column, name, size, gain, gain.high < -1e-6 and size >= FEWEST_TO_HARM)
        for name, size, gain in zip(grouping.names, sizes, gains, strict=True)
        if size
    ]
