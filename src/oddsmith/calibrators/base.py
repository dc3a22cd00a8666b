"""What a calibrator is: a frozen map from a model's outputs to probabilities, which is also its own file.

Applying a map needs NumPy alone, so each `fit` imports the solver only when it is called.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, ClassVar, Self

import msgspec
import numpy as np

from oddsmith.arrays import Array, is_tensor, namespace, to_device_of, to_numpy
from oddsmith.calibrators.data import CalibrationData
from oddsmith.calibrators.source import OutputSource
from oddsmith.threads import parallel_map, row_blocks

NEVER_CERTAIN = 1e-15
SEPARATED = "The classes do not overlap, so the labels were smoothed to keep the map finite."
_BLOCK_CELLS = 1 << 17


class Calibrator(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="method"):
    """A subclass gives its name as `tag`, its numbers as fields, and `fit`, `apply` and `equation`."""

    two_classes: ClassVar[bool] = True
    more_classes: ClassVar[bool] = False
    needs_log_odds: ClassVar[bool] = False  # whether arbitrary scores mean nothing to it
    fewest_events: ClassVar[int] = 0  # cases of the rarer of two classes, for `auto` to try it

    source: OutputSource
    floor: Annotated[float, msgspec.Meta(ge=0, le=0.5)] = 0.0  # how near to 0 or 1 a probability may come
    halfway: bool = False  # whether to give the mean of this map's probability and the model's own
    remark: str = ""  # anything unusual about the fit

    def __post_init__(self) -> None:
        if self.source.kind == "scores" and (self.halfway or self.needs_log_odds):
            raise ValueError("this map needs probabilities or logits, not scores")

    @classmethod
    def fit(cls, data: CalibrationData) -> Self:
        raise NotImplementedError

    def apply(self, values: Array) -> Array:
        """The probabilities for one block of float64 values, before the floor."""
        raise NotImplementedError

    def equation(self) -> str:
        raise NotImplementedError

    @classmethod
    def is_worth_trying(cls, data: CalibrationData) -> bool:
        """Whether `auto` tries it. On few events a rich map would win mostly by luck."""
        return not cls.fewest_events or data.effective_class_sizes.min() >= cls.fewest_events

    @property
    def method(self) -> str:
        return str(self.__struct_config__.tag)

    def suits(self, classes: int) -> bool:
        """Whether it maps the outputs for this many classes. Check that of any map read from a file."""
        return self.two_classes if classes == 2 else self.more_classes

    def hedged(self, data: CalibrationData) -> Self:
        """The same map, except that it never says exactly 0 or 1, nor follows a wild value far."""
        return msgspec.structs.replace(self, floor=NEVER_CERTAIN, source=self.source.near(data.features))

    def predict(self, values: Array) -> Array:
        """From checked values of the source's kind: P(positive) for a vector, every class's for a matrix."""
        if is_tensor(values):
            on_device = values.ndim == 2
            return to_device_of(values, self._floored(values.detach() if on_device else to_numpy(values)))
        if values.size <= _BLOCK_CELLS:
            return self._floored(values)
        prob = np.empty(values.shape)

        def fill(block: slice) -> None:
            prob[block] = self._floored(values[block])

        parallel_map(fill, row_blocks(len(values), _BLOCK_CELLS * len(values) // values.size))
        return prob

    def _floored(self, values: Array) -> Array:
        xp = namespace(values)
        values = xp.astype(values, xp.float64, copy=False)
        return self.finished(self.apply(values), values)

    def finished(self, prob: Array, values: Array) -> Array:
        """What `apply` gave for these values, after going halfway and with the floor."""
        xp = namespace(prob)
        if self.halfway:
            prob = (prob + self.source.probabilities(values)) / 2
        if not self.floor:
            return prob
        prob = xp.clip(prob, self.floor, 1 - self.floor)
        return prob if prob.ndim == 1 else prob / xp.sum(prob, axis=1, keepdims=True)

    def __str__(self) -> str:
        return self.equation() + "; then the mean of p and the model's own probability" * self.halfway


def check_curve(inputs: Sequence[float], outputs: Sequence[float], *, rising: bool = True) -> None:
    """Refuse a stored curve that is not a function of its input or, if `rising`, one that ever falls."""
    if not inputs or len(inputs) != len(outputs):
        raise ValueError("a curve needs one output for each of one or more inputs")
    if any(left >= right for left, right in pairwise(inputs)):
        raise ValueError("a curve's inputs must rise")
    if rising and any(left > right for left, right in pairwise(outputs)):
        raise ValueError("a curve's outputs must not fall")


def plus(number: float) -> str:
    """A term of an equation, with its sign set apart."""
    return f"{'-' if number < 0 else '+'} {abs(number):.5g}"
