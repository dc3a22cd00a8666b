"""Straight lines in the log-odds: a shift alone, maximum likelihood, and Platt (1999)."""

from typing import ClassVar, Self

from oddsmith.arrays import Floats, sigmoid
from oddsmith.calibrators.base import Calibrator, plus
from oddsmith.calibrators.data import CalibrationData
from oddsmith.calibrators.source import NonNegative, Number


class Intercept(Calibrator, frozen=True, tag="intercept"):
    """Repairs a wrong base rate and nothing else."""

    needs_log_odds: ClassVar[bool] = True

    intercept: Number

    @classmethod
    def fit(cls, data: CalibrationData) -> Self:
        from oddsmith.calibrators.likelihood import fit_intercept

        return cls(fit_intercept(data.counts), source=data.source)

    def apply(self, values: Floats) -> Floats:
        return sigmoid(self.source.log_odds(values) + self.intercept)

    def equation(self) -> str:
        return f"logit(p) = {self.source.symbol} {plus(self.intercept)}"


class Logistic(Calibrator, frozen=True, tag="logistic"):
    smooths_labels: ClassVar[bool] = False

    slope: NonNegative
    intercept: Number

    @classmethod
    def fit(cls, data: CalibrationData) -> Self:
        from oddsmith.calibrators.likelihood import fit_rising

        line = fit_rising(data.counts, [data.counts.score], smooth=cls.smooths_labels)
        return cls(line.slopes[0], line.intercept, source=data.source, remark=line.remark)

    @classmethod
    def is_worth_trying(cls, data: CalibrationData) -> bool:
        """The two lines differ only on few rows, where Platt's is the safer."""
        return cls.smooths_labels

    def apply(self, values: Floats) -> Floats:
        return sigmoid(self.slope * self.source.log_odds(values) + self.intercept)

    def equation(self) -> str:
        return f"logit(p) = {self.slope:.5g} * {self.source.symbol} {plus(self.intercept)}"


class Platt(Logistic, frozen=True, tag="platt"):
    smooths_labels: ClassVar[bool] = True
