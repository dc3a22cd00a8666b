"""The few primitives that scoring is lowered to. A target that implements them can express any model.

Nothing is computed here. `Values` stands for a matrix with a row for each scored row, and each operator on
it asks the backend to write that operation down.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Literal, TypeAlias, Union

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.export.trees import BinaryTree

TextValues: TypeAlias = Any  # a column of text, in the backend's own form; it is "" where the cell is empty
Operand: TypeAlias = Union["Values", float, Sequence[float], Floats]  # a constant is the same in every row

PLAIN_NUMBER = r" *[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)? *"


class Elementwise(Enum):
    """A comparison with an empty number is false. What MINIMUM and MAXIMUM make of one is left open."""

    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    DIVIDE = auto()
    MINIMUM = auto()
    MAXIMUM = auto()
    ABS = auto()
    EXP = auto()
    LOG = auto()  # of numbers above zero only
    FLOOR = auto()
    LESS = auto()
    AT_MOST = auto()
    EQUAL = auto()
    AND = auto()
    OR = auto()
    IS_EMPTY = auto()
    WHERE = auto()


@dataclass(frozen=True, eq=False)
class Piecewise:
    """A polynomial of one column in each interval between `edges`, and in the two beyond them."""

    column: int
    edges: Floats  # rising; a value at an edge belongs to the piece below it
    origins: Floats  # (pieces,), from which each piece measures the column
    coef: Floats  # (pieces, powers), the constant first

    @classmethod
    def line(cls, column: int, knots: Any, heights: Any) -> "Piecewise":
        """As `np.interp`: straight between the knots, and level beyond them."""
        knots, heights = np.asarray(knots, float), np.asarray(heights, float)
        slopes = np.pad(np.diff(heights) / np.diff(knots), 1)
        coef = np.column_stack([np.append(heights[0], heights), slopes])
        return cls(column, knots, np.append(knots[0], knots), coef)

    @classmethod
    def steps(cls, column: int, edges: Any, heights: Any) -> "Piecewise":
        return cls(
            column, np.asarray(edges, float), np.zeros(len(heights)), np.array(heights, float)[:, None]
        )


@dataclass(frozen=True, eq=False)
class Values:
    """Numbers, of which any may be empty, or conditions. One column is repeated to match several."""

    backend: "Backend"
    data: Any
    width: int

    __array_ufunc__ = None  # so that an array on the left of an operator leaves the work to this class

    def _with(self, operation: Elementwise, *others: Operand) -> "Values":
        return self.backend.apply(operation, self, *others)

    def __add__(self, other: Operand) -> "Values":
        return self if self._is_unmoved(other, 0) else self._with(Elementwise.ADD, other)

    def __sub__(self, other: Operand) -> "Values":
        return self if self._is_unmoved(other, 0) else self._with(Elementwise.SUBTRACT, other)

    def __mul__(self, other: Operand) -> "Values":
        return self if self._is_unmoved(other, 1) else self._with(Elementwise.MULTIPLY, other)

    def __truediv__(self, other: Operand) -> "Values":
        return self if self._is_unmoved(other, 1) else self._with(Elementwise.DIVIDE, other)

    __radd__, __rmul__ = __add__, __mul__

    def __rsub__(self, other: Operand) -> "Values":
        return self.backend.apply(Elementwise.SUBTRACT, other, self)

    def __rtruediv__(self, other: Operand) -> "Values":
        return self.backend.apply(Elementwise.DIVIDE, other, self)

    def __neg__(self) -> "Values":
        return self * -1

    def __abs__(self) -> "Values":
        return self._with(Elementwise.ABS)

    def __floordiv__(self, other: Operand) -> "Values":
        return (self / other)._with(Elementwise.FLOOR)

    def __mod__(self, other: float) -> "Values":
        return self - self // other * other

    def __lt__(self, other: Operand) -> "Values":
        return self._with(Elementwise.LESS, other)

    def __le__(self, other: Operand) -> "Values":
        return self._with(Elementwise.AT_MOST, other)

    def __gt__(self, other: Operand) -> "Values":
        return self.backend.apply(Elementwise.LESS, other, self)

    def __ge__(self, other: Operand) -> "Values":
        return self.backend.apply(Elementwise.AT_MOST, other, self)

    def __and__(self, other: "Values") -> "Values":
        return self._with(Elementwise.AND, other)

    def __or__(self, other: "Values") -> "Values":
        return self._with(Elementwise.OR, other)

    def __getitem__(self, columns: Any) -> "Values":
        """The columns at a place, a slice or a list of places."""
        places = np.atleast_1d(np.arange(self.width)[columns]).tolist()
        if places == list(range(self.width)):
            return self
        return self.backend.take(self, places) if places else self.backend.join([])

    def __matmul__(self, matrix: Floats) -> "Values":
        return self.backend.product(self, matrix) if self.width else self.backend.zeros(matrix.shape[1])

    def equals(self, other: Operand) -> "Values":
        return self._with(Elementwise.EQUAL, other)

    def is_empty(self) -> "Values":
        return self._with(Elementwise.IS_EMPTY)

    def or_else(self, other: Operand) -> "Values":
        """With `other` in place of an empty number."""
        return where(self.is_empty(), other, self)

    def at_least(self, other: Operand) -> "Values":
        return self._with(Elementwise.MAXIMUM, other)

    def at_most(self, other: Operand) -> "Values":
        return self._with(Elementwise.MINIMUM, other)

    def clip(self, low: Operand, high: Operand) -> "Values":
        return self.at_least(low).at_most(high)

    def exp(self) -> "Values":
        return self._with(Elementwise.EXP)

    def log(self) -> "Values":
        return self._with(Elementwise.LOG)

    def sum(self) -> "Values":
        """Of each row, as are `min` and `max`."""
        return self._reduced(Elementwise.ADD)

    def min(self) -> "Values":
        return self._reduced(Elementwise.MINIMUM)

    def max(self) -> "Values":
        return self._reduced(Elementwise.MAXIMUM)

    def _reduced(self, operation: Elementwise) -> "Values":
        return self if self.width == 1 else self.backend.reduce(operation, self)

    def _is_unmoved(self, other: Operand, identity: float) -> bool:
        if isinstance(other, Values):
            return False
        return np.size(other) in (1, self.width) and bool(np.all(np.equal(other, identity)))


def where(condition: Values, then: Operand, otherwise: Operand) -> Values:
    return condition.backend.apply(Elementwise.WHERE, condition, then, otherwise)


def indicator(condition: Values) -> Values:
    return where(condition, 1, 0)


def sigmoid(scores: Values) -> Values:
    return 1 / ((-scores).exp() + 1)


def normalized(weights: Values) -> Values:
    return weights / weights.sum()


def softmax(scores: Values) -> Values:
    return normalized((scores - scores.max()).exp())


def log_sum_exp(scores: Values) -> Values:
    highest = scores.max()
    return (scores - highest).exp().sum().log() + highest


def first_true(conditions: Values) -> Values:
    """The place of the first column whose condition holds."""
    return where(conditions, range(conditions.width), conditions.width - 1).min()


class Backend(ABC):
    """Writes primitives down in one target's terms. Abstract methods get no `Values` without columns."""

    def __init__(self) -> None:
        self._refusals: list[Values] = []

    def refuse(self, condition: Values) -> None:
        """Rows where this holds get no answer, as `predict` would stop at them."""
        self._refusals.append(indicator(condition))

    def refused(self) -> Values | None:
        return self.join(self._refusals).max() > 0 if self._refusals else None

    def apply(self, operation: Elementwise, *operands: Operand) -> Values:
        parts = [
            one if isinstance(one, Values) else np.atleast_1d(np.asarray(one, float)) for one in operands
        ]
        (width,) = np.broadcast_shapes(*(one.width if isinstance(one, Values) else len(one) for one in parts))
        return Values(self, self.elementwise(operation, parts, width) if width else None, width)

    def join(self, parts: Sequence[Values]) -> Values:
        """Side by side."""
        parts = [part for part in parts if part.width]
        if len(parts) == 1:
            return parts[0]
        return Values(self, self.concatenate(parts) if parts else None, sum(part.width for part in parts))

    def number_cell(self, column: str) -> Values | None:
        """A column that is sure to hold numbers, in a target that declares its inputs' types."""
        return None

    def sum_by_code(self, codes: Values, tables: Sequence[Floats]) -> Values:
        """The sum of each table's row at the code in its column. A code of -1 adds nothing."""
        found = [self.look_up(codes[place], np.arange(len(one)), one) for place, one in enumerate(tables)]
        columns = range(tables[0].shape[1])
        return self.join([self.join([one[column] for one in found]).sum() for column in columns])

    @abstractmethod
    def cell(self, column: str) -> TextValues:
        """A column of the table."""

    @abstractmethod
    def stored_as_text(self, column: str) -> Values | None:
        """Whether each cell of a column that has been read is text. None if they are all numbers."""

    @abstractmethod
    def number(self, text: TextValues) -> Values:
        """Empty unless the text is a `PLAIN_NUMBER`."""

    @abstractmethod
    def look_up_text(
        self, text: TextValues, values: Mapping[str, float], default: float, any_case: bool
    ) -> Values:
        """Spaces around the text do not count. `any_case` allows letter case to be ignored as well."""

    @abstractmethod
    def contains(self, text: TextValues, characters: str) -> Values:
        """Whether it has any of these letters, digits or signs, of which only the last may be a hyphen."""

    @abstractmethod
    def partition(self, text: TextValues, separator: str) -> tuple[TextValues, TextValues]:
        """What comes before the first separator, and after it. Without one, the whole text and ""."""

    @abstractmethod
    def append(self, text: TextValues, more: TextValues) -> TextValues: ...

    @abstractmethod
    def zeros(self, width: int) -> Values: ...

    @abstractmethod
    def elementwise(self, operation: Elementwise, operands: Sequence[Values | Floats], width: int) -> Any:
        """The `data` of the result."""

    @abstractmethod
    def concatenate(self, parts: Sequence[Values]) -> Any:
        """The `data` of the result."""

    @abstractmethod
    def take(self, values: Values, columns: Sequence[int]) -> Values: ...

    @abstractmethod
    def reduce(self, operation: Elementwise, values: Values) -> Values:
        """Across each row, by ADD, MINIMUM or MAXIMUM."""

    @abstractmethod
    def product(self, values: Values, matrix: Floats) -> Values: ...

    @abstractmethod
    def look_up(self, key: Values, keys: Any, rows: Floats) -> Values:
        """The row of `rows` at which `keys` has this whole number, or zeros."""

    @abstractmethod
    def piecewise(self, values: Values, functions: Sequence[Piecewise]) -> Values:
        """A column for each function. All have as many powers, and no value is empty."""

    @abstractmethod
    def trees(self, inputs: Values, trees: Sequence[BinaryTree], width: int) -> Values:
        """For each output, the sum of the leaves that a row reaches."""

    @abstractmethod
    def radial_sum(
        self,
        points: Values,
        centers: Floats,
        norm: Literal[1, 2],
        profile: Callable[[Values], Values],
        coef: Floats,
    ) -> Values:
        """`profile(distances) @ coef`, with each point's distance to each centre in that norm."""
