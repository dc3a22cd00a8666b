"""A kernel model: scores are a weighted sum of the kernel's values with some training rows, the centres.

With every row a centre it is exact; with a sample it is the Nystrom method, solved where it can be in
the centres' own basis, as in FALKON (Rudi, Carratino and Rosasco 2017). Either way it is a linear
problem for `fit_design`.
"""

import math
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy.linalg import lapack

from oddsmith import losses
from oddsmith.arrays import Array, Floats, Ints, beside, is_sparse, to_numpy
from oddsmith.design import ArrayDesign, Block, Design, KernelDesign
from oddsmith.errors import InputError
from oddsmith.kernels import Expansion, Kernel, expand
from oddsmith.kernels.base import Gamma
from oddsmith.learners.linear import LinearFit, fit_design
from oddsmith.progress import announce
from oddsmith.solvers.smooth import check_finite
from oddsmith.threads import row_blocks

MEMORY = 2_000_000_000  # bytes
EXACT_ROWS = 2000
PRECISE_WORK = 2e9  # rows * centres**2 up to which float64 throughout is cheap
REDUNDANT = {
    True: 1e-13,
    False: 1e-5,
}  # in float64 and float32: a centre's value that others leave unexplained
DELICATE = 2e5
GAMMA_STRIDE, GAMMA_ROWS, GAMMA_CENTERS = 3.0, 5000, 400


@dataclass(frozen=True)
class KernelFit:
    """Scores are `kernel(x, centers) @ coef + linear.intercept`."""

    kernel: Kernel
    centers: Any
    coef: Floats
    linear: LinearFit


def fit_kernel(
    design: Design,
    kernel: Kernel,
    *,
    gamma: Any = "scale",
    n_centers: int | str = "auto",
    centers: Any = None,
    memory: int = MEMORY,
    seed: int = 0,
    **options: Any,
) -> KernelFit:
    """`gamma` serves wherever the kernel leaves it open. `centers`, if given, replaces the sample of
    `n_centers` rows. `options` are those of `fit_design`.
    """
    check_finite(design)
    kernel = _with_gamma(design, kernel, gamma, options.get("loss", "logistic"))
    if centers is None:
        centers = _sample_centers(design, _center_count(design, n_centers, memory), seed)
    between = to_numpy(expand(kernel.against(centers), centers))
    precise = design.rows * len(between) ** 2 <= PRECISE_WORK or design.rows <= 2 * len(between)
    kept, root = _independent(between, REDUNDANT[precise])
    centers, storable = (
        centers[kept],
        design.resident and design.rows * len(kept) * (8 if precise else 4) <= memory,
    )
    delicate = precise or len(design.class_counts) > 2 or _is_delicate(root, **options)
    expansion, whitener = kernel.against(centers, single=not precise and (storable or not delicate)), None
    if storable and delicate:
        whitener = lapack.dtrtri(root, lower=True)[0].T
        expansion = _whitened(expansion, beside(centers, whitener, expansion(centers[:1]).dtype))
    features: Design = KernelDesign(design, expansion, len(kept))
    if storable:
        rows = features.sample(design.rows)
        features = ArrayDesign(rows.x, rows.labels, rows.weight, rows.intercept)
    ridge = between[np.ix_(kept, kept)] if whitener is None else 1.0
    options.setdefault("guess", 10 / (between.diagonal().mean() or 1.0))  # scores of about three units
    fit = fit_design(features, ridge=ridge, tolerance=_tolerance(design, precise, **options), **options)
    return KernelFit(kernel, centers, fit.coef if whitener is None else whitener @ fit.coef, fit)


def _is_delicate(root: Floats, C: float | str = 1.0, loss: Any = "logistic", **_: Any) -> bool:
    """In the centres' basis, a weak penalty on similar centres calls for large coefficients that cancel,
    and float32 cannot follow. Such fits, and those that take many steps, repay an orthonormal basis.
    """
    weakest = (root[-1, -1] / root[0, 0]) ** 2
    return not isinstance(C, Real) or DELICATE * weakest < C or bool(losses.get(loss).kinks)


