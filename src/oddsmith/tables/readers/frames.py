"""Tables that are already in memory: frames, arrays, sparse matrices, lists of rows and dicts of columns."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from oddsmith.arrays import is_sparse, is_tensor, to_numpy
from oddsmith.data.inputs import matched
from oddsmith.design.cluster import is_dask
from oddsmith.errors import InputError
from oddsmith.tables import arrow
from oddsmith.tables.cells import Notation, spell
from oddsmith.tables.readers.header import check_width, numbered, told_apart
from oddsmith.tables.table import Table

_FEW_ROWS = 1000  # below which one copy of a frame is quicker than a view of each column
_HANDFUL = 10  # rows, whose cells are quicker to take as Python's own values than a series at a time
_AS_PYTHON = (np.float64, np.int64, np.bool_, np.object_, str)  # which those values hold unchanged
_NAMELESS_INDEX = re.compile(
    r"__index_level_\d+__|__null_dask_index__"
)  # as pandas, Spark and Dask store one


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
    if isinstance(data, pa.Table | pa.RecordBatch):
        return from_arrow(data, notation)
    if isinstance(data, np.ndarray | list | tuple) or (frame := _as_frame(data)) is None:
        return _from_array(data, notation)
    return from_arrow(frame, notation)


def _table(names: Sequence[Any], column: Callable[[int], Any], rows: int, **fields: Any) -> Table:
    check_width(len(names), "the table")
    header = told_apart(list(map(str, names)))
    return Table(_Columns(header.names, column), rows, repeats=header.repeats, **fields)


def _as_frame(data: Any) -> pa.Table | None:
    """The frame of any library that Narwhals knows, eager or lazy, or of one that exports itself to Arrow."""
    import narwhals as nw

    frame = nw.from_native(data, pass_through=True)
    frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
    if not isinstance(frame, nw.DataFrame):
        return pa.table(data) if hasattr(data, "__arrow_c_stream__") and hasattr(data, "columns") else None
    lacking = (nw.Int128, nw.UInt128, nw.Object)
    unlike_arrow = [name for name, kind in frame.schema.items() if isinstance(kind, lacking)]
    table = pa.table(frame.drop(unlike_arrow).to_native() if unlike_arrow else frame.to_native())
    if not unlike_arrow:
        return table
    columns = [
        as_column(frame[name].to_list()) if name in unlike_arrow else table[name] for name in frame.columns
    ]
    return pa.Table.from_arrays(columns, frame.columns)


def _from_mapping(data: Mapping[Any, Any], notation: Notation) -> Table:
    if all(map(_is_one_value, data.values())):
        row = [[value] for value in data.values()]
        return _table(list(data), row.__getitem__, min(len(row), 1), notation=notation)
    columns = list(matched(**{repr(name): column for name, column in data.items()}).values())
    lengths = {
        1 if _is_one_value(column) else len(column): name for name, column in zip(data, columns, strict=True)
    }
    if len(lengths) > 1:
        sizes = " and ".join(f"{name!r} has {length:,}" for length, name in list(lengths.items())[:2])
        raise InputError(f"Every column needs the same number of rows, but {sizes}.")
    declared = frozenset(str(name) for name, column in data.items() if _is_categorical(column))
    rows = next(iter(lengths), 0)
    return _table(list(data), columns.__getitem__, rows, notation=notation, categorical=declared)


def _is_categorical(column: Any) -> bool:
    is_arrow = isinstance(column, pa.Array | pa.ChunkedArray)
    return (
        pa.types.is_dictionary(column.type)
        if is_arrow
        else hasattr(getattr(column, "dtype", 0), "categories")
    )


def _from_pandas(frame: Any, notation: Notation) -> Table:
    """Column by column, because pandas' own export refuses one of mixed types."""
    labels, kinds = frame.columns.tolist(), frame.dtypes.tolist()
    named, unique = labels != list(range(len(labels))), frame.columns.is_unique
    numeric = len(frame) <= _FEW_ROWS and all(
        isinstance(kind, np.dtype) and kind.kind in "iuf" for kind in kinds
    )
    plain = len(frame) <= _HANDFUL and all(kind.type in _AS_PYTHON for kind in kinds)
    cells = frame.to_numpy(object).T if plain and not numeric else None

    def column(place: int) -> Any:
        if cells is not None:
            return cells[place].tolist()
        return frame[labels[place]] if unique else frame.iloc[:, place]

    return _table(
        labels if named else numbered(len(labels)),
        column,
        len(frame),
        named=named,
        notation=notation,
        categorical=frozenset(
            str(name) for name, kind in zip(labels, kinds, strict=True) if hasattr(kind, "categories")
        ),
        index=frozenset(filter(_NAMELESS_INDEX.fullmatch, map(str, labels))),
        block=frame.to_numpy(np.float64) if numeric else None,
    )


