"""What a model's outputs are, and how they become finite log-odds. The kind is stated, never guessed."""

import math
from typing import Annotated, Literal

import msgspec
import numpy as np

from oddsmith.arrays import Array, logit, namespace, sigmoid, softmax
from oddsmith.data.ranges import training_range

Kind = Literal["prob", "logits", "scores"]

LARGEST = 1e100  # of any input or stored number, so that no product of them overflows
Number = Annotated[float, msgspec.Meta(ge=-LARGEST, le=LARGEST)]
NonNegative = Annotated[float, msgspec.Meta(ge=0, le=LARGEST)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]

FLOAT_LIMITS = (-746.0, 38.0)  # just past the log-odds of the last floats before 0 and 1
_WHEN_ALL_CERTAIN = 6.0


class OutputSource(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Log-odds are held within `low` and `high`. With more classes, they are odds against the likeliest."""

    kind: Kind
    low: Number = -LARGEST
    high: Number = LARGEST
    falling: bool = False  # whether a higher score means a lower risk; the scores are then negated first

    def __post_init__(self) -> None:
        if self.low > self.high:
            raise ValueError("low is above high")
        if self.falling and self.kind != "scores":
            raise ValueError("only scores can be read downwards")

    @classmethod
    def of(cls, values: Array, kind: Kind, extremes: tuple[float, float]) -> "OutputSource":
        """A claim of certainty is read as about twice the odds of the boldest other claim.

        A forest's 0 then sits beside its 0.01. At a fixed tiny value, it would decide a whole fit alone.
        """
        bottom, top = cls(kind).certainties
        low, high = FLOAT_LIMITS if kind == "prob" else (-LARGEST, LARGEST)
        has_bottom, has_top = extremes[0] == bottom, extremes[1] == top and values.ndim == 1
        if not (has_bottom or has_top):
            return cls(kind, low, high)
        unbounded = unbounded_log_odds(_wide(values), kind)
        finite = unbounded[namespace(values).isfinite(unbounded)]
        least, most = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)
        margin = math.log(2) if least or most else _WHEN_ALL_CERTAIN
        # Rounded outwards, so that the file does not hold that other claim.
        return cls(
            kind,
            max(math.floor(10 * (min(least, 0.0) - margin)) / 10, low) if has_bottom else low,
            min(math.ceil(10 * (max(most, 0.0) + margin)) / 10, high) if has_top else high,
        )

    def oriented(self, values: Array) -> Array:
        return -values if self.falling else values

    def log_odds(self, values: Array) -> Array:
        """Scores stay as they are. Each row of class logits is moved so that its highest is zero."""
        unbounded = unbounded_log_odds(self.oriented(_wide(values)), self.kind)
        return namespace(values).clip(unbounded, self.low, self.high)

    def probabilities(self, values: Array) -> Array:
        """What the model itself says, as a new array."""
        if self.kind == "prob":
            return values + 0.0
        return sigmoid(values) if values.ndim == 1 else softmax(self.log_odds(values))

    def near(self, values: Array) -> "OutputSource":
        """With limits no further from these values than they are from one another."""
        if values.ndim > 1:
            return self
        low, high = training_range(self.log_odds(np.array([values.min(), values.max()])))
        width = high - low
        return msgspec.structs.replace(
            self, low=max(low - width, self.low), high=min(high + width, self.high)
        )

    @property
    def certainties(self) -> tuple[float, float]:
        """The values that mean never and always."""
        return (0.0, 1.0) if self.kind == "prob" else (-math.inf, math.inf)

    @property
    def symbol(self) -> str:
        """What an equation calls the log-odds."""
        score = "(-score)" if self.falling else "score"
        return {"prob": "logit(prob)", "logits": "logit", "scores": score}[self.kind]


def _wide(values: Array) -> Array:
    xp = namespace(values)
    return xp.astype(values, xp.float64, copy=False)


def unbounded_log_odds(values: Array, kind: Kind) -> Array:
    xp = namespace(values)
    if values.ndim == 1:
        return logit(values) if kind == "prob" else values
    with np.errstate(divide="ignore", over="ignore"):
        logs = xp.log(values) if kind == "prob" else values
        return logs - xp.max(logs, axis=1, keepdims=True)
