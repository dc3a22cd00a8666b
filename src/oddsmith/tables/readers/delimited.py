"""CSV and its relatives. The first lines settle the dialect, and DuckDB then reads every cell as text.

DuckDB's own detection is not used: it does not try spaces, and takes apostrophes for quotes.
"""

import csv
import gzip
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oddsmith.errors import InputError
from oddsmith.tables import arrow
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.readers import duck
from oddsmith.tables.readers.header import column_names, numbered, table_start
from oddsmith.tables.table import Table

MAX_LINE = 2_000_000  # characters

_HEAD = 200_000  # characters looked at to settle the dialect
_BOM = "\ufeff"
_SEPARATORS = "\t;,|"


@dataclass(frozen=True)
class Dialect:
    separator: str = ","
    quotes: bool = True
    newline: str = "\n"
    encoding: str = "utf-8"
    bom: bool = False
    header: str | None = None  # as it was written
    quoted: frozenset[int] = frozenset()  # the columns whose every cell was in quotes


def is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


@contextmanager
def opened(path: Path, encoding: str = "utf-8") -> Iterator[IO[str]]:
    try:
        with (gzip.open if is_gzip(path) else open)(path, "rt", encoding=encoding, newline="") as text:
            yield text
    except UnicodeError as error:
        raise InputError(_wrong_encoding(path, encoding)) from error
    except LookupError as error:
        raise InputError(f"No text encoding is called {encoding!r}. Try utf-8, cp1252 or utf-16.") from error
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(
            f"Cannot read {path}: {error}. If it is cut off or damaged, copy it again."
        ) from error


def batches(path: Path, options: ReadOptions, wanted: Sequence[str]) -> Iterator[Table]:
    skipped, head = _head(path, options)
    bom, head[0] = head[0].startswith(_BOM), head[0].removeprefix(_BOM)
    separator = options.separator or _separator(head, path)
    # Many programs write tabs with no quoting at all, so that a quotation mark is only a character.
    quotes = options.quotes and not (separator == "\t" and _has_stray_quotes(head, separator))
    rows, ends = _rows(head, separator, quotes)
    start = table_start(rows, options, wanted)
    first = _first_row(rows[start:], path)
    names = column_names(first, options, str(path))
    written = "".join(head[ends[start] : ends[start + 1]])
    header = (
        (written.rstrip("\r\n") + separator * (len(first) > len(rows[start]))) if options.has_header else None
    )
    header = header and header.removesuffix(separator * (len(first) < len(rows[start])))
    quoted = _always_quoted(head[ends[start + options.has_header] :], separator, len(names) * quotes)
    dialect = Dialect(separator, quotes, _line_end(written) or "\n", options.encoding, bom, header, quoted)
    notation = replace(options.notation, doubtful=".," if separator == ";" else ",")
    notation = notation.settled_by(set(chain.from_iterable(rows[start + options.has_header :])))
    named = options.header or bool(options.names)
    top = [*skipped, *head[: ends[start + options.has_header]]]
    with _regular(path, top, head, dialect) as regular:
        for batch in _scan(regular, path, dialect, len(names), len(top), options.batch_rows(len(names))):
            columns = dict(zip(names, batch.columns, strict=True))
            yield Table(columns, len(batch), str(path), named=named, notation=notation, dialect=dialect)


def _head(path: Path, options: ReadOptions) -> tuple[list[str], list[str]]:
    """The lines to skip, and the first ones after them."""
    lines: list[str] = []
    size = 0
    with opened(path, options.encoding) as text:
        remaining = iter(lambda: text.readline(MAX_LINE), "")
        skipped = list(islice(remaining, options.skip))
        for line in remaining:
            if len(line) == MAX_LINE:
                raise InputError(f"{path} has a line of over {MAX_LINE:,} characters. Is it a table?")
            lines.append(line)
            if (size := size + len(line)) > _HEAD and len(lines) > 10:
                break
    if not any(line.strip(_BOM + " \t\r\n") for line in lines):
        raise InputError(f"{path} is empty. Export it again.")
    if lines[0].count("\0") > 1:
        raise InputError(_wrong_encoding(path, options.encoding))
    return skipped, lines


def _rows(lines: Sequence[str], separator: str, quotes: bool) -> tuple[list[list[str]], list[int]]:
    """The rows in `lines`, and the number of lines above each."""
    quote = '"' if quotes else None
    reader = csv.reader(lines, delimiter=separator, quotechar=quote, skipinitialspace=separator != " ")
    rows, ends = [], [0]
    with suppress(csv.Error):  # at a very long cell; the rows before it will do
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
    return rows, ends


def _separator(head: list[str], path: Path) -> str:
    """The one that gives the most rows the same number of cells."""

    def agreement(separator: str) -> float:
        widths = Counter(len(row) for row in _rows(head[:100], separator, True)[0] if "".join(row).strip())
        width, count = max(widths.items(), key=lambda item: item[::-1], default=(1, 0))
        return count / widths.total() if width > 1 else 0

    best = max(_SEPARATORS, key=agreement)
    if agreement(best):
        return best
    return " " if ".csv" not in path.name.lower() and agreement(" ") > 0.9 else ","


