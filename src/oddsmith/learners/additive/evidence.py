"""How much to penalise each group of columns, from the marginal likelihood (MacKay 1992).

A group's coefficients share one prior variance. The data want it larger while the coefficients' squares,
in units of that variance, add up to more than the number of them that the data determine. The variances
of one family, such as every column's fastest waves, are drawn towards their common level, so that a
small table is not asked more than it can tell.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.design import ArrayDesign, Block
from oddsmith.learners.basis import dense_columns
from oddsmith.learners.fitting import LinearFit, fit_design
from oddsmith.learners.regression import curvatures
from oddsmith.solvers.factor import Factor

# Halving or doubling either of the first two moves the log loss by at most 0.1% (`ablations.additive`).
SPREAD = 1.5  # the standard deviation of log variances within a family
LONGEST_STEP = 2.0  # in log variance
ROUGH = 1e-4  # the tolerance of fits that only steer the search


class VarianceGroups(NamedTuple):
    of_column: Ints
    family: Ints  # of each group

    def sums(self, by_column: Floats) -> Floats:
        return np.bincount(self.of_column, by_column, len(self.family)).astype(float)


@dataclass(frozen=True)
class Evidence:
    variances: Floats  # of each group's coefficients
    determined: Floats  # of each column's coefficient: how far the data fix it and the prior does not


def maximize_evidence(
    design: ArrayDesign, groups: VarianceGroups, joint: Ints, variances: Floats, rounds: int, steps: int
) -> Evidence:
    """Each round fits a logistic model, and takes `steps` on its quadratic approximation.

    Columns outside `joint`, which are rare levels or words, are taken to be independent of all others.
    """
    fit, copies = None, len(design.class_counts) - 1
    for _ in range(rounds):
        ridge = 1 / variances[groups.of_column]
        fit = fit_design(
            design, ridge=ridge, start=None if fit is None else fit.solution.coef, tolerance=ROUGH
        )
        posterior = _Posterior.at(design.whole, fit, ridge, joint)
        for _ in range(steps):
            squares, determined = posterior.under(1 / variances[groups.of_column])
            seen, expected = groups.sums(squares), copies * groups.sums(determined)
            variances = _step(variances, seen, expected, groups.family)
    return Evidence(variances, determined)


def _step(variances: Floats, seen: Floats, expected: Floats, family: Ints) -> Floats:
    """Each family moves as a whole, and then each group against its family's level."""
    seen, expected = seen + 1e-9, expected + 1e-9
    pooled = np.log(np.bincount(family, seen)[family] / np.bincount(family, expected)[family])
    logs, expected = np.log(variances), expected * np.exp(pooled)
    level = np.bincount(family, logs)[family] / np.bincount(family)[family]
    slope = (seen - expected) / 2 - (logs - level) / SPREAD**2
    own = slope / (np.sqrt(seen * expected) / 2 + SPREAD**-2)
    return np.exp(np.clip(logs + np.clip(pooled + own, -LONGEST_STEP, LONGEST_STEP), -16, 9))


@dataclass(frozen=True)
class _Posterior:
    """The data's part of the objective near a fit, with the intercept solved for."""

    joint: Ints
    gram: Floats  # of the joint columns
    diagonal: Floats
    gradient: Floats  # of the log likelihood, when every coefficient is zero

    @classmethod
    def at(cls, rows: Block, fit: LinearFit, ridge: Floats, joint: Ints) -> "_Posterior":
        weights = rows.weighted(curvatures(rows.scores(fit.solution.coef))) + 1e-12
        gram = replace(rows, x=dense_columns(rows.x, joint)).gram(weights, single=True)
        gram = gram[:-1, :-1] - np.outer(gram[-1, :-1], gram[-1, :-1] / gram[-1, -1])
        diagonal = rows.column_sums(weights, squared=True)[:-1]
        coef = fit.coef.reshape(len(ridge), -1)
        gradient = (diagonal + ridge)[:, None] * coef
        gradient[joint] = gram @ coef[joint] + ridge[joint, None] * coef[joint]
        return cls(joint, gram, diagonal, gradient)

    def under(self, ridge: Floats) -> tuple[Floats, Floats]:
        """Each coefficient's square over its prior variance, and how far the data determine it."""
        variances = 1 / (self.diagonal + ridge)
        coef = self.gradient * variances[:, None]
        root = Factor(self.gram + np.diag(ridge[self.joint])).whitener()
        coef[self.joint], variances[self.joint] = (
            root @ (root.T @ self.gradient[self.joint]),
            np.vecdot(root, root),
        )
        return ridge * np.vecdot(coef, coef), np.clip(1 - ridge * variances, 0, 1)
