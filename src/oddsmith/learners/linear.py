"""The linear model: a slope for each number, and a value for each level or word."""

import dataclasses
from collections.abc import Iterator
from typing import Self

import numpy as np
from msgspec.structs import replace

from oddsmith.data.dataset import Dataset
from oddsmith.data.features import Features
from oddsmith.data.labels import listing
from oddsmith.data.streamed import StreamedDataset
from oddsmith.design import ArrayDesign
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
from oddsmith.learners.stacking import Stack
from oddsmith.metrics.variance import mean_and_variance
from oddsmith.scoring import Step, WeightedSum
from oddsmith.solvers import Status

FEW_ROWS = 1000  # whose own Hessian is cheap
NO_EFFECTS = 1e-12  # the C of a model that gives every row the base rate


class LinearModel(Regression, frozen=True, tag="linear"):
    @property
    def inverse_penalty(self) -> float | None:
        if self.is_constant:  # its zeros were chosen, and not estimated
            return None
        return self.C if self.penalized else float("inf")

    @property
    def is_constant(self) -> bool:
        return self.C <= NO_EFFECTS

    def scores(self, basis: Basis, features: Step, standardized: Step) -> Step:
        terms = Step(LinearTerms(basis, self.matrix), features, standardized)
        return terms.then(WeightedSum([1.0], self.intercept))

    def suits(self, basis: Basis, outputs: int) -> bool:
        return self.has_shape(basis.width, outputs)

    def refit(self, task: Task, rows: StreamedDataset[Features]) -> tuple[Self, Status]:
        fit = fit_design(rows.design(task.basis.matrix), signs=task.signs, **self.resumed(task))
        return replace(self, **fitted_fields(fit)), fit.solution.status


class LinearLearner(Learner):
    name = "linear"
    components = (LinearModel,)
    obeys_directions = True

    def fit(self, task: Task) -> Iterator[Candidate]:
        yield candidate_within(task, len(task.data), _fit)


def _fit(task: Task) -> tuple[LinearModel, LinearFit]:
    design, options = task.data.design(task.basis.matrix), tuning(task, guess=1.0, cheap=True)
    axes = None
    if _is_very_wide(task, design):
        # A penalised optimum lies in the span of the rows, which has far fewer dimensions than the table.
        axes, triangle = np.linalg.qr(design.whole.x.T)
        design = task.data.with_features(triangle.T).design(np.array)
        options["independent"] = False
    fit = fit_design(design, signs=task.signs, **options)
    if fit.separating.any():
        schema = task.data.features.schema
        names = [*schema.sources, *(source for source, _ in schema.sparse)]
        blamed = list(dict.fromkeys(names[feature] for feature in task.basis.sources[fit.separating]))
        raise SeparationError(
            f"The classes are separated along {listing(blamed)}, as by a level with only one outcome, so "
            "with no penalty no finite estimate exists. Drop or regroup that, or leave out --penalty none."
        )
    if task.judging and task.loss.score_is_log_odds and not _beats_the_base_rate(task.data, fit):
        fit = fit_design(design, C=NO_EFFECTS)
        constant = np.broadcast_to(fit.intercept, (len(task.data), *np.shape(fit.intercept)))
        fit = dataclasses.replace(fit, coef=np.zeros_like(fit.coef), held_out_scores=constant)
    return LinearModel(**fitted_fields(fit, None if axes is None else axes @ fit.coef)), fit


def _is_very_wide(task: Task, design: ArrayDesign) -> bool:
    few_rows = design.cells_per_row is None and design.rows <= min(design.columns / 4, FEW_ROWS)
    return few_rows and task.C == "auto" and not task.directions


def _beats_the_base_rate(data: Dataset[Features], fit: LinearFit) -> bool:
    """On held-out rows, by more than tuning its penalty on them could give by luck.

    That is about one unit of log likelihood (Akaike 1974), and as many times more as groups make it.
    """
    scores = np.asarray(fit.held_out_scores).reshape(len(data), -1)
    rows = data.take(tested := np.flatnonzero(~np.isnan(scores[:, 0])))
    own = Stack.of([scores[tested]], rows).blend(np.ones(1)).losses
    # The base rate is judged likewise, with each row left out of it.
    others = (data.class_mass / data.weight_unit)[rows.labels] - rows.evidence + 0.5
    plain = -np.log(others / (data.effective_size - rows.evidence + 0.5 * data.classes))
    gain, variance = mean_and_variance(rows, plain - own)
    return bool(gain * rows.effective_size > variance.design_effect)
