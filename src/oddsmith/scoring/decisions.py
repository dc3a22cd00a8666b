"""The operations that follow a model's probabilities: a change of base rate, and the steps to a decision."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from oddsmith.arrays import Floats
from oddsmith.decisions import CostMatrix, Decisions, ErrorCosts
from oddsmith.tables.cost_file import cost_column

if TYPE_CHECKING:
    from oddsmith.tables.table import Table


@dataclass(frozen=True)
class ShiftPrior:
    """Multiplies each class's probability by its new share over its old one, and scales them to sum to 1."""

    factors: Sequence[float]

    def __call__(self, prob: Floats) -> Floats:
        scaled = prob * self.factors
        return scaled / scaled.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class Constant:
    value: Any

    def __call__(self) -> Any:
        return self.value


@dataclass(frozen=True)
class ReadAmount:
    """From the table, a column of numbers of which none is empty or negative."""

    column: str

    def __call__(self, table: "Table") -> Floats:
        return table.sizes(cost_column(table, self.column))


@dataclass(frozen=True)
class CostThreshold:
    """From the costs of a miss and a false alarm: false alarm / (miss + false alarm), or 1 if both are 0."""

    def __call__(self, miss: Any, false_alarm: Any) -> Any:
        return ErrorCosts(miss, false_alarm).threshold


@dataclass(frozen=True)
class Flag:
    """The second action where the second class's probability is at least the threshold, or else the first."""

    actions: tuple[Any, ...]

    def __call__(self, prob: Floats, threshold: Any) -> Decisions:
        return Decisions(self.actions, (prob[:, 1] >= threshold).view("int8"))


@dataclass(frozen=True)
class LeastExpectedCost:
    """The action of least expected cost, and of equals the first. Without values, the likeliest class.

    After the probabilities, it takes one amount for each cell in `matrix.by_row`, in that order.
    """

    matrix: CostMatrix

    def __call__(self, prob: Floats, *amounts: Floats) -> Decisions:
        matrix = replace(self.matrix, by_row=dict(zip(self.matrix.by_row, amounts, strict=True)))
        return Decisions(matrix.actions, matrix.choose(prob))
