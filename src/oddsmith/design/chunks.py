"""Dask arrays, frames and series side by side, as chunks that hold the same rows."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from oddsmith.design.cluster import is_dask
from oddsmith.errors import InputError


def as_array(values: Any) -> Any:
    """A Dask array whose chunks are whole rows."""
    array = values.to_dask_array() if hasattr(values, "to_dask_array") else values
    return array.rechunk({1: -1}) if array.ndim == 2 and array.numblocks[1] > 1 else array


def aligned(columns: Mapping[str, Any]) -> Iterator[tuple[Any, ...]]:
    """For each run of rows, a task for each of `columns`. Some of them may be in memory."""
    import dask.array as da

    arrays = {name: as_array(values) for name, values in columns.items() if is_dask(values)}
    leader = next(iter(arrays))
    if len(arrays) < len(columns) or len({str(array.chunks[0]) for array in arrays.values()}) > 1:
        arrays = {name: _measured(array) for name, array in arrays.items()}
        rows = arrays[leader].chunks[0]
        for name, values in columns.items():
            array = arrays[name] if name in arrays else da.from_array(np.asarray(values), chunks=-1)
            if array.shape[:1] != (sum(rows),):
                raise InputError(f"{leader} has {sum(rows):,} rows but {name} has shape {array.shape}.")
            arrays[name] = array.rechunk({0: rows})
    return zip(*(arrays[name].to_delayed().ravel() for name in columns), strict=True)


def _measured(array: Any) -> Any:
    """A frame does not know its partitions' lengths until it has counted them."""
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape[0]) else array
