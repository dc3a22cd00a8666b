"""The equation of a table's linear model in the columns' own units, and how sure each of its terms is."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.data.dataset import Dataset
from oddsmith.data.features import UNSEEN, Features
from oddsmith.inspection.caveats import Caveats
from oddsmith.inspection.coefficients import INTERCEPT, CoefficientTable
from oddsmith.inspection.explanation import centered
from oddsmith.inspection.inference import MOST_COEFFICIENTS, Inference, infer
from oddsmith.learners.basis import Basis
from oddsmith.learners.fitting import problems_of
from oddsmith.learners.predictor import Predictor
from oddsmith.learners.regression import LinearTerms
from oddsmith.scoring import Step, WeightedSum
from oddsmith.solvers import Penalty, Solution, Status
from oddsmith.threads import serial_blas

CONFIDENCE = 0.95
_MOST_CELLS, _FEWEST_ROWS = 50_000_000, 100_000  # of the design from which standard errors come


class LinearPart(NamedTuple):
    """Of a predictor's log odds."""

    coef: Floats  # (the basis's columns and last the intercept, scores)
    is_whole: bool


def linear_part(predictor: Predictor, outputs: int) -> LinearPart:
    """Read from the scoring steps: the linear terms that reach the log odds by sums alone."""
    coef, is_whole = np.zeros((predictor.basis.width + 1, outputs)), True
    waiting = [(1.0, predictor.steps(Step())[0])]
    while waiting:
        weight, step = waiting.pop()
        if isinstance(step.operation, WeightedSum):
            coef[-1] += weight * np.asarray(step.operation.intercept)
            waiting += zip(np.multiply(weight, step.operation.weights), step.inputs, strict=True)
        elif isinstance(step.operation, LinearTerms):
            coef[:-1] += weight * step.operation.coef
        else:
            is_whole = False
    return LinearPart(centered(coef), is_whole)


class Term(NamedTuple):
    """The coefficient of one column of the basis, less that of its `reference` if any, over `scale`."""

    name: str
    column: int | None
    reference: int | None = None
    scale: float = 1.0


@dataclass(frozen=True, eq=False)
class Equation:
    """Each level is against its category's commonest, and the intercept is where every number is zero."""

    basis: Basis
    features: Features  # like the training rows
    coef: Floats  # as in `LinearPart`
    covariances: Floats | None  # of each score's coefficients
    collinear: list[int]  # numbers and categories
    quantile: float
    caveats: Caveats

    def estimates(self, terms: list[Term]) -> tuple[Floats, Floats]:
        """The terms' coefficients and standard errors, as (terms, scores). An unknown error is NaN."""
        nothing = len(self.coef)
        places = [(nothing if one is None else one for one in term[1:3]) for term in terms]
        own, other = np.array(list(map(tuple, places)), np.intp).reshape(-1, 2).T
        scales, coef = np.array([term.scale for term in terms])[:, None], np.pad(self.coef, ((0, 1), (0, 0)))
        errors = np.full((len(terms), coef.shape[1]), np.nan)
        if self.covariances is not None:
            pairs = np.pad(self.covariances, ((0, 0), (0, 1), (0, 1)))
            errors = np.sqrt(
                (pairs[:, own, own] + pairs[:, other, other] - 2 * pairs[:, own, other]).clip(0)
            ).T
        if not self.caveats.penalized:
            errors[np.isin(self.basis.sources[np.minimum(own, other)], self.collinear)] = np.nan
        return (coef[own] - coef[other]) / scales, errors / scales

    def table(self, classes: list[Any], factors: Floats | None = None) -> CoefficientTable:
        """`factors` multiply each class's odds, for another base rate."""
        coef, errors = self.estimates(terms := list(self._terms()))
        origin = np.zeros(len(self.coef))
        origin[: len(self.basis.scalings)] = [-one.center / one.scale for one in self.basis.scalings]
        origin[[*self._references(), -1]] = 1
        intercept, error = origin @ self.coef, np.full(coef.shape[1], np.nan)
        if self.covariances is not None and (self.caveats.penalized or not self.collinear):
            error = np.sqrt((self.covariances @ origin @ origin).clip(0))
        if factors is not None:
            intercept += np.diff(np.log(factors)) if len(classes) == 2 else centered(np.log(factors))
        return CoefficientTable.of(
            [*(term.name for term in terms), INTERCEPT],
            classes[-len(intercept) :],
            np.vstack([coef, intercept]).T,
            np.vstack([errors, error]).T,
            self.quantile,
            replace(self.caveats, base_rate=factors is not None),
            CONFIDENCE,
        )

    def _references(self) -> list[int]:
        starts, codes = self.basis.starts, self.features.codes.T
        return [int(start + level_counts(own, 1).argmax()) for start, own in zip(starts, codes, strict=False)]

    def _terms(self) -> Iterator[Term]:
        basis, schema = self.basis, self.features.schema
        for place, (name, scaling) in enumerate(zip(schema.numbers, basis.scalings, strict=True)):
            shown = f"{name} ({schema.units[place]})" if name in schema.since else name
            yield Term(shown, place, scale=scaling.scale)
        for column, place in enumerate(basis.flagged, len(basis.scalings)):
            yield Term(
                f"{schema.numbers[place]} is empty (taken as {basis.scalings[place].center:.7g})", column
            )
        for place, reference in enumerate(self._references()):
            name, start = schema.categories[place], int(basis.starts[place])
            levels: dict[Any, str] = dict(enumerate(level_names(schema.levels[place]), start))
            levels |= {None: "(any other)"} if (self.features.codes[:, place] == UNSEEN).any() else {}
            for column, level in levels.items():
                if column != reference:
                    yield Term(f"{name} = {level} (against {levels[reference]})", column, reference)
        for place, (source, word) in enumerate(schema.sparse):
            yield Term(f"{source}: {word}", int(basis.starts[-1]) + place, scale=basis.sparse_scales[place])


