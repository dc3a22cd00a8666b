"""Beta calibration (Kull, Silva Filho and Flach 2017): a slope of its own for each tail of the log-odds."""

from typing import Annotated, ClassVar, Self

import msgspec
import numpy as np

from oddsmith.arrays import Floats, sigmoid
from oddsmith.calibrators.base import Calibrator, plus
from oddsmith.calibrators.data import CalibrationData
from oddsmith.calibrators.knots import centre_and_spread
from oddsmith.calibrators.source import LARGEST, NonNegative, Number


class Beta(Calibrator, frozen=True, tag="beta"):
    """logit(p) = a log(q) - b log(1 - q) + c. Scores become q through their own mean and spread."""

    fewest_events: ClassVar[int] = 100

    a: NonNegative
    b: NonNegative
    c: Number
    centre: Number = 0.0
    spread: Annotated[float, msgspec.Meta(ge=1 / LARGEST, le=LARGEST)] = 1.0

    @classmethod
    def fit(cls, data: CalibrationData) -> Self:
        from oddsmith.calibrators.likelihood import fit_rising

        counts = data.counts
        centre, spread = centre_and_spread(counts) if data.source.kind == "scores" else (0.0, 1.0)
        curve = fit_rising(counts, _tails((counts.score - centre) / spread))
        a, b = curve.slopes
        return cls(a, b, curve.intercept, centre, spread, source=data.source, remark=curve.remark)

    def apply(self, values: Floats) -> Floats:
        lower, upper = _tails((self.source.log_odds(values) - self.centre) / self.spread)
        return sigmoid(self.a * lower + self.b * upper + self.c)

    def equation(self) -> str:
        q = {
            "prob": "prob",
            "logits": "sigmoid(logit)",
            "scores": f"sigmoid(({self.source.symbol} {plus(-self.centre)}) / {self.spread:.5g})",
        }[self.source.kind]
        return f"logit(p) = {self.a:.5g} * log(q) - {self.b:.5g} * log(1 - q) {plus(self.c)}, where q = {q}"


def _tails(log_odds: Floats) -> list[Floats]:
    """log(q) and -log(1 - q)."""
    softplus = np.log1p(np.exp(-np.abs(log_odds)))
    return [np.minimum(log_odds, 0) - softplus, np.maximum(log_odds, 0) + softplus]
