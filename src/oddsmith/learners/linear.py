"""The linear model: a slope for each number, and a value for each level or word."""

from collections.abc import Iterator
from typing import Self

from msgspec.structs import replace

from oddsmith.data.features import Features
from oddsmith.data.labels import listing
from oddsmith.data.streamed import StreamedDataset
from oddsmith.learners.base import Candidate, Learner, Task
from oddsmith.learners.basis import Basis
from oddsmith.learners.fitting import LinearFit, fit_design
from oddsmith.learners.regression import (
    LinearTerms,
    Regression,
    SeparationError,
    candidate_within,
    fitted_fields,
    tuning,
)
from oddsmith.scoring import Step, WeightedSum
from oddsmith.solvers import Status


class LinearModel(Regression, frozen=True, tag="linear"):
    @property
    def inverse_penalty(self) -> float:
        return self.C if self.penalized else float("inf")

    def scores(self, basis: Basis, features: Step, standardized: Step) -> Step:
        terms = Step(LinearTerms(basis, self.matrix), features, standardized)
        return terms.then(WeightedSum([1.0], self.intercept))

    def suits(self, basis: Basis, outputs: int) -> bool:
        return self.has_shape(basis.width, outputs)

    def refit(self, task: Task, rows: StreamedDataset[Features]) -> tuple[Self, Status]:
        fit = fit_design(rows.design(task.basis.matrix), **self.resumed(task))
        return replace(self, **fitted_fields(fit)), fit.solution.status


class LinearLearner(Learner):
    name = "linear"
    components = (LinearModel,)

    def fit(self, task: Task) -> Iterator[Candidate]:
        yield candidate_within(task, len(task.data), _fit)


def _fit(task: Task) -> tuple[LinearModel, LinearFit]:
    fit = fit_design(task.data.design(task.basis.matrix), **tuning(task, guess=1.0))
    if fit.separating.any():
        schema = task.data.features.schema
        names = [*schema.sources, *(source for source, _ in schema.sparse)]
        blamed = list(dict.fromkeys(names[feature] for feature in task.basis.sources[fit.separating]))
        raise SeparationError(
            f"The classes are separated along {listing(blamed)}, as by a level with only one outcome, so "
            "with no penalty no finite estimate exists. Drop or regroup that, or leave out --penalty none."
        )
    return LinearModel(**fitted_fields(fit)), fit