def level_names(levels: Any) -> list[str]:
    return [level or "(empty)" for level in levels]


def level_counts(codes: Ints, levels: int) -> Ints:
    return np.bincount(codes + 1, minlength=levels + 1)[1:]  # past the code of an unseen level


@serial_blas()
def equation_of(predictor: Predictor, sample: Dataset[Features], cases: int) -> Equation | None:
    """None unless the log odds are linear. `sample` stands for all the `cases` that were fitted."""
    basis, (member, *others) = predictor.basis, predictor.members
    coef, is_whole = linear_part(predictor, 1 if sample.classes == 2 else sample.classes)
    if not is_whole:
        return None
    caveats = Caveats(many_classes=sample.classes > 2, recalibrated=predictor.calibrator is not None)
    C = None if others else member.component.inverse_penalty
    if C is None or coef.size > MOST_COEFFICIENTS:
        caveats = replace(caveats, too_many=C is not None)
        return Equation(basis, sample.features, coef, None, [], np.nan, caveats)

    some = sample.take(slice(None, None, 1 + len(sample) // max(_FEWEST_ROWS, _MOST_CELLS // len(coef))))
    (width, scores), share = coef.shape, len(some) / cases
    (problem,) = problems_of(
        some.design(basis.matrix), predictor.margin_loss, Penalty(share / C), some.classes
    )
    fitted = (coef.T / member.share).reshape(problem.shape)
    solution = Solution(fitted, np.nan, np.nan, Status.CONVERGED)
    inference = infer(problem, solution, np.zeros(width - 1, bool), some, basis.matrix)
    covariance = share * member.share**2 * np.asarray(inference.covariance(fitted))
    covariances = np.einsum("kikj->kij", covariance.reshape(scores, width, scores, width))
    collinear, sources = _collinear(inference, basis), sample.features.schema.sources
    names = list(dict.fromkeys(sources[feature] for feature in collinear))
    caveats = replace(caveats, collinear=names, penalized=inference.penalised, sampled=share < 1)
    quantile = inference.quantile(CONFIDENCE)
    return Equation(basis, sample.features, coef, covariances, collinear, quantile, caveats)


def _collinear(inference: Inference, basis: Basis) -> list[int]:
    """A category's levels always add up to the intercept, so one of each is set aside, as are absent ones."""
    hessian = np.asarray(inference.hessian)
    present = hessian.diagonal()[: basis.width + 1] > inference.ridge
    present[[start + present[start:].argmax() for start in basis.starts[:-1]]] = False
    free, origin = np.flatnonzero(present), np.zeros(present.sum() - 1)
    among_free = replace(
        inference,
        hessian=hessian[np.ix_(free, free)],
        ridge=inference.ridge[free],
        origin=origin,
        separating=origin > 0,
    )
    involved = basis.sources[free[among_free.collinear()]]
    return np.unique(involved[involved < len(basis.scalings) + len(basis.levels)]).tolist()
