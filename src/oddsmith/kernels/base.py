"""What a kernel is, and its values and scores for many rows, a block at a time."""

from collections.abc import Callable
from typing import Any, Self

import msgspec
import numpy as np

from oddsmith.arrays import Array, Floats, is_sparse, is_tensor, namespace, to_device_of
from oddsmith.threads import parallel_map, row_blocks

Expansion = Callable[[Any], Array]  # from rows to their kernel values with each centre
Gamma = float | list[float]

BLOCK_CELLS = 1 << 20  # so that the distances and the exponential meet a block in cache
DEVICE_BLOCK_CELLS = 1 << 27
LOOPED_CELLS = 400_000  # under half a block, and more than a few hundred rows have


class Kernel(msgspec.Struct, frozen=True, tag_field="kernel", tag=str.lower, forbid_unknown_fields=True):
    """`gamma` multiplies each column's part of the distance or product: one number, or one a column."""

    def against(self, centers: Any, single: bool = False) -> Expansion:
        """Do the centres' share of the work once. `single` allows values in float32."""
        raise NotImplementedError

    def __call__(self, rows: Any, centers: Any) -> Array:
        rows, centers = (x if is_sparse(x) or is_tensor(x) else np.asarray(x, float) for x in (rows, centers))
        return self.against(centers)(rows)

    def completed(self, gamma_for: Callable[["Kernel"], Gamma]) -> Self:
        """This kernel, with `gamma_for` asked for any gamma that was left open."""
        if getattr(self, "gamma", 1.0) is not None:
            return self
        return msgspec.structs.replace(self, gamma=gamma_for(self))

    def typical_gamma(self, variances: Floats) -> float:
        """The gamma at which two typical rows are neither the same nor strangers."""
        return 1 / (float(variances.sum()) or 1.0)

    def __add__(self, other: "Kernel") -> "Kernel":
        from oddsmith.kernels.catalogue import Sum

        return Sum([self, other])  # type: ignore[list-item]


def is_worth_looping(x: Any, cells: int) -> bool:
    """Whether a block of so many values goes to `loops`. Loading Numba takes longer than a small job does."""
    return cells >= LOOPED_CELLS and isinstance(x, np.ndarray)


def blocks_of(x: Any, centers: int) -> list[slice]:
    on_device = is_tensor(x) and x.device.type != "cpu"
    return row_blocks(
        x.shape[0], max(64, (DEVICE_BLOCK_CELLS if on_device else BLOCK_CELLS) // max(centers, 1))
    )


def expand(expansion: Expansion, x: Any) -> Array:
    """All of the rows' values, built in place by blocks."""
    first = expansion(x[:1])
    values = namespace(first).empty((x.shape[0], first.shape[1]), dtype=first.dtype, device=first.device)

    def fill(rows: slice) -> None:
        values[rows] = expansion(x[rows])

    parallel_map(fill, blocks_of(x, first.shape[1]))
    return values


def kernel_scores(expansion: Expansion, x: Any, coef: Floats) -> Array:
    """`expand(expansion, x) @ coef`, in the memory of one block a thread."""
    coef = to_device_of(x, coef)
    if x.shape[0] * len(coef) <= BLOCK_CELLS:
        return expansion(x) @ coef
    return namespace(x).concat(parallel_map(lambda rows: expansion(x[rows]) @ coef, blocks_of(x, len(coef))))
