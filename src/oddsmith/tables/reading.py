"""From whatever a user has to a `Table`: whole, or batch by batch in bounded memory."""

import glob
from collections.abc import Callable, Iterable, Iterator, Sequence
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
from oddsmith.tables.readers import delimited, parquet, svmlight, workbook
from oddsmith.tables.readers.frames import from_memory
from oddsmith.tables.table import Table

PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
SVMLIGHT = (".svm", ".svmlight", ".libsvm")

Reader = Callable[[Path, ReadOptions, Sequence[str]], Iterator[Table]]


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
        sparse=None if first.sparse is None else _stacked([part.sparse for part in parts]),
        originals={},
    )


def batches(
    data: Any, options: ReadOptions | None = None, *, wanted: Sequence[str | None] = ()
) -> Iterator[Table]:
    """The rows of `data` in order, in one or more tables with the same columns. Files must have a row."""
    options = options or ReadOptions()
    if not isinstance(data, str | PathLike):
        yield data if isinstance(data, Table) else from_memory(data, options.notation)
        return
    first = None
    for path in files_of(data):
        for table in numbered(reader(path)(path, options, [name for name in wanted if name])):
            first = table if first is None else first
            yield aligned(table, first)
    if first is None:
        raise InputError(f"{data} has no rows. Export it again.")


def numbered(tables: Iterable[Table], row: int = 1) -> Iterator[Table]:
    """Those of a file's batches that have rows, each knowing where it starts."""
    for table in filter(len, tables):
        yield replace(table, first_row=row)
        row += len(table)


def files_of(data: FilePath) -> list[Path]:
    """The files that a name, a glob or a folder of Parquet files stands for."""
    path = Path(data)
    try:
        if path.is_file():
            return [path]
        if path.is_dir():
            found = [file for file in path.rglob("*") if suffix(file) in PARQUET and file.name[0] not in "._"]
        elif path.exists():
            raise InputError(f"{data} is not a regular file. Save it to one first.")
        else:
            found = [Path(name) for name in glob.glob(str(data), recursive=True)]  # noqa: PTH207
    except OSError as error:
        raise InputError(f"Cannot read {str(data)[:200]}: {error.strerror}.") from error
    if not (files := sorted(file for file in found if file.is_file())):
        what = "There are no Parquet files in" if path.is_dir() else "There is no file"
        raise InputError(f"{what} {data}. Check the name and the folder.")
    return files


def suffix(path: FilePath) -> str:
    """What kind of table a file's name says that it is, whether or not it is gzipped."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def reader(path: Path) -> Reader:
    readers: dict[tuple[str, ...], Reader] = {
        PARQUET: parquet.batches,
        WORKBOOKS: workbook.batches,
        SVMLIGHT: svmlight.batches,
    }
    return next((reader for kinds, reader in readers.items() if suffix(path) in kinds), delimited.batches)


def aligned(table: Table, first: Table) -> Table:
    """With the columns of `first`, in their order and spelling."""
    if table.names == first.names:
        return table
    odd = [
        name for one, other in ((table, first), (first, table)) for name in one.names if not other.has(name)
    ]
    if odd:
        raise InputError(
            f"Only one of {first.source} and {table.source} has {listing(odd)}. "
            "Files that are read together need the same columns."
        )
    return replace(table, columns={name: table.columns[table.find(name)] for name in first.names})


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
