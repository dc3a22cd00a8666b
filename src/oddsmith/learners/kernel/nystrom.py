"""From rows and a kernel to a linear problem: which rows are centres, and in what basis they are used.

With every row a centre it is exact. With a sample it is the Nystrom method, solved where it can be in
the centres' own basis, as in FALKON (Rudi, Carratino and Rosasco 2017).
"""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from oddsmith.arrays import Array, Floats, Ints, to_device_of, to_numpy
from oddsmith.design import ArrayDesign, Design, KernelDesign
from oddsmith.errors import InputError
from oddsmith.kernels import Expansion, Kernel, expand
from oddsmith.threads import row_blocks

EXACT_ROWS = 2000
POOL = 4  # rows drawn for each first centre; the others are candidates for any that are added
PRECISE_WORK = 2e9  # rows * centres**2 up to which float64 throughout is cheap
REDUNDANT_PRECISE, REDUNDANT = 1e-13, 1e-5  # the share of a centre's value that others must leave unexplained
DELICATE = 2e5  # C over the least such share, past which float32 fails in the centres' basis


@dataclass(frozen=True)
class Expanded:
    design: Design
    kept: Ints  # the centres that add something to the others
    between: Floats  # the kernel among the centres
    whitener: Floats | None  # from the design's coefficients to the centres', if the basis is orthonormal
    precise: bool
    start: Floats | None  # the design's coefficients that score most like those given for all the centres

    @property
    def ridge(self) -> float | Floats:
        return self.between if self.whitener is None else 1.0

    def on_centers(self, coef: Floats) -> Floats:
        return coef if self.whitener is None else self.whitener @ coef


def expanded(
    design: Design, kernel: Kernel, centers: Any, memory: int, C: float | None, start: Floats | None = None
) -> Expanded:
    """In the centres' basis, a weak penalty on similar centres calls for large coefficients that cancel,
    and float32 cannot follow. Such fits repay an orthonormal basis, and so do those that take many
    steps, for which `C` is None.
    """
    from scipy.linalg import lapack

    between = to_numpy(expand(kernel.against(centers), centers))
    precise = design.rows * len(between) ** 2 <= PRECISE_WORK or design.rows <= 2 * len(between)
    kept, root = independent(between, REDUNDANT_PRECISE if precise else REDUNDANT)
    at_kept = None if start is None else start[..., :-1] @ between[:, kept]
    centers, between = centers[kept], between[np.ix_(kept, kept)]
    storable = design.resident and design.rows * len(kept) * (8 if precise else 4) <= memory
    delicate = precise or C is None or DELICATE * (root[-1, -1] / root[0, 0]) ** 2 < C
    expansion, whitener = kernel.against(centers, single=not precise and (storable or not delicate)), None
    if storable and delicate:
        whitener = lapack.dtrtri(root, lower=True)[0].T
        expansion = _whitened(expansion, to_device_of(centers, whitener, expansion(centers[:1]).dtype))
    features: Design = KernelDesign(design, expansion, len(kept))
    if storable:
        rows = features.sample(design.rows)
        features = ArrayDesign(rows.x, rows.labels, rows.weight, rows.intercept)
    if start is not None and at_kept is not None:
        moved = lapack.dpotrs(root, at_kept.T, lower=True)[0].T if whitener is None else at_kept @ whitener
        start = np.concatenate([moved, start[..., -1:]], axis=-1)
    return Expanded(features, kept, between, whitener, precise, start)


def _bytes_per_pair(design: Design) -> int:
    """Of centres, for the kernel, Hessians and their factors."""
    classes = len(design.class_counts)
    return 8 * (5 if classes == 2 else 3 + 3 * classes)


def can_double(design: Design, count: int, memory: int) -> bool:
    """Whether there are rows enough to choose as many centres again, and room to keep their values."""
    needed = max(
        4 * design.rows * 2 * count, _bytes_per_pair(design) * (2 * count) ** 2, 24 * (POOL * count) ** 2
    )
    return design.resident and design.rows >= 2 * POOL * count and needed <= memory


def center_count(design: Design, wanted: int | str, memory: int) -> int:
    bytes_per_pair = _bytes_per_pair(design)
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


def sample_centers(design: Design, count: int, seed: int) -> Any:
    """A sample is in random order, so that its first rows are one too.

    Rare classes get more than their share, since the boundary runs close to their rows.
    """
    rows = design.sample(design.rows if design.rows < 3 * count else 2 * count + 20)
    weighed = np.arange(len(rows)) if rows.weight is None else np.flatnonzero(to_numpy(rows.weight))
    if len(weighed) < count and len(rows) < design.rows:
        rows = design.gather(lambda block: block.take(block.weighted(1) > 0))
        weighed = np.arange(len(rows))
    chosen = weighed if count == design.rows else np.random.default_rng(seed).permutation(weighed)[:count]
    return rows.take(chosen).widened().x


def independent(between: Floats, redundant: float) -> tuple[Ints, Floats]:
    """The centres that add something to the others, by pivoted Cholesky, and their matrix's factor."""
    from scipy.linalg import lapack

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


def _whitened(expansion: Expansion, whitener: Array) -> Expansion:
    """The whitener is upper triangular, so panels of it, last first, skip most zeros and work in place."""
    panels = row_blocks(len(whitener), 256)[::-1]

    def whitened(x: Any) -> Array:
        values = expansion(x)
        for panel in panels:
            values[:, panel] = values[:, : panel.stop] @ whitener[: panel.stop, panel]
        return values

    return whitened
