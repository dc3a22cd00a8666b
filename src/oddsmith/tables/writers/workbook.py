"""An xlsx workbook. Text is never stored as a formula, and what a cell cannot hold exactly is text."""

import math
import re
from collections.abc import Iterator, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa

from oddsmith.errors import InputError
from oddsmith.tables.cells import NO_VALUE, label_key
from oddsmith.tables.table import Table
from oddsmith.tables.writers.extended import Extended, all_columns, as_text, cell_text

_ROWS, _COLUMNS, _CELL_LENGTH = 1_048_576, 16_384, 32_767
_DIGITS = 15  # that Excel keeps of a number
_FIRST_DAY = date(1900, 3, 1)  # Excel has no earlier year, and takes 1900 for a leap year
_STYLES = {datetime: "yyyy-mm-dd hh:mm:ss", date: "yyyy-mm-dd", time: "hh:mm:ss", timedelta: "[h]:mm:ss"}
# Neither 00501 nor 12E3 is among these, because they may be codes.
_AMOUNT = re.compile(r" *-?(?:(?:0|[1-9]\d*)|(?!0\d)[\d.,]*[.,]\d+|\d(?:[.,]\d+)?[eE][-+]\d+) *", re.ASCII)


def write(path: Path, first: Extended, parts: Iterator[Extended]) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    book = Workbook(path, {"constant_memory": True, "tmpdir": path.parent})
    sheet = book.add_worksheet()
    formats = {kind: book.add_format({"num_format": style}) for kind, style in _STYLES.items()}
    header = [first[0].repeats.get(name, name) for name in all_columns(first, first)]
    for row, cells in enumerate(chain([header], chain.from_iterable(_rows(part, first) for part in parts))):
        if any(_put(sheet, row, place, cell, formats) for place, cell in enumerate(cells)):
            raise InputError(
                f"Row {row:,} does not fit in a workbook, which holds {_ROWS:,} rows, "
                f"{_COLUMNS:,} columns and {_CELL_LENGTH:,} characters a cell. Write CSV or Parquet."
            )
    try:
        book.close()
    except FileCreateError as error:
        raise error.args[0] from None


def _rows(part: Extended, first: Extended) -> Iterator[tuple[Any, ...]]:
    columns = all_columns(part, first)
    return zip(*(_cells(part[0], name, column) for name, column in columns.items()), strict=True)


def _cells(table: Table, name: str, column: pa.Array) -> list[Any]:
    kind = column.type
    if isinstance(mixed := table.originals.get(name), list):
        return mixed
    if table.dialect is not None and name in table.columns:
        return _amounts(table, name) or column.to_pylist()
    if pa.types.is_nested(kind) or getattr(kind, "tz", None):  # a cell has no place for a time zone
        column = as_text(column)
    elif getattr(kind, "unit", None) == "ns":
        coarser = (
            pa.timestamp
            if pa.types.is_timestamp(kind)
            else pa.time64
            if pa.types.is_time(kind)
            else pa.duration
        )
        column = column.cast(coarser("us"), safe=False)
    cells: list[Any] = column.to_pylist()
    return cells


def _amounts(table: Table, name: str) -> list[Any] | None:
    """A delimited file's column as numbers, if it has nothing else but words for an empty cell."""
    texts, index = table.distinct(name)
    amounts = [bool(_AMOUNT.fullmatch(text)) for text in texts]
    if not all(amount or label_key(text) in NO_VALUE for text, amount in zip(texts, amounts, strict=True)):
        return None
    try:
        numbers = table.numbers(name, allow_empty=True)
    except InputError:
        return None
    return [
        number if amounts[place] and abs(number) < 10**_DIGITS else texts[place]
        for number, place in zip(numbers.tolist(), index.tolist(), strict=True)
    ]


def _put(sheet: Any, row: int, place: int, cell: Any, formats: Mapping[type, Any]) -> Any:
    """Gives xlsxwriter's error code."""
    if cell is None or cell == "" or (isinstance(cell, float) and math.isnan(cell)):
        return 0
    if not _fits(cell):
        return sheet.write_string(row, place, cell_text(cell))
    if type(cell) in formats:
        return sheet.write_datetime(row, place, cell, formats[type(cell)])
    return sheet.write(row, place, cell)


def _fits(cell: Any) -> bool:
    """Whether a cell can hold it as something other than text."""
    match cell:
        case float():
            return math.isfinite(cell)
        case int() | Decimal():
            return abs(cell) < 10**_DIGITS
        case date():
            return cell.toordinal() >= _FIRST_DAY.toordinal()
        case timedelta():
            return cell >= timedelta(0)
    return isinstance(cell, time)
