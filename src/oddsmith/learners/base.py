"""What a learner is given, and what it gives back."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Self

import msgspec
import numpy as np

from oddsmith.arrays import Floats, Folds, Ints
from oddsmith.data.dataset import Dataset
from oddsmith.data.features import Features
from oddsmith.data.streamed import StreamedDataset
from oddsmith.learners.basis import MOST_INDICATORS, MOST_NUMBERS, Basis, Standardize
from oddsmith.learners.contributions import Contributions, Explainer
from oddsmith.losses import Loss
from oddsmith.scoring import Step
from oddsmith.solvers import Status

LARGEST = 1e100  # of any saved number, so that no score overflows

# The rows that judge candidates: two fifths of a small table, and from `ONE_FOLD` rows on a single fold of
# at most about `JUDGING_ROWS`, on which 0.5% of the log loss is a standard error or more.
ONE_FOLD, JUDGING_ROWS = 12_500, 10_000
FEWEST_FOLDS, MOST_FOLDS = 5, 20
FEWEST_ROWS_TO_COMPARE = 50  # with fewer, under 20 are judged, and a richer model that wins is mostly luck


class Component(msgspec.Struct, frozen=True, dict=True, forbid_unknown_fields=True, tag_field="kind"):
    """A fitted model that is also its own JSON. A subclass gives its `tag`, and its numbers as fields."""

    @property
    def name(self) -> str:
        """As the comparison of models shows it."""
        return str(self.__struct_config__.tag)

    @property
    def inverse_penalty(self) -> float | None:
        """Its C, if it is a plain ridge regression on the basis, and so has Wald's intervals."""
        return None

    @property
    def is_constant(self) -> bool:
        """Whether it found nothing, and gives every row the base rate."""
        return False

    def scores(self, basis: Basis, features: Step, standardized: Step) -> Step:
        """The steps from a row's features, or its standardised numbers, to its scores.

        Those are a matrix with one column for two classes, and otherwise one a class.
        """
        raise NotImplementedError

    def suits(self, basis: Basis, outputs: int) -> bool:
        """Whether it gives so many finite scores for any row of that basis. It may come from any file."""
        raise NotImplementedError

    def refit(self, task: "Task", rows: StreamedDataset[Features]) -> tuple[Self, Status | None]:
        """The same model fitted to all these rows, with every choice left as it is.

        The solver's status is None from a component that cannot be refitted, and stays as it was.
        """
        return self, None

    def contributions(self, explainer: Explainer) -> Contributions:
        """Each input column's part in the scores of the explainer's rows, by default read from the steps."""
        return explainer.contributions(
            self.scores(explainer.basis, explainer.features, explainer.standardized)
        )

    def score(self, basis: Basis, features: Features) -> Floats:
        given = Step()
        return self.scores(basis, given, given.then(Standardize(basis))).run({given: features})


