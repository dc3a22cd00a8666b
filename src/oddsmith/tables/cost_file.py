"""A cost matrix in a file, read as any other table is."""

from os import PathLike
from typing import Any, NamedTuple

from oddsmith.errors import InputError
from oddsmith.tables.options import ReadOptions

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
    columns = [table.groups(first).tolist(), *(table.numbers(name).tolist() for name in actions)]
    return CostFile(str(costs), [[first, *actions], *map(list, zip(*columns, strict=True))])
