"""How a model came to be: enough to tell two files apart or to fit again, and nothing that names anyone."""

import hashlib
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import msgspec
import numpy as np

from oddsmith import __version__
from oddsmith.data.dataset import Dataset
from oddsmith.data.features import Features
from oddsmith.workflow.seen import RowsChecksum, row_hashes


@dataclass(frozen=True)
class Provenance:
    version: str  # of Oddsmith
    date: str = field(compare=False)  # year first, in UTC; the same fit on another day is the same model
    inputs: list[str]
    options: dict[str, Any]  # of `fit`, but no paths and no values for each row
    sha256: str  # of the training rows as they were read, whatever their file's format
    hashed_rows: int  # fewer than were fitted, if the table was too large to hold
    checksum: RowsChecksum | None = None  # of the same rows in any order, by which `certify` knows them


def provenance_of(rows: Dataset[Features], inputs: list[str], options: dict[str, Any]) -> Provenance:
    features = rows.features
    digest = hashlib.sha256(msgspec.json.encode(features.schema))
    sparse = () if features.sparse is None else (features.sparse.indptr, features.sparse.indices)
    for codes in (rows.labels, *features.codes.T, *sparse):
        digest.update(np.ascontiguousarray(codes, "<i4").data)
    for values in (
        *features.numbers.T,
        rows.weight,
        None if features.sparse is None else features.sparse.data,
    ):
        if values is not None:  # an empty cell has many bit patterns, and zero has two
            digest.update(np.where(np.isnan(values), np.inf, values + 0.0).astype("<f8", copy=False).data)
    given = {name: value for name, value in options.items() if value not in (None, [])}
    today = datetime.now(UTC).date().isoformat()
    checksum = RowsChecksum.of(row_hashes(features, rows.labels))
    return Provenance(__version__, today, inputs, given, digest.hexdigest(), len(rows), checksum)
