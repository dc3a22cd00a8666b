"""How sure a linear logistic predictor's effects are, and the columns whose effects the data cannot fix."""

from dataclasses import dataclass

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.data.features import Features
from oddsmith.design import ArrayDesign
from oddsmith.learners.basis import Basis, dense_columns
from oddsmith.learners.component import LARGEST
from oddsmith.learners.effects import Probe
from oddsmith.learners.inference import MOST_COEFFICIENTS, Inference
from oddsmith.learners.predictor import Predictor
from oddsmith.learners.sample import Sample
from oddsmith.losses import CATALOGUE
from oddsmith.solvers import Margin, Penalty, Problem, Softmax

_EXPECTED = 3.0  # rows of other outcomes that a level should have had, for their absence to be remarked on


@dataclass(frozen=True, eq=False)
class Uncertainty:
    basis: Basis
    covariances: Floats  # of each score's coefficients
    collinear: list[int]  # numbers and categories
    penalised: bool

    def errors(self, rows: Features) -> Floats:
        """The standard errors of the changes in log odds from the first half of the rows to the second."""
        before, after = np.split(dense_columns(self.basis.matrix(rows), np.arange(self.basis.width)), 2)
        return np.sqrt(np.vecdot((after - before) @ self.covariances, after - before).clip(0)).T


def uncertainty_of(predictor: Predictor, sample: Sample, rows: int) -> Uncertainty | None:
    """From the Hessian on `sample`, which stands for all the `rows` that were fitted."""
    (linear, *others), basis = predictor.components, predictor.basis
    coef = np.column_stack([linear.coef, linear.intercept])
    if others or linear.terms or predictor.loss != "logistic" or coef.size > MOST_COEFFICIENTS:
        return None
    scores, width = coef.shape
    criterion = Margin(CATALOGUE["logistic"]) if scores == 1 else Softmax(scores)
    design = ArrayDesign(basis.matrix(sample.features), sample.labels, sample.cases * rows / len(sample))
    ridge = sample.cases_per_weight / linear.C if linear.C < LARGEST else 0.0
    problem = Problem(design, criterion, Penalty(ridge))
    hessian, diagonal = (
        problem.hessian(coef := coef.reshape(problem.shape)),
        problem.penalty.diagonal(width - 1, width),
    )
    covariance = np.asarray(_inference(hessian, diagonal).covariance(coef)).reshape(
        scores, width, scores, width
    )

    # A category's levels always add up to the intercept, so one of each is set aside, as are absent ones.
    present = hessian.diagonal()[:width] > diagonal
    present[[start + present[start:].argmax() for start in basis.starts[:-1]]] = False
    free = np.flatnonzero(present)
    involved = basis.sources[free[_inference(hessian[np.ix_(free, free)], diagonal[free]).collinear()]]
    collinear = np.unique(involved[involved < len(basis.scalings) + len(basis.levels)]).tolist()
    return Uncertainty(
        basis, np.einsum("kikj->kij", covariance)[:, :-1, :-1] * linear.share**2, collinear, ridge > 0
    )


def _inference(hessian: Floats, ridge: Floats) -> Inference:
    origin = np.zeros(len(ridge) - 1)
    return Inference(
        hessian, origin, ridge, origin > 0, log_odds=True, penalised=True, one_sided=False, exact=True
    )


def separating(probe: Probe, labels: Ints) -> list[int]:
    """Numbers that split one class from the rest, and categories with a sizeable level of one class only."""
    counts, found = np.bincount(labels), []
    for feature in range(len(probe.names)):
        values = probe.column(probe.features, feature)
        if probe.is_number(feature):
            separates = any(_splits(values, labels == label) for label in np.flatnonzero(counts))
        else:
            table = np.zeros((values.max() + 2, len(counts)))
            np.add.at(table, (values, labels), 1)
            sizes = table.sum(axis=1, keepdims=True)
            separates = bool(((table == sizes) & (sizes * (1 - counts / len(labels)) >= _EXPECTED)).any())
        found += [feature] * separates
    return found


def _splits(values: Floats, own: Ints) -> bool:
    present = ~np.isnan(values)
    inside, outside = values[present & own], values[present & ~own]
    if not (len(inside) and len(outside) and np.ptp(values[present])):
        return False
    return bool(inside.max() <= outside.min() or outside.max() <= inside.min())
