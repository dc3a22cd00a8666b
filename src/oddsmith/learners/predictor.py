"""A fitted model as it is saved: a basis, one or more components, and the evidence that chose them."""

from functools import cached_property
from typing import Annotated

import msgspec
import numpy as np

from oddsmith import losses
from oddsmith.arrays import Floats, sigmoid, softmax
from oddsmith.calibrators import AnyCalibrator
from oddsmith.data.features import Features, Schema
from oddsmith.errors import InputError
from oddsmith.learners.basis import Basis
from oddsmith.learners.centers import Centers
from oddsmith.learners.component import LARGEST, Component, Scorer, by_class, log_odds
from oddsmith.threads import parallel_map, row_blocks

_BLOCK_ROWS = 8192


class Entry(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    model: str
    log_loss: float  # an estimate, from training rows that were held out
    error: float  # the standard error of its difference from the lowest


class Comparison(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    entries: list[Entry]  # simplest first
    chosen: str
    rows: int

    def __str__(self) -> str:
        shown = (one for one in self.entries if "+" not in one.model or one.model == self.chosen)
        return "log loss " + ", ".join(f"{one.model} {one.log_loss:.4f}" for one in shown)


class Predictor(msgspec.Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    """Its log odds are the sum of its components', each times its share. It needs only NumPy to run."""

    loss: str
    basis: Basis
    components: Annotated[list[Component], msgspec.Meta(min_length=1, max_length=4)]
    calibrator: AnyCalibrator | None = None  # of those log odds
    comparison: Comparison | None = None
    notes: list[str] = msgspec.field(default_factory=list)  # such as that the optimum is only local

    @cached_property
    def _loss(self) -> losses.Loss:
        return losses.get(self.loss)

    @cached_property
    def _scorers(self) -> list[Scorer]:
        return [Scorer(component, self.basis) for component in self.components]

    @property
    def centers(self) -> int:
        """How many copies of training rows it holds."""
        return sum(len(one.terms.points) for one in self.components if isinstance(one.terms, Centers))

    @property
    def description(self) -> str:
        first, *others = self.components
        if others:
            whole = sum(component.share for component in self.components)
            parts = [" + ".join(f"{one.share / whole:.0%} {one.name}" for one in self.components)]
        else:
            parts = [first.name]
        parts.append(f"{self.loss} loss")
        if first.terms is None and not others:
            parts.append(f"C = {first.C:.3g}" if first.C < LARGEST else "no penalty")
        if first.calibrator is not None:
            parts.append("calibrated" if others else f"calibrated ({first.calibrator.method})")
        if self.calibrator is not None:
            parts.append(f"recalibrated ({self.calibrator.method})")
        return ", ".join(parts)

    def log_odds(self, features: Features) -> Floats:
        """Before any recalibration: one a row for two classes, and one a class for more."""
        if len(features) > _BLOCK_ROWS:
            blocks = row_blocks(len(features), _BLOCK_ROWS)
            return np.concatenate(parallel_map(lambda rows: self.log_odds(features[rows]), blocks))
        dense = self.basis.dense(features)
        return sum(  # type: ignore[return-value]
            one.share * log_odds(scorer(features, dense), self._loss, one.calibrator)
            for one, scorer in zip(self.components, self._scorers, strict=True)
        )

    def probabilities(self, features: Features) -> Floats:
        """A column for each class."""
        scores = self.log_odds(features)
        if self.calibrator is not None:
            return by_class(self.calibrator.predict(scores))
        return sigmoid(scores[:, None] * [-1, 1]) if scores.ndim == 1 else softmax(scores)

    def check(self, schema: Schema, classes: int) -> None:
        """Refuse a predictor, read from a file, that could not serve these features and classes."""
        if not (self.basis.suits(schema) and all(one.suits(self.basis, classes) for one in self.components)):
            raise InputError("its coefficients do not match its columns and classes")
        if self.calibrator is not None and not self.calibrator.suits(classes):
            raise InputError("its calibrator does not match its classes")
        loss = self._loss
        if any(one.calibrator is None for one in self.components):
            loss.require_link()
