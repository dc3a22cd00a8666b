"""Whether a table holds the rows that a model was fitted on, from one number that names none of them."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from oddsmith.arrays import Ints, mixed_bits
from oddsmith.data.features import Features
from oddsmith.errors import InputError
from oddsmith.tables import spellings
from oddsmith.threads import row_blocks

if TYPE_CHECKING:
    from oddsmith.tables.source import Source
    from oddsmith.tables.table import Table

Hashes = NDArray[np.uint64]

_BLOCK_CELLS = 1 << 16


class RowsChecksum(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The sum of the rows' hashes, which their order and their weights do not change."""

    rows: int
    total: str

    @classmethod
    def of(cls, hashes: Hashes, count: Any = None) -> "RowsChecksum":
        count = np.ones(len(hashes), np.uint64) if count is None else count.astype(np.uint64)
        return cls(int(count.sum()), f"{int(hashes @ count):016x}")


def row_hashes(features: Features, labels: Ints) -> Hashes:
    width = features.numbers.shape[1] + features.codes.shape[1] + 1
    factors, hashes = (
        mixed_bits(np.arange(1, width + 1, dtype=np.uint64)) | 1,
        np.empty(len(labels), np.uint64),
    )
    for block in row_blocks(len(labels), _BLOCK_CELLS // width + 1):
        hashes[block] = (
            _bits(np.column_stack([features.numbers[block], features.codes[block], labels[block]])) @ factors
        )
    if (sparse := features.sparse) is not None:
        cells = mixed_bits(_bits(sparse.data) + sparse.indices.astype(np.uint64))
        hashes += np.diff(np.pad(cells.cumsum(), (1, 0))[sparse.indptr])
    return mixed_bits(hashes)


def _bits(values: Any) -> Hashes:
    """An empty cell has many bit patterns and zero has two, so each gets one."""
    bits = np.fmin(values.astype(np.float64, copy=False) + 0.0, np.inf).view(np.uint64)
    return bits ^ (bits >> 32)  # a whole number's low bits are all 0, and a product would lose its high ones


def checksum_of(model: Any, source: "Source", y: Any, count: Any) -> RowsChecksum | None:
    """Of a whole table, as a model reads it. A calibrator reads no features, and so has none."""
    if not (hasattr(model.record, "encoder") and _has_outcomes(model, source, y)):
        return None
    parts = [RowsChecksum.of(*_hashed(model, table, y, count)) for table in source.batches()]
    return _added(parts)


def refuse_seen_rows(model: Any, source: "Source", y: Any, count: Any, name: str = "the model") -> None:
    """Those that it learnt from are found in any order, as the whole table or at either of its ends."""
    known = dict.fromkeys(getattr(model.record, "calibrated_on", ()), "recalibrated") | _fitted_on(model)
    if known and _has_outcomes(model, source, y):
        _refuse(known, (_hashed(model, table, y, count) for table in source.batches()), source.name, name)


def refuse_training_rows(model: Any, source: "Source", y: Any, count: Any) -> None:
    """Of a table that may be huge, only as many rows are read as the model was fitted on.

    Those of a recalibration may come again, since a map has too few numbers to learn them by heart.
    """

    def leading(rows: int) -> Iterator[tuple[Hashes, Any]]:
        for table in source.batches():
            yield _hashed(model, table, y, count)
            if (rows := rows - len(table)) <= 0:
                return

    if (known := _fitted_on(model)) and _has_outcomes(model, source, y):
        _refuse(known, leading(next(iter(known)).rows), source.name, "the model")


def _fitted_on(model: Any) -> dict[RowsChecksum, str]:
    provenance = getattr(model.record, "provenance", None)
    return {provenance.checksum: "fitted"} if provenance and provenance.checksum else {}


def _refuse(
    known: dict[RowsChecksum, str], batches: Iterable[tuple[Hashes, Any]], table: str, model: str
) -> None:
    most, parts = max(one.rows for one in known), []
    first = last = np.empty(0, np.uint64)
    for hashes, counts in batches:
        parts.append(RowsChecksum.of(hashes, counts))
        first, last = np.append(first, hashes[: most - len(first)]), np.append(last, hashes)[-most:]
    for seen, how in known.items():
        if seen in (_added(parts), RowsChecksum.of(first[: seen.rows]), RowsChecksum.of(last[-seen.rows :])):
            raise InputError(
                f"The {seen.rows:,} rows that {model} was {how} on are in {table}, and would flatter "
                "it. Give rows that it has never seen."
            )


def _has_outcomes(model: Any, source: "Source", y: Any) -> bool:
    return isinstance(y, str) and model.named(source.head).has(y)


def _hashed(model: Any, table: "Table", y: str, count: str | None) -> tuple[Hashes, Any]:
    """The hashes and counts of the rows that have an outcome. A pooled label is of the first class."""
    table = model.named(table)
    labels, codes = table.levels(table.find(y))
    if "" in labels:
        known = np.flatnonzero(codes != labels.index(""))
        table, codes = table.take(known), codes[known]
    if not len(table):
        return np.empty(0, np.uint64), None
    classes = np.array([place or 0 for place in spellings.places(labels, model.classes)])
    hashes = row_hashes(model.record.encoder.encode(table), classes[codes])
    return hashes, None if count is None else table.sizes(count)


def _added(parts: list[RowsChecksum]) -> RowsChecksum:
    total = sum(int(part.total, 16) for part in parts) % 2**64
    return RowsChecksum(sum(part.rows for part in parts), f"{total:016x}")
