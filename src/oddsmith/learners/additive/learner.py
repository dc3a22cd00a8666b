"""Fit the additive model, with a penalty to suit each column and each band of a curve's waves."""

from collections.abc import Iterator
from functools import partial
from typing import Any, Self

import numpy as np
from msgspec.structs import replace

from oddsmith.arrays import Floats, Ints, is_sparse
from oddsmith.data.dataset import Dataset
from oddsmith.data.features import Features
from oddsmith.data.streamed import StreamedDataset
from oddsmith.learners.additive.curves import Curves, CurveTerms
from oddsmith.learners.additive.evidence import VarianceGroups, maximize_evidence
from oddsmith.learners.base import FEWEST_ROWS_TO_COMPARE, Candidate, Learner, Task
from oddsmith.learners.basis import Basis, Positive
from oddsmith.learners.fitting import LinearFit, fit_design
from oddsmith.learners.knots import learn_knots
from oddsmith.learners.regression import (
    FINAL_TOLERANCE,
    TRIAL_TOLERANCE,
    LinearTerms,
    Regression,
    candidate_within,
    fitted_fields,
    tuning,
)
from oddsmith.scoring import Step, WeightedSum
from oddsmith.solvers import Status

BANDS = np.array([2, 6, 20, 60])  # the last wave of each band but the fastest; a band has one variance
MOST_WAVES = 400  # in all the curves together
# Halving or doubling any of the next five moves the log loss by at most 0.1% (`ablations.additive`).
FIRST_SLOPE, FIRST_WAVE = 0.5, 0.1  # the variances that the search starts from
NEGLIGIBLE = 0.15  # of a band: how many of its coefficients the data determine
ROUNDS, STEPS = 2, 4  # of the search for variances
MOST_RAMPS = 32  # of a monotone curve
SHAPING_ROWS = 14_000  # which bound the search's time

_NUMBER, _CATEGORY, _SPARSE, _WAVE = range(4)  # families of variances; each band adds one


class AdditiveModel(Regression, frozen=True, tag="additive"):
    """Its columns are the basis's, and then the waves of its curves."""

    curves: Curves
    ridge: list[Positive]  # the penalty on each coefficient

    def scores(self, basis: Basis, features: Step, standardized: Step) -> Step:
        straight, waves = np.split(self.matrix, [basis.width])
        terms = [Step(LinearTerms(basis, straight), features, standardized)]
        if self.curves.waves:
            terms.append(standardized.then(CurveTerms(self.curves.knots, self.curves.heights(waves))))
        return Step(WeightedSum([1.0] * len(terms), self.intercept), *terms)

    def suits(self, basis: Basis, outputs: int) -> bool:
        width = basis.width + self.curves.width
        return self.curves.suits(basis) and self.has_shape(width, outputs) and len(self.ridge) == width

    def refit(self, task: Task, rows: StreamedDataset[Features]) -> tuple[Self, Status]:
        design = rows.design(partial(additive_matrix, task.basis, self.curves, np.float64))
        fit = fit_design(
            design,
            ridge=np.array(self.ridge),
            signs=_signs(task, self.curves),
            tolerance=FINAL_TOLERANCE,
            **self.resumed(task),
        )
        return replace(self, **fitted_fields(fit)), fit.solution.status


