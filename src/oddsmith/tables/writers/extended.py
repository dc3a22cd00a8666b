"""What every writer is given: a batch of the user's table, and the columns to add to it."""

import gzip
import json
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from oddsmith.tables import arrow
from oddsmith.tables.cells import name_key, spell
from oddsmith.tables.table import Table

Extended = tuple[Table, Mapping[str, pa.Array]]  # added text is a dictionary array


def own_columns(table: Table, first: Table) -> dict[str, pa.Array]:
    """As they came, with lists whole again, and in the order and spelling of the `first` batch."""
    columns = dict(table.columns)
    columns |= {name: stored for name, stored in table.originals.items() if isinstance(stored, pa.Array)}
    spelt = {name_key(name): column for name, column in columns.items()}
    return {
        name: columns[name] if name in columns else spelt[name_key(name)]
        for name in first.originals or first.columns
    }


def all_columns(part: Extended, first: Extended) -> dict[str, pa.Array]:
    table, added = part
    return own_columns(table, first[0]) | {name: arrow.flat(column) for name, column in added.items()}


def open_output(path: Path) -> Any:
    return gzip.open(path, "wb", compresslevel=3) if path.suffix.lower() == ".gz" else path.open("wb")


def as_text(column: pa.Array) -> pa.Array:
    """Cells in a form that is read back as the same values."""
    kind = column.type
    if pa.types.is_timestamp(kind) or pa.types.is_time(kind):
        return pc.replace_substring_regex(column.cast(pa.string()), r"\.0+($|[-+Z])", r"\1")
    if pa.types.is_duration(kind):
        column = column.cast(pa.duration("us"), safe=False)
    elif arrow.is_text(column) or pa.types.is_primitive(kind):
        return column.cast(pa.string())
    texts = arrow.from_texts(list(map(cell_text, column.to_pylist())))
    return pc.if_else(pc.is_valid(column), texts, pa.nulls(len(texts), texts.type))


def cell_text(cell: Any) -> str:
    if isinstance(cell, timedelta):  # as pandas writes it
        clock = str(cell - timedelta(cell.days))
        return f"{cell.days} days {'+' * (cell.days < 0)}{'0' * (clock[1] == ':')}{clock}"
    if isinstance(cell, list | dict):
        return json.dumps(cell, default=cell_text, ensure_ascii=False)
    return cell.hex() if isinstance(cell, bytes) else spell(cell)
