"""Dask arrays and frames as an estimator's rows. They are read where they are, a chunk at a time."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddsmith.arrays import Floats, is_sparse
from oddsmith.data.dataset import Dataset
from oddsmith.data.labels import MAX_CLASSES, factorize
from oddsmith.data.streamed import StreamedDataset, Totals
from oddsmith.design.chunks import aligned
from oddsmith.design.cluster import Cluster
from oddsmith.errors import InputError

SAMPLE_CELLS = 1 << 24


@dataclass(frozen=True)
class _Chunk:
    """Its labels are places in `seen`, since the classes of all chunks are not known when it is made."""

    rows: Dataset[Any]
    seen: list[Any]


def chunked_dataset(X: Any, y: Any, weight: Any, count: Any) -> tuple[StreamedDataset[Any], NDArray[Any]]:
    """The rows, and the sorted classes."""
    sizes = {
        name: values
        for name, values in {"sample_weight": weight, "count": count}.items()
        if values is not None
    }
    tasks = aligned({"X": X, "y": y} | sizes)
    chunks = Cluster.of_chunks(tasks, partial(_chunks, list(sizes))).mapped(lambda chunk: chunk)
    *by_label, squares, cells = chunks.total(_census)
    classes = np.array(_classes(by_label[0], by_label[2]))
    rows, cases, mass = (np.array([own[label] for label in classes.tolist()]) for own in by_label)
    batches = chunks.viewed(partial(_coded, classes))
    size = int(SAMPLE_CELLS * rows.sum() / max(cells, 1))
    return StreamedDataset.sampled(batches, Totals(rows, cases, mass, squares), size), classes


def _chunks(names: list[str], number: int, x: Any, y: Any, *sizes: Any) -> Iterator[_Chunk]:
    if x.shape[0]:
        codes, seen = factorize(y, name="y")
        if None in seen:
            raise InputError(f"y is missing in chunk {number}. Drop such rows.")
        if len(seen) > MAX_CLASSES or any(isinstance(label, float) and label % 1 for label in seen):
            raise InputError("y holds measurements, not classes. Give each row's class.")
        given = {name: _sizes(name, values) for name, values in zip(names, sizes, strict=True)}
        yield _Chunk(
            Dataset(_numbers(x), codes, len(seen), given.get("sample_weight"), given.get("count")), seen
        )


def _coded(classes: NDArray[Any], chunk: _Chunk) -> Dataset[Any]:
    labels = np.searchsorted(classes, chunk.seen).astype(np.int16)[chunk.rows.labels]
    return replace(chunk.rows, labels=labels, classes=len(classes))


def _numbers(x: Any) -> Any:
    try:
        x = x.tocsr() if is_sparse(x) else np.asarray(x)
        return x if x.dtype in (np.float32, np.float64) else x.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"X must hold only numbers ({error}). For a table, use oddsmith.fit.") from error


def _sizes(name: str, values: Any) -> Floats:
    values = np.asarray(values, np.float64)
    if values.ndim != 1 or not (np.isfinite(values) & (values >= 0)).all():
        raise InputError(f"{name} must be one finite number a row, zero or more. Correct it.")
    return values


def _census(chunk: _Chunk) -> tuple[Any, ...]:
    """The chunk's `Totals`, by label where they are by class, and its cells."""
    *by_class, squares = Totals.of(chunk.rows)
    by_label = (Counter(dict(zip(chunk.seen, own.tolist(), strict=True))) for own in by_class)
    return *by_label, squares, chunk.rows.features.size


def _classes(rows: Counter[Any], mass: Counter[Any]) -> list[Any]:
    classes = sorted(rows)
    if len(classes) < 2:
        raise InputError(f"y has only one class, {classes[0]!r}. Training needs rows of two at least.")
    if weightless := [label for label in classes if not mass[label]]:
        raise InputError(
            f"Every row of class {weightless[0]!r} has zero weight. Give it some, or drop its rows."
        )
    return classes
