"""Tables that are already in memory: frames, arrays, sparse matrices, lists of rows and dicts of columns."""

import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from oddsmith.arrays import is_polars, is_sparse, is_tensor, to_numpy
from oddsmith.data.inputs import matched
from oddsmith.design.cluster import is_dask
from oddsmith.errors import InputError
from oddsmith.tables import arrow
from oddsmith.tables.cells import Notation, spell
from oddsmith.tables.lazy_columns import FEW_ROWS, Cells, LazyColumns
from oddsmith.tables.readers.header import check_width, numbered, told_apart
from oddsmith.tables.table import Table

_COPIED_ROWS = 1000  # of a frame of numbers
_PLAIN_KINDS = "iufbOU"  # of arrays whose `tolist` keeps the meaning of a cell, as that of dates does not
_NAMELESS_INDEX = re.compile(
    r"__index_level_\d+__|__null_dask_index__"
)  # as pandas, Spark and Dask store one


def from_memory(data: Any, notation: Notation) -> Table:
    data = data.compute() if is_dask(data) else data
    if is_sparse(data):
        return Table({}, data.shape[0], sparse=checked_sparse(data, "the matrix"), named=False)
    if hasattr(data, "iloc") and data.ndim == 2:
        return _from_pandas(data, notation)
    if isinstance(data, list | tuple) and data and all(isinstance(row, Mapping) for row in data):
        names = {name: None for row in data for name in row}
        data = {name: [row.get(name) for row in data] for name in names}
    elif getattr(getattr(data, "dtype", None), "names", None):
        data = {name: data[name] for name in data.dtype.names}
    elif hasattr(data, "iloc") and data.ndim == 1 and data.index.inferred_type == "string":  # a frame's row
        data = data.to_dict()
    if isinstance(data, Mapping):
        return _from_mapping(data, notation)
    if is_polars(data) and len(data.shape) == 2 and len(data) <= FEW_ROWS:
        return _from_few_polars_rows(data, notation)
    if isinstance(data, pa.Table | pa.RecordBatch):
        return from_arrow(data, notation)
    if isinstance(data, np.ndarray | list | tuple) or (frame := _as_frame(data)) is None:
        return _from_array(data, notation)
    return from_arrow(frame, notation)


def _table(
    names: Sequence[Any],
    column: Callable[[int], Any],
    rows: int,
    cells: Callable[[], Cells] | None = None,
    **fields: Any,
) -> Table:
    """`cells` gives every column as Python's own values, and is called only if the rows are few."""
    check_width(len(names), "the table")
    header, few = told_apart(list(map(str, names))), 0 < rows <= FEW_ROWS
    columns = LazyColumns(header.names, lambda place: as_column(column(place)), cells if few else None)
    return Table(columns, rows, repeats=header.repeats, **fields)


def _from_few_polars_rows(frame: Any, notation: Notation) -> Table:
    """They reach Arrow only if a column needs it, since their export takes longer than scoring them."""
    names, kinds, polars = frame.columns, frame.dtypes, sys.modules["polars"]
    declared = (
        name
        for name, kind in zip(names, kinds, strict=True)
        if type(kind) in (polars.Categorical, polars.Enum)
    )
    exported: Any = cache(lambda: _as_frame(frame))
    # Python cannot hold every date that Polars can.
    in_python = not any(kind.is_temporal() or kind.is_nested() for kind in kinds)
    return _table(
        names,
        lambda place: exported().column(place),
        len(frame),
        (lambda: zip(*frame.rows(), strict=True)) if in_python else None,
        notation=notation,
        categorical=frozenset(declared),
        index=frozenset(filter(_NAMELESS_INDEX.fullmatch, names)),
    )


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
        return _table(list(data), row.__getitem__, min(len(row), 1), lambda: row, notation=notation)
    columns = list(data.values())
    if not (are_lists := all(type(column) is list for column in columns)):
        columns = list(matched(**{repr(name): column for name, column in data.items()}).values())
    lengths = {
        1 if _is_one_value(column) else len(column): name for name, column in zip(data, columns, strict=True)
    }
    if len(lengths) > 1:
        sizes = " and ".join(f"{name!r} has {length:,}" for length, name in list(lengths.items())[:2])
        raise InputError(f"Every column needs the same number of rows, but {sizes}.")
    declared = frozenset(str(name) for name, column in data.items() if _is_categorical(column))
    rows, cells = next(iter(lengths), 0), (lambda: columns) if are_lists else None
    return _table(list(data), columns.__getitem__, rows, cells, notation=notation, categorical=declared)


def _is_categorical(column: Any) -> bool:
    is_arrow = isinstance(column, pa.Array | pa.ChunkedArray)
    return (
        pa.types.is_dictionary(column.type)
        if is_arrow
        else hasattr(getattr(column, "dtype", 0), "categories")
    )


def _from_pandas(frame: Any, notation: Notation) -> Table:
    """Column by column, because pandas' own export refuses one of mixed types."""
    labels, rows = frame.columns.tolist(), len(frame)
    named, declared = labels != list(range(len(labels))), _DeclaredCategories(frame)

    def column(place: int) -> Any:
        return frame[labels[place]] if frame.columns.is_unique else frame.iloc[:, place]

    values = _copied_values(frame)
    return _table(
        labels if named else numbered(len(labels)),
        column,
        rows,
        values.T.tolist if values is not None and values.dtype.kind in _PLAIN_KINDS else None,
        named=named,
        notation=notation,
        categorical=declared if rows <= FEW_ROWS else declared.names,
        index=frozenset(filter(_NAMELESS_INDEX.fullmatch, map(str, labels))),
        block=values if values is not None and values.dtype.kind in "iuf" else None,
    )


def _copied_values(frame: Any) -> NDArray[Any] | None:
    """All of a frame's cells, where it is so small that one copy is quicker than a view of each column."""
    if (rows := len(frame)) == 1:  # pandas takes out a row several times faster than it converts a frame
        with suppress(pa.ArrowInvalid):  # unless Arrow refuses to make a float of a long integer
            row = frame.iloc[0].values
            return (row if isinstance(row, np.ndarray) else np.asarray(row, object))[None]
    if rows <= _COPIED_ROWS and all(
        isinstance(kind, np.dtype) and kind.kind in "iuf" for kind in frame.dtypes
    ):
        return frame.to_numpy(np.float64)
    return frame.to_numpy(object) if rows <= FEW_ROWS else None


@dataclass(eq=False)
class _DeclaredCategories(Set[str]):
    """Found only when asked for, since scoring a row has no use for them."""

    frame: Any

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(str(name) for name, kind in self.frame.dtypes.items() if hasattr(kind, "categories"))

    def __contains__(self, name: object) -> bool:
        return name in self.names

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)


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
    cells = array.T.tolist if array.dtype.kind in _PLAIN_KINDS else None
    names, column = numbered(array.shape[1]), array.T.__getitem__
    return _table(names, column, len(array), cells, named=False, notation=notation, block=block)


def _is_masked(values: Any) -> bool:
    return isinstance(values, np.ndarray) and hasattr(values, "mask")


def _is_one_value(value: Any) -> bool:
    return not hasattr(value, "__len__") or np.isscalar(value)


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
