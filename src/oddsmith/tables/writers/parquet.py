"""Parquet, with the types that the columns came in."""

import json
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from oddsmith.errors import InputError
from oddsmith.tables.table import Table
from oddsmith.tables.writers.extended import Extended, all_columns


def write(path: Path, first: Extended, parts: Iterator[Extended]) -> None:
    from pyarrow.parquet import ParquetWriter

    def batch(part: Extended) -> pa.RecordBatch:
        columns = all_columns(part, first)
        return pa.RecordBatch.from_arrays(list(columns.values()), list(columns))

    schema = _with_declarations(batch(first).schema, first[0])
    repeating = [field.name for field in schema if not pa.types.is_floating(field.type)]
    with ParquetWriter(path, schema, use_dictionary=repeating, write_page_checksum=True) as out:
        for part in parts:
            try:
                out.write_batch(batch(part).cast(schema))
            except pa.ArrowException as error:
                raise InputError(
                    f"The columns of {part[0].source} differ in type from those of {first[0].source}. "
                    "Give each one type, or write CSV."
                ) from error


def _with_declarations(schema: pa.Schema, table: Table) -> pa.Schema:
    """Which columns are the index and which are categories, in the form that pandas documents for it."""
    index = [name for name in schema.names if name in table.index]
    declared = [name for name in schema.names if name in table.index or name in table.categorical]
    columns = [
        {
            "name": None if name.startswith("__") else name,
            "field_name": name,
            "pandas_type": "categorical" if name in table.categorical else "object",
            "numpy_type": "object",
            "metadata": None,
        }
        for name in declared
    ]
    recorded = {"index_columns": index, "column_indexes": [], "columns": columns}
    return schema.with_metadata({"pandas": json.dumps(recorded)}) if declared else schema
