"""One module for each format that a scored table is written in."""

from oddsmith.tables.writers.extended import Extended
from oddsmith.tables.writers.registry import write

__all__ = ["Extended", "write"]
