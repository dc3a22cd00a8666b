"""From whatever a user has to a `Table`: whole, or batch by batch in bounded memory."""

import glob
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pyarrow as pa

from oddsmith.errors import InputError
from oddsmith.files import FilePath
from oddsmith.metrics.labels import listing
from oddsmith.tables import arrow, delimited, duck, svmlight, workbook
from oddsmith.tables.frames import from_memory
from oddsmith.tables.header import check_width
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.table import Table

PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
SVMLIGHT = (".svm", ".svmlight", ".libsvm")

Reader = Callable[[Path, ReadOptions, Sequence[str]], Iterator[Table]]


def read(data: Any, options: ReadOptions | None = None, *, wanted: Sequence[str | None] = ()) -> Table:
    """A file, a glob, a folder of Parquet files, a frame, an array, a list or a dict, as one table.

    `wanted` names columns that the table should have. They pick out the sheet and the header row.
    """
    first, *others = parts = list(batches(data, options, wanted=wanted))
    if not others:
        return first
    return replace(
        first,
        columns={name: _joined([part.columns[name] for part in parts], name) for name in first.columns},
        rows=sum(map(len, parts)),
        source=str(data),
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
        row = 1
        for table in _reader(path)(path, options, [name for name in wanted if name]):
            if len(table):
                first = table if first is None else first
                yield replace(_aligned(table, first), first_row=row)
                row += len(table)
    if first is None:
        raise InputError(f"{data} has no rows. Export it again.")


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


def _reader(path: Path) -> Reader:
    readers: dict[tuple[str, ...], Reader] = {
        PARQUET: _parquet,
        WORKBOOKS: workbook.batches,
        SVMLIGHT: svmlight.batches,
    }
    return next((reader for kinds, reader in readers.items() if suffix(path) in kinds), delimited.batches)


def _parquet(path: Path, options: ReadOptions, wanted: Sequence[str]) -> Iterator[Table]:
    try:
        for batch in duck.scan("read_parquet", path):
            check_width(batch.num_columns, str(path))
            columns = dict(zip(batch.column_names, map(arrow.flat, batch.columns), strict=True))
            yield Table(columns, len(batch), str(path), notation=options.notation)
    except duck.Unreadable as error:
        cause = str(error).splitlines()[0]
        raise InputError(
            f"Cannot read {path} as Parquet ({cause}). If it is cut off, copy it again."
        ) from error


def _aligned(table: Table, first: Table) -> Table:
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
