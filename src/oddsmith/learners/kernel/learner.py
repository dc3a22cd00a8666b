"""The kernel models of a table, which let columns act together: their length scales, centres and fit."""

import math
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Annotated, Any, Self

import msgspec
import numpy as np

from oddsmith.arrays import Floats
from oddsmith.data.features import Features
from oddsmith.data.sampling import RARE_SHARE
from oddsmith.data.streamed import StreamedDataset
from oddsmith.design import Block
from oddsmith.design.sampling import class_rates
from oddsmith.kernels import Expansion, Kernel, Laplace, Matern, kernel_scores
from oddsmith.kernels.distances import FEW_VALUES
from oddsmith.learners.base import Candidate, Learner, Task
from oddsmith.learners.basis import Basis
from oddsmith.learners.fitting import LinearFit
from oddsmith.learners.kernel.centers import KernelInputs, Place, Points, distinct_rows
from oddsmith.learners.kernel.fitting import fit_on_centers
from oddsmith.learners.kernel.relevance import Relevance, learn_relevance
from oddsmith.learners.knots import learn_knots
from oddsmith.learners.regression import (
    FINAL_TOLERANCE,
    TRIAL_TOLERANCE,
    Regression,
    candidate_within,
    curvatures,
    fitted_fields,
    tuning,
)
from oddsmith.progress import announce
from oddsmith.scoring import Step, WeightedSum
from oddsmith.solvers import Status
from oddsmith.threads import parallel_map

# Halving or doubling any of these three moves the log loss by at most 0.3% (`ablations.kernel`).
KNOTS = 24
SMOOTH_REACH, ROUGH_REACH = 0.7, 1.3
# The rest bound time and memory.
RELEVANCE_ROWS, RELEVANCE_CENTERS = 3000, 200
TUNING_ROWS = 14_000
PILOT_ROWS, PILOT_CENTERS = 3000, 200
FEWEST_CENTERS, MOST_CENTERS = 350, 1200
MOST_HESSIAN_CELLS = 20_000_000  # of all the classes together, which bounds memory and time
FEWEST_ROWS_A_SCORE = 10  # with fewer, a class has under two centres
MOST_FINE_INPUTS = 40  # of the rough kernel, which pays for each column that has many values

Coordinates = Annotated[list[Annotated[float, msgspec.Meta(ge=-1e9, le=1e9)]], msgspec.Meta(min_length=1)]


@dataclass(frozen=True, eq=False)
class KernelTerms:
    """The scoring step from placed rows to the sum of their kernel values with the centres, times `coef`."""

    kernel: Kernel
    centers: Floats
    coef: Floats

    @cached_property
    def _expansion(self) -> Expansion:
        return self.kernel.against(self.centers)

    def __call__(self, placed: Floats) -> Floats:
        return kernel_scores(self._expansion, placed, self.coef)


class KernelModel(Regression, frozen=True):
    """Its columns are a row's kernel values with the centres, and its penalty is the kernel's norm."""

    inputs: KernelInputs
    scales: Coordinates  # by which each input is multiplied: the reciprocal of its length scale
    centers: list[Coordinates]  # in the inputs' own units

    @classmethod
    def kernel(cls) -> Kernel:
        raise NotImplementedError

    @classmethod
    def adapted(cls, relevance: Relevance, centers: Floats) -> tuple[Floats, float]:
        """This kernel's scales and a guess at its C, from those of the small model that found them."""
        raise NotImplementedError

    def scores(self, basis: Basis, features: Step, standardized: Step) -> Step:
        placed = Step(Place(basis, self.inputs, np.array(self.scales)), features, standardized)
        terms = placed.then(KernelTerms(self.kernel(), np.array(self.centers) * self.scales, self.matrix))
        return terms.then(WeightedSum([1.0], self.intercept))

    def suits(self, basis: Basis, outputs: int) -> bool:
        lengths = {len(self.inputs.columns), len(self.scales), *map(len, self.centers)}
        filled = len(lengths) == 1 and bool(self.centers)
        return self.inputs.suits(basis) and filled and self.has_shape(len(self.centers), outputs)

    def refit(self, task: Task, rows: StreamedDataset[Features]) -> tuple[Self, Status]:
        place, centers = Place(task.basis, self.inputs, np.array(self.scales)), np.array(self.centers)
        model, fit = self.fitted(task, rows, place, centers, tolerance=FINAL_TOLERANCE, **self.resumed(task))
        return model, fit.solution.status

    @classmethod
    def fitted(
        cls, task: Task, rows: Any, place: Place, centers: Floats, **options: Any
    ) -> tuple[Self, LinearFit]:
        design = rows.design(partial(_placed, place))
        fit = fit_on_centers(design, cls.kernel(), centers * place.scales, task.memory, **options)
        fields = fitted_fields(fit.linear, fit.coef)
        own = {"inputs": place.inputs, "scales": place.scales.tolist(), "centers": centers[fit.kept].tolist()}
        return cls(**fields, **own), fit.linear


class SmoothKernel(KernelModel, frozen=True, tag="smooth kernel"):
    """For boundaries that curve in any direction."""

    @classmethod
    def kernel(cls) -> Kernel:
        return Matern(gamma=0.5, nu=1.5)

    @classmethod
    def adapted(cls, relevance: Relevance, centers: Floats) -> tuple[Floats, float]:
        return SMOOTH_REACH * relevance.scales, 4 * relevance.variance


