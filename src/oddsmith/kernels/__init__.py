"""Kernels: how alike two rows are. Each is a small frozen value that saves to JSON."""

from oddsmith.kernels.base import Expansion, Kernel, expand, kernel_scores
from oddsmith.kernels.catalogue import (
    RBF,
    Function,
    Laplace,
    Linear,
    Matern,
    Polynomial,
    Precomputed,
    Saved,
    Sum,
    get,
)

__all__ = [
    "RBF",
    "Expansion",
    "Function",
    "Kernel",
    "Laplace",
    "Linear",
    "Matern",
    "Polynomial",
    "Precomputed",
    "Saved",
    "Sum",
    "expand",
    "get",
    "kernel_scores",
]
