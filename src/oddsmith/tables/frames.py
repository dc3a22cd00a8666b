"""Tables that are already in memory: frames, arrays, sparse matrices, lists of rows and dicts of columns."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from oddsmith.arrays import is_sparse, is_tensor, to_numpy
from oddsmith.errors import InputError
from oddsmith.tables import arrow
from oddsmith.tables.cells import Notation, spell
from oddsmith.tables.header import check_width, numbered
from oddsmith.tables.table import Table


def from_memory(data: Any, notation: Notation) -> Table:
    if is_sparse(data):
        return Table({}, data.shape[0], sparse=checked_sparse(data, "the matrix"), named=False)
    names, columns = _names_and_columns(data)
    check_width(len(columns), "the table")
    named = names is not None
    names = numbered(len(columns)) if names is None else [str(name) for name in names]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"The table has two columns called {twice!r}. Rename one.")
    arrays = {name: as_column(column) for name, column in zip(names, columns, strict=True)}
    lengths = {len(array): name for name, array in arrays.items()}
    if len(lengths) > 1:
        sizes = " and ".join(f"{name!r} has {length:,}" for length, name in list(lengths.items())[:2])
        raise InputError(f"Every column needs the same number of rows, but {sizes}.")
    declared = frozenset(name for name, column in zip(names, columns, strict=True) if _is_categorical(column))
    return Table(arrays, next(iter(lengths), 0), named=named, notation=notation, categorical=declared)


def _is_categorical(column: Any) -> bool:
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return bool(pa.types.is_dictionary(column.type))
    return hasattr(getattr(column, "dtype", None), "categories")


def checked_sparse(matrix: Any, source: str) -> Any:
    from scipy.sparse import csr_array

    rows = csr_array(matrix, dtype=np.float64)
    if not (finite := np.isfinite(rows.data)).all():
        row = np.searchsorted(rows.indptr, np.argmin(finite), side="right")
        raise InputError(f"Row {row:,} of {source} has an infinite or missing value. Correct it.")
    return rows


def _names_and_columns(data: Any) -> tuple[Sequence[Any] | None, Sequence[Any]]:
    if isinstance(data, list | tuple) and data and all(isinstance(row, Mapping) for row in data):
        data = {
            name: [row.get(name) for row in data] for name in {name: None for row in data for name in row}
        }
    if isinstance(data, Mapping):
        one_row = all(np.isscalar(value) or not hasattr(value, "__len__") for value in data.values())
        return list(data), [[value] if one_row else value for value in data.values()]
    if hasattr(data, "iloc") and data.ndim == 2:  # pandas, whose own export refuses columns of mixed types
        unnamed = list(data.columns) == list(range(data.shape[1]))
        return None if unnamed else list(data.columns), [column for _, column in data.items()]
    if hasattr(data, "collect_schema") and hasattr(data, "collect"):  # a lazy frame
        data = data.collect()
    if hasattr(data, "columns") and hasattr(data, "__arrow_c_stream__"):
        table = pa.table(data)
        return table.column_names, table.columns
    if getattr(getattr(data, "dtype", None), "names", None):
        return data.dtype.names, [data[name] for name in data.dtype.names]
    array = to_numpy(data) if is_tensor(data) or hasattr(data, "__array__") else np.array(data, object)
    if array.ndim == 1 and not any(isinstance(row, list | tuple) for row in array[:1]):
        return [data.name] if getattr(data, "name", None) else None, [array]
    if array.ndim != 2:
        raise InputError(
            f"Cannot read a {type(data).__name__} of shape {array.shape} as a table. "
            "Pass a file name, a frame, a dict of columns, or rows of equal length."
        )
    return None, list(array.T)


def as_column(values: Any) -> pa.Array:
    """An Arrow array of one type. A column that mixes types becomes text, like a column in a file."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return arrow.flat(values)
    if isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype.char in "?bhilqBHILQfd":
        return arrow.from_numpy(values.astype(values.dtype.newbyteorder("="), copy=False))
    if np.isscalar(values) or not hasattr(values, "__len__"):
        raise InputError(f"A column is given as {values!r}. Give a list with a value for each row.")
    try:
        return arrow.flat(pa.array(values, from_pandas=True))
    except (pa.ArrowException, OverflowError, TypeError):
        return arrow.from_texts([spell(value) for value in values])
