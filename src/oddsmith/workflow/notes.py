"""What a reader should know about the rows behind a result. `display` words each as a few sentences."""

from dataclasses import dataclass
from typing import Any

from oddsmith.views import view


class Notes:
    def sentences(self) -> list[str]:
        return [text for _, text in view(self).lines()]


@dataclass(frozen=True)
class CalibrationNotes(Notes):
    """They are saved with the map. Counts are of cases."""

    falls: bool  # whether higher scores go with a lower probability
    is_constant: bool  # whether every row has the same outputs
    certain: int  # that came with a probability of exactly 0 or 1
    certain_and_wrong: int
    absent: list[Any]  # classes that no row has
    without_outcome: int
    unshifted_by: str | None  # a method that was asked for, and cannot undo the down-sampling that was stated
    lost_rule: bool  # that was certified for the old probabilities


@dataclass(frozen=True)
class CertificationNotes(Notes):
    """The cases that a guarantee does not rest on."""

    without_outcome: int
    groups_drawn_from: int  # one row each, where some had more
    by: str | None = None
    in_small_groups: int = 0  # of the column `by`


@dataclass(frozen=True)
class ScoringNotes(Notes):
    """How a saved model met a table's rows."""

    unlike_training: int
    assumes_population: bool  # it allows for down-sampling, and none was stated of these rows