def _has_stray_quotes(head: list[str], separator: str) -> bool:
    try:
        list(csv.reader(head, delimiter=separator, strict=True))
    except csv.Error as error:
        return "expected after" in str(error) or sum(map(len, head)) <= _HEAD
    return False


def _always_quoted(lines: list[str], separator: str, width: int) -> frozenset[int]:
    rows = [row for row in (line.split(separator) for line in lines[:100]) if len(row) == width]
    return frozenset(i for i in range(width) if rows and all(row[i].startswith('"') for row in rows))


def _line_end(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]


def _first_row(rows: list[list[str]], path: Path) -> list[str]:
    """With a cell added if every other row ends in a separator, and taken away if only this one does."""
    if not rows:
        raise InputError(f"Cannot find a header in {path}. Check that it is a table.")
    first, others = rows[0], [row for row in rows[1:100] if "".join(row).strip()]
    if others and all(len(row) == len(first) + 1 and not row[-1] for row in others):
        return [*first, ""]
    if others and all(len(row) == len(first) - 1 for row in others) and not first[-1]:
        return first[:-1]
    return first


@contextmanager
def _regular(path: Path, top: list[str], head: list[str], dialect: Dialect) -> Iterator[Path]:
    """The file as DuckDB needs it: in UTF-8, with one kind of line end, and nothing on its blank lines.

    It skips records and not lines, so no quoted cell in the `top` lines may run over two.
    """
    ends = set(map(_line_end, top + head)) - {""}
    padded = any(line.isspace() and line.strip("\r\n") for line in head)
    open_quote = any(line.count('"') % 2 for line in top)
    if dialect.encoding.lower() in ("utf-8", "utf8") and len(ends) < 2 and not padded and not open_quote:
        yield path
        return
    with TemporaryDirectory(prefix="oddsmith-") as folder:
        copy = Path(folder, "table.csv")
        try:
            with copy.open("w", encoding="utf-8", newline="") as out:
                out.write(f"-{dialect.newline}" * len(top))
                out.writelines(_ended_alike(islice(_lines(path, dialect.encoding), len(top), None), dialect))
        except OSError as error:
            raise InputError(
                f"Cannot copy {path} as UTF-8 into {Path(folder).parent}: {error.strerror}. "
                "Make room there, or name another folder in TMPDIR."
            ) from error
        yield copy


def _lines(path: Path, encoding: str) -> Iterator[str]:
    with opened(path, encoding) as text:
        yield from text


def _ended_alike(lines: Iterator[str], dialect: Dialect) -> Iterator[str]:
    """Line breaks within a quoted cell are the user's, and stay as they are."""
    within = False
    for line in lines:
        within ^= dialect.quotes and line.count('"') % 2 == 1
        yield line if within else ("" if line.isspace() else line.rstrip("\r\n")) + dialect.newline


def _scan(
    regular: Path, path: Path, dialect: Dialect, width: int, above: int, rows: int
) -> Iterator[pa.RecordBatch]:
    quote = '"' if dialect.quotes else ""
    try:
        for batch in duck.scan(
            "read_csv",
            regular,
            rows,
            auto_detect=False,
            header=False,
            skiprows=above,
            columns=dict.fromkeys(numbered(width), "VARCHAR"),
            delimiter=dialect.separator,
            quotechar=quote,
            escapechar=quote,
            compression="gzip" if is_gzip(regular) else "none",
            hive_partitioning=False,
        ):
            yield _without_blank_rows(batch)
    except duck.Unreadable as error:
        raise InputError(_explain(str(error), path, dialect)) from error


def _without_blank_rows(batch: pa.RecordBatch) -> pa.RecordBatch:
    if batch.num_columns == 1 or not all(column.null_count for column in batch.columns):
        return batch
    filled = np.zeros(len(batch), bool)
    for column in batch.columns:
        filled |= arrow.to_bools(pc.is_valid(column))
    return batch.filter(arrow.from_numpy(filled))


def _explain(message: str, path: Path, dialect: Dialect) -> str:
    line = re.search(r"on Line: (\d+)", message)
    where = f"Line {int(line[1]):,} of {path}" if line else str(path)
    if counts := re.search(r"Expected Number of Columns: (\d+) Found: (\d+)", message):
        if int(counts[2]) < int(counts[1]):
            return f"{where} has only {counts[2]} of {counts[1]} cells. Is the file cut off? Mend that line."
        return f"{where} has more than {counts[1]} cells. Put quotes round any with {dialect.separator!r}."
    if "unterminated quote" in message:
        return f"{where} has an unclosed quote. Close it, or use --no-quotes if quotes are only characters."
    if "unicode" in message.lower() or "utf-8" in message.lower():
        return _wrong_encoding(where, dialect.encoding)
    if "state machine" in message:
        return f"{where} mixes two kinds of line end, or has a stray quote. Save it again as CSV."
    return f"Cannot read {where}: {message.splitlines()[0]}. If it is cut off or damaged, copy it again."


def _wrong_encoding(where: object, encoding: str) -> str:
    return f"{where} is not text in {encoding}. Name its encoding with --encoding, such as cp1252 or utf-16."
