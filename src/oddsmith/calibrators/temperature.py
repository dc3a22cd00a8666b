"""Temperature scaling (Guo, Pleiss, Sun and Weinberger 2017): one divisor for every logit."""

import math
from typing import ClassVar, Self

from oddsmith.arrays import Array, sigmoid, softmax
from oddsmith.calibrators.base import Calibrator
from oddsmith.calibrators.data import CalibrationData
from oddsmith.calibrators.source import NonNegative


class Temperature(Calibrator, frozen=True, tag="temperature"):
    """Stores 1 / T, in which the loss is convex, and which is zero where the logits point the wrong way."""

    more_classes: ClassVar[bool] = True

    slope: NonNegative

    @classmethod
    def fit(cls, data: CalibrationData) -> Self:
        if data.classes == 2:
            from oddsmith.calibrators.likelihood import fit_slope

            line = fit_slope(data.counts)
            return cls(line.slopes[0], source=data.source, remark=line.remark)
        from oddsmith.calibrators.sharpness import fit_sharpness

        slope, remark = fit_sharpness(data)
        return cls(slope, source=data.source, remark=remark)

    @classmethod
    def is_worth_trying(cls, data: CalibrationData) -> bool:
        return data.classes > 2 or data.source.kind != "scores"  # a score's zero means nothing

    @property
    def temperature(self) -> float:
        return 1 / self.slope if self.slope else math.inf

    def apply(self, values: Array) -> Array:
        scaled = self.slope * self.source.log_odds(values)
        return sigmoid(scaled) if values.ndim == 1 else softmax(scaled)

    def equation(self) -> str:
        return f"calibrated logit = {self.source.symbol} / {self.temperature:.5g}"