@dataclass(frozen=True, eq=False)
class Task:
    """The rows to learn from, and the terms on which all learners are compared."""

    data: Dataset[Features]  # a row for each case
    basis: Basis
    loss: Loss
    C: float | str = "auto"
    seed: int = 0
    judging: bool = False  # whether held-out scores are wanted, to compare candidates or to calibrate one
    memory: int = 2_000_000_000  # bytes, for a learner's largest matrix
    disclosed: frozenset[str] = frozenset()  # columns whose rare levels the user has asked to have saved
    directions: Mapping[str, int] = field(default_factory=dict)  # 1 or -1: the risk may only rise, or fall

    @property
    def outputs(self) -> int:
        """How many scores a row gets."""
        return 1 if self.data.classes == 2 else self.data.classes

    @property
    def is_tabular(self) -> bool:
        """Whether there is more to learn than slopes: not from words alone, nor from a handful of rows."""
        words_alone = len(self.basis.sparse_scales) > MOST_INDICATORS and not self.basis.scalings
        return not words_alone and self.data.effective_size >= FEWEST_ROWS_TO_COMPARE

    @cached_property
    def signs(self) -> Ints:
        """For each column of the basis, the direction in which its effect must go, or 0."""
        signs = np.zeros(self.basis.width, int)
        signs[: len(self.basis.scalings)] = [
            self.directions.get(name, 0) for name in self.data.features.schema.numbers
        ]
        return signs

    @cached_property
    def folds(self) -> Folds:
        """Those that tune a penalty. The last of them are the `judging_folds`."""
        if self.judging and len(self.data) >= ONE_FOLD:
            return self.judging_folds
        return self.data.folds(FEWEST_FOLDS, self.seed)

    @cached_property
    def judging_folds(self) -> Folds:
        count = int(np.clip(len(self.data) // JUDGING_ROWS, FEWEST_FOLDS, MOST_FOLDS))
        folds = self.data.folds(count, self.seed)  # fewer, if there are few groups or moments
        return folds[-2 if len(self.data) < ONE_FOLD and len(folds) > 2 else -1 :]

    @cached_property
    def judged(self) -> Ints:
        """The rows whose held-out scores count. A class that has no others keeps its rows for shaping."""
        rows = (
            np.sort(np.concatenate([test for _, test in self.judging_folds]))
            if self.judging
            else np.arange(0)
        )
        spare = np.bincount(self.data.labels[rows], minlength=self.data.classes) < self.data.class_cases
        return rows[spare[self.data.labels[rows]]]

    @cached_property
    def judged_rows(self) -> Dataset[Features]:
        return self.data.take(self.judged)

    @cached_property
    def shaping(self) -> Dataset[Features]:
        """The only rows whose outcomes may shape a candidate: its columns, curves, length scales or pairs."""
        return (
            self.data.take(np.delete(np.arange(len(self.data)), self.judged)) if self.judging else self.data
        )

    @cached_property
    def leading_numbers(self) -> Ints:
        """The numbers that get more than a slope: of very many, those whose class means differ most."""
        if len(self.basis.scalings) <= MOST_NUMBERS:
            return np.arange(len(self.basis.scalings))
        data = self.shaping
        by_class = (data.labels == np.arange(data.classes)[:, None]) * data.evidence
        sums = by_class @ self.basis.dense(data.features)[:, : len(self.basis.scalings)]
        between = (sums**2 / by_class.sum(axis=1, keepdims=True)).sum(axis=0)
        return np.sort(np.argsort(-between, kind="stable")[:MOST_NUMBERS])

    @cached_property
    def dense_columns(self) -> Ints:
        """Of the basis, few enough to hold densely: those numbers, their flags, and the commonest levels."""
        basis, data = self.basis, self.data
        counts = [
            np.bincount(codes + 1, data.evidence, levels + 1)[1:]  # past the code of an unseen level
            for codes, levels in zip(data.features.codes.T, basis.levels, strict=True)
        ]
        if data.features.sparse is not None:
            counts.append(data.evidence @ (data.features.sparse != 0))
        commonest = np.argsort(-np.concatenate([[], *counts]), kind="stable")[:MOST_INDICATORS]
        numbers = np.flatnonzero(np.isin(basis.sources[: basis.starts[0]], self.leading_numbers))
        return np.append(numbers, basis.starts[0] + np.sort(commonest))

    @property
    def has_room_for_several(self) -> bool:
        """Whether learners may work at the same time, each with a few dense copies of the rows."""
        return 64 * len(self.data) * (len(self.dense_columns) + self.outputs) <= self.memory

    @property
    def can_refit(self) -> bool:
        """Scores with no link change their scale from fit to fit, so the one that is calibrated is kept."""
        return self.loss.has_link

    @property
    def rows_a_score(self) -> float:
        """The evidence for each score, on which a richer model's promise depends."""
        return self.data.effective_size / self.outputs

    def within(self, rows: int) -> "Task":
        """This task, or one on some of its shaping rows if it has more than so many or cannot be refitted."""
        if len(self.data) <= rows and self.can_refit:
            return self
        return replace(self, data=self.shaping.sample(rows, self.seed), judging=False)


@dataclass(frozen=True, eq=False)
class Candidate:
    name: str  # its component's
    held_out: Floats | None  # the scores of `Task.judged`, from fits that did not see those rows
    component: Callable[[], Component]  # called only if it is chosen, so that work can be left until then
    rows: int  # that it was fitted to; a chosen component is refitted if there are more
    status: Status = Status.CONVERGED
    # A dearer version, which is tried only if this one earns a share of the best blend.
    improve: Callable[[], "Candidate"] | None = None


class Learner:
    """One kind of model. To add another, subclass this and `Component`, and pass it to `register`."""

    name: ClassVar[str]  # what `--model` takes
    components: ClassVar[tuple[type[Component], ...]]  # that it gives, so that saved files can be read
    # The largest sample that it wants of a table too large to hold. More hardly moves a choice of penalty or
    # shape, and a component's `refit` then learns from every row.
    most_rows: ClassVar[int] = 200_000
    obeys_directions: ClassVar[bool] = False  # whether its scores keep to `Task.directions` for every row
    # That it imports only when it fits. Learners fit side by side, and two threads must not import at once.
    libraries: ClassVar[tuple[str, ...]] = ("scipy.linalg", "scipy.sparse")

    def is_worth_trying(self, task: Task) -> bool:
        """Whether `auto` tries it."""
        return True

    def fit(self, task: Task) -> Iterable[Candidate]:
        """One candidate, or several from the simplest on. They have `held_out` if `task.judging`."""
        raise NotImplementedError
