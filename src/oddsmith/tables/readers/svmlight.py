"""The svmlight format: on each line a label, then `index:value` for each feature that is not zero."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oddsmith.errors import InputError
from oddsmith.tables import arrow
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.readers.file import File, blamed, open_text
from oddsmith.tables.readers.frames import checked_sparse
from oddsmith.tables.table import Table

LABEL = "label"  # the name of the one named column
MAX_INDEX = 2**31 - 2

_LINES_A_BATCH = 20_000
_LINE = re.compile(
    r"(?u:[^\s:]+)(?:\s+qid:\d+)?(?:\s+\d{1,10}:[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)*+", re.ASCII
)
_QUERY = re.compile(r"\sqid:\d+")


def batches(file: File, options: ReadOptions, wanted: Sequence[str]) -> Iterator[Table]:
    first_index = options.first_index
    with open_text(file, options.encoding) as text:
        stripped = enumerate((line.partition("#")[0].strip("\ufeff \t\r\n") for line in text), start=1)
        numbered = ((number, line) for number, line in stripped if line)
        while lines := dict(islice(numbered, _LINES_A_BATCH)):
            table = _parse(lines, file)
            if (table.sparse.indices == 0).any():
                if first_index == 1:
                    raise InputError(f"{file} has the index 0, so its indices do not start at 1.")
                first_index = 0
            yield replace(table, first_index=first_index)


def index_shift(table: Table, known: Sequence[int], *, fitted_on_file: bool) -> int:
    """What to add to the indices of `table.sparse` to have those of the training rows, which were `known`.

    A matrix counts its columns from 0. A file does so if scikit-learn wrote it and from 1 if LIBSVM did, and
    scikit-learn's loader moves the indices of a file down by one if none of them is 0.
    """
    matrix: Any = table.sparse
    if table.has(LABEL) == fitted_on_file:
        return 0
    if not fitted_on_file:
        if table.first_index is None:
            raise InputError(
                f"The model was fitted on a matrix, and {table.source} does not show its first index. "
                "Give --first-index 1 if load_svmlight_file made that matrix from such a file, or else 0."
            )
        return -table.first_index
    if known[0] == 0 or (matrix.shape[1] == known[-1] + 1 and not matrix.data[matrix.indices == 0].any()):
        return 0
    if matrix.shape[1] != known[-1]:
        raise InputError(
            f"The model was fitted on an svmlight file with indices up to {known[-1]:,}, and the matrix has "
            f"{matrix.shape[1]:,} columns. Pass the file itself, or load it with n_features={known[-1]}."
        )
    return 1


def _parse(lines: dict[int, str], file: File) -> Table:
    from scipy.sparse import csr_array

    for number, line in lines.items():
        if not _LINE.fullmatch(line):
            raise blamed(file, f"Line {number:,} of {file} is not a label and index:value pairs. Mend it.")
    parts = [[*_QUERY.sub("", line).split(None, 1), ""] for line in lines.values()]
    pairs = " ".join(part[1] for part in parts if part[1]).replace(":", " ")
    tokens = pc.ascii_split_whitespace(arrow.from_texts([pairs] if pairs else [])).flatten()
    indices, values = arrow.to_floats(tokens.cast(pa.float64())).reshape(-1, 2).T
    width = int(indices.max(initial=0)) + 1
    if width > MAX_INDEX + 1:
        raise InputError(f"{file} has the index {width - 1:,}, and the limit is {MAX_INDEX:,}.")
    ends = np.cumsum([0, *(part[1].count(":") for part in parts)], dtype=np.int32)
    matrix = csr_array((values.copy(), indices.astype(np.int32), ends), shape=(len(parts), width))
    labels = arrow.from_texts([part[0] for part in parts])
    return Table({LABEL: labels}, len(parts), str(file), sparse=checked_sparse(matrix, str(file)))