def from_arrow(table: pa.Table | pa.RecordBatch, notation: Notation) -> Table:
    """With what pandas recorded of it, since Parquet has no index, and has categories only of text."""
    names, recorded = table.schema.names, table.schema.pandas_metadata or {}
    categorical = {field.name for field in table.schema if pa.types.is_dictionary(field.type)}
    categorical |= {
        column.get("field_name", column.get("name"))
        for column in recorded.get("columns", ())
        if column.get("pandas_type") == "categorical"
    }
    index = recorded.get("index_columns", ())
    return _table(
        names,
        table.column,
        len(table),
        notation=notation,
        categorical=frozenset(categorical.intersection(names)),
        index=frozenset(name for name in names if name in index or _NAMELESS_INDEX.fullmatch(name)),
    )


def _from_array(data: Any, notation: Notation) -> Table:
    if isinstance(name := getattr(data, "name", None), str) and name and len(data.shape) == 1:  # a series
        return _from_mapping({name: data}, notation)
    array = (
        data if _is_masked(data) else to_numpy(data) if hasattr(data, "__array__") else np.array(data, object)
    )
    if array.ndim == 1 and not any(isinstance(row, list | tuple) for row in array[:1]):
        array = array[:, None]
    if array.ndim != 2:
        raise InputError(
            f"Cannot read a {type(data).__name__} of shape {array.shape} as a table. "
            "Pass a file name, a frame, a dict of columns, or rows of equal length."
        )
    block = array if array.dtype.kind in "iuf" and not _is_masked(array) else None
    return _table(
        numbered(array.shape[1]), array.T.__getitem__, len(array), named=False, notation=notation, block=block
    )


def _is_masked(values: Any) -> bool:
    return isinstance(values, np.ndarray) and hasattr(values, "mask")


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
    if is_tensor(values):
        values = to_numpy(values)
    if _is_masked(values):
        return as_column(values.tolist())  # which has None where it is masked
    if isinstance(values, np.ndarray) and values.ndim and values.dtype.char in "?bhilqBHILQefd":
        cells = arrow.flat(
            arrow.from_numpy(values.astype(values.dtype.newbyteorder("="), copy=False).ravel())
        )
        width = values.size // max(len(values), 1)
        return cells if values.ndim == 1 or not width else pa.FixedSizeListArray.from_arrays(cells, width)
    if _is_one_value(values):
        raise InputError(f"A column is given as {values!r}. Give a list with a value for each row.")
    if not hasattr(values, "iloc") and hasattr(values, "to_frame"):  # a series of Polars or the like
        return next(iter(from_memory(values.to_frame(), Notation()).columns.values()))
    try:
        column = arrow.flat(pa.array(values, from_pandas=True))
    except (pa.ArrowException, OverflowError, TypeError):
        column = None
    if column is None or isinstance(column.type, pa.BaseExtensionType):  # such as periods and intervals
        return arrow.from_texts([spell(value) for value in values])
    return column
