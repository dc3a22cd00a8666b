"""The operations that any model may need. Those of one kind of model are with its component.

Scores and log odds are matrices with one column for two classes, and otherwise one a class. Probabilities
always have a column for each class.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from oddsmith.arrays import Floats, sigmoid, softmax
from oddsmith.calibrators import Calibrator
from oddsmith.data.features import Features
from oddsmith.losses import Loss
from oddsmith.scoring import link

if TYPE_CHECKING:
    from oddsmith.tables.columns.encoder import Encoder
    from oddsmith.tables.table import Table

_SIGNS = np.array([[-1.0, 1.0]])  # of the log odds, for each of two classes


@dataclass(frozen=True)
class Encode:
    """From a table's raw cells to features."""

    encoder: "Encoder"

    def __call__(self, table: "Table") -> Features:
        return self.encoder.encode(table)


@dataclass(frozen=True)
class WeightedSum:
    """Of several matrices of scores, plus a constant for each column."""

    weights: Sequence[float]
    intercept: Sequence[float] = (0.0,)

    @cached_property
    def _intercept(self) -> Floats:
        return np.array(self.intercept, float)

    def __call__(self, *scores: Floats) -> Floats:
        total = self._intercept
        for weight, part in zip(self.weights, scores, strict=True):
            total = total + (part if weight == 1 else weight * part)
        return total


@dataclass(frozen=True)
class Link:
    """From scores to probabilities, by the link of the loss that they were trained with."""

    loss: Loss

    def __call__(self, scores: Floats) -> Floats:
        return link.probabilities(scores[:, 0] if scores.shape[1] == 1 else scores, self.loss)


@dataclass(frozen=True)
class Calibrate:
    """From scores, log odds or probabilities to probabilities. Of two classes it reads the last column."""

    calibrator: Calibrator

    def __call__(self, values: Floats) -> Floats:
        if values.shape[1] > 2:
            return self.calibrator.predict(values)
        prob = self.calibrator.predict(values[:, -1])
        return np.column_stack([1 - prob, prob])


@dataclass(frozen=True)
class LogOdds:
    """From probabilities, of which none counts as less than `floor`."""

    floor: float = 1e-100

    def __call__(self, prob: Floats) -> Floats:
        logs = np.log(np.maximum(prob, self.floor))
        return logs[:, 1:] - logs[:, :1] if prob.shape[1] == 2 else logs


@dataclass(frozen=True)
class Probabilities:
    """From log odds."""

    def __call__(self, log_odds: Floats) -> Floats:
        return sigmoid(log_odds * _SIGNS) if log_odds.shape[1] == 1 else softmax(log_odds)


@dataclass(frozen=True)
class ClipProbabilities:
    floor: float = 1e-12  # no finite sample justifies a probability nearer to 0 or 1

    def __call__(self, prob: Floats) -> Floats:
        return np.minimum(np.maximum(prob, self.floor), 1 - self.floor)
