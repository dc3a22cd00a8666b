"""Parquet files, through Arrow, whose reader can start at any row group and so share a file among workers."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from json import JSONDecodeError
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from oddsmith.errors import InputError
from oddsmith.tables import arrow
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.readers.file import File
from oddsmith.tables.readers.frames import from_arrow
from oddsmith.tables.readers.header import check_width
from oddsmith.tables.table import Table

RUN_CELLS = 1 << 23  # about as many as one task of a cluster should read


@dataclass(frozen=True)
class Run:
    """Consecutive row groups."""

    groups: range
    first_row: int


def batches(
    file: File,
    options: ReadOptions,
    wanted: Sequence[str] = (),
    only: Sequence[str] | None = None,
    run: Run | None = None,
) -> Iterator[Table]:
    """At least the columns `only`, in the file's own spelling, and the rows of `run`; by default all."""
    with _opened(file) as parquet:
        schema = parquet.schema_arrow
        # Arrow selects by name, so it cannot tell a repeated one, and takes a dot for the field of a record.
        plain = len(set(schema.names)) == len(schema) and not any("." in name for name in only or ())
        names = sorted({*only} & {*schema.names}) if only and plain else None
        rows = options.batch_rows(len(names or ()) or _values_a_row(parquet.metadata))
        for batch in parquet.iter_batches(rows, run and run.groups, names or None):
            yield _table(batch.replace_schema_metadata(schema.metadata), file, options)


def layout(file: File, options: ReadOptions) -> tuple[Table, list[Run], int]:
    """From the footer alone: the columns with no rows in them, the runs, and the number of rows."""
    with _opened(file) as parquet:
        schema, footer = parquet.schema_arrow, parquet.metadata
        starts = np.cumsum([0, *(footer.row_group(i).num_rows for i in range(footer.num_row_groups))])
    firsts = np.unique(starts[:-1] * len(schema) // RUN_CELLS, return_index=True)[1].tolist()
    ends = [*firsts[1:], len(starts) - 1]
    runs = [Run(range(first, end), int(starts[first]) + 1) for first, end in zip(firsts, ends, strict=False)]
    empty = pa.RecordBatch.from_arrays([pa.nulls(0, field.type) for field in schema], schema=schema)
    return _table(empty, file, options), runs, int(starts[-1])


def _values_a_row(footer: Any) -> int:
    """A column of lists, such as embeddings, counts for as many as a list holds."""
    if not footer.num_row_groups:
        return 0
    group = footer.row_group(0)
    return int(sum(group.column(i).num_values for i in range(group.num_columns)) // max(group.num_rows, 1))


@contextmanager
def _opened(file: File) -> Iterator[Any]:
    from pyarrow.parquet import ParquetFile

    try:
        with (
            pa.OSFile(str(file.path)) as source,
            ParquetFile(
                source,
                pre_buffer=False,  # page by page, so that a row group of any size fits in memory
                buffer_size=1 << 16,
                coerce_int96_timestamp_unit="us",  # nanoseconds reach only from 1677 to 2262
                page_checksum_verification=True,
            ) as parquet,
        ):
            check_width(len(parquet.schema_arrow), str(file))
            yield parquet
    except pa.ArrowNotImplementedError as error:
        raise InputError(f"Cannot read {file} ({error}). Save that column with another type.") from error
    except (pa.ArrowException, OSError, UnicodeError, JSONDecodeError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"Cannot read {file} as Parquet ({cause}). If it is cut off or damaged, copy it again."
        ) from error


def _table(batch: pa.RecordBatch, file: File, options: ReadOptions) -> Table:
    """A partitioned folder keeps some columns in its folders' names, as in year=2024."""
    table = from_arrow(batch, options.notation)
    columns = dict(table.columns)
    for name, _, value in (folder.partition("=") for folder in file.path.parent.parts if "=" in folder[1:]):
        cell = "" if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        columns.setdefault(unquote(name), pa.repeat(arrow.from_texts([cell])[0], len(batch)))
    return replace(table, columns=columns, source=str(file))
