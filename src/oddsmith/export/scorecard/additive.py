"""The part of a model's scoring that is a sum over its features, and what follows that sum."""

from functools import cached_property
from typing import Any

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.data.features import UNSEEN, Features
from oddsmith.errors import InputError
from oddsmith.export.operations.columns import require_plain_columns
from oddsmith.export.pipeline import Pipeline
from oddsmith.learners.additive.curves import CurveTerms
from oddsmith.learners.basis import Basis, Standardize
from oddsmith.learners.regression import LinearTerms
from oddsmith.scoring import Encode, Step, WeightedSum
from oddsmith.tables.columns.encoder import Encoder

_ADDITIVE = (Encode, Standardize, LinearTerms, CurveTerms, WeightedSum)


class AdditiveScore:
    """Effects are measured by running the model's own steps, from a row of mean numbers and no levels."""

    def __init__(self, pipeline: Pipeline) -> None:
        if len(pipeline.classes) > 2:
            raise InputError(
                f"A scorecard has one total, and so two classes, but this has {len(pipeline.classes)}. "
                "Fit again with --positive to set one class against the rest, or use --to sql."
            )
        steps = pipeline.probabilities.in_order()
        additive = [pipeline.table]
        for step in steps:
            if isinstance(step.operation, _ADDITIVE) and set(step.inputs) <= set(additive):
                additive.append(step)
        if len(additive) == 1:
            raise InputError("A calibrator has no columns to give points for. Use --to sql or --to onnx.")
        self._pipeline, self._features, self._sum = pipeline, additive[1], additive[-1]
        passed_on = {one for step in steps if step not in additive for one in step.inputs if one in additive}
        if passed_on != {self._sum} or not isinstance(self._sum.operation, WeightedSum):
            raise InputError(
                "A scorecard adds up points for each column alone, and this model is no such sum. "
                "Fit with --model additive or --model linear, or use --to sql."
            )
        self.encoder: Encoder = _operations(additive, Encode)[0].encoder
        require_plain_columns(self.encoder)
        self.basis: Basis = _operations(additive, Standardize)[0].basis
        self._curves: list[CurveTerms] = _operations(additive, CurveTerms)
        self.reference = float(self._score(self._rows(1))[0])

    def knots(self, number: int) -> Floats:
        """A number's effect is straight between these values, and level beyond them."""
        scaling = self.basis.scalings[number]
        standardized = [
            knot
            for curves in self._curves
            for column, knots in zip(curves.knots.columns, curves.knots.values, strict=True)
            for knot in knots * (column == number)
        ]
        inner = scaling.center + scaling.scale * np.array(standardized)
        return np.unique([scaling.low, *inner.clip(scaling.low, scaling.high), scaling.high])

    def number_effects(self, number: int, values: Any) -> Floats:
        rows = self._rows(len(values))
        rows.numbers[:, number] = values
        return self._score(rows) - self.reference

    def level_effects(self, category: int) -> Floats:
        """Of each code. An unseen level has none."""
        rows = self._rows(self.basis.levels[category])
        rows.codes[:, category] = np.arange(len(rows))
        return self._score(rows) - self.reference

    @cached_property
    def extremes(self) -> Floats:
        """Bounds on the score of any row."""
        numbers = range(len(self.basis.scalings))
        effects = [self.number_effects(one, [np.nan, *self.knots(one)]) for one in numbers]
        effects += [np.append(self.level_effects(one), 0) for one in range(len(self.basis.levels))]
        return self.reference + np.sum([(own.min(), own.max()) for own in effects], axis=0)

    def probability(self, scores: Floats) -> Floats:
        return self._pipeline.probabilities.run({self._sum: scores[:, None]})[:, 1]

    def decisions(self, scores: Floats) -> list[Any]:
        """None for each, if a decision reads more of the row than its score."""
        decisions, scoring = self._pipeline.decisions, self._pipeline.probabilities.in_order()
        if any(self._pipeline.table in step.inputs for step in decisions.in_order() if step not in scoring):
            return [None] * len(scores)
        return decisions.run({self._sum: scores[:, None]}).to_numpy().tolist()

    def _rows(self, count: int) -> Features:
        numbers = np.tile([scaling.center for scaling in self.basis.scalings], (count, 1))
        return Features(numbers, np.full((count, len(self.basis.levels)), UNSEEN), None, self.encoder.schema)

    def _score(self, rows: Features) -> Floats:
        return self._sum.run({self._features: rows})[:, 0]


def _operations(steps: list[Step], kind: type) -> list[Any]:
    return [step.operation for step in steps if isinstance(step.operation, kind)]
