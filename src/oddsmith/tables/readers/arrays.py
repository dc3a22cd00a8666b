"""NumPy's files: one matrix in .npy, or named arrays with a value or a list for each row in .npz."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from tokenize import TokenError
from typing import Any
from zipfile import BadZipFile

import numpy as np

from oddsmith.data.labels import listing
from oddsmith.errors import InputError, note
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.readers.file import File, check_archive
from oddsmith.tables.readers.frames import from_memory
from oddsmith.tables.readers.header import column_names
from oddsmith.tables.table import Table


def batches(file: File, options: ReadOptions, wanted: Sequence[str]) -> Iterator[Table]:
    arrays = _load(file)
    if isinstance(arrays, dict):
        arrays = _of_one_length(arrays, file, wanted)
        yield _table(arrays, file, options)
    elif isinstance(arrays, np.ndarray):
        if arrays.ndim not in (1, 2):
            raise InputError(f"{file} holds an array of shape {arrays.shape}. Save one of rows by columns.")
        rows = options.batch_rows(arrays[:1].size)
        for start in range(0, len(arrays), rows):
            yield _table(np.asarray(arrays[start : start + rows]), file, options)
    else:
        yield _table(arrays, file, options)


def _load(file: File) -> Any:
    """An array that stays on disk, a dict of arrays, or the sparse matrix that SciPy saved."""
    check_archive(file)
    try:
        stored = np.load(file.path, mmap_mode="r", allow_pickle=False)
        if isinstance(stored, np.ndarray):
            return stored
        with stored:
            if not {"format", "shape", "data"} <= stored.keys():
                return {name: np.asarray(stored[name]) for name in stored}
        from scipy.sparse import load_npz

        matrix = load_npz(file).tocsr()
        matrix.check_format()
        return matrix
    except (
        ValueError,
        TypeError,
        KeyError,
        OSError,
        EOFError,
        MemoryError,
        SyntaxError,
        TokenError,
        BadZipFile,
    ) as error:
        if "object" in str(error).lower() and "pickled" not in str(error):
            raise InputError(
                f"{file} holds Python objects, and loading them could run code. "
                "Save numbers, and text with .astype(str)."
            ) from error
        raise InputError(f"{file} is cut off, damaged or not a NumPy file. Save or copy it again.") from error


def _of_one_length(arrays: Mapping[str, Any], file: File, wanted: Sequence[str]) -> dict[str, Any]:
    """Others, such as the names of the classes, are not columns."""
    lengths = {name: len(array) for name, array in arrays.items() if array.ndim in (1, 2) and array.size}
    if not lengths:
        raise InputError(f"{file} has no array of rows. Save it again.")
    counts = Counter(lengths[name] for name in wanted if name in lengths) or Counter(lengths.values())
    rows = max(counts, key=lambda length: (counts[length], length))
    if others := [name for name in arrays if lengths.get(name) != rows]:
        note(
            f"Left out {listing(others)} of {file}, for want of a value or a list for each of {rows:,} rows."
        )
    return {name: array for name, array in arrays.items() if name not in others}


def _table(arrays: Any, file: File, options: ReadOptions) -> Table:
    table = from_memory(arrays, options.notation)
    if options.names and not table.named:
        table = table.renamed(column_names(table.names, options, str(file)).names)
    return replace(table, columns=dict(table.columns), source=str(file))
