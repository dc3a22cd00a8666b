"""Structured vector and matrix scaling (Berta, Holzmüller, Jordan and Bach, arXiv 2511.03685).

With x the log-probabilities after temperature scaling, the new logits are x + v * x + b, plus M x for the
matrix. Each group of coefficients costs its sum of squares times its own size, against the summed log loss.
So the map stays near a temperature on few rows or many classes, and there is nothing to tune.
"""

from typing import ClassVar, Self

import numpy as np

from oddsmith.arrays import Array, Floats, log_softmax, namespace, softmax, to_device_of
from oddsmith.calibrators.base import Calibrator
from oddsmith.calibrators.bias_temperature import listed
from oddsmith.calibrators.data import CalibrationData
from oddsmith.calibrators.source import NonNegative, Number
from oddsmith.errors import InputError

DEEPEST = -30.0  # a log-probability is read as no lower, so one class ruled out cannot sway the others
MOST_MIXED = 1000  # classes for a matrix


class Vector(Calibrator, frozen=True, tag="vector"):
    two_classes: ClassVar[bool] = False
    more_classes: ClassVar[bool] = True

    slope: NonNegative
    biases: tuple[Number, ...]
    scales: tuple[Number, ...]

    @classmethod
    def fit(cls, data: CalibrationData) -> Self:
        slope, coef = _fit(data, mixed=False)
        return cls(slope, tuple(coef[0].tolist()), tuple(coef[1].tolist()), source=data.source)

    def suits(self, classes: int) -> bool:
        return classes == len(self.biases) == len(self.scales) > 2

    def coefficients(self) -> Floats:
        return np.array([self.biases, self.scales])

    def apply(self, values: Array) -> Array:
        logs, form = log_softmax(self.slope * self.source.log_odds(values)), _Structured()
        return softmax(logs + form.change(form.features(logs.T), to_device_of(logs, self.coefficients())).T)

    def equation(self) -> str:
        return f"p = softmax(x + v * x + b), where {self._definitions()}"

    def _definitions(self) -> str:
        x = f"log_softmax({self.slope:.5g} * logits)"
        return f"x = {x}, v = {listed(self.scales)}, b = {listed(self.biases)}"


class Matrix(Vector, frozen=True, tag="matrix"):
    mixing: tuple[tuple[Number, ...], ...]  # [i][j] is what class i's log-probability adds to class j's logit

    @classmethod
    def fit(cls, data: CalibrationData) -> Self:
        if data.classes > MOST_MIXED:
            raise InputError(f"matrix takes up to {MOST_MIXED:,} classes, not {data.classes:,}. Use vector.")
        slope, coef = _fit(data, mixed=True)
        biases, scales, *mixing = map(tuple, coef.tolist())
        return cls(slope, biases, scales, tuple(mixing), source=data.source)

    @classmethod
    def is_worth_trying(cls, data: CalibrationData) -> bool:
        return data.classes <= 100 and 2 * data.effective_class_sizes.sum() >= data.classes**2

    def suits(self, classes: int) -> bool:
        return super().suits(classes) and {len(self.mixing), *map(len, self.mixing)} == {classes}

    def coefficients(self) -> Floats:
        return np.array([self.biases, self.scales, *self.mixing])

    def equation(self) -> str:
        largest = np.abs(self.mixing).max()
        return (
            f"p = softmax(x + v * x + M x + b), where {self._definitions()}, "
            f"and no entry of M exceeds {largest:.3g} in size"
        )


class _Structured:
    """The coefficients are rows with one entry a class: b, then v, then those of M if there is one."""

    def __init__(self, mixed: bool = False) -> None:
        self.mixed = mixed

    def features(self, logs: Array) -> Array:
        return namespace(logs).clip(logs, DEEPEST, None)

    def change(self, features: Array, coef: Array) -> Array:
        coef = coef.reshape(-1, len(features))
        change = coef[1, :, None] * features + coef[0, :, None]
        return change + coef[2:].T @ features if len(coef) > 2 else change

    def sums(self, features: Array, factors: Array) -> list[Array]:
        own = [factors.sum(1), (features * factors).sum(1)]
        if not self.mixed:
            return own
        return [*own, (features @ factors.T) * to_device_of(features, 1 - np.eye(len(features)))]


def _fit(data: CalibrationData, *, mixed: bool) -> tuple[float, Floats]:
    from oddsmith.calibrators.sharpness import fit_sharpness
    from oddsmith.calibrators.softmax_fit import fit_correction

    classes, slope = data.classes, fit_sharpness(data)[0]
    sizes = [classes, classes] + [classes * (classes - 1)] * (classes if mixed else 0)
    coef, _ = fit_correction(data, slope, _Structured(mixed), np.repeat(2.0 * np.array(sizes), classes))
    return slope, coef.reshape(-1, classes)
