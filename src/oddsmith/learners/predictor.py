"""A fitted model as it is saved: a basis, one or more components, and the evidence that chose them."""

from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import numpy as np

from oddsmith import losses
from oddsmith.arrays import Floats
from oddsmith.calibrators import AnyCalibrator
from oddsmith.data.features import Features, Schema
from oddsmith.errors import InputError
from oddsmith.learners.background import Background
from oddsmith.learners.base import Component
from oddsmith.learners.basis import Basis, Standardize
from oddsmith.learners.registry import read_component
from oddsmith.scoring import Calibrate, Link, LogOdds, Probabilities, Step, WeightedSum
from oddsmith.threads import parallel_map, row_blocks

BLOCK_ROWS = 4096  # whose steps' results stay in cache

# Learners may be registered at any time, so msgspec leaves a component for `read_component` to check.
if TYPE_CHECKING:
    AnyComponent = Component
else:
    AnyComponent = Any


class Member(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A component's place in a blend."""

    component: AnyComponent
    share: Annotated[float, msgspec.Meta(gt=0, le=1e6)] = 1.0  # by which its log odds are multiplied
    calibrator: AnyCalibrator | None = None  # of its scores, in place of the loss's link

    def __post_init__(self) -> None:
        if not isinstance(self.component, Component):
            msgspec.structs.force_setattr(self, "component", read_component(self.component))


class Entry(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    model: str
    log_loss: float  # an estimate, from training rows that were held out
    error: float  # the standard error of its difference from the lowest


class CandidateComparison(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    entries: list[Entry]  # simplest first
    chosen: str
    rows: int


class Predictor(msgspec.Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    """Its log odds are the sum of its members', each times its share."""

    loss: str
    basis: Basis
    members: Annotated[list[Member], msgspec.Meta(min_length=1)]
    calibrator: AnyCalibrator | None = None  # of those log odds
    comparison: CandidateComparison | None = None
    background: Background | None = None  # the means that reasons are measured from

    @cached_property
    def margin_loss(self) -> losses.Loss:
        return losses.get(self.loss)

    @property
    def components(self) -> list[Component]:
        return [member.component for member in self.members]

    def steps(self, features: Step) -> tuple[Step, Step]:
        """Those that give the log odds before any recalibration, and the probabilities after it."""
        standardized = features.then(Standardize(self.basis))
        parts = [
            as_log_odds(
                one.component.scores(self.basis, features, standardized), self.margin_loss, one.calibrator
            )
            for one in self.members
        ]
        log_odds = Step(WeightedSum([one.share for one in self.members]), *parts)
        return log_odds, log_odds.then(
            Probabilities() if self.calibrator is None else Calibrate(self.calibrator)
        )

    @cached_property
    def _steps(self) -> tuple[Step, Step, Step]:
        return (features := Step()), *self.steps(features)

    def log_odds(self, features: Features) -> Floats:
        """Before any recalibration: one column for two classes, and one a class for more."""
        given, log_odds, _ = self._steps
        return run_by_blocks(log_odds, given, features)

    def probabilities(self, features: Features) -> Floats:
        """A column for each class."""
        given, _, probabilities = self._steps
        return run_by_blocks(probabilities, given, features)

    def check(self, schema: Schema, classes: int) -> None:
        """Refuse a predictor, read from a file, that could not serve these features and classes."""
        outputs = 1 if classes == 2 else classes
        if not (self.basis.suits(schema) and all(one.suits(self.basis, outputs) for one in self.components)):
            raise InputError("its coefficients do not match its columns and classes")
        if self.background is not None and not self.background.suits(self.basis):
            raise InputError("its means do not match its columns")
        calibrators = [self.calibrator, *(member.calibrator for member in self.members)]
        if not all(one is None or one.suits(classes) for one in calibrators):
            raise InputError("its calibrator does not match its classes")
        loss = self.margin_loss
        if any(member.calibrator is None for member in self.members):
            loss.require_link()


def as_log_odds(scores: Step, loss: losses.Loss, calibrator: AnyCalibrator | None) -> Step:
    """Scores on the one scale on which any model's can be compared and added."""
    if calibrator is None and loss.score_is_log_odds:
        return scores
    return scores.then(Link(loss) if calibrator is None else Calibrate(calibrator)).then(LogOdds())


def run_by_blocks(step: Step, given: Step, features: Features) -> Floats:
    """The result of `step`, where that of `given` is `features`."""
    if len(features) <= BLOCK_ROWS:
        return step.run({given: features})
    blocks = row_blocks(len(features), BLOCK_ROWS)
    return np.concatenate(parallel_map(lambda rows: step.run({given: features[rows]}), blocks))
