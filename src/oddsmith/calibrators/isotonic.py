"""Isotonic regression (Zadrozny and Elkan 2002), and its centred form (Oron and Flournoy 2017).

Both are straight lines between points on the input's own scale, and level beyond the outermost.
"""

from typing import ClassVar, Self

import msgspec
import numpy as np

from oddsmith.arrays import Floats
from oddsmith.calibrators.base import Calibrator, check_curve
from oddsmith.calibrators.data import CalibrationData
from oddsmith.calibrators.knots import rounded_into
from oddsmith.calibrators.source import Number, OutputSource, Share
from oddsmith.data.ranges import FEWEST_ROWS
from oddsmith.metrics.counts import pool
from oddsmith.metrics.isotonic import isotonic, isotonic_of_rows


class Isotonic(Calibrator, frozen=True, tag="isotonic"):
    fewest_events: ClassVar[int] = 500

    inputs: tuple[Number, ...]
    outputs: tuple[Share, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        check_curve(self.inputs, self.outputs)

    @classmethod
    def fit(cls, data: CalibrationData) -> Self:
        inputs, outputs = cls._points(data)
        inputs, first = np.unique(inputs, return_index=True)
        return cls(tuple(inputs.tolist()), tuple(outputs[first].tolist()), source=data.source)

    @staticmethod
    def _points(data: CalibrationData) -> tuple[Floats, Floats]:
        """Both ends of each riser between two steps."""
        steps = isotonic_of_rows(data.source.oriented(data.features), data.labels, data.case_weights)
        if len(steps.rate) == 1:
            return np.zeros(1), steps.rate
        feet, tops = _bounded(steps.high[:-1], data.source), _bounded(steps.low[1:], data.source)
        inputs = rounded_into(np.append(feet, tops), np.append(tops - feet, feet - tops))
        return inputs, np.append(steps.rate[:-1], steps.rate[1:])

    def hedged(self, data: CalibrationData) -> Self:
        return msgspec.structs.replace(self, floor=data.resolution)

    def apply(self, values: Floats) -> Floats:
        return np.interp(finite(values, self.source), self.inputs, self.outputs).clip(0, 1)

    def equation(self) -> str:
        first, last = self.source.oriented(np.array(self.inputs)[[0, -1]]) + 0.0
        return (
            f"p rises from {self.outputs[0]:.4g} at {first:.4g} to {self.outputs[-1]:.4g} "
            f"at {last:.4g}, through {len(set(self.outputs))} levels"
        )


class CenteredIsotonic(Isotonic, frozen=True, tag="centered_isotonic"):
    """Rises all the way between its ends, so it keeps the ranking that steps would turn into ties."""

    @staticmethod
    def _points(data: CalibrationData) -> tuple[Floats, Floats]:
        """The weighted centre of each step. That of a few cases is rounded towards the next."""
        values = finite(data.features, data.source)
        counts = pool(values, data.labels, count=data.case_weights)
        steps = isotonic(counts)
        centres = counts.pooled(counts.cut(steps.low)).score
        cases = np.bincount(np.searchsorted(steps.low, values, "right") - 1, data.count)
        gaps = np.append(np.diff(centres), centres[-2:][0] - centres[-1])
        return rounded_into(centres, gaps * (cases < FEWEST_ROWS) / FEWEST_ROWS), steps.rate


def finite(values: Floats, source: OutputSource) -> Floats:
    """The values on their own scale, rising with the risk, and with infinite logits brought in."""
    return _bounded(source.oriented(values), source)


def _bounded(values: Floats, source: OutputSource) -> Floats:
    return values if source.kind == "prob" else np.clip(values, source.low, source.high)
