"""A kernel model: scores are a weighted sum of the kernel's values with some training rows, the centres."""

from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from oddsmith import losses
from oddsmith.arrays import Floats, Ints, is_sparse, to_device_of, to_numpy
from oddsmith.design import ArrayDesign, Block, Design
from oddsmith.errors import InputError
from oddsmith.kernels import Kernel, expand
from oddsmith.kernels.base import Gamma
from oddsmith.learners.fitting import LinearFit, fit_design
from oddsmith.learners.kernel.nystrom import (
    EXACT_ROWS,
    REDUNDANT,
    center_counts,
    expanded,
    independent,
    sample_centers,
)
from oddsmith.progress import announce
from oddsmith.solvers.smooth import check_finite

MEMORY = 2_000_000_000  # bytes
# The share of the objective that halving the centres must cost before they are doubled. On synthetic
# boundaries a doubling gained 0.3 points of accuracy at 0.017, 0.75 at 0.028 and 1.7 at 0.041.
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
    first, *doublings = center_counts(design, n_centers, memory)
    centers = sample_centers(design, max([first, *doublings]), seed)
    fitted = partial(fit_on_centers, design, kernel, memory=memory, loss=loss, held_out=False, pairs=pairs)
    fit = fitted(centers[:first], C=C)
    for count in doublings:
        if count > centers.shape[0] or _cost_of_halving(fit) < WORTH_DOUBLING * fit.linear.solution.objective:
            break
        announce(f"Fitting {count:,} centres")
        start = np.zeros((*fit.coef.shape[1:], count + 1))
        start[..., fit.kept], start[..., -1] = fit.coef.T, fit.linear.intercept
        fit = fitted(centers[:count], C=fit.linear.C, start=start)
    return fit


def _cost_of_halving(fit: KernelFit) -> float:
    """The least that the objective would rise if a random half of the centres were taken away.

    The penalty is strongly convex, so that is half the squared norm of what the others cannot span.
    """
    from scipy.linalg import solve_triangular

    between = to_numpy(expand(fit.kernel.against(fit.centers), fit.centers))
    half, values = np.argsort(fit.kept)[: (len(fit.kept) + 1) // 2], between @ fit.coef
    places, root = independent(between[np.ix_(half, half)], REDUNDANT)
    spanned = solve_triangular(root, values[half[places]], lower=True)
    return float(np.vdot(fit.coef, values) - np.vdot(spanned, spanned)) / 2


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
