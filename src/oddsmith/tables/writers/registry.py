"""Every format that a table is written back in, with columns added."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

from oddsmith.errors import InputError
from oddsmith.tables.readers.file import suffix
from oddsmith.tables.readers.registry import format_named
from oddsmith.tables.writers import delimited, json_lines, parquet, workbook
from oddsmith.tables.writers.extended import Extended

# From a path, the first batch, and every batch.
Writer = Callable[[Path, Extended, Iterator[Extended]], None]

WRITERS: dict[str, Writer] = {
    ".parquet": parquet.write,
    ".pq": parquet.write,
    ".xlsx": workbook.write,
    ".jsonl": json_lines.write,
    ".ndjson": json_lines.write,
}


def write(path: Path, parts: Iterable[Extended]) -> None:
    """In the format that the name of `path` asks for, which is delimited text if it names no other."""
    writer = WRITERS.get(suffix(path), None if format_named(path) else delimited.write)
    if writer is None:
        raise InputError(
            f"Cannot write {suffix(path)} files. End the name in .csv, .tsv, .jsonl, .parquet or .xlsx."
        )
    first = next(parts := iter(parts))
    writer(path, first, chain([first], parts))
