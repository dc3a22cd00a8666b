"""The inductive Venn-Abers predictor (Vovk, Petej and Fedorova 2015).

A new score is added to the rows as a negative and then as a positive. Isotonic regression gives it p0 and
then p1, and the single probability is p1 / (1 - p0 + p1). Both are step functions, worked out in advance.
"""

from typing import Self

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.calibrators.base import Calibrator, check_curve
from oddsmith.calibrators.data import CalibrationData
from oddsmith.calibrators.isotonic import finite
from oddsmith.calibrators.knots import rounded_into
from oddsmith.calibrators.source import LARGEST, Number, Share
from oddsmith.metrics.counts import pool, running
from oddsmith.metrics.isotonic import isotonic


class VennAbers(Calibrator, frozen=True, tag="venn_abers"):
    """p0 is 0, then `lower[i]` from `lower_from[i]` on. p1 is `upper[i]` up to `upper_to[i]`, then 1."""

    lower_from: tuple[Number, ...]
    lower: tuple[Share, ...]
    upper_to: tuple[Number, ...]
    upper: tuple[Share, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        check_curve(self.lower_from, self.lower)
        check_curve(self.upper_to, self.upper)
        if self.upper[0] == 0:
            raise ValueError("an upper probability must be above zero")

    @classmethod
    def fit(cls, data: CalibrationData) -> Self:
        counts = pool(finite(data.features, data.source), data.labels, count=data.case_weights)
        size = len(counts.score)
        corners = np.append(counts.cut(isotonic(counts).low), size)
        upper = _with_a_positive(counts.positives, counts.weight, corners)
        lower = 1 - _with_a_positive(counts.negatives[::-1], counts.weight[::-1], size - corners[::-1])[::-1]
        first, last = np.diff(lower, prepend=-1) > 0, np.diff(upper, append=2) > 0
        gaps = np.pad(np.diff(counts.score), 1, "edge") if size > 1 else np.zeros(2)
        lower_from = rounded_into(counts.score[first], -gaps[:-1][first])
        upper_to = rounded_into(counts.score[last], gaps[1:][last])
        curves = (lower_from.clip(-LARGEST, None), lower[first], upper_to.clip(None, LARGEST), upper[last])
        return cls(*(tuple(curve.tolist()) for curve in curves), source=data.source)

    @classmethod
    def is_worth_trying(cls, data: CalibrationData) -> bool:
        """It jumps at each step, and a prediction must be continuous unless a user asks otherwise."""
        return False

    def interval(self, values: Floats) -> tuple[Floats, Floats]:
        """p0 and p1. They are far apart where the rows were few."""
        at = finite(values, self.source)
        lower = np.array((0.0, *self.lower))[np.searchsorted(self.lower_from, at, side="right")]
        return lower, np.array((*self.upper, 1.0))[np.searchsorted(self.upper_to, at)]

    def apply(self, values: Floats) -> Floats:
        lower, upper = self.interval(values)
        return upper / (1 - lower + upper)

    def equation(self) -> str:
        return (
            f"p = p1 / (1 - p0 + p1), with p0 rising in {len(self.lower)} steps to {self.lower[-1]:.4g} "
            f"and p1 in {len(self.upper)} from {self.upper[0]:.4g}"
        )


def _with_a_positive(positives: Floats, weight: Floats, corners: Ints) -> Floats:
    """The isotonic fit at each score, once one more positive is put there.

    That is the highest, over starts at or before the score, of the lowest rate from that start to an end.
    The end is always one of the `corners` of the fit without it, and the rate falls and then rises along
    them. So all starts walk along the corners together, each until its rate stops falling.
    """
    hits, mass = running(positives), running(weight)
    lowest = np.ones(len(weight))
    starts = np.arange(len(weight))
    corner = np.repeat(np.arange(1, len(corners)), np.diff(corners))
    while len(starts):
        ends = corners[corner]
        rate = (hits[ends] - hits[starts] + 1) / (mass[ends] - mass[starts] + 1)
        walking = (rate <= lowest[starts]) & (corner < len(corners) - 1)
        lowest[starts] = np.minimum(rate, lowest[starts])
        starts, corner = starts[walking], corner[walking] + 1
    return np.maximum.accumulate(lowest)
