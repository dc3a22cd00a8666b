"""Dask arrays and frames as an estimator's rows. They are read where they are, a chunk at a time."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddsmith.arrays import is_sparse
from oddsmith.design import Block, StreamedDesign
from oddsmith.design.chunks import aligned, whole_rows
from oddsmith.design.cluster import Cluster
from oddsmith.errors import InputError
from oddsmith.metrics.labels import MAX_CLASSES, factorize
from oddsmith.threads import row_blocks

BLOCK_CELLS = 1 << 19  # so that a block stays in cache from its scores to its gradient


def chunked_design(X: Any, y: Any, weight: Any, intercept: bool) -> tuple[StreamedDesign, NDArray[Any]]:
    """The design and the sorted classes."""

    def blocks(number: int, x: Any, y: Any, weight: Any = None) -> Iterator[Block]:
        whole = Block(_numbers(x), np.asarray(y).ravel(), _weights(weight), intercept, number << 32)
        if len(whole.labels) != len(whole):
            raise InputError(
                f"y must hold one label a row, but a chunk has shape {y.shape}. Pass one column."
            )
        size = len(whole) if is_sparse(x) else max(1024, BLOCK_CELLS // x.shape[1])
        for rows in row_blocks(len(whole), size) if len(whole) else ():
            yield replace(whole.take(rows), start=whole.start + rows.start)

    given = {"X": X, "y": y} | ({} if weight is None else {"sample_weight": weight})
    labelled = Cluster.of_chunks(aligned(given), blocks).mapped(lambda block: block)
    counts, weights, cells = labelled.total(_census)
    classes = np.array(_classes(counts, weights))
    coded = labelled.mapped(lambda block: replace(block, labels=_codes(block.labels, classes)))
    class_counts = np.array([counts[label] for label in classes.tolist()])
    return StreamedDesign.of(coded, class_counts, cells / counts.total()), classes


def by_chunks(method: Callable[[Any], Any], X: Any, example: Any) -> Any:
    """`method` of each chunk of rows, as a Dask array that is not computed yet. `example` is one answer."""

    def answer(x: Any) -> Any:
        return method(x) if x.shape[0] else example[:0]

    if hasattr(X, "map_partitions"):
        return X.map_partitions(answer, meta=example[:0], enforce_metadata=False)
    X = whole_rows(X)
    shape = {"drop_axis": 1} if example.ndim == 1 else {"chunks": (X.chunks[0], example.shape[1:])}
    return X.map_blocks(answer, meta=example[:0], dtype=example.dtype, **shape)


def _numbers(x: Any) -> Any:
    try:
        x = x.tocsr() if is_sparse(x) else np.asarray(x)
        return x if x.dtype in (np.float32, np.float64) else x.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"X must hold only numbers ({error}). For a table, use oddsmith.fit.") from error


def _weights(weight: Any) -> Any:
    if weight is None:
        return None
    weight = np.asarray(weight, np.float64)
    if weight.ndim != 1 or not (np.isfinite(weight) & (weight >= 0)).all():
        raise InputError("sample_weight must be one finite number a row, zero or more. Correct it.")
    return weight


def _census(block: Block) -> tuple[Counter[Any], Counter[Any], int]:
    codes, seen = factorize(block.labels, name="y")
    if None in seen:
        raise InputError("y is missing in some rows. Drop them.")
    if len(seen) > MAX_CLASSES or any(isinstance(label, float) and label % 1 for label in seen):
        raise InputError("y holds measurements, not classes. Give each row's class.")
    counts, weights = (
        Counter(dict(zip(seen, np.bincount(codes, weight).tolist(), strict=True)))
        for weight in (None, block.weight)
    )
    return counts, weights, block.x.size


def _classes(counts: Counter[Any], weights: Counter[Any]) -> list[Any]:
    classes = sorted(counts)
    if len(classes) < 2:
        raise InputError(f"y has only one class, {classes[0]!r}. Training needs rows of two at least.")
    if weightless := [label for label in classes if not weights[label]]:
        raise InputError(
            f"Every row of class {weightless[0]!r} has zero weight. Give it some, or drop its rows."
        )
    return classes


def _codes(y: NDArray[Any], classes: NDArray[Any]) -> NDArray[Any]:
    codes, seen = factorize(y, name="y")
    return np.searchsorted(classes, seen).astype(np.int16)[codes]
