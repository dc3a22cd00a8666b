"""Batches of rows from DuckDB. Its relational API takes file names as values, so no SQL is ever composed."""

import glob
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

_OFFLINE: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
_INTERRUPTED = re.compile("Query interrupted|INTERRUPT Error")  # what DuckDB makes of Ctrl-C


class Unreadable(Exception):
    """DuckDB could not read a file. The message is its own."""


def scan(reader: str, path: Path, rows: int, **settings: Any) -> Iterator[pa.RecordBatch]:
    """The rows that DuckDB's function `reader` finds at `path`, in order, `rows` at a time."""
    import duckdb

    try:
        with duckdb.connect(config=_OFFLINE) as connection:
            relation = getattr(connection, reader)(glob.escape(str(path.absolute())), **settings)
            yield from relation.to_arrow_reader(rows)
    except (duckdb.Error, pa.ArrowException, OSError, UnicodeDecodeError, RuntimeError) as error:
        if _INTERRUPTED.match(str(error)):
            raise KeyboardInterrupt from error
        raise Unreadable(str(error)) from error
