"""Parquet files, through Arrow, whose reader can start at any row group and so share a file among workers."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from oddsmith.errors import InputError
from oddsmith.tables import arrow
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.readers.header import check_width
from oddsmith.tables.table import Table

RUN_CELLS = 1 << 23  # about as many as one task of a cluster should read


@dataclass(frozen=True)
class Run:
    """Consecutive row groups."""

    groups: range
    first_row: int


def batches(
    path: Path,
    options: ReadOptions,
    wanted: Sequence[str] = (),
    only: Sequence[str] | None = None,
    run: Run | None = None,
) -> Iterator[Table]:
    """The columns `only`, in the file's own spelling, and the rows of `run`; by default all."""
    with _opened(path) as file:
        stored = file.schema_arrow.names
        # A name with a dot would also select the fields of a record.
        names = None if only is None or any("." in name for name in only) else sorted({*only} & {*stored})
        rows = options.batch_rows(len(names or stored))
        for batch in file.iter_batches(rows, run and run.groups, names or None):
            yield _table(batch, path, options)


def layout(path: Path, options: ReadOptions) -> tuple[Table, list[Run], int]:
    """From the footer alone: the columns with no rows in them, the runs, and the number of rows."""
    with _opened(path) as file:
        schema, footer = file.schema_arrow, file.metadata
        starts = np.cumsum([0, *(footer.row_group(i).num_rows for i in range(footer.num_row_groups))])
    firsts = np.unique(starts[:-1] * len(schema) // RUN_CELLS, return_index=True)[1].tolist()
    ends = [*firsts[1:], len(starts) - 1]
    runs = [Run(range(first, end), int(starts[first]) + 1) for first, end in zip(firsts, ends, strict=False)]
    empty = pa.RecordBatch.from_arrays([pa.nulls(0, field.type) for field in schema], schema.names)
    return _table(empty, path, options), runs, int(starts[-1])


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    from pyarrow.parquet import ParquetFile

    try:
        # Page by page, so that a row group of any size fits in memory.
        with (
            pa.OSFile(str(path)) as source,
            ParquetFile(source, pre_buffer=False, buffer_size=1 << 16) as file,
        ):
            names = file.schema_arrow.names
            check_width(len(names), str(path))
            if len(set(names)) < len(names):
                raise InputError(
                    f"{path} has two columns called {Counter(names).most_common(1)[0][0]!r}. Rename one."
                )
            yield file
    except (pa.ArrowException, OSError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(
            f"Cannot read {path} as Parquet ({cause}). If it is cut off, copy it again."
        ) from error


def _table(batch: pa.RecordBatch, path: Path, options: ReadOptions) -> Table:
    """A partitioned folder keeps some columns in its folders' names, as in year=2024."""
    columns = dict(zip(batch.schema.names, map(arrow.flat, batch.columns), strict=True))
    for name, _, value in (folder.partition("=") for folder in path.parent.parts if "=" in folder[1:]):
        cell = "" if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        columns.setdefault(unquote(name), pa.repeat(arrow.from_texts([cell])[0], len(batch)))
    return Table(columns, len(batch), str(path), notation=options.notation)
