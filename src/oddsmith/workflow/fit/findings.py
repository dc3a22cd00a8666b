"""What a fit has to tell its reader. `display` words each, and the model's file keeps the sentences."""

from dataclasses import dataclass

from oddsmith import views
from oddsmith.learners.selection import Price
from oddsmith.solvers import Status


@dataclass(frozen=True)
class HeldAtEdge:
    """A few training values lay so far out that they were held at the edge of the column's range."""

    column: str
    rows: int
    low: float
    high: float


@dataclass(frozen=True)
class Giveaway:
    """A column nearly decides the outcome by itself."""

    column: str


@dataclass(frozen=True)
class AlsoInputs:
    """Columns that were named as subgroups or as costs, and that the model learns from too."""

    columns: list[str]
    subgroups: bool


@dataclass(frozen=True)
class NothingFound:
    """No model beat the base rate on held-out rows."""


@dataclass(frozen=True)
class Monotone:
    directions: dict[str, int]
    price: Price | None


@dataclass(frozen=True)
class NotOptimal:
    status: Status


@dataclass(frozen=True)
class ChosenOnSample:
    rows: int
    cases: int
    reweighted: bool  # whether rare outcomes were drawn more often
    words: bool  # whether the sample also chose words or sparse features


@dataclass(frozen=True)
class FittedOnSample:
    """A component that cannot be refitted learnt from only some of the rows."""

    component: str
    rows: int
    cases: int
    for_calibration: bool  # whether the other rows were kept to calibrate a loss with no link


@dataclass(frozen=True)
class SeenTestRows:
    """Test rows that have a twin among the training rows."""

    rows: int
    total: int
    columns: list[str]  # that name their person or unit, if any do
    enough_left: bool


@dataclass(frozen=True)
class RecentRows:
    """The outcomes drift, and the model learnt from only the latest rows."""

    rows: int
    total: int
    of_sample: bool


@dataclass(frozen=True)
class CheckedOnSample:
    """The table that the check judged was too large to hold."""

    test_rows: str | None  # which they are, if they are those of a test table


@dataclass(frozen=True)
class TestTable:
    """The rows that the check judged are those of this table."""

    source: str
    without_twins: bool


@dataclass(frozen=True)
class TrainingFolds:
    """The rows that the check judged were held out of the training table."""

    folds: int
    forward: bool
    clock: str | None  # the column of time, if there is one
    grouped: bool
    units: tuple[str, ...]  # the columns that name the groups, if any do


@dataclass(frozen=True)
class Findings:
    each: list[object]

    def sentences(self) -> list[str]:
        return [text for _, text in views.view(self).lines()]