class AdditiveLearner(Learner):
    name = "additive"
    components = (AdditiveModel,)
    obeys_directions = True

    def is_worth_trying(self, task: Task) -> bool:
        return task.is_tabular and task.rows_a_score >= FEWEST_ROWS_TO_COMPARE

    def fit(self, task: Task) -> Iterator[Candidate]:
        curves, variances = _with_ramps(task, *_learn_shape(task))

        def fit(task: Task) -> tuple[AdditiveModel, LinearFit]:
            design = task.data.design(partial(additive_matrix, task.basis, curves, np.float32))
            fit = fit_design(
                design,
                ridge=1 / variances,
                signs=_signs(task, curves),
                tolerance=TRIAL_TOLERANCE,
                **tuning(task, guess=2.0),
            )
            return AdditiveModel(**fitted_fields(fit), curves=curves, ridge=(1 / variances).tolist()), fit

        dense_columns = len(task.dense_columns) + curves.width
        yield candidate_within(task, task.memory // (8 * dense_columns), fit)


def additive_matrix(basis: Basis, curves: Curves, dtype: type, features: Features) -> Any:
    straight, waves = basis.matrix(features), curves.matrix(basis.dense(features), dtype)
    if not is_sparse(straight):
        return np.concatenate([straight, waves], axis=1, dtype=dtype)
    from scipy.sparse import csr_array, hstack

    return hstack([straight, csr_array(waves)], format="csr")


def _learn_shape(task: Task) -> tuple[Curves, Floats]:
    """The curves that a logistic fit finds any need of, and the prior variance of each coefficient."""
    basis, data = task.basis, task.shaping.sample(SHAPING_ROWS, task.seed)
    curves = _all_curves(task, data)
    groups = _variance_groups(basis, curves)
    design = data.design(partial(additive_matrix, basis, curves, np.float32))
    joint = np.append(task.dense_columns, basis.width + np.arange(curves.width))
    first = np.where(groups.family < _WAVE, FIRST_SLOPE, FIRST_WAVE)
    found = maximize_evidence(design, groups, joint, first, ROUNDS, STEPS)

    needed = (groups.sums(found.determined) > NEGLIGIBLE)[groups.of_column[basis.width :]]
    curve, wave = _waves(curves)
    waves = np.zeros(len(curves.waves), int)
    np.maximum.at(waves, curve[needed], wave[needed] + 1)
    kept = np.append(np.ones(basis.width, bool), wave < waves[curve])
    return curves.shortened(waves), found.variances[groups.of_column][kept]


def _with_ramps(task: Task, curves: Curves, variances: Floats) -> tuple[Curves, Floats]:
    """Ramps in place of the waves of each curve that has a direction, with as much variance between them."""
    straight, *by_curve = np.split(variances, task.basis.width + curves.starts[:-1])
    ramped = np.flatnonzero(task.signs[curves.knots.columns]).tolist()
    for place in ramped:
        count = min(len(curves.knots.values[place]) - 1, MOST_RAMPS)
        # Wave k rises and falls by 2 / k.
        rise = by_curve[place] @ (2 / np.arange(1, len(by_curve[place]) + 1)) ** 2
        by_curve[place] = np.full(count, rise / count)
    return Curves(curves.knots, list(map(len, by_curve)), ramped), np.concatenate([straight, *by_curve])


def _signs(task: Task, curves: Curves) -> Ints:
    return np.append(task.signs, np.repeat(task.signs[curves.knots.columns], curves.waves))


def _all_curves(task: Task, data: Dataset[Features]) -> Curves:
    """As fine as the rows can support, within a budget that few-valued columns leave to the others."""
    numbers, size = task.leading_numbers, data.effective_size / task.outputs
    dense, budget = task.basis.dense(data.features), min(MOST_WAVES, 60 + size / 8)
    wanted = np.diff(learn_knots(dense, data.mass, numbers, int(min(8 + 1.5 * size**0.5, 160))).starts) - 1
    most = max(limit for limit in range(1, 160) if limit == 1 or np.minimum(wanted, limit).sum() <= budget)
    knots = learn_knots(dense, data.mass, numbers, max(most + 1, 12), data.group)
    return Curves(knots, np.minimum(np.diff(knots.starts) - 1, most).tolist())


def _waves(curves: Curves) -> tuple[Ints, Ints]:
    """Each wave's curve, and its place in that curve."""
    curve = np.repeat(np.arange(len(curves.waves)), curves.waves)
    return curve, np.arange(curves.width) - curves.starts[curve]


def _variance_groups(basis: Basis, curves: Curves) -> VarianceGroups:
    dense, categories = int(basis.starts[0]), len(basis.levels)
    curve, wave = _waves(curves)
    family = [np.full(dense, _NUMBER), np.full(sum(basis.levels), _CATEGORY)]
    family += [np.full(len(basis.sparse_scales), _SPARSE), _WAVE + np.searchsorted(BANDS, wave + 1)]
    member = [
        np.arange(dense),
        np.repeat(np.arange(categories), basis.levels),
        np.zeros_like(family[2]),
        curve,
    ]
    pairs, of_column = np.unique(
        [np.concatenate(family), np.concatenate(member)], axis=1, return_inverse=True
    )
    return VarianceGroups(of_column.ravel(), pairs[0].astype(int))
