"""A table written back with columns added: the user's cells as they came, and ours never as formulas."""

import codecs
import gzip
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oddsmith.errors import InputError
from oddsmith.tables import arrow
from oddsmith.tables.readers.delimited import Dialect, is_gzip
from oddsmith.tables.reading import PARQUET, SVMLIGHT, WORKBOOKS, suffix
from oddsmith.tables.table import Table

Extended = tuple[Table, Mapping[str, pa.Array]]  # a batch, and the columns to add; text as a dictionary array

_FORMULA = re.compile(r"(?!-?\d+(?:\.\d+)?$)\s*[-+=@]|[\t\r]")
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_LENGTH = 1_048_576, 16_384, 32_767


def write(path: Path, parts: Iterable[Extended]) -> None:
    """In the format that the name of `path` asks for."""
    kind, parts = suffix(path), iter(parts)
    if kind in (*WORKBOOKS, *SVMLIGHT) and kind != ".xlsx":
        raise InputError(f"Cannot write {kind} files. End the name in .csv, .tsv, .parquet or .xlsx.")
    first = next(parts)
    writer = _parquet if kind in PARQUET else _workbook if kind == ".xlsx" else _delimited
    writer(path, first, chain([first], parts))


def _plain(added: Mapping[str, pa.Array]) -> dict[str, pa.Array]:
    return {name: arrow.flat(column) for name, column in added.items()}


def _parquet(path: Path, first: Extended, parts: Iterator[Extended]) -> None:
    from pyarrow.parquet import ParquetWriter

    def batch(table: Table, added: Mapping[str, pa.Array]) -> pa.RecordBatch:
        columns = {**table.columns, **_plain(added)}
        return pa.RecordBatch.from_arrays(list(columns.values()), list(columns))

    schema = batch(*first).schema
    repeating = [field.name for field in schema if not pa.types.is_floating(field.type)]
    with ParquetWriter(path, schema, use_dictionary=repeating) as out:
        for table, added in parts:
            try:
                out.write_batch(batch(table, added).cast(schema))
            except pa.ArrowException as error:
                raise InputError(
                    f"The columns of {table.source} differ in type from those of {first[0].source}. "
                    "Give each one type, or write CSV."
                ) from error


def _workbook(path: Path, first: Extended, parts: Iterator[Extended]) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    book = Workbook(path, {"constant_memory": True, "tmpdir": path.parent, "remove_timezone": True})
    sheet = book.add_worksheet()
    styles = {datetime: "yyyy-mm-dd hh:mm:ss", date: "yyyy-mm-dd", time: "hh:mm:ss", timedelta: "[h]:mm:ss"}
    formats = {kind: book.add_format({"num_format": style}) for kind, style in styles.items()}
    rows = chain([[*first[0].names, *first[1]]], chain.from_iterable(map(_cells, parts)))
    for row, cells in enumerate(rows):
        if any(_put(sheet, row, place, cell, formats) for place, cell in enumerate(cells)):
            raise InputError(
                f"Row {row:,} does not fit in a workbook, which holds {_SHEET_ROWS:,} rows, "
                f"{_SHEET_COLUMNS:,} columns and {_CELL_LENGTH:,} characters a cell. Write CSV or Parquet."
            )
    try:
        book.close()
    except FileCreateError as error:
        raise error.args[0] from None


def _put(sheet: Any, row: int, place: int, cell: Any, formats: Mapping[type, Any]) -> Any:
    """Gives xlsxwriter's error code. An integer past 15 digits would be rounded, so it is text."""
    if type(cell) in formats:
        return sheet.write_datetime(row, place, cell, formats[type(cell)])
    if math.isfinite(cell) if isinstance(cell, float) else isinstance(cell, int) and abs(cell) < 1e15:
        return sheet.write(row, place, cell)
    return cell not in (None, "") and sheet.write_string(row, place, str(cell))


def _cells(part: Extended) -> Iterator[tuple[Any, ...]]:
    table, added = part
    columns = {**table.columns, **_plain(added)}
    return zip(
        *(table.originals.get(name) or cells.to_pylist() for name, cells in columns.items()), strict=True
    )


