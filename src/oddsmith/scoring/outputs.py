"""The outputs of a model as a user gives them, checked with no copy and, if a tensor, on its own device."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from oddsmith.arrays import Array, Floats, is_tensor, namespace, to_numpy
from oddsmith.calibrators.source import LARGEST, Kind
from oddsmith.data.inputs import (
    SUM_TOLERANCE,
    as_numbers,
    check_logits,
    check_probabilities,
    column_names,
    log_odds_of,
)
from oddsmith.data.labels import first_row, listing
from oddsmith.errors import InputError
from oddsmith.threads import parallel_map, row_blocks

if TYPE_CHECKING:
    from oddsmith.tables.table import Table

_CHECKS: dict[str, Any] = {"prob": check_probabilities, "logits": check_logits, "scores": as_numbers}


@dataclass(frozen=True, eq=False)
class Outputs:
    kind: Kind
    values: Array
    extremes: tuple[float, float] | None
    headers: list[str] | None

    @classmethod
    def one_of(cls, prob: Any, logits: Any, scores: Any) -> "Outputs":
        offered: dict[Kind, Any] = {"prob": prob, "logits": logits, "scores": scores}
        given = [kind for kind, values in offered.items() if values is not None]
        if len(given) != 1:
            raise InputError("Give one of prob (--prob), logits (--logits) and scores (--scores).")
        return cls.of(offered[given[0]], given[0], name=given[0])

    @classmethod
    def of(cls, values: Any, kind: Kind, *, name: str) -> "Outputs":
        if _is_float_array(values) and _is_sound(values, kind, extremes := _extremes(values)):
            return cls(kind, values, extremes, None)
        checked = _CHECKS[kind](to_numpy(values.double()) if is_tensor(values) else values, name=name)
        if (huge := np.isfinite(checked) & (np.abs(checked) > LARGEST)).any():
            row = first_row(huge.reshape(len(checked), -1).any(axis=1))
            raise InputError(f"{name} is beyond {LARGEST:g} in row {row}. Rescale it, or drop such rows.")
        if is_tensor(values):
            checked = namespace(values).asarray(checked, device=values.device)
        own_name = getattr(values, "name", None)
        return cls(
            kind, checked, None, column_names(values) or ([own_name] if isinstance(own_name, str) else None)
        )

    def against_the_rest(self, column: int) -> Array:
        """One column of a matrix as the vector that a two-class map reads."""
        values = to_numpy(self.values).astype(np.float64, copy=False)
        if self.kind == "prob" or (self.kind == "scores" and values.shape[1] > 2):
            return values[:, column]
        return log_odds_of(values, column)


@dataclass(frozen=True)
class ReadOutputs:
    """From a table to the matrix that a map reads. Any `positive_column` is set against the rest."""

    columns: Sequence[str]
    kind: Kind
    positive_column: int | None

    def __call__(self, table: "Table") -> Floats:
        matrix = table.matrix(list(map(table.find, self.columns)), allow_infinite=self.kind == "logits")
        outputs = Outputs.of(matrix, self.kind, name=f"{listing(self.columns, 3)} in {table.source}")
        column = self.positive_column
        return (outputs.values if column is None else outputs.against_the_rest(column)).reshape(
            len(table), -1
        )


def _is_float_array(values: Any) -> bool:
    if not (is_tensor(values) or type(values) is np.ndarray):
        return False
    xp = namespace(values)
    has_columns = values.ndim == 1 or (values.ndim == 2 and values.shape[1] > 1)
    return has_columns and len(values) > 0 and values.dtype in (xp.float32, xp.float64)


def _extremes(values: Array) -> tuple[float, float]:
    """Block by block, so that the second look at each finds it in cache. NaN if any value is."""
    if is_tensor(values):
        return float(values.detach().min()), float(values.detach().max())
    blocks = row_blocks(len(values), (1 << 18) * len(values) // values.size)
    ends = np.array(parallel_map(lambda block: (values[block].min(), values[block].max()), blocks))
    return float(ends.min()), float(ends.max())


def _is_sound(values: Array, kind: Kind, extremes: tuple[float, float]) -> bool:
    """Whether the full checks, which copy the values and find the row at fault, can be skipped."""
    low, high = (0.0, 1.0) if kind == "prob" else (-LARGEST, LARGEST)
    if not low <= extremes[0] <= extremes[1] <= high:
        return False
    if kind != "prob" or values.ndim == 1:
        return True
    sums = values @ namespace(values).ones_like(values[0])  # far quicker than a sum along short rows
    return bool((abs(sums - 1) <= SUM_TOLERANCE).all())
