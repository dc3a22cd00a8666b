"""A JSON object on each line."""

from collections.abc import Iterator
from pathlib import Path

import msgspec
import pyarrow as pa

from oddsmith.tables.writers.extended import Extended, all_columns, as_text, open_output


def write(path: Path, first: Extended, parts: Iterator[Extended]) -> None:
    encoder = msgspec.json.Encoder(enc_hook=str, decimal_format="number")
    with open_output(path) as out:
        for part in parts:
            columns = all_columns(part, first)
            cells = (
                (as_text(column) if pa.types.is_temporal(column.type) else column).to_pylist()
                for column in columns.values()
            )
            rows = zip(*cells, strict=True)
            out.write(encoder.encode_lines([dict(zip(columns, row, strict=True)) for row in rows]))
