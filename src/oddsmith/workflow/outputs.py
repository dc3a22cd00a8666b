"""A model's outputs beside their outcomes, as `calibrate` and `certify` read them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from oddsmith.arrays import Array
from oddsmith.data.dataset import Dataset
from oddsmith.data.inputs import match_columns
from oddsmith.data.labels import MISSING, Labels
from oddsmith.scoring.outputs import Outputs

Rows = TypeVar("Rows", bound=Dataset[Any])


def target_name(target: str | None, y: Any) -> str:
    """What messages and reports call the outcome."""
    return target or str(getattr(y, "name", None) or "y")


@dataclass(frozen=True, eq=False)
class LabelledOutputs:
    outputs: Outputs
    labels: Labels
    target: str
    positive_column: int | None  # of several outputs, the one that is set against the rest

    @classmethod
    def of(
        cls, y: Any, outputs: Outputs, target: str, *, positive: Any, classes: Any, using: Any
    ) -> "LabelledOutputs":
        """The classes are spelt as in the model `using`, if there is one, since a table's may differ."""
        labels, columns = match_columns(
            y, outputs.values, positive=positive, classes=classes, headers=outputs.headers, name=target,
            allow_missing=True,
        )  # fmt: skip
        if using is not None:
            labels = replace(labels, classes=tuple(using.classes))
        return cls(outputs, labels, target, columns[-1] if columns and labels.binary else None)

    def __len__(self) -> int:
        return len(self.labels.codes)

    @cached_property
    def values(self) -> Array:
        """What a map reads: a vector for two classes, and otherwise a column for each class."""
        column = self.positive_column
        return self.outputs.values if column is None else self.outputs.against_the_rest(column)

    @property
    def layout(self) -> dict[str, Any]:
        """The fields of a `CalibratorRecord` by which new outputs are read as these were."""
        values = self.outputs.values
        return {
            "target": self.target,
            "classes": list(self.labels.classes),
            "rest": list(self.labels.rest),
            "columns": self.outputs.headers or [],
            "width": 1 if values.ndim == 1 else values.shape[1],
            "positive_column": self.positive_column,
        }

    def with_outcomes(self, rows: Rows, kept: Any) -> tuple[Rows, Any, int]:
        """Of the `kept` rows, those that have an outcome, their index, and how many cases have none yet."""
        if (is_known := rows.labels != MISSING).all():
            return rows, kept, 0
        known = rows.take(np.flatnonzero(is_known))
        return known, np.arange(len(self))[kept][is_known], rows.cases - known.cases
