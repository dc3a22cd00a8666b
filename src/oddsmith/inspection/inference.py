"""How sure a linear fit is of its coefficients, and which columns are collinear or separate the classes."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import stdtrit

from oddsmith.arrays import Bools, Floats, Ints, is_sparse, to_numpy
from oddsmith.data.dataset import Dataset
from oddsmith.data.streamed import StreamedDataset
from oddsmith.design import Block
from oddsmith.metrics.variance import covariance
from oddsmith.solvers import Margin, Problem, Solution
from oddsmith.solvers.factor import Factor
from oddsmith.solvers.sampled import ROWS_A_COEFFICIENT, has_thin_column
from oddsmith.solvers.smooth import hessian_near, is_small
from oddsmith.solvers.solve import centred, move_origin
from oddsmith.threads import row_blocks

MOST_COEFFICIENTS = 1000  # past this, a fit does not carry its Hessian around for intervals' sake
DRIFT = 5e-3  # a Hessian from this near the optimum, in objective, gives standard errors to a few per cent
_ROWS_AT_ONCE = 8192
_EXACT_ROUNDING, _ROUGH_ROUNDING = 1e-10, 1e-6  # eigenvalues that count as zero, by the kind of Hessian


@dataclass(frozen=True)
class Inference:
    """Little enough to keep with a model. The work is done only if someone asks."""

    hessian: Floats | None = field(repr=False)  # of minus the log posterior, about `origin`
    origin: Floats
    ridge: Floats  # the penalty's part of the Hessian's diagonal
    separating: Bools
    log_odds: bool
    penalised: bool
    one_sided: bool  # whether a loss with no link, which is good only for its signs, gave them all one sign
    exact: bool  # whether the Hessian is of all rows, at the optimum
    # The covariance of the gradient, where weights or groups make it other than the Hessian (White 1982).
    meat: Floats | None = field(default=None, repr=False)
    degrees_of_freedom: float = np.inf

    def quantile(self, confidence: float) -> float:
        """By which a standard error is multiplied, for half the width of an interval."""
        return float(stdtrit(self.degrees_of_freedom, 0.5 + confidence / 2))

    def covariance(self, coef: Floats) -> Floats | None:
        """Of the flattened coefficients, intercepts included; of their differences from the classes' mean."""
        if self.hessian is None:
            return None
        root = Factor(self.hessian).whitener()
        if self.meat is not None:
            sizes, directions = np.linalg.eigh(
                root.T @ (self.meat + np.diag(np.resize(self.ridge, coef.size))) @ root
            )
            root = root @ directions * np.sqrt(sizes.clip(0))
        root = root.reshape(*coef.shape, -1)
        root[..., -1, :] -= self.origin @ root[..., : len(self.origin), :]
        if coef.ndim == 2:
            root -= root.mean(axis=0)
        root = root.reshape(coef.size, -1)
        return root @ root.T

    def collinear(self) -> Ints:
        """Columns that are a combination of others, or constant, so that no data can fix their effects."""
        if self.hessian is None:
            return np.arange(0)
        width = len(self.ridge)
        gram = self.hessian[:width, :width] - np.diag(self.ridge)
        scale = np.sqrt(np.maximum(gram.diagonal(), 1e-5 * self.ridge + 1e-300))
        values, vectors = np.linalg.eigh(gram / scale / scale[:, None])
        is_zero = values < (_EXACT_ROUNDING if self.exact else _ROUGH_ROUNDING)
        involved = (vectors[:, is_zero] ** 2).sum(axis=1)[: len(self.origin)] > 1e-8
        return np.flatnonzero(involved & ~self.separating)


def infer(
    problem: Problem,
    solution: Solution,
    separating: Bools,
    rows: Dataset[Any] | StreamedDataset[Any],
    columns: Callable[[Any], Any],
) -> Inference:
    """`problem` is at `rows.design(columns)`. Its Hessian is computed here if the solution has none."""
    design, criterion = problem.design, problem.criterion
    log_odds = not isinstance(criterion, Margin) or criterion.loss.score_is_log_odds
    origin: Floats = np.zeros(design.columns)
    hessian, meat, freedom = None, None, np.inf
    exact = is_small(problem) or not problem.penalty
    if log_odds and solution.coef.size <= MOST_COEFFICIENTS:
        moved, origin = centred(problem)
        coef = move_origin(solution.coef, origin)
        hessian = hessian_near(moved, replace(solution, coef=coef), DRIFT)
        if hessian is None:
            size = ROWS_A_COEFFICIENT * coef.size
            basis = moved if has_thin_column(moved.design, size) else moved.sampled(size)
            hessian, exact = basis.hessian(coef), basis is moved
        meat, freedom = _meat(partial(_gradients, criterion, coef, origin, design.intercept, columns), rows)
    return Inference(
        hessian,
        origin,
        problem.penalty.diagonal(design.columns, design.width),
        separating,
        log_odds,
        penalised=bool(problem.penalty),
        one_sided=isinstance(criterion, Margin)
        and not criterion.loss.has_link
        and _one_sided(problem, solution),
        exact=exact,
        meat=meat,
        degrees_of_freedom=freedom,
    )


def _meat(
    gradients: Callable[[Dataset[Any]], Floats], rows: Dataset[Any] | StreamedDataset[Any]
) -> tuple[Floats | None, float]:
    """With its degrees of freedom. There is none for rows that are independent and matter equally."""

    def of_batch(batch: Dataset[Any]) -> tuple[Any]:
        parts = [slice(None)] if batch.group is not None else row_blocks(len(batch), _ROWS_AT_ONCE)
        return (sum(covariance(part, gradients(part)) for part in map(batch.take, parts) if len(part)),)

    if isinstance(rows, StreamedDataset):
        weighted = rows.totals.squares * rows.cases > (1 + 1e-9) * rows.totals.mass.sum() ** 2
        return rows.batches.total(of_batch)[0] / rows.weight_unit**2 if weighted else None, np.inf
    if rows.group is None and (rows.weight is None or not np.ptp(rows.weight)):
        return None, np.inf
    units = rows.effective_size if rows.group is None else len(np.unique(rows.group))
    return of_batch(rows)[0] / rows.weight_unit**2, max(units - 1, 1)


def _gradients(
    criterion: Any,
    coef: Floats,
    origin: Floats,
    intercept: bool,
    columns: Callable[[Any], Any],
    rows: Dataset[Any],
) -> Floats:
    """(rows, coefficients): of each row's own loss."""
    x = columns(rows.features)
    block = Block((x.toarray() if is_sparse(x) else to_numpy(x)) - origin, rows.labels, None, intercept)
    slopes = np.atleast_2d(criterion.value_and_slopes(block, block.scores(coef))[1])
    return np.hstack([block.scaled(own) for own in slopes])


def _one_sided(problem: Problem, solution: Solution) -> bool:
    scores = problem.design.probe.scores(solution.coef)
    return bool((scores >= 0).all() or (scores < 0).all())
