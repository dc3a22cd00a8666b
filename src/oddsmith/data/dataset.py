"""The one container of labelled rows, for every learner, calibrator and metric."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, Self, TypeVar

import numpy as np

from oddsmith.arrays import Floats, Folds, Ints, is_tensor, to_device_of
from oddsmith.data.folds import make_folds
from oddsmith.data.inputs import check_keys, check_weights
from oddsmith.data.sampling import draw_cases, sampling_rates
from oddsmith.design import ArrayDesign

X = TypeVar("X")
Y = TypeVar("Y")

FOLDS = 5


@dataclass(frozen=True, eq=False)
class Dataset(Generic[X]):
    """Features and outcomes, with what says how much each row matters and which rows belong together.

    A *weight* says how much a row matters. Its unit means nothing, and the row is held out whole. A *count*
    says that the row was seen so many times, and each of those is a *case*. Neither is ever zero.
    """

    features: X  # anything whose rows can be indexed: `Features`, a matrix, or a model's outputs
    labels: Ints  # from 0 to classes - 1
    classes: int
    weight: Floats | None = None
    count: Floats | None = None
    group: Ints | None = None  # rows of one group are not independent, and stay in one fold
    time: Any = None  # numbers or dates; a row is then held out only from rows before it

    @classmethod
    def checked(
        cls,
        features: X,
        labels: Ints,
        classes: int,
        *,
        weight: Any = None,
        count: Any = None,
        group: Any = None,
        time: Any = None,
    ) -> tuple["Dataset[X]", Any]:
        """From a user's columns, once `align` has put them in one order.

        Rows without weight are left out, so it also gives the index that picks the same rows from any other
        column.
        """
        rows = len(labels)
        weight, count = check_weights(weight, count, rows)
        group, time = check_keys(group, rows, name="groups"), check_keys(time, rows, name="time")
        group = None if group is None else np.unique(group, return_inverse=True)[1]
        data = Dataset(features, labels, classes, weight, count, group, time)
        if data.mass is None or data.mass.all():
            return data, slice(None)
        return data.take(kept := np.flatnonzero(data.mass)), kept

    def __len__(self) -> int:
        return len(self.labels)

    def with_features(self, features: Y) -> "Dataset[Y]":
        """The same rows, described otherwise."""
        return Dataset(features, self.labels, self.classes, self.weight, self.count, self.group, self.time)

    def take(self, rows: Any) -> Self:
        """Some rows, by their numbers or a slice."""
        features: Any = self.features
        on_device = is_tensor(features) and not isinstance(rows, slice)
        columns = {name: getattr(self, name) for name in ("labels", "weight", "count", "group", "time")}
        return replace(
            self,
            features=features[to_device_of(features, rows) if on_device else rows],
            **{name: values[rows] for name, values in columns.items() if values is not None},
        )

    def numbered(self) -> "Dataset[Ints]":
        """The same rows with their own numbers as features, by which a sample of them can be traced."""
        columns = (self.weight, self.count, self.group, self.time)
        return Dataset(np.arange(len(self)), self.labels, self.classes, *columns)

    @cached_property
    def mass(self) -> Floats | None:
        """Weight times count: each row's part in any total. None where all rows are alike."""
        if self.weight is None or self.count is None:
            return self.count if self.weight is None else self.weight
        return self.weight * self.count

    @cached_property
    def cases(self) -> int:
        """How many were seen, whatever their weights."""
        return len(self) if self.count is None else int(self.count.sum())

    @cached_property
    def class_cases(self) -> Ints:
        return self._by_class(self.count).astype(np.int64)

    @cached_property
    def class_mass(self) -> Floats:
        return self._by_class(self.mass).astype(np.float64)

    def _by_class(self, amounts: Floats | None) -> Any:
        if amounts is None and self.classes == 2:  # twenty times as fast as counting into bins
            positives = np.count_nonzero(self.labels)
            return np.array([len(self) - positives, positives])
        return np.bincount(self.labels, amounts, self.classes)

    @cached_property
    def weight_unit(self) -> float:
        """The weight that is worth one case of evidence, by Kish's (1965) effective sample size."""
        if self.weight is None or self.mass is None:
            return 1.0
        return float(self.mass @ (self.weight / self.mass.sum()))

    @cached_property
    def evidence(self) -> Floats:
        """Each row's mass in units of one case, which add up to the effective sample size."""
        return np.ones(len(self)) if self.mass is None else self.mass / self.weight_unit

    @cached_property
    def effective_size(self) -> float:
        return float(self.evidence.sum())

    @property
    def independent(self) -> bool:
        """Whether any one row may be held out from all the others."""
        return self.group is None and self.time is None

    def folds(self, count: int = FOLDS, seed: int = 0, *, stratified: bool = True) -> Folds:
        """Whole rows in folds that go forward in time, or else keep groups whole.

        To hold out the cases of a counted row separately, make the folds of a `sample`.
        """
        labels = self.labels if stratified else np.zeros(len(self), np.int8)
        return make_folds(labels, count, groups=self.group, time=self.time, seed=seed)

    def design(self, columns: Callable[[X], Any], *, intercept: bool = True) -> ArrayDesign:
        """What a solver is given: the matrix that `columns` makes, with each row weighted by its evidence."""
        return ArrayDesign(
            columns(self.features), self.labels, None if self.mass is None else self.evidence, intercept
        )

    def sample(self, size: int, seed: int = 0) -> Self:
        """About `size` cases, or all if there are no more, in their order and each as a row of its own.

        A rare class is drawn more often and weighted down to match. The same cases are drawn from a counted
        row as from that many repeated rows.
        """
        rates = sampling_rates(self.class_cases, size)
        return self if self.count is None and rates.min() == 1 else self.drawn(rates, seed)

    def drawn(self, rates: Floats, seed: int) -> Self:
        """This share of each class's cases, weighted back to the classes' own shares."""
        drawn = replace(self, count=None).take(draw_cases(self.labels, self.count, rates, seed))
        if not np.ptp(rates):
            return drawn
        factors = (rates.min() / rates)[drawn.labels]
        return replace(drawn, weight=factors if drawn.weight is None else drawn.weight * factors)


def unitless(weight: Floats | None) -> Floats | None:
    """Weights so rounded that not even their last digit depends on their unit. Equal ones are then none."""
    if weight is None:
        return None
    weight = np.maximum(weight / weight.max(), 1e-30).astype(np.float32).astype(np.float64)
    return weight if np.ptp(weight) else None
