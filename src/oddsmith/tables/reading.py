"""From whatever a user has to a `Table`: whole, or batch by batch in bounded memory."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pyarrow as pa

from oddsmith.data.labels import listing
from oddsmith.errors import InputError
from oddsmith.files import FilePath
from oddsmith.tables import arrow
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.readers.file import File
from oddsmith.tables.readers.frames import from_memory
from oddsmith.tables.readers.listing import list_files
from oddsmith.tables.readers.nested import spread
from oddsmith.tables.readers.registry import reader_of
from oddsmith.tables.table import Table


def read(data: Any, options: ReadOptions | None = None, *, wanted: Sequence[str | None] = ()) -> Table:
    """A file, a glob, a folder of Parquet files, a frame, an array, a list or a dict, as one table.

    `wanted` names columns that the table should have. They pick out the sheet and the header row.
    """
    return joined(list(batches(data, options, wanted=wanted)), data)


def joined(parts: Sequence[Table], source: Any) -> Table:
    """Tables with the same columns, one below another."""
    first, *others = parts
    if not others:
        return first
    return replace(
        first,
        columns={name: _joined([part.columns[name] for part in parts], name) for name in first.columns},
        rows=sum(map(len, parts)),
        source=str(source) if isinstance(source, str | PathLike) else "the table",
        first_row=1,
        taken=None,
        block=None,
        first_index=others[-1].first_index,
        sparse=None if first.sparse is None else _stacked([part.sparse for part in parts]),
        originals={},
    )


def batches(
    data: Any, options: ReadOptions | None = None, *, wanted: Sequence[str | None] = ()
) -> Iterator[Table]:
    """The rows of `data` in order, in one or more tables with the same columns. Files must have a row."""
    options, names = options or ReadOptions(), [name for name in wanted if name]
    if isinstance(data, Table):
        yield data
        return
    if not isinstance(data, str | PathLike):
        yield conformed(from_memory(data, options.notation), names)
        return
    first = None
    for file in list_files(data):
        for table in file_batches(file, options, names, first):
            first = table if first is None else first
            yield table
    if first is None:
        raise InputError(f"{data} has no rows. Export it again.")


def file_batches(
    file: File, options: ReadOptions, wanted: Sequence[str], like: Table | None
) -> Iterator[Table]:
    """Those of one file, with the columns of `like`, or else of its own first batch."""
    for table in numbered(reader_of(file)(file, options, wanted)):
        table = conformed(table, wanted, like)
        like = table if like is None else like
        yield table


def numbered(tables: Iterable[Table], row: int = 1) -> Iterator[Table]:
    """Those of a file's batches that have rows, each knowing where it starts."""
    for table in filter(len, tables):
        yield replace(table, first_row=row, taken=None)
        row += len(table)


def files_of(data: FilePath) -> list[Path]:
    """The files that a name, a glob or a folder of Parquet files stands for."""
    return [file.path for file in list_files(data)]


def conformed(table: Table, wanted: Sequence[str], like: Table | None = None) -> Table:
    """With one value in each cell, and with the columns of `like` in their order and spelling."""
    table = spread(table, wanted, like)
    if table.repeats:
        for name in filter(table.has, wanted):
            refuse_repeated(
                table, [other for other in table.select([name]) if other == name or other not in wanted]
            )
    if like is None or table.names == like.names:
        return table
    odd = [name for one, other in ((table, like), (like, table)) for name in one.names if not other.has(name)]
    if odd := [name for name in odd if name not in table.index | like.index]:
        raise InputError(
            f"Only one of {like.source} and {table.source} has {listing(odd)}. "
            "Files that are read together need the same columns."
        )
    # pandas stores no index that only counts the rows, so one file may have an index where another has none.
    columns = {
        name: table.columns[table.find(name)] if table.has(name) else pa.nulls(len(table), column.type)
        for name, column in like.columns.items()
    }
    return replace(table, columns=columns, block=None)


def refuse_repeated(table: Table, names: Sequence[str]) -> None:
    """Where `names` were selected by a header that stands over different columns."""
    for name in names:
        if (first := table.repeats.get(name)) in names and not table.is_copy(name):
            raise InputError(f"{table.source} has two columns called {first!r}, and they differ. Rename one.")


def _joined(parts: list[pa.Array], name: str) -> pa.Array:
    if all(map(arrow.is_text, parts)) and sum(part.nbytes for part in parts) >= 2**31:
        parts = [part.cast(pa.large_string()) for part in parts]
    try:
        if len({part.type for part in parts}) == 1:
            return pa.concat_arrays(parts)
        tables = [pa.Table.from_arrays([part], [name]) for part in parts]
        return arrow.flat(pa.concat_tables(tables, promote_options="permissive").column(0))
    except pa.ArrowException as error:
        kinds = " and ".join(sorted({str(part.type) for part in parts}))
        raise InputError(f"Column {name!r} holds {kinds} in different files. Give it one type.") from error


def _stacked(parts: list[Any]) -> Any:
    from scipy.sparse import vstack

    width = max(part.shape[1] for part in parts)
    for part in parts:
        part.resize((part.shape[0], width))
    return vstack(parts, format="csr")