class RoughKernel(KernelModel, frozen=True, tag="rough kernel"):
    """For thresholds and rules in single columns."""

    @classmethod
    def kernel(cls) -> Kernel:
        return Laplace(gamma=1.0)

    @classmethod
    def adapted(cls, relevance: Relevance, centers: Floats) -> tuple[Floats, float]:
        """Scales in the same proportions, under which two centres lie about `ROUGH_REACH` apart."""
        ordered, count, scales = np.sort(centers, axis=0), len(centers), relevance.scales
        gaps = scales * (
            2 * (2 * np.arange(count) + 1 - count) @ ordered / count**2
        )  # Gini's mean difference
        fine = np.flatnonzero(np.count_nonzero(np.diff(ordered, axis=0), axis=0) >= FEW_VALUES)
        kept = np.ones(len(scales))
        kept[fine[np.argsort(-gaps[fine])[MOST_FINE_INPUTS:]]] = 0
        return ROUGH_REACH * kept * scales / max(float(gaps @ kept), 1e-6), relevance.variance


class KernelLearner(Learner):
    name = "kernel"
    components = (SmoothKernel, RoughKernel)

    def is_worth_trying(self, task: Task) -> bool:
        return task.is_tabular and task.rows_a_score >= FEWEST_ROWS_A_SCORE and not task.loss.kinks

    def fit(self, task: Task) -> list[Candidate]:
        announce("Finding a length scale for each column")
        space = _InputSpace(task)
        # Rows of the commonest class add little once the others are under a tenth.
        shares = space.data.class_mass / space.data.class_mass.sum()
        size = space.data.effective_size * min(1.0, (1 - shares.max()) / RARE_SHARE)
        count = int(np.clip(11 * size**0.5, FEWEST_CENTERS, MOST_CENTERS))
        # Both kernels have the same centres, so that no row can be solved for from the two sets.
        centers = cache(partial(space.centers, min(count, math.isqrt(MOST_HESSIAN_CELLS // task.outputs))))

        def full(kind: type[KernelModel]) -> Candidate:
            return space.candidate(kind, TUNING_ROWS, centers())

        def pilot(few: Floats, kind: type[KernelModel]) -> Candidate:
            return replace(space.candidate(kind, PILOT_ROWS, few), improve=partial(full, kind))

        if not task.judging:
            return [full(self.components[0])]
        if len(task.data) > PILOT_ROWS:
            return parallel_map(partial(pilot, space.centers(PILOT_CENTERS)), self.components)
        return parallel_map(partial(space.candidate, rows=TUNING_ROWS, centers=centers()), self.components)


class _InputSpace:
    """A task's rows as a kernel sees them."""

    def __init__(self, task: Task) -> None:
        self.task, self.data = task, task.data.sample(TUNING_ROWS, task.seed)
        basis, dense = task.basis, task.basis.dense(self.data.features)
        knots = learn_knots(dense, self.data.mass, task.leading_numbers, KNOTS, self.data.group)
        self.inputs = KernelInputs(task.dense_columns.tolist(), knots)
        self.points, self.which = distinct_rows(self.inputs.matrix(basis, self.data.features, dense))
        self.random = np.random.default_rng(task.seed)
        self.relevance = self._learn_relevance()

    def _learn_relevance(self) -> Relevance:
        """From a few rows, as even in their classes as can be, since rare ones say most of what matters."""
        basis, data = self.task.basis, self.task.shaping
        count = int(min(RELEVANCE_CENTERS, 50 + self.data.effective_size / 8))
        centers = self.points[self.random.permutation(len(self.points))[:count]]
        rates = class_rates(data.class_cases, RELEVANCE_ROWS)[data.labels]
        kept = np.flatnonzero(self.random.spawn(1)[0].random(len(data)) < rates)
        features = data.features[kept]
        x = self.inputs.matrix(basis, features, basis.dense(features))
        rows = Block(x.astype(np.float32 if len(x) > 500 else float), data.labels[kept], data.evidence[kept])
        return learn_relevance(
            rows, centers, np.unique(basis.sources[self.inputs.columns], return_inverse=True)[1]
        )

    def centers(self, count: int) -> Floats:
        """Points near a boundary, where the loss curves most, are likelier to start a centre."""
        nearness = curvatures(self.relevance.scores(self.points))[self.which]
        evidence = self.data.evidence
        appeal = np.bincount(
            self.which, evidence * (nearness + np.average(nearness, weights=evidence) / 4 + 1e-12)
        )
        seeds = np.argsort(-np.log(appeal) - self.random.gumbel(size=len(appeal)))
        return Points.of(self.points, self.which, self.data.group).centers(
            self.relevance.scales, seeds, count
        )

    def candidate(self, kind: type[KernelModel], rows: int, centers: Floats) -> Candidate:
        announce(f"Fitting the {kind.__struct_config__.tag} model")
        scales, guess = kind.adapted(self.relevance, centers)
        used = np.flatnonzero(scales)
        place = Place(self.task.basis, self.inputs.only(used), scales[used])

        def fit(task: Task) -> tuple[KernelModel, LinearFit]:
            return kind.fitted(
                task, task.data, place, centers[:, used], tolerance=TRIAL_TOLERANCE, **tuning(task, guess)
            )

        return candidate_within(self.task, rows, fit)


def _placed(place: Place, features: Features) -> Floats:
    return place(features, place.basis.dense(features))
