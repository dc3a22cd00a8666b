"""A table that may be too large to read whole: files within a memory budget, or rows on a Dask cluster."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import count
from os import PathLike
from typing import Any

import numpy as np

from oddsmith.data.alignment import align
from oddsmith.design.chunks import aligned
from oddsmith.design.cluster import Cluster, is_dask
from oddsmith.design.stream import Items, Part, Stream
from oddsmith.errors import InputError
from oddsmith.tables import reading
from oddsmith.tables.budget import WORKING_BYTES, budget, rows_within
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.readers import parquet
from oddsmith.tables.readers.file import File, is_gzip
from oddsmith.tables.readers.frames import as_column, from_memory
from oddsmith.tables.readers.listing import list_files
from oddsmith.tables.readers.registry import PARQUET, format_of
from oddsmith.tables.table import Table

_TABLE = "the table"  # among the names of the columns beside it

Only = Sequence[str] | None  # the columns to read, as the first file spells them; None for all


@dataclass(frozen=True, eq=False)
class Source:
    """`remote` says that a cluster's workers are to read the files. `beside` has further Dask columns."""

    data: Any
    options: ReadOptions
    wanted: Sequence[str]
    memory: int
    remote: bool = False
    beside: Mapping[str, Any] = field(default_factory=dict)
    passes: Iterator[int] = field(default_factory=lambda: count(1))

    @classmethod
    def of(
        cls, data: Any, options: ReadOptions | None, wanted: Sequence[str], memory: Any, remote: bool = False
    ) -> "Source":
        if remote and not (data is None or is_dask(data) or isinstance(data, str | PathLike)):
            raise InputError("A scheduler needs files or a Dask frame. Leave it out for a table in memory.")
        if remote and isinstance(data, File):
            raise InputError(f"A scheduler's workers cannot read {data}. Save it to a file first.")
        options, memory = options or ReadOptions(), budget(memory)
        options = replace(options, batch_cells=min(options.batch_cells, max(memory // 500, 10_000)))
        return cls(data, options, wanted, memory, remote)

    @staticmethod
    def names_for(name: str, values: Any) -> list[str]:
        """A matrix beside the table gives a column for each of its own."""
        shape: Any = (
            values.shape if hasattr(values, "chunks") else () if is_dask(values) else np.shape(values)
        )
        return [f"{name}_{place}" for place in range(shape[1])] if len(shape) == 2 else [name]

    @property
    def name(self) -> str:
        return str(self.data) if self.in_files else "the table"

    @property
    def in_files(self) -> bool:
        return isinstance(self.data, str | PathLike)

    @property
    def in_dask(self) -> bool:
        return is_dask(self.data) or bool(self.beside)

    @property
    def on_cluster(self) -> bool:
        return self.in_dask or self.remote

    @cached_property
    def head(self) -> Table:
        """The first batch, or of Dask's rows only their columns."""
        if self.in_dask:
            head = _chunk_table(list(self._given), self.options, 0, *map(_no_rows, self._given.values()))
            return replace(head, source=self.name)
        return next(reading.batches(self.data, self.options, wanted=self.wanted))

    def fits(self, only: Only = None) -> bool:
        """Whether it is certain, without a pass over the rows, that they belong in this process's memory."""
        if self.on_cluster or not self.in_files:
            return not self.on_cluster
        files = list_files(self.data)
        if all(format_of(file) is PARQUET for file in files):
            return sum(parquet.layout(file, self.options)[2] for file in files) <= self.capacity(only)
        # A cell of text takes two bytes at least, and seldom compresses more than tenfold.
        cells = sum(file.path.stat().st_size * (5 if is_gzip(file) else 0.5) for file in files)
        return cells * WORKING_BYTES <= self.memory

    def capacity(self, only: Only = None) -> int:
        """How many rows can be worked on in memory."""
        return rows_within(self.memory, self.head.only(only), encoded=only is None)

    def read(self, only: Only = None) -> Table:
        if only is None or not self.in_files:
            return reading.read(self.data, self.options, wanted=self.wanted)
        return reading.joined([table for part in self._parts(only) for table in part()], self.name)

    def batches(self) -> Iterator[Table]:
        """Read by this process, and cut just as `tables` cuts them."""
        if self.in_dask:
            return self.tables().each(lambda table: table)
        if not self.remote:
            return reading.batches(self.data, self.options, wanted=self.wanted)
        return (table for part in replace(self, remote=False)._parts(None) for table in part())

    def tables(self, only: Only = None) -> Items:
        """The batches, which have at least the columns `only`."""
        if self.in_dask:
            return self._chunks
        if self.remote:
            return Cluster([(part,) for part in self._parts(only)], self.passes)
        at_once = self.memory // (WORKING_BYTES * self.options.batch_cells)
        return Stream(self._parts(only), max(2, at_once), passes=self.passes)

    @property
    def _given(self) -> Mapping[str, Any]:
        return self.beside if self.data is None else {_TABLE: self.data, **self.beside}

    @cached_property
    def _chunks(self) -> Items:
        table_of, size = partial(_chunk_table, list(self._given), self.options), self.options.batch_rows

        def batches(number: int, *chunks: Any) -> Iterator[Table]:
            table = table_of(number, *chunks)
            return table.batches(size(len(table.columns)))

        return Cluster.of_chunks(aligned(self._given), batches)

    def _parts(self, only: Only) -> list[Part]:
        if not self.in_files:
            return [partial(self.head.batches, self.options.batch_rows(len(self.head.columns)))]
        like = self.head.take(np.arange(0))
        parts: list[Part] = []
        for file in list_files(self.data):
            file = replace(file, path=file.path.absolute()) if self.remote else file  # a worker is elsewhere
            if format_of(file) is not PARQUET:
                parts.append(partial(_file_batches, file, self.options, self.wanted, like, only))
                continue
            stored, runs, _ = parquet.layout(file, self.options)
            # Columns that were spread from lists have no names in the file, so then it is read whole.
            whole = only is None or not all(map(stored.has, only))
            own = None if whole else list(map(stored.find, only or ()))
            read = partial(_run_batches, file, self.options, self.wanted, like, own, only)
            parts += [partial(read, run) for run in runs]
        return parts


def _file_batches(
    file: File, options: ReadOptions, wanted: Sequence[str], like: Table, only: Only
) -> Iterator[Table]:
    return (table.only(only) for table in reading.file_batches(file, options, wanted, like))


def _run_batches(
    file: File,
    options: ReadOptions,
    wanted: Sequence[str],
    like: Table,
    own: Only,
    only: Only,
    run: parquet.Run,
) -> Iterator[Table]:
    """`own` has the file's names for the columns `only`, if it is to read no others."""
    like = like if own is None else like.only(only)
    for table in reading.numbered(parquet.batches(file, options, only=own, run=run), run.first_row):
        yield reading.conformed(table.only(own), wanted, like).only(only)


def _no_rows(values: Any) -> Any:
    if not is_dask(values):
        return values.iloc[:0] if hasattr(values, "iloc") else np.asarray(values)[:0]
    return values._meta if hasattr(values, "index") else np.zeros((0, *values.shape[1:]), values.dtype)


def _chunk_table(names: list[str], options: ReadOptions, number: int, *chunks: Any) -> Table:
    """From a chunk of the table itself, and one of each column or matrix beside it."""
    given = align(**dict(zip(names, chunks, strict=True)))
    table = from_memory(given.pop(_TABLE), options.notation) if _TABLE in given else Table({}, len(chunks[0]))
    columns = dict(table.columns)
    for name, chunk in given.items():
        own = [chunk] if chunk.ndim == 1 else np.asarray(chunk).T
        columns.update(zip(Source.names_for(name, chunk), map(as_column, own), strict=True))
    return replace(table, columns=columns, block=None, source=f"partition {number}")
