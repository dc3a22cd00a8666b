"""A table's columns as `audit` and `calibrate` take them."""

from contextlib import suppress
from typing import Any

import pyarrow
from pyarrow import compute

from oddsmith.errors import InputError
from oddsmith.metrics.inputs import check_logits, check_probabilities
from oddsmith.tables.cells import label_key
from oddsmith.tables.table import Table


def outputs(table: Table, patterns: str, kind: str) -> Any:
    """Checked here so that an error names the file, and kept as a frame so that headers can name classes."""
    names, matrix = table.select(patterns), table.matrix(patterns, allow_infinite=kind == "logits")
    (check_probabilities if kind == "prob" else check_logits)(matrix, name=f"{patterns!r} in {table.source}")
    return pyarrow.table(dict(zip(names, matrix.T, strict=True)))


def subgroups(table: Table, patterns: str | None) -> dict[str, Any]:
    return {name: _groups(table, name) for name in table.select(patterns)}


def spelt_as_in(table: Table, target: str, labels: list[str]) -> list[str]:
    """Labels as the table spells them, since letter case and spaces in a file do not count."""
    spellings = {label_key(label): label for label in (table.levels(target)[0] if labels else ())}
    return [spellings.get(label_key(label), label) for label in labels]


def _groups(table: Table, name: str) -> Any:
    """Labels; or numbers, for a measurement whose million values would each be a label."""
    from oddsmith.workflow.audit.subgroups import MAX_GROUPS

    if len(compute.unique(table.columns[name])) > MAX_GROUPS:
        with suppress(InputError):
            return table.numbers(name, allow_empty=True)
    return table.groups(name)
