"""Tables as people have them, in files or in memory, and the encoding of their columns as features."""

from typing import TYPE_CHECKING

from oddsmith.lazy import exports

if TYPE_CHECKING:
    from oddsmith.tables.cost_file import read_costs
    from oddsmith.tables.options import ReadOptions
    from oddsmith.tables.reading import batches, files_of, read
    from oddsmith.tables.table import Table

__all__ = ["ReadOptions", "Table", "batches", "files_of", "read", "read_costs"]

__getattr__ = exports(
    __name__,
    dict.fromkeys(__all__, "reading")
    | {"ReadOptions": "options", "Table": "table", "read_costs": "cost_file"},
)
