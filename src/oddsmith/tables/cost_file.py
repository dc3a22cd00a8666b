"""A cost matrix in a file, read as any other table is."""

from contextlib import suppress
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from oddsmith.errors import InputError
from oddsmith.tables.options import ReadOptions

if TYPE_CHECKING:
    from oddsmith.tables.table import Table

MAX_BYTES = 16_000_000  # room for a thousand classes by a thousand actions


class CostFile(NamedTuple):
    source: str
    cells: list[list[Any]]  # the header, and then a row for each true class


def read_costs(costs: Any, reading: ReadOptions | None = None) -> Any:
    """`costs` as it is, unless it names a file. That shares the encoding and decimal mark of `reading`."""
    if not isinstance(costs, str | PathLike):
        return costs
    from oddsmith.tables.reading import files_of, read

    if sum(file.stat().st_size for file in files_of(costs)) > MAX_BYTES:
        raise InputError(f"The cost matrix {costs} is past the limit of 16 MB. Check the name.")
    table = read(costs, reading and ReadOptions(encoding=reading.encoding, decimal=reading.decimal))
    first, *others = table.names
    actions = [name for name in others if table.columns[name].null_count < len(table)]
    columns = [table.groups(first).tolist(), *(_costs(table, name) for name in actions)]
    return CostFile(str(costs), [[first, *actions], *map(list, zip(*columns, strict=True))])


def _costs(table: "Table", name: str) -> list[Any]:
    """Numbers. If some cells are not, those that start with a letter are the names of columns."""
    with suppress(InputError):
        return table.numbers(name).tolist()
    texts, index = table.distinct(name)
    cells: list[Any] = [texts[place].strip() for place in index]
    numeric = np.flatnonzero([not (cell[:1].isalpha() or cell[:1] == "_") for cell in cells])
    for row, number in zip(numeric, table.take(numeric).numbers(name).tolist(), strict=True):
        cells[row] = number
    return cells


def cost_column(table: "Table", name: str) -> str:
    """The column that a cost names, with an error that also suits a mistyped number."""
    try:
        return table.find(name)
    except InputError as error:
        raise InputError(
            f"The cost {name[:40]!r} is not a number, so it must name a column. {error}"
        ) from None
