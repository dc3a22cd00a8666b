"""A Dataset of a model's outputs, with the summaries of it that several calibrators share."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import msgspec
import numpy as np

from oddsmith.arrays import (
    Array,
    Bools,
    Floats,
    at_labels,
    is_tensor,
    namespace,
    to_numpy,
)
from oddsmith.calibrators.cells import CellGrid
from oddsmith.calibrators.source import Kind, OutputSource
from oddsmith.data.dataset import Dataset
from oddsmith.metrics.counts import Counts, pool

MOST_EXACT = 100_000  # rows that a smooth two-class map is fitted to one by one; past it, sorting dominates
_PREVIEW_CELLS = 50_000


@dataclass(frozen=True, eq=False)
class CalibrationData(Dataset[Array]):
    """The features are outputs: a vector for two classes, and for more a matrix, perhaps a tensor."""

    source: OutputSource = field(kw_only=True)
    extremes: tuple[float, float] = field(kw_only=True)  # of the outputs in all the rows that these came from
    may_fall: bool = field(default=False, kw_only=True)  # whether a higher score may mean a lower risk

    @classmethod
    def of(
        cls,
        data: Dataset[Array],
        kind: Kind,
        *,
        extremes: tuple[float, float] | None = None,
        may_fall: bool = False,
    ) -> Self:
        """`extremes` are the least and greatest of the outputs, where the caller knows them."""
        values = data.features.detach() if is_tensor(data.features) else data.features
        if values.ndim == 1:
            values = to_numpy(values).astype(np.float64, copy=False)
        extremes = extremes or (float(values.min()), float(values.max()))
        columns = {column.name: getattr(data, column.name) for column in fields(Dataset)}
        source = OutputSource.of(values, kind, extremes)
        return cls(**columns | {"features": values}, source=source, extremes=extremes, may_fall=may_fall)

    @cached_property
    def _class_squares(self) -> Floats:
        if self.weight is None or self.mass is None:
            return self.class_mass
        return self._by_class(self.weight * self.mass)

    @cached_property
    def weight_unit(self) -> float:
        """Kish's unit, with each class counted by its squared residual from the base rate.

        That is the sandwich variance of an intercept. So where the common class was down-sampled and is
        weighted back, each rare event is still about one case.
        """
        if self.weight is None:
            return 1.0
        shares = self.class_mass / self.class_mass.sum()
        residuals = np.maximum(1 - 2 * shares + shares @ shares, 1e-15)
        return float(residuals @ self._class_squares / (residuals @ self.class_mass))

    @property
    def case_weights(self) -> Floats | None:
        """What a fit gives each row, in cases: smoothing and penalties are measured against these."""
        return None if self.mass is None else self.evidence

    @cached_property
    def class_evidence(self) -> Floats:
        return self.class_mass / self.weight_unit

    @cached_property
    def effective_class_sizes(self) -> Floats:
        return self.class_mass**2 / np.where(self.class_mass > 0, self._class_squares, 1.0)

    @property
    def resolution(self) -> float:
        """The least probability that so many cases can vouch for: one more case, shared among the classes."""
        return max(1 / self.classes / (float(self.class_evidence.sum()) + 1), 1e-15)

    @cached_property
    def counts(self) -> Counts:
        """Each class's evidence at each log-odds or score. Many rows are pooled in cells 0.05% wide."""
        if len(self) <= MOST_EXACT:
            return pool(self.source.log_odds(self.features), self.labels, count=self.case_weights)
        return self.grid(digits=11).pool(self.features, self.labels, self.case_weights)

    def grid(self, digits: int) -> CellGrid:
        return CellGrid.around(self.preview(10_000).counts, self.source, digits)

    def preview(self, most: int) -> Self:
        """A strided view of at most so many rows, for a starting point. No figure rests on it."""
        return self if len(self) <= most else self.take(slice(None, None, -(-len(self) // most)))

    @cached_property
    def ranks_backwards(self) -> bool:
        """Whether higher outputs go with their class less often."""
        # Six standard errors are never chance, and spare a pass over all the rows.
        lead = self.preview(max(_PREVIEW_CELLS // self.classes, 200))._lead()
        return (lead if abs(lead) > 6 else self._lead()) < -1e-9

    def _lead(self) -> float:
        """How far the outputs are ahead of chance, in standard errors."""
        if self.classes == 2:
            (negatives, positives), counts = self.counts.totals, self.counts
            below = counts.below[0]
            concordant = counts.positives @ (below[:-1] + below[1:] - negatives) / 2  # Mann and Whitney's U
            return float(concordant / (np.sqrt(negatives * positives * (counts.total + 1) / 12) or 1.0))
        log_odds = self.source.log_odds(self.features)
        lead = to_numpy(at_labels(log_odds, self.labels) - namespace(log_odds).mean(log_odds, axis=1))
        return float(self.evidence @ lead / (np.sqrt(self.evidence @ lead**2) or 1.0))

    @cached_property
    def oriented(self) -> Self:
        """The same rows, with scores read downwards if they may be and do rank that way."""
        if not (self.may_fall and self.ranks_backwards):
            return self
        return replace(self, source=msgspec.structs.replace(self.source, falling=True), may_fall=False)

    def warning(self, classes: Sequence[Any]) -> str:
        """What to warn of if the outputs rank backwards though they are meant to rise with their class."""
        if self.may_fall or not self.ranks_backwards:
            return ""
        return (
            f"The scores point the wrong way (a negative slope): higher ones go with "
            f"{repr(classes[1]) if self.classes == 2 else 'their class'} less often. "
            "The map does not reverse them, so check which label is positive and the columns' order."
        )

    def certain_and_wrong(self) -> Bools:
        """The rows whose own class was given a probability of exactly zero."""
        never, always = self.source.certainties
        if self.classes > 2:
            return to_numpy(at_labels(self.features, self.labels)) == never
        return self.features == np.where(self.labels, never, always)

    @cached_property
    def shared_fits(self) -> dict[str, Any]:
        """Fits that other methods start from, by name."""
        return {}
