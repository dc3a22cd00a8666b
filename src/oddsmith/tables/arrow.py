"""Between Arrow and NumPy through their buffers.

`pa.array`, `pa.scalar` and `to_numpy` import pandas where it is installed, which takes longer than a
whole small job.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from oddsmith.arrays import Bools, Floats, Ints

_TEXT_TYPES = (pa.string().id, pa.large_string().id)
_USUAL_TYPES = (*_TEXT_TYPES, pa.float64().id, pa.int64().id)


def is_text(cells: pa.Array) -> bool:
    return cells.type.id in _TEXT_TYPES


def from_numpy(values: NDArray[Any]) -> pa.Array:
    if values.dtype == bool:
        kind, data = pa.bool_(), np.packbits(values, bitorder="little")
    else:
        kind, data = pa.from_numpy_dtype(values.dtype), np.ascontiguousarray(values)
    return pa.Array.from_buffers(kind, len(values), [None, pa.py_buffer(data)])


def from_texts(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    ends = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(ends), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(texts), buffers)


def _bits(buffer: pa.Buffer, cells: pa.Array) -> Bools:
    bits = np.unpackbits(np.frombuffer(buffer, np.uint8), count=cells.offset + len(cells), bitorder="little")
    return bits[cells.offset :].view(bool)


def _filled(cells: pa.Array, dtype: type, empty: float) -> NDArray[Any]:
    if cells.null_count == len(cells):
        return np.full(len(cells), empty, dtype)
    validity, data = cells.buffers()
    values: NDArray[Any] = np.frombuffer(data, dtype, cells.offset + len(cells))[cells.offset :]
    return np.where(_bits(validity, cells), values, empty) if cells.null_count else values


def to_floats(cells: pa.Array) -> Floats:
    """With NaN for nulls. The result may be a view of `cells`, and is not to be written to."""
    if pa.types.is_decimal(cells.type):  # Arrow's own cast does not give the nearest float
        cells = cells.cast(pa.string())
    if cells.type != pa.float64():
        cells = cells.cast(pa.float64(), safe=False)
    return _filled(cells, np.float64, np.nan)


def to_ints(cells: pa.Array, *, empty: int = 0) -> Ints:
    return _filled(cells if cells.type == pa.int32() else cells.cast(pa.int32()), np.int32, empty)


def to_bools(cells: pa.Array) -> Bools:
    """With False for nulls."""
    return to_ints(cells) > 0


def same_cells(one: pa.Array, other: pa.Array) -> bool:
    if pa.types.is_floating(one.type) and one.type == other.type:
        return np.array_equal(to_floats(one), to_floats(other), equal_nan=True)
    return bool(one.equals(other))


def dictionary(cells: pa.Array) -> tuple[pa.Array, Ints]:
    """The distinct values, a null among them if there is one, and each cell's place among them."""
    encoded = pc.dictionary_encode(cells, null_encoding="encode")
    return encoded.dictionary, to_ints(encoded.indices)


def flat(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """One array, of a type that every Arrow function takes. Bytes that spell UTF-8 become text."""
    if column.type.id not in _USUAL_TYPES:
        column = _of_plain_type(column)
    if isinstance(column, pa.ChunkedArray):
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return column


def _of_plain_type(column: Any) -> Any:
    kind = column.type
    if pa.types.is_dictionary(kind):
        column = column.cast(pa.dictionary(pa.int32(), _plain(kind.value_type))).cast(_plain(kind.value_type))
    elif _plain(kind) != kind:
        column = column.cast(_plain(kind))
    if column.type in (pa.binary(), pa.large_binary()):
        with suppress(pa.ArrowInvalid):
            column = column.cast(pa.large_string())
    return column


def _plain(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_string_view(kind) or pa.types.is_null(kind):
        return pa.large_string()
    if pa.types.is_binary_view(kind) or pa.types.is_fixed_size_binary(kind):
        return pa.large_binary()
    return pa.float32() if pa.types.is_float16(kind) else kind