def _delimited(path: Path, first: Extended, parts: Iterator[Extended]) -> None:
    dialect = _dialect(path, first[0])
    encoder = codecs.getincrementalencoder(dialect.encoding)()
    recode = codecs.lookup(dialect.encoding).name != "utf-8"
    with gzip.open(path, "wb", compresslevel=3) if is_gzip(path) else path.open("wb") as out:
        try:
            out.write(encoder.encode("\ufeff" * dialect.bom + _header(*first, dialect)))
            for table, added in parts:
                lines = _lines(table, added, dialect)
                out.write(encoder.encode(str(lines, "utf-8")) if recode else lines)
        except UnicodeError as error:
            raise InputError(
                f"The model's labels cannot be written in {dialect.encoding}. Save the table as UTF-8."
            ) from error


def _dialect(path: Path, table: Table) -> Dialect:
    """The one that the table came in, unless the output's name asks for the other of CSV and TSV."""
    dialect = table.dialect or Dialect()
    asked = {".csv": ",", ".tsv": "\t"}.get(suffix(path), dialect.separator)
    if table.dialect is None or (suffix(path) != suffix(table.source) and asked != dialect.separator):
        return replace(dialect, separator=asked, quotes=True, header=None, quoted=frozenset())
    return dialect


def _header(table: Table, added: Mapping[str, pa.Array], dialect: Dialect) -> str:
    if table.dialect is not None and not table.named:
        return ""
    names = [*table.names, *added] if dialect.header is None else list(added)
    written = _quoted(arrow.from_texts(names), dialect, always=False).to_pylist()
    return dialect.separator.join([dialect.header] * (dialect.header is not None) + written) + dialect.newline


def _lines(table: Table, added: Mapping[str, pa.Array], dialect: Dialect) -> memoryview:
    own = [_as_text(column) for column in table.columns.values()]
    if dialect.quotes:
        own = [_quoted(column, dialect, always=i in dialect.quoted) for i, column in enumerate(own)]
    *columns, last = own + [_added(column, dialect, table.notation.decimal) for column in added.values()]
    last = _joined([last, _scalar(dialect.newline)], "")
    return _bytes(_joined([*columns, last], dialect.separator))


def _added(column: pa.Array, dialect: Dialect, decimal: str | None) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        texts = _as_text(column.dictionary).to_pylist()
        safe = arrow.from_texts(["'" * bool(_FORMULA.match(text)) + text for text in texts])
        return _quoted(safe, dialect, always=False).take(column.indices)
    texts = _as_text(column)
    return pc.replace_substring(texts, ".", ",") if decimal == "," != dialect.separator else texts


def _as_text(column: pa.Array) -> pa.Array:
    if pa.types.is_timestamp(column.type):
        return pc.replace_substring_regex(column.cast(pa.string()), r"\.0+($|[-+Z])", r"\1")
    try:
        return column.cast(pa.string())
    except pa.ArrowException:  # lists, records and bytes
        return arrow.from_texts(["" if cell is None else str(cell) for cell in column.to_pylist()])


def _quoted(texts: pa.Array, dialect: Dialect, *, always: bool) -> pa.Array:
    special, content = f'"\r\n{dialect.separator}', bytes(_bytes(texts))
    if not always and not any(character in content for character in special.encode()):
        return texts
    quoted = _joined([_scalar('"'), pc.replace_substring(texts, '"', '""'), _scalar('"')], "")
    pattern = "[" + "".join(f"\\x{ord(character):02x}" for character in special) + "]"
    return quoted if always else pc.if_else(pc.match_substring_regex(texts, pattern), quoted, texts)


def _scalar(text: str) -> pa.Scalar:
    return arrow.from_texts([text])[0]


def _joined(parts: list[Any], separator: str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, _scalar(separator), null_handling="replace")


def _bytes(texts: pa.Array) -> memoryview:
    """All the cells end to end."""
    _, offsets, data = texts.buffers()
    ends = np.frombuffer(offsets, np.int32)
    return memoryview(data or b"")[ends[texts.offset] : ends[texts.offset + len(texts)]]
