"""Leave the probabilities as they are."""

import math
from typing import ClassVar, Self

import msgspec

from oddsmith.arrays import Array
from oddsmith.calibrators.base import NEVER_CERTAIN, Calibrator
from oddsmith.calibrators.data import CalibrationData
from oddsmith.calibrators.source import FLOAT_LIMITS


class Identity(Calibrator, frozen=True, tag="none"):
    more_classes: ClassVar[bool] = True
    needs_log_odds: ClassVar[bool] = True

    @classmethod
    def fit(cls, data: CalibrationData) -> Self:
        return cls(source=data.source)

    def hedged(self, data: CalibrationData) -> Self:
        """Exact zeros and ones, if the model gives any, move as far as these rows cannot rule out."""
        sides = zip((self.source.low, self.source.high), FLOAT_LIMITS, strict=True)
        boldest = [math.exp(-abs(limit)) / 2 for limit, default in sides if abs(limit) < abs(default)]
        floor = min(*boldest, data.resolution) if boldest else 0.0
        return msgspec.structs.replace(self, floor=max(floor, NEVER_CERTAIN))

    def apply(self, values: Array) -> Array:
        return self.source.probabilities(values)

    def equation(self) -> str:
        held = f", held at least {self.floor:.2g} from 0 and 1" * (self.floor > NEVER_CERTAIN)
        return f"p = the model's own probability{held}"
