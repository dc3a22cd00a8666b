"""A temperature and a bias for each class (Alexandari, Kundaje and Shrikumar 2020)."""

import math
from typing import ClassVar, Self

import numpy as np

from oddsmith.arrays import Array, softmax, to_device_of
from oddsmith.calibrators.base import Calibrator
from oddsmith.calibrators.data import CalibrationData
from oddsmith.calibrators.source import NonNegative, Number

HELD_BACK = "The likeliest map is not finite on these rows, so it was held close to a temperature alone."
FEWEST_PER_CLASS = 10  # rows on average, for `auto` to try biases with no penalty


class BiasTemperature(Calibrator, frozen=True, tag="bias_temperature"):
    two_classes: ClassVar[bool] = False
    more_classes: ClassVar[bool] = True

    slope: NonNegative
    biases: tuple[Number, ...]

    @classmethod
    def fit(cls, data: CalibrationData) -> Self:
        from oddsmith.calibrators.sharpness import fit_sharpness
        from oddsmith.calibrators.softmax_fit import fit_correction

        # Logits that are useless as they stand may be informative once their biases are taken out.
        slope, penalty = fit_sharpness(data)[0] or _gentle_slope(data), np.zeros(data.classes + 1)
        # An objective this low has every row's label above one half, so the classes are separated.
        separated = math.log(2) * (1.0 if data.case_weights is None else float(data.case_weights.min()))
        is_finite = bool(data.class_evidence.all())
        if is_finite:
            coef, objective = fit_correction(data, slope, _Biases(), penalty, floor=separated)
            is_finite = objective > separated
        if not is_finite:
            coef, _ = fit_correction(data, slope, _Biases(), penalty + 1)
        slope, biases = slope * (1 + coef[0]), coef[1:]
        if slope <= 0:
            slope, biases = 0.0, np.log(data.class_evidence + (not data.class_evidence.all()) / 2)
        remark = "" if is_finite else HELD_BACK
        return cls(float(slope), tuple((biases - biases.mean()).tolist()), source=data.source, remark=remark)

    @classmethod
    def is_worth_trying(cls, data: CalibrationData) -> bool:
        return data.effective_class_sizes.sum() >= FEWEST_PER_CLASS * data.classes

    def suits(self, classes: int) -> bool:
        return classes == len(self.biases) > 2

    def apply(self, values: Array) -> Array:
        return softmax(
            self.slope * self.source.log_odds(values) + to_device_of(values, self.biases, values.dtype)
        )

    def equation(self) -> str:
        temperature = 1 / self.slope if self.slope else math.inf
        return f"p = softmax(logits / {temperature:.5g} + b), where b = {listed(self.biases)}"


class _Biases:
    """The coefficients are a relative change in the slope, and then the biases."""

    def features(self, logs: Array) -> Array:
        return logs

    def change(self, features: Array, coef: Array) -> Array:
        return coef[0] * features + coef[1:, None]

    def sums(self, features: Array, factors: Array) -> list[Array]:
        return [(features * factors).sum(), factors.sum(1)]


def listed(numbers: tuple[float, ...], most: int = 10) -> str:
    shown = ", ".join(f"{number:.3g}" for number in numbers[:most])
    return f"[{shown}]" if len(numbers) <= most else f"[{shown}, and {len(numbers) - most:,} more]"


def _gentle_slope(data: CalibrationData) -> float:
    depth = -float(data.source.log_odds(data.features).min())
    return 1 / depth if depth > 1e-90 else 1.0
