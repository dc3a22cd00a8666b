"""The decorator for loops that cannot be array operations."""

from collections.abc import Callable
from typing import Any

from numba import njit

# Of fastmath, only fused multiply-add is wanted.
_OPTIONS = {"nogil": True, "fastmath": {"contract"}, "error_model": "numpy"}


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    """Compile `function` on first use, and keep it on disk if Numba finds a place that it can write to."""
    try:
        return njit(cache=True, **_OPTIONS | options)(function)
    except RuntimeError:
        return njit(**_OPTIONS | options)(function)
