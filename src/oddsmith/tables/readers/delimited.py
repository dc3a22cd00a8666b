"""CSV and its relatives. The first lines settle the dialect, and Arrow then reads every cell as text.

Arrow is given whole rows whose quotes have been checked, because it would take the rows that follow an
unclosed quote for part of one cell.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from oddsmith.errors import InputError
from oddsmith.tables import arrow
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.readers.body import data_rows
from oddsmith.tables.readers.dialect import BOM, HEAD, Dialect, FileLayout, find_layout
from oddsmith.tables.readers.file import File, blamed, open_text, wrong_encoding
from oddsmith.tables.readers.header import numbered
from oddsmith.tables.table import Table

MAX_LINE = 2_000_000  # characters, of a line or of a quoted cell that runs over several

_BLOCK = 1 << 21  # characters parsed at a time, which measured quickest from 2**17 up to a whole batch
_LARGEST_BATCH = 1 << 26  # bytes, so that long rows make short batches


def batches(file: File, options: ReadOptions, wanted: Sequence[str]) -> Iterator[Table]:
    layout = find_layout(_head(file, options), file, options, wanted)
    notation = replace(options.notation, doubtful=".," if layout.dialect.separator == ";" else ",")
    like = Table(
        {},
        0,
        str(file),
        named=options.header or bool(options.names),
        notation=notation.settled_by(set(chain.from_iterable(layout.first_rows))),
        dialect=layout.dialect,
        index=frozenset(layout.header.names[: layout.row_names]),
        repeats=layout.header.repeats,
    )

    def tables() -> Iterator[Table]:
        names, above = layout.header.names, options.skip + layout.lines_above
        rows = options.batch_rows(len(names))
        size = min(max(_BLOCK, 500 * len(names)), rows * len(names))
        with open_text(file, options.encoding) as text:
            for _ in range(above):
                text.readline(MAX_LINE)
            blocks = _blocks(text, above + 1, size, layout.dialect, file)
            for batch in _gathered((_parse(block, line, layout, file) for line, block in blocks), rows):
                columns = dict(zip(names, map(arrow.flat, batch.columns), strict=True))
                yield replace(like, columns=columns, rows=len(batch))

    return data_rows(tables, options)


def _gathered(blocks: Iterator[pa.Table], rows: int) -> Iterator[pa.Table]:
    """Blocks joined until they have `rows` rows."""
    waiting: list[pa.Table] = []
    size = 0
    for block in blocks:
        waiting.append(block)
        size += block.get_total_buffer_size()
        if sum(map(len, waiting)) >= rows or size >= _LARGEST_BATCH:
            yield pa.concat_tables(waiting)
            waiting, size = [], 0
    if waiting:
        yield pa.concat_tables(waiting)


def _head(file: File, options: ReadOptions) -> list[str]:
    """The first lines, after those to skip."""
    lines: list[str] = []
    size = 0
    with open_text(file, options.encoding) as text:
        for line in islice(iter(partial(_line, text, file), ""), options.skip, None):
            lines.append(line)
            if (size := size + len(line)) > HEAD and len(lines) > 10:
                break
    if not any(line.strip(BOM + " \t\r\n") for line in lines):
        raise InputError(f"{file} is empty. Export it again.")
    if lines[0].count("\0") > 1:
        raise InputError(wrong_encoding(file, options.encoding))
    return lines


def _line(text: IO[str], file: File) -> str:
    if len(line := text.readline(MAX_LINE)) == MAX_LINE:
        raise InputError(f"{file} has a line of over {MAX_LINE:,} characters. Is it a table?")
    return line


def _blocks(text: IO[str], line: int, size: int, dialect: Dialect, file: File) -> Iterator[tuple[int, str]]:
    """Whole rows, about `size` characters of them at a time, with the number of their first line."""
    rest = ""
    while more := text.read(size) + _line(text, file):
        block = rest + (more.removeprefix(BOM) if line == 1 else more)
        block += "" if block.endswith(("\r", "\n")) else dialect.newline
        block, rest = _whole_rows(block, dialect.separator) if dialect.quotes else (block, "")
        if block:
            yield line, block
        line += block.count(dialect.newline[-1])
        if len(rest) > MAX_LINE:
            break
    if rest:
        raise blamed(
            file,
            f"Line {line:,} of {file} has an unclosed quote. "
            "Close it, or use --no-quotes if quotes are only characters.",
        )


def _whole_rows(block: str, separator: str) -> tuple[str, str]:
    """The rows up to the first whose quotes do not close, without spaces around quotes, and the rest."""
    if '"' not in block:
        return block, ""
    mark = rf"\x{ord(separator):02x}"
    space = "" if separator == " " else " *"
    bare = rf'{space}(?:[^" {mark}\r\n][^{mark}\r\n]*)?'
    # RE2 passes the usual block several times faster than `re` could.
    usual = rf'^(?:(?:"(?:[^"]|"")*"|{bare})[{mark}\r\n])*$'
    if pc.match_substring_regex(arrow.from_texts([block]), usual)[0].as_py():
        return block, ""
    quoted = rf'{space}("(?:[^"]++|"")*+"){space}'
    cell = rf"(?>{quoted.replace('(', '(?:', 1)}|{bare})"
    end = re.match(rf"(?:(?:{cell}{mark})*+{cell}[\r\n])*+", block).end()  # type: ignore[union-attr]
    return re.sub(rf"(?<![^{mark}\r\n]){quoted}", r"\1", block[:end]), block[end:]


def _parse(block: str, line: int, layout: FileLayout, file: File) -> pa.Table:
    dialect, names, content = layout.dialect, numbered(len(layout.header.names)), block.encode()
    ragged = []

    def skip_if_blank(row: Any) -> str:
        if row.text.strip(" \t" + dialect.separator):
            ragged.append(row)
        return "error" if ragged else "skip"

    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content) + 1),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.separator,
                quote_char=dialect.quotes and '"',
                newlines_in_values=True,
                ignore_empty_lines=len(names) > 1,  # in a single column, an empty line is an empty cell
                invalid_row_handler=skip_if_blank,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid as error:
        cause = _ragged(ragged[0], block, line, dialect, file) if ragged else f"Cannot read {file}: {error}."
        raise blamed(file, cause) from error


def _ragged(row: Any, block: str, line: int, dialect: Dialect, file: File) -> str:
    found = re.search(rf"(?<![^\r\n]){re.escape(row.text)}[\r\n]", block)
    where = f"Line {line + block.count(dialect.newline[-1], 0, found.start() if found else 0):,} of {file}"
    if row.actual_columns < row.expected_columns:
        return (
            f"{where} has only {row.actual_columns} of {row.expected_columns} cells: {row.text[:40]!r}. "
            "If the file is cut off, copy it again. If that is a footnote or a total, remove it."
        )
    return (
        f"{where} has more than {row.expected_columns} cells. "
        f"Give every column a name in the header, and put quotes round any cell with {dialect.separator!r}."
    )
