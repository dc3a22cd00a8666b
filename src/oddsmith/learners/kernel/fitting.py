"""A kernel model: scores are a weighted sum of the kernel's values with some training rows, the centres."""

import math
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from oddsmith import losses
from oddsmith.arrays import Floats, Folds, Ints, is_sparse, to_device_of
from oddsmith.data.folds import make_folds
from oddsmith.design import ArrayDesign, Block, Design
from oddsmith.errors import InputError
from oddsmith.kernels import Kernel
from oddsmith.kernels.base import Gamma
from oddsmith.learners.base import ONE_FOLD
from oddsmith.learners.fitting import LinearFit, fit_design
from oddsmith.learners.kernel.greedy import best_additions, cost_of_halving
from oddsmith.learners.kernel.nystrom import (
    EXACT_ROWS,
    POOL,
    can_double,
    center_count,
    expanded,
    sample_centers,
)
from oddsmith.progress import announce
from oddsmith.solvers.smooth import check_finite

MEMORY = 2_000_000_000  # bytes
# The share of the objective that halving the centres must cost before they are doubled. On synthetic
# boundaries a random doubling gained 0.3 points of accuracy at 0.017, 0.75 at 0.028 and 1.7 at 0.041.
WORTH_DOUBLING = 0.02
GAMMA_STRIDE, GAMMA_ROWS, GAMMA_CENTERS = 3.0, 5000, 400


@dataclass(frozen=True)
class KernelFit:
    """Scores are `kernel(x, centers) @ coef + linear.intercept`."""

    kernel: Kernel
    centers: Any
    kept: Ints  # their places among those that were offered
    coef: Floats
    linear: LinearFit


def fit_kernel(
    design: Design,
    kernel: Kernel,
    *,
    loss: Any = "logistic",
    C: float | str = 1.0,
    gamma: Any = "scale",
    n_centers: int | str = "auto",
    memory: int = MEMORY,
    seed: int = 0,
    pairs: bool = False,
) -> KernelFit:
    """On a sample of the rows as centres. `gamma` serves wherever the kernel leaves it open."""
    check_finite(design)
    kernel = _with_gamma(design, kernel, gamma, loss, pairs)
    count = center_count(design, n_centers, memory)
    may_grow = n_centers == "auto" and math.inf != C and can_double(design, count, memory)
    pool = sample_centers(design, POOL * count if may_grow else count, seed)
    fitted = partial(fit_on_centers, design, kernel, memory=memory, loss=loss, held_out=False, pairs=pairs)
    fit = fitted(pool[:count], C=C, folds=_tuning_folds(design) if C == "auto" else None)
    if pool.shape[0] <= count or not _needs_more_centers(fit):
        return fit
    announce("Adding centres")
    places = np.append(np.arange(count), best_additions(design, kernel, fit.linear, pool, count, count))
    start = np.zeros((*fit.coef.shape[1:], len(places) + 1))
    start[..., fit.kept], start[..., -1] = fit.coef.T, fit.linear.intercept
    return fitted(pool[places], C=fit.linear.C, start=start)


def _tuning_folds(design: Design) -> Folds | None:
    """Leaving out one row at a time costs a Hessian of all rows for each C, which one large fold does not."""
    return make_folds(design.per_row(lambda block: block.labels)) if design.rows >= ONE_FOLD else None


def _needs_more_centers(fit: KernelFit) -> bool:
    as_drawn = np.argsort(fit.kept)
    cost = cost_of_halving(fit.kernel, fit.centers[as_drawn], fit.coef[as_drawn])
    return cost > WORTH_DOUBLING * fit.linear.solution.objective


def fit_on_centers(
    design: Design,
    kernel: Kernel,
    centers: Any,
    memory: int,
    *,
    loss: Any,
    C: float | str,
    start: Floats | None = None,
    **options: Any,
) -> KernelFit:
    """The `options` are those of `fit_design`, and `start` has a coefficient for each centre."""
    kinked = bool(losses.get_binary(loss).kinks)
    few_steps = isinstance(C, Real) and not kinked and len(design.class_counts) == 2
    rows = expanded(design, kernel, centers, memory, float(C) if few_steps else None, start)
    # The choice of centres moves a sampled model's objective far more than its tolerance does.
    exactly, roughly = (1e-10, 1e-4) if kinked else (None, 1e-6)
    defaults: dict[str, Any] = {
        "guess": 10 / (rows.between.diagonal().mean() or 1.0),  # scores of about three units
        "tolerance": exactly if (design.rows <= EXACT_ROWS if kinked else rows.precise) else roughly,
    }
    fit = fit_design(rows.design, loss=loss, C=C, ridge=rows.ridge, start=rows.start, **defaults | options)
    return KernelFit(kernel, centers[rows.kept], rows.kept, rows.on_centers(fit.coef), fit)


def _with_gamma(design: Design, kernel: Kernel, gamma: Any, loss: Any, pairs: bool) -> Kernel:
    if not isinstance(gamma, str):
        given: Gamma = np.asarray(gamma).tolist()
        return kernel.completed(lambda _: given)
    if gamma not in ("scale", "auto"):
        raise InputError(f"gamma must be a number, one number a column, 'scale' or 'auto', not {gamma!r}.")
    variances = _variances(design)

    def scaled(strides: int) -> Kernel:
        return kernel.completed(lambda part: part.typical_gamma(variances) * GAMMA_STRIDE**strides)

    if gamma == "scale" or scaled(0) == scaled(1):
        return scaled(0)
    rows = design.sample(GAMMA_ROWS)
    if len(rows) < design.rows:
        rows = replace(rows, weight=rows.weight / rows.weight.mean())  # type: ignore[union-attr]

    def held_out_loss(strides: int) -> float:
        announce("Choosing the kernel's width")
        fit = fit_kernel(
            ArrayDesign.of(rows), scaled(strides), loss=loss, C="auto", n_centers=GAMMA_CENTERS, pairs=pairs
        )
        return fit.linear.held_out_loss

    best, lowest = 0, held_out_loss(0)
    for direction in (1, -1):
        while best * direction in range(8) and (tried := held_out_loss(best + direction)) < 0.999 * lowest:
            best, lowest = best + direction, tried
    return scaled(best)


def _variances(design: Design) -> Floats:
    """Weighted, and about a typical row, so that no offset costs digits."""
    probe = design.probe.widened().x
    origin = None if is_sparse(probe) else probe.mean(0)

    def moments(block: Block) -> tuple[Floats, Floats]:
        block = replace(block, x=block.x if origin is None else block.x - origin, intercept=True)
        weight = block.weighted(to_device_of(block.x, np.ones(len(block))))
        return block.column_sums(weight), block.column_sums(weight, squared=True)

    sums, squares = design.total(moments)
    return np.maximum(squares[:-1] / sums[-1] - (sums[:-1] / sums[-1]) ** 2, 0.0)
