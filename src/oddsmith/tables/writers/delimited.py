"""CSV and its relatives: the user's cells as they came, and ours never as formulas."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oddsmith.errors import InputError
from oddsmith.tables import arrow
from oddsmith.tables.readers.dialect import BOM, Dialect
from oddsmith.tables.readers.file import suffix
from oddsmith.tables.table import Table
from oddsmith.tables.writers.extended import Extended, as_text, open_output, own_columns
from oddsmith.threads import run_behind

_FORMULA = re.compile(r"(?!-?\d+(?:\.\d+)?$)\s*[-+=@]|[\t\r]")


def write(path: Path, first: Extended, parts: Iterator[Extended]) -> None:
    dialect = _dialect(path, first[0])
    encoder = codecs.getincrementalencoder(dialect.encoding)()
    recode = codecs.lookup(dialect.encoding).name != "utf-8"

    def write_batch(part: Extended) -> None:
        lines = _lines(part, first, dialect)
        out.write(encoder.encode(str(lines, "utf-8")) if recode else lines)

    with open_output(path) as out:
        try:
            out.write(encoder.encode(BOM * dialect.bom + _header(first, dialect)))
            run_behind(write_batch, parts)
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


def _header(first: Extended, dialect: Dialect) -> str:
    table, added = first
    if table.dialect is not None and not table.named:
        return ""
    own = [table.repeats.get(name, name) for name in own_columns(table, table)]
    names = [*own, *added] if dialect.header is None else list(added)
    written = _quoted(arrow.from_texts(names), dialect, always=False).to_pylist()
    return dialect.separator.join([dialect.header] * (dialect.header is not None) + written) + dialect.newline


def _lines(part: Extended, first: Extended, dialect: Dialect) -> memoryview:
    table, added = part
    own = list(map(as_text, own_columns(table, first[0]).values()))
    if dialect.quotes:
        own = [_quoted(column, dialect, always=i in dialect.quoted) for i, column in enumerate(own)]
    *columns, last = own + [_added(column, dialect, table.notation.decimal) for column in added.values()]
    last = _joined([last, _scalar(dialect.newline)], "")
    return _bytes(_joined([*columns, last], dialect.separator))


def _added(column: pa.Array, dialect: Dialect, decimal: str | None) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        texts = as_text(column.dictionary).to_pylist()
        safe = arrow.from_texts(["'" * bool(_FORMULA.match(text)) + text for text in texts])
        return _quoted(safe, dialect, always=False).take(column.indices)
    texts = as_text(column)
    return pc.replace_substring(texts, ".", ",") if decimal == "," != dialect.separator else texts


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
