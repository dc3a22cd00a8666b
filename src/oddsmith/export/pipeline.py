"""What every target is given: the scoring steps of a model or a calibrator."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from oddsmith.scoring import Step


@dataclass(frozen=True)
class Pipeline:
    table: Step
    probabilities: Step  # of each class, in the population
    decisions: Step
    classes: Sequence[Any]
