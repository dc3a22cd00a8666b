"""Columns that hold several values in a cell, spread over a column for each.

A list of numbers called logits gives logits_0, logits_1 and so on, and a record called user gives user.age.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oddsmith.arrays import Bools, Ints
from oddsmith.errors import InputError
from oddsmith.tables import arrow
from oddsmith.tables.cells import name_key
from oddsmith.tables.options import MAX_COLUMNS
from oddsmith.tables.readers.header import check_width
from oddsmith.tables.table import Table

# As Python, JSON and NumPy print a list, which is how it comes to stand in a cell of text.
_NUMBER = r"(?i:[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf|infinity|nan))"
_WRITTEN_LIST = rf"^\s*\[\s*{_NUMBER}(?:[,\s]+{_NUMBER})*\s*\]\s*$"


def spread(table: Table, wanted: Sequence[str] = (), like: Table | None = None) -> Table:
    """With lists of one length and records spread out. A later batch is spread `like` the first one was.

    One-hot lists that are `wanted` by their own name are outcomes, and become the place of their 1.
    """
    if table.block is not None:
        return table
    parts = {
        name: _spread(table, name, table.columns[name], wanted, like)
        for name in table.columns
        if _may_hold_several(table, name) or (like is not None and name not in like.columns)
    }
    # A column stays whole if there are already others with the names that its parts would take.
    parts = {
        name: own
        for name, own in parts.items()
        if own.get(name) is not table.columns[name] and not (own.keys() - {name}) & table.columns.keys()
    }
    if not parts:
        return table
    columns = {
        part: cells
        for name, column in table.columns.items()
        for part, cells in parts.get(name, {name: column}).items()
    }
    check_width(len(columns), table.source)
    return replace(table, columns=columns, originals=table.originals or dict(table.columns))


def _may_hold_several(table: Table, name: str) -> bool:
    """Judged by its type or its first cell, since every table that is scored passes this way."""
    numbers, texts = table.plain_cells
    if name in numbers:
        return False
    if name in texts:
        first = next(filter(None, texts[name]), "")
    elif arrow.is_text(column := table.columns[name]):
        filled = pc.drop_null(column) if column.null_count else column
        first = filled[0].as_py() if len(filled) else ""
    else:
        return bool(column.type.num_fields)
    return first.lstrip().startswith("[")


def _spread(
    table: Table, name: str, column: pa.Array, wanted: Sequence[str], like: Table | None
) -> dict[str, pa.Array]:
    if pa.types.is_struct(column.type):
        fields = zip(column.type, map(arrow.flat, column.flatten()), strict=True)
        parts = (_spread(table, f"{name}.{field.name}", cells, wanted, like) for field, cells in fields)
        return {name: cells for part in parts for name, cells in part.items()}
    width = None if like is None else _width_in(like, name)
    if (lists := _lists(column, expected=bool(width))) is None:
        return {name: column}
    lengths = arrow.to_ints(pc.list_value_length(lists))
    filled = lengths > 0
    if name_key(name) in map(name_key, wanted) and (classes := _one_hot(lists, lengths)) is not None:
        return {name: classes}
    if width is None:
        width = int(np.bincount(lengths[filled], minlength=1).argmax())
        # A few lists of another length among many are slips, but tokens and tags differ as a rule.
        if width > MAX_COLUMNS or np.count_nonzero(lengths == width) < 0.9 * np.count_nonzero(filled):
            width = 0
    if not width:
        return {name: column}
    if (odd := filled & (lengths != width)).any():
        row = int(np.argmax(odd))
        raise InputError(
            f"{table.where(name, row)} has {lengths[row]:,} numbers, and other rows {width:,}. Correct it."
        )
    values, starts = arrow.flat(lists.flatten()), np.cumsum(lengths) - lengths
    return {f"{name}_{place}": _taken(values, starts + place, filled) for place in range(width)}


def _width_in(like: Table, name: str) -> int:
    width = 0
    while name not in like.columns and f"{name}_{width}" in like.columns:
        width += 1
    return width


def _lists(column: pa.Array, *, expected: bool) -> pa.Array | None:
    """The column as lists of numbers, if it is that."""
    kind = column.type
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        tests = (pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean)
        return column if any(test(kind.value_type) for test in tests) else None
    if not arrow.is_text(column):
        return None
    if not expected and not pc.all(pc.match_substring_regex(column, _WRITTEN_LIST)).as_py():
        return None
    inner = pc.ascii_trim(pc.replace_substring(column, ",", " "), "[] \t\r\n")
    return pc.ascii_split_whitespace(inner)


def _one_hot(lists: pa.Array, lengths: Ints) -> pa.Array | None:
    if lengths.max(initial=0) < 2 or (lengths != lengths[0]).any():
        return None
    try:
        matrix = arrow.to_floats(lists.flatten()).reshape(len(lists), -1)
    except pa.ArrowInvalid:  # a word in a later batch of written lists
        return None
    is_one_hot = np.isin(matrix, (0, 1)).all() and (matrix.sum(axis=1) == 1).all()
    return arrow.from_numpy(matrix.argmax(axis=1)) if is_one_hot else None


def _taken(values: pa.Array, places: Ints, filled: Bools) -> pa.Array:
    indices = arrow.from_numpy(places)
    return values.take(pc.if_else(arrow.from_numpy(filled), indices, pa.nulls(len(places), indices.type)))
