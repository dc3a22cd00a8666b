"""A fitted linear model as it is saved: a basis, coefficients, and the way from scores to probabilities."""

from functools import cached_property

import msgspec
import numpy as np

from oddsmith import losses
from oddsmith.arrays import Floats
from oddsmith.calibrators import AnyCalibrator
from oddsmith.errors import InputError
from oddsmith.learners import link
from oddsmith.learners.basis import Basis
from oddsmith.learners.features import Features, Schema

_LARGEST = 1e100  # so that no score overflows


class LinearPredictor(
    msgspec.Struct, frozen=True, dict=True, forbid_unknown_fields=True, tag_field="model", tag="linear"
):
    loss: str
    C: float
    basis: Basis
    coef: list[list[float]]  # one list for two classes, and otherwise one for each class
    intercept: list[float]
    calibrator: AnyCalibrator | None = None  # in place of the loss's link
    notes: list[str] = msgspec.field(default_factory=list)  # such as that the optimum is only local

    @cached_property
    def _arrays(self) -> tuple[Floats, Floats]:
        return np.array(self.coef).T.copy(), np.array(self.intercept)

    @cached_property
    def _loss(self) -> losses.Loss:
        return losses.get(self.loss)

    @property
    def description(self) -> str:
        penalty = f"C = {self.C:.3g}" if self.C < _LARGEST else "no penalty"
        calibration = "" if self.calibrator is None else f", calibrated ({self.calibrator.method})"
        return f"linear, {self.loss} loss, {penalty}{calibration}"

    def scores(self, features: Features) -> Floats:
        coef, intercept = self._arrays
        scores = self.basis.times(features, coef) + intercept
        return scores[:, 0] if len(intercept) == 1 else scores

    def probabilities(self, features: Features) -> Floats:
        """A column for each class."""
        if self.calibrator is None:
            return link.probabilities(self.scores(features), self._loss)
        prob = self.calibrator.predict(self.scores(features))
        return np.column_stack([1 - prob, prob]) if prob.ndim == 1 else prob

    def check(self, schema: Schema, classes: int) -> None:
        """Refuse a predictor, read from a file, that could not serve these features and classes."""
        outputs = 1 if classes == 2 else classes
        shaped = len(self.coef) == len(self.intercept) == outputs and self.basis.suits(schema)
        if not shaped or any(len(row) != self.basis.width for row in self.coef):
            raise InputError("its coefficients do not match its columns and classes")
        if max(np.abs(part).max(initial=0) for part in self._arrays) > _LARGEST:
            raise InputError("its coefficients are too large")
        if self.calibrator is None:
            self._loss.require_link()
        elif not self.calibrator.suits(classes):
            raise InputError("its calibrator does not match its classes")
