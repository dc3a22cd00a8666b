"""A JSON object on each line, or one array of objects, read by DuckDB.

Its relational API takes file names as values, so no SQL is ever composed.
"""

import glob
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa

from oddsmith.errors import InputError
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.readers.file import File, is_gzip, open_text
from oddsmith.tables.readers.frames import from_arrow
from oddsmith.tables.readers.header import check_width
from oddsmith.tables.table import Table

MAX_RECORD = 16_000_000  # bytes
MAX_DEPTH = 4  # of records and lists within one another, below which they stay text

_OFFLINE: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
_KEPT_TYPES = ("boolean", "bigint", "ubigint", "double")


def batches(file: File, options: ReadOptions, wanted: Sequence[str]) -> Iterator[Table]:
    import duckdb

    try:
        with _as_utf_8(file, options.encoding) as path, duckdb.connect(config=_OFFLINE) as connection:
            source = glob.escape(str(path.absolute()))
            settings: dict[str, Any] = {
                "records": "true",
                "compression": "uncompressed",
                "maximum_object_size": MAX_RECORD,
                "hive_partitioning": False,
            }
            # Every record is looked at, because many programs leave out a key that has no value.
            found = connection.read_json(
                source,
                sample_size=-1,
                maximum_depth=MAX_DEPTH,
                field_appearance_threshold=0.0,
                map_inference_threshold=-1,
                **settings,
            )
            check_width(len(found.columns), str(file))
            types = {
                name: str(_as_written(kind)) for name, kind in zip(found.columns, found.types, strict=True)
            }
            rows = connection.read_json(source, columns=types, format="auto", **settings)
            for batch in rows.to_arrow_reader(options.batch_rows(len(types))):
                table = from_arrow(batch, options.notation)
                yield replace(table, columns=dict(table.columns), source=str(file))
    except (duckdb.Error, pa.ArrowException, OSError, UnicodeError, RuntimeError) as error:
        if re.match("Query interrupted|INTERRUPT Error", str(error)):  # what DuckDB makes of Ctrl-C
            raise KeyboardInterrupt from error
        raise InputError(_explain(str(error), file, options.encoding)) from error


def _as_written(kind: Any) -> Any:
    """Text stays text. DuckDB would make times of it, and move them to UTC."""
    import duckdb

    if kind.id == "list":
        return duckdb.list_type(_as_written(kind.child))
    if kind.id == "struct":
        return duckdb.struct_type({name: _as_written(child) for name, child in kind.children})
    return kind if kind.id in _KEPT_TYPES else duckdb.string_type()


@contextmanager
def _as_utf_8(file: File, encoding: str) -> Iterator[Path]:
    """DuckDB reads no other encoding, and neither skips a byte-order mark nor checks a gzip's checksum."""
    with open_text(file, encoding) as text:
        start = text.read(1 << 16)
    if not start.strip("\ufeff \t\r\n"):
        raise InputError(f"{file} is empty. Export it again.")
    if encoding == "utf-8" and not is_gzip(file) and not start.startswith("\ufeff"):
        yield file.path
        return
    with TemporaryDirectory(prefix="oddsmith-") as folder:
        copy = Path(folder, "table.json")
        with copy.open("w", encoding="utf-8", newline="") as out:
            out.writelines(_lines(file, encoding))
        yield copy


def _lines(file: File, encoding: str) -> Iterator[str]:
    with open_text(file, encoding) as text:
        yield from (line.removeprefix("\ufeff") for line in iter(lambda: text.readline(MAX_RECORD), ""))


def _explain(message: str, file: File, encoding: str) -> str:
    """DuckDB does not count lines, so the bad one is looked for."""
    for number, line in enumerate(_lines(file, encoding), start=1):
        if number == 1 and (line.strip() in ("[", "{") or re.match(r"\s*\[\s*\{", line)):
            break  # one document, whose lines are no objects
        try:
            is_object = not line.strip() or isinstance(json.loads(line), dict)
        except (ValueError, RecursionError):
            is_object = False
        if not is_object:
            return (
                f"Line {number:,} of {file} is not a whole JSON object within 16 MB: {line.strip()[:40]!r}. "
                "Mend or remove it."
            )
    cause = re.sub(r'^[\w ]+ Error: |,? in file "[^\n]*?",?| Try [^\n]*', "", message).partition("\n")[0]
    return f"Cannot read {file} as JSON ({cause[:200].rstrip('. ')}). Save it with one object on each line."
