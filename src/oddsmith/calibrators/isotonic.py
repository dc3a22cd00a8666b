"""Isotonic regression (Zadrozny and Elkan 2002), and its centred form (Oron and Flournoy 2017).

Both are straight lines between points on the input's own scale, and level beyond the outermost.
"""

from typing import ClassVar, Self

import msgspec
import numpy as np

from oddsmith.arrays import Floats
from oddsmith.calibrators.base import Calibrator, check_curve
from oddsmith.calibrators.rows import Rows
from oddsmith.calibrators.source import Number, Share, Source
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
    def fit(cls, rows: Rows) -> Self:
        inputs, outputs = cls._points(rows)
        inputs, first = np.unique(finite(inputs, rows.source), return_index=True)
        return cls(tuple(inputs.tolist()), tuple(outputs[first].tolist()), source=rows.source)

    @staticmethod
    def _points(rows: Rows) -> tuple[Floats, Floats]:
        """Both ends of each step."""
        steps = isotonic_of_rows(rows.values, rows.labels, rows.weight)
        return np.concatenate([steps.low, steps.high]), np.tile(steps.rate, 2)

    def hedged(self, rows: Rows) -> Self:
        return msgspec.structs.replace(self, floor=rows.resolution)

    def apply(self, values: Floats) -> Floats:
        return np.interp(finite(values, self.source), self.inputs, self.outputs).clip(0, 1)

    def equation(self) -> str:
        return (
            f"p rises from {self.outputs[0]:.4g} at {self.inputs[0]:.4g} to {self.outputs[-1]:.4g} "
            f"at {self.inputs[-1]:.4g}, through {len(set(self.outputs))} levels"
        )


class CenteredIsotonic(Isotonic, frozen=True, tag="centered_isotonic"):
    """Rises all the way between its ends, so it keeps the ranking that steps would turn into ties."""

    @staticmethod
    def _points(rows: Rows) -> tuple[Floats, Floats]:
        """The weighted centre of each step."""
        counts = pool(finite(rows.values, rows.source), rows.labels, rows.weight)
        steps = isotonic(counts)
        return counts.pooled(counts.cut(steps.low)).score, steps.rate


def finite(values: Floats, source: Source) -> Floats:
    """The values on their own scale, with infinite logits brought in."""
    return values if source.kind == "prob" else source.log_odds(values)
