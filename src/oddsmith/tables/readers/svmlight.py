"""The svmlight format: on each line a label, then `index:value` for each feature that is not zero."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oddsmith.errors import InputError
from oddsmith.tables import arrow
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.readers.delimited import opened
from oddsmith.tables.readers.frames import checked_sparse
from oddsmith.tables.table import Table

LABEL = "label"  # the name of the one named column
MAX_INDEX = 2**31 - 2

_LINES_A_BATCH = 20_000
_LINE = re.compile(
    r"[^\s:]+(?:\s+qid:\d+)?(?:\s+\d{1,10}:[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)*+", re.ASCII
)
_QUERY = re.compile(r"\sqid:\d+")


def batches(path: Path, options: ReadOptions, wanted: Sequence[str]) -> Iterator[Table]:
    with opened(path, options.encoding) as text:
        stripped = enumerate((line.partition("#")[0].strip("\ufeff \t\r\n") for line in text), start=1)
        numbered = ((number, line) for number, line in stripped if line)
        while lines := dict(islice(numbered, _LINES_A_BATCH)):
            yield _parse(lines, path)


def _parse(lines: dict[int, str], path: Path) -> Table:
    from scipy.sparse import csr_array

    for number, line in lines.items():
        if not _LINE.fullmatch(line):
            raise InputError(f"Line {number:,} of {path} is not a label and index:value pairs. Mend it.")
    parts = [[*_QUERY.sub("", line).split(None, 1), ""] for line in lines.values()]
    pairs = " ".join(part[1] for part in parts if part[1]).replace(":", " ")
    tokens = pc.ascii_split_whitespace(arrow.from_texts([pairs] if pairs else [])).flatten()
    indices, values = arrow.to_floats(tokens.cast(pa.float64())).reshape(-1, 2).T
    width = int(indices.max(initial=0)) + 1
    if width > MAX_INDEX + 1:
        raise InputError(f"{path} has the index {width - 1:,}, and the limit is {MAX_INDEX:,}.")
    ends = np.cumsum([0, *(part[1].count(":") for part in parts)], dtype=np.int32)
    matrix = csr_array((values.copy(), indices.astype(np.int32), ends), shape=(len(parts), width))
    labels = arrow.from_texts([part[0] for part in parts])
    return Table({LABEL: labels}, len(parts), str(path), sparse=checked_sparse(matrix, str(path)))