def _tolerance(design: Design, precise: bool, loss: Any = "logistic", **_: Any) -> float | None:
    """The choice of centres moves a sampled model's objective far more than these."""
    if losses.get(loss).kinks:
        return 1e-10 if design.rows <= EXACT_ROWS else 1e-4
    return None if precise else 1e-6


def _whitened(expansion: Expansion, whitener: Array) -> Expansion:
    """The whitener is upper triangular, so panels of it, last first, skip most zeros and work in place."""
    panels = row_blocks(len(whitener), 256)[::-1]

    def whitened(x: Any) -> Array:
        values = expansion(x)
        for panel in panels:
            values[:, panel] = values[:, : panel.stop] @ whitener[: panel.stop, panel]
        return values

    return whitened


def _center_count(design: Design, wanted: int | str, memory: int) -> int:
    classes = len(design.class_counts)
    bytes_per_pair = 8 * (5 if classes == 2 else 3 + 3 * classes)  # the kernel, Hessians and their factors
    affordable = math.isqrt(memory // bytes_per_pair)
    if wanted == "auto":
        usual = (
            design.rows if design.rows <= EXACT_ROWS else min(max(1000, 5 * math.isqrt(design.rows)), 2000)
        )
        wanted = min(usual, max(affordable, 50))
    if not isinstance(wanted, Integral) or wanted < 1:
        raise InputError(f"n_centers must be a positive whole number or 'auto', not {wanted!r}.")
    count = min(int(wanted), design.rows)
    if count > affordable:
        raise InputError(
            f"{count:,} centres need about {count**2 * bytes_per_pair / 1e9:.2g} GB; the memory budget is "
            f"{memory / 1e9:.2g} GB. Use at most {affordable:,} centres, or raise the budget."
        )
    return count


def _sample_centers(design: Design, count: int, seed: int) -> Any:
    """Rare classes get more than their share, since the boundary runs close to their rows."""
    rows = design.sample(design.rows if design.rows < 3 * count else 2 * count + 20)
    weighed = np.arange(len(rows)) if rows.weight is None else np.flatnonzero(to_numpy(rows.weight))
    if len(weighed) < count and len(rows) < design.rows:
        rows = design.gather(lambda block: block.take(block.weighted(1) > 0))
        weighed = np.arange(len(rows))
    return rows.widened().x[np.sort(np.random.default_rng(seed).permutation(weighed)[:count])]


def _independent(between: Floats, redundant: float) -> tuple[Ints, Floats]:
    """The centres that add something to the others, by pivoted Cholesky, and their matrix's factor."""
    if not np.isfinite(between).all():
        raise InputError("The kernel has values that are NaN or infinite. Rescale X, or use a smaller gamma.")
    size = np.abs(between).max()
    if size == 0:
        return np.zeros(1, np.intp), np.ones((1, 1))
    if np.abs(between - between.T).max() > 1e-5 * size:
        raise InputError("The kernel matrix is not symmetric. Give one value for each pair of training rows.")
    # Values rounded to float32 are a kernel only to that precision.
    for floor in (redundant, 1e-5):
        factor, order, rank, _ = lapack.dpstrf(between, tol=floor * size, lower=True)
        root, (kept, rest) = np.tril(factor[:, :rank]), np.split(order - 1, [rank])
        unexplained = between[np.ix_(rest, rest)] - root[rank:] @ root[rank:].T
        if rank and np.abs(unexplained).max(initial=0.0) <= 100 * floor * size:
            return kept, root[:rank]
    raise InputError(
        "The kernel matrix is not positive semi-definite, so the objective has no minimum. "
        "Use a true kernel, or set the matrix's negative eigenvalues to zero."
    )


def _with_gamma(design: Design, kernel: Kernel, gamma: Any, loss: Any) -> Kernel:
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
        options = {"n_centers": GAMMA_CENTERS, "loss": loss, "C": "auto", "held_out": False}
        return fit_kernel(ArrayDesign.of(rows), scaled(strides), **options).linear.held_out_loss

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
        weight = block.weighted(beside(block.x, np.ones(len(block))))
        return block.column_sums(weight), block.column_sums(weight, squared=True)

    sums, squares = design.total(moments)
    return np.maximum(squares[:-1] / sums[-1] - (sums[:-1] / sums[-1]) ** 2, 0.0)
