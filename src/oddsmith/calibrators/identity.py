"""Leave the probabilities as they are."""

from typing import ClassVar, Self

from oddsmith.arrays import Array, sigmoid, softmax
from oddsmith.calibrators.base import Calibrator
from oddsmith.calibrators.rows import Rows


class Identity(Calibrator, frozen=True, tag="none"):
    more_classes: ClassVar[bool] = True
    needs_log_odds: ClassVar[bool] = True

    @classmethod
    def fit(cls, rows: Rows) -> Self:
        return cls(source=rows.source)

    def apply(self, values: Array) -> Array:
        if self.source.kind == "prob":
            return values + 0.0  # a copy, so that the caller's array is never handed back
        return sigmoid(values) if values.ndim == 1 else softmax(self.source.log_odds(values))

    def equation(self) -> str:
        return "p = the model's own probability"
