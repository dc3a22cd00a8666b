"""How a delimited file is written, and where its table starts, judged from its first lines.

DuckDB's `sniff_csv` cannot do this: it splits `1,5;2,5` at the commas, does not try spaces, and takes every
line above one with a cell too many for a title.
"""

import csv
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from oddsmith.errors import InputError
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.readers.file import File, suffix
from oddsmith.tables.readers.header import Header, column_names, is_number, table_start

HEAD = 200_000  # characters that are looked at
BOM = "\ufeff"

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


@dataclass(frozen=True)
class FileLayout:
    dialect: Dialect
    header: Header
    row_names: bool  # whether the first column holds them, as R writes it, with no cell in the header
    lines_above: int  # the first row of data
    first_rows: list[list[str]]


def find_layout(head: list[str], file: File, options: ReadOptions, wanted: Sequence[str]) -> FileLayout:
    bom, head = head[0].startswith(BOM), [head[0].removeprefix(BOM), *head[1:]]
    separator = options.separator or _separator(head, file)
    # Many programs write tabs with no quoting at all, so that a quotation mark is only a character.
    quotes = options.quotes and not (separator == "\t" and _has_stray_quotes(head, separator))
    rows, ends = _rows(head, separator, quotes)
    if (start := table_start(rows, options, wanted)) >= len(rows):
        raise InputError(f"Cannot find a header in {file}. Check that it is a table.")
    first, written = rows[start], "".join(head[ends[start] : ends[start + 1]])
    header = written.rstrip("\r\n")
    newline = written[len(header) :] or "\n"

    below = [row for row in rows[start + 1 : start + 100] if "".join(row).strip()]
    widths, above = {len(row) for row in below}, ends[start + options.has_header]
    quoted = _always_quoted(head[above:], separator, max(widths, default=len(first)) * quotes)
    row_names = False
    if widths == {len(first) - 1} and not first[-1]:  # only the header ends in a separator
        first, header = first[:-1], header.removesuffix(separator)
    elif widths == {len(first) + 1} and not any(row[-1] for row in below):  # only the rows do
        first, header = [*first, ""], header + separator
    elif widths == {len(first) + 1} and options.has_header and _has_row_names(below, separator, quoted):
        first, row_names = ["", *first], True

    return FileLayout(
        Dialect(
            separator, quotes, newline, options.encoding, bom, header if options.has_header else None, quoted
        ),
        column_names(first, options, str(file)),
        row_names,
        lines_above=above,
        first_rows=rows[start + options.has_header :],
    )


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


def _separator(head: list[str], file: File) -> str:
    """The one that gives the most rows the same number of cells."""

    def agreement(separator: str, lines: list[str] = head) -> float:
        widths = Counter(len(row) for row in _rows(lines[:100], separator, True)[0] if "".join(row).strip())
        width, count = max(widths.items(), key=lambda item: item[::-1], default=(1, 0))
        return count / widths.total() if width > 1 else 0

    # R's write.table puts spaces between quoted names, whatever the file is called.
    if '" "' in head[0] and agreement(" ", head[1:]) == 1:
        return " "
    best = max(_SEPARATORS, key=agreement)
    if agreement(best):
        return best
    return " " if suffix(file) != ".csv" and agreement(" ") > 0.9 else ","


def _has_stray_quotes(head: list[str], separator: str) -> bool:
    try:
        list(csv.reader(head, delimiter=separator, strict=True))
    except csv.Error as error:
        return "expected after" in str(error) or sum(map(len, head)) <= HEAD
    return False


def _always_quoted(lines: list[str], separator: str, width: int) -> frozenset[int]:
    rows = [row for row in (line.split(separator) for line in lines[:100]) if len(row) == width]
    return frozenset(i for i in range(width) if rows and all(row[i].startswith('"') for row in rows))


def _has_row_names(rows: list[list[str]], separator: str, quoted: frozenset[int]) -> bool:
    """Whether that is why every row has a cell more than the header. An unquoted 0,5 would have one too."""
    if len({row[0] for row in rows}) < len(rows):
        return False
    return separator != "," or 0 in quoted or any("." in cell and is_number(cell) for cell in rows[0])
