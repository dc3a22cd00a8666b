"""Tables that are already in memory: frames, arrays, sparse matrices, lists of rows and dicts of columns."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from oddsmith.arrays import is_sparse, is_tensor, to_numpy
from oddsmith.design.cluster import is_dask
from oddsmith.errors import InputError
from oddsmith.tables import arrow
from oddsmith.tables.cells import Notation, spell
from oddsmith.tables.readers.header import check_width, numbered
from oddsmith.tables.table import Table

_FEW_ROWS = 1000  # below which one copy of a frame is quicker than a view of each column


class _Columns(Mapping[str, pa.Array]):
    """Converts a column when it is first asked for."""

    def __init__(self, names: Sequence[str], column: Callable[[int], Any]) -> None:
        self._places = dict(zip(names, range(len(names)), strict=True))
        self._column, self._converted = column, dict[str, pa.Array]()

    def __getitem__(self, name: str) -> pa.Array:
        if name not in self._converted:
            self._converted[name] = as_column(self._column(self._places[name]))
        return self._converted[name]

    def __contains__(self, name: object) -> bool:
        return name in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


def from_memory(data: Any, notation: Notation) -> Table:
    data = data.compute() if is_dask(data) else data
    if is_sparse(data):
        return Table({}, data.shape[0], sparse=checked_sparse(data, "the matrix"), named=False)
    if isinstance(data, list | tuple) and data and all(isinstance(row, Mapping) for row in data):
        names = {name: None for row in data for name in row}
        data = {name: [row.get(name) for row in data] for name in names}
    elif getattr(getattr(data, "dtype", None), "names", None):
        data = {name: data[name] for name in data.dtype.names}
    elif hasattr(data, "iloc") and data.ndim == 1 and data.index.inferred_type == "string":  # a frame's row
        data = data.to_dict()
    if isinstance(data, Mapping):
        return _from_mapping(data, notation)
    if hasattr(data, "iloc") and data.ndim == 2:
        return _from_pandas(data, notation)
    if hasattr(data, "collect_schema") and hasattr(data, "collect"):  # a lazy frame
        data = data.collect()
    if hasattr(data, "__arrow_c_stream__") and hasattr(data, "columns"):
        return _from_arrow(pa.table(data), notation)
    return _from_array(data, notation)


def _table(names: Sequence[Any], column: Callable[[int], Any], rows: int, **fields: Any) -> Table:
    check_width(len(names), "the table")
    names = list(map(str, names))
    if len(columns := _Columns(names, column)) < len(names):
        raise InputError(
            f"The table has two columns called {Counter(names).most_common(1)[0][0]!r}. Rename one."
        )
    return Table(columns, rows, **fields)


def _from_mapping(data: Mapping[Any, Any], notation: Notation) -> Table:
    columns = list(data.values())
    if all(map(_is_one_value, columns)):
        columns = [[value] for value in columns]
    lengths = {
        1 if _is_one_value(column) else len(column): name for name, column in zip(data, columns, strict=True)
    }
    if len(lengths) > 1:
        sizes = " and ".join(f"{name!r} has {length:,}" for length, name in list(lengths.items())[:2])
        raise InputError(f"Every column needs the same number of rows, but {sizes}.")
    return _table(list(data), columns.__getitem__, next(iter(lengths), 0), notation=notation)


def _from_pandas(frame: Any, notation: Notation) -> Table:
    """Column by column, because pandas' own export refuses one of mixed types."""
    labels, kinds = frame.columns.tolist(), frame.dtypes.tolist()
    named = labels != list(range(len(labels)))
    numeric = len(frame) <= _FEW_ROWS and all(
        isinstance(kind, np.dtype) and kind.kind in "iuf" for kind in kinds
    )
    return _table(
        labels if named else numbered(len(labels)),
        lambda place: frame[labels[place]],
        len(frame),
        named=named,
        notation=notation,
        categorical=frozenset(
            str(name) for name, kind in zip(labels, kinds, strict=True) if hasattr(kind, "categories")
        ),
        block=frame.to_numpy(np.float64) if numeric else None,
    )


def _from_arrow(table: pa.Table, notation: Notation) -> Table:
    declared = frozenset(field.name for field in table.schema if pa.types.is_dictionary(field.type))
    return _table(table.column_names, table.column, len(table), notation=notation, categorical=declared)


def _from_array(data: Any, notation: Notation) -> Table:
    array = to_numpy(data) if is_tensor(data) or hasattr(data, "__array__") else np.array(data, object)
    if array.ndim == 1 and not any(isinstance(row, list | tuple) for row in array[:1]):
        if getattr(data, "name", None) and isinstance(data.name, str):
            return _from_mapping({data.name: data}, notation)
        array = array[:, None]
    if array.ndim != 2:
        raise InputError(
            f"Cannot read a {type(data).__name__} of shape {array.shape} as a table. "
            "Pass a file name, a frame, a dict of columns, or rows of equal length."
        )
    block = array if array.dtype.kind in "iuf" else None
    return _table(
        numbered(array.shape[1]), array.T.__getitem__, len(array), named=False, notation=notation, block=block
    )


def _is_one_value(value: Any) -> bool:
    return np.isscalar(value) or not hasattr(value, "__len__")


def checked_sparse(matrix: Any, source: str) -> Any:
    from scipy.sparse import csr_array

    rows = csr_array(matrix, dtype=np.float64)
    if not (finite := np.isfinite(rows.data)).all():
        row = np.searchsorted(rows.indptr, np.argmin(finite), side="right")
        raise InputError(f"Row {row:,} of {source} has an infinite or missing value. Correct it.")
    return rows


def as_column(values: Any) -> pa.Array:
    """An Arrow array of one type. A column that mixes types becomes text, like a column in a file."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return arrow.flat(values)
    if isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype.char in "?bhilqBHILQfd":
        return arrow.from_numpy(values.astype(values.dtype.newbyteorder("="), copy=False))
    if _is_one_value(values):
        raise InputError(f"A column is given as {values!r}. Give a list with a value for each row.")
    try:
        column = arrow.flat(pa.array(values, from_pandas=True))
    except (pa.ArrowException, OverflowError, TypeError):
        column = None
    if column is None or isinstance(column.type, pa.BaseExtensionType):  # such as periods and intervals
        return arrow.from_texts([spell(value) for value in values])
    return column
