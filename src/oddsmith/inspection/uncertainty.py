"""How sure a linear logistic predictor's effects are, and the columns whose effects the data cannot fix."""

from dataclasses import dataclass, replace

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.data.dataset import Dataset
from oddsmith.data.features import Features
from oddsmith.inspection.effects import Probe
from oddsmith.inspection.inference import MOST_COEFFICIENTS, infer
from oddsmith.learners.basis import Basis, dense_columns
from oddsmith.learners.fitting import problems_of
from oddsmith.learners.linear import LinearModel
from oddsmith.learners.predictor import Predictor
from oddsmith.solvers import Penalty, Solution, Status

_EXPECTED = 3.0  # rows of other outcomes that a level should have had, for their absence to be remarked on


@dataclass(frozen=True, eq=False)
class Uncertainty:
    basis: Basis
    covariances: Floats  # of each score's coefficients
    collinear: list[int]  # numbers and categories
    penalised: bool
    quantile: float  # of a 95% interval

    def errors(self, rows: Features) -> Floats:
        """The standard errors of the changes in log odds from the first half of the rows to the second."""
        before, after = np.split(dense_columns(self.basis.matrix(rows), np.arange(self.basis.width)), 2)
        return np.sqrt(np.vecdot((after - before) @ self.covariances, after - before).clip(0)).T


def uncertainty_of(predictor: Predictor, sample: Dataset[Features], cases: int) -> Uncertainty | None:
    """From `sample`, which stands for all the `cases` that were fitted."""
    (member, *others), basis, loss = predictor.members, predictor.basis, predictor.margin_loss
    if others or not isinstance(linear := member.component, LinearModel) or not loss.score_is_log_odds:
        return None
    if (coef := np.column_stack([linear.coef, linear.intercept])).size > MOST_COEFFICIENTS:
        return None
    (scores, width), share = coef.shape, len(sample) / cases
    penalty = Penalty(share / linear.C if linear.penalized else 0.0)
    (problem,) = problems_of(sample.design(basis.matrix), loss, penalty, sample.classes)
    solution = Solution(coef.reshape(problem.shape), np.nan, np.nan, Status.CONVERGED)
    inference = infer(problem, solution, np.zeros(width - 1, bool), sample, basis.matrix)
    covariance = share * np.asarray(inference.covariance(solution.coef)).reshape(scores, width, scores, width)

    # A category's levels always add up to the intercept, so one of each is set aside, as are absent ones.
    hessian = np.asarray(inference.hessian)
    present = hessian.diagonal()[:width] > inference.ridge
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
    collinear = np.unique(involved[involved < len(basis.scalings) + len(basis.levels)]).tolist()
    covariances = np.einsum("kikj->kij", covariance)[:, :-1, :-1] * member.share**2
    return Uncertainty(basis, covariances, collinear, linear.penalized, inference.quantile(0.95))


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
