"""What a calibrator's file holds, and how it reads new outputs as it read the old."""

from typing import Any

import msgspec
import numpy as np

from oddsmith.arrays import Array, Floats, namespace
from oddsmith.calibrators import AnyCalibrator
from oddsmith.calibrators.source import Number, OutputSource, unbounded_log_odds
from oddsmith.data.labels import listing
from oddsmith.errors import InputError
from oddsmith.scoring.outputs import Outputs
from oddsmith.workflow.policy import Policy

Label = bool | int | float | str


class CalibratorRecord(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Everything in a calibrator's file."""

    target: str
    classes: list[Label]
    rest: list[Label]  # the labels that were pooled as the negative class
    rows: int
    columns: list[str]  # the names of the model's outputs, if they had any
    width: int  # how many outputs there were
    positive_column: int | None  # of several outputs, the one that was set against the rest
    seen: tuple[Number, Number]  # round numbers either side of the values that the map was fitted to
    policy: Policy  # its shares are those of the population, of which the map speaks
    map: AnyCalibrator
    notes: list[str]
    recalibrations: list[AnyCalibrator] = []  # of the map's probabilities, in order

    def check(self) -> None:
        """Refuse fields that are each sound but do not belong together."""
        count, column = len(self.classes), self.positive_column
        if len(set(self.classes)) < max(count, 2) or len(set(self.columns)) < len(self.columns):
            raise InputError("its classes or columns repeat")
        if column is None:
            has_width = self.width == (count if count > 2 else 1)
        else:
            has_width = count == 2 and 0 <= column < self.width == max(len(self.rest) + 1, 2)
        if not (
            has_width
            and all(one.suits(count) for one in (self.map, *self.recalibrations))
            and len(self.columns) in (0, self.width)
        ):
            raise InputError("its map, columns and classes do not agree")
        self.policy.check(self.classes)

    def far_out(self, values: Floats) -> Any:
        """Further from the values that were seen than those are from one another."""
        low, high = self.seen
        if values.ndim == 2:
            return np.ptp(values.clip(self.map.source.low, None), axis=1) > 3 * (high - low)
        return np.isfinite(values) & (np.abs(values - (low + high) / 2) > 1.5 * (high - low))

    def readable(self, outputs: Outputs) -> Array:
        """The values in the columns' order, shape and kind that the map was fitted to."""
        outputs = self._in_order(outputs)
        width = 1 if outputs.values.ndim == 1 else outputs.values.shape[1]
        two = len(self.classes) == 2
        if width != self.width and not (two and width <= 2 and not self.rest):
            raise InputError(
                f"{outputs.kind} has {width} column{'s' * (width > 1)}, but the calibrator was fitted on "
                f"{self.width}, for the classes {listing(self.classes)}. Give the same columns."
            )
        column = 1 if self.positive_column is None else self.positive_column
        values = outputs.against_the_rest(column) if two and width > 1 else outputs.values
        return _converted(values, outputs.kind, self.map.source.kind)

    def _in_order(self, outputs: Outputs) -> Outputs:
        fitted, given = self.columns, outputs.headers
        if not (fitted and given) or given == fitted or len(given) == 1:
            return outputs
        if missing := [name for name in fitted if name not in given]:
            raise InputError(
                f"{outputs.kind} lacks the columns {listing(missing)}. Give those that were fitted."
            )
        place = {name: place for place, name in enumerate(given)}
        return Outputs.of(
            outputs.values[:, [place[name] for name in fitted]], outputs.kind, name=outputs.kind
        )


def _converted(values: Array, given: Any, wanted: str) -> Array:
    if given == wanted:
        return values
    if "scores" in (given, wanted):
        raise InputError(
            f"The calibrator was fitted on {wanted}, and {given} are on another scale. Give {wanted}."
        )
    xp = namespace(values)
    values = xp.astype(values, xp.float64)
    return (
        OutputSource(given).probabilities(values) if wanted == "prob" else unbounded_log_odds(values, given)
    )
