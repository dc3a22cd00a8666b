"""Dask arrays and frames as an estimator's rows. They are read where they are, a chunk at a time."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddsmith.arrays import is_sparse
from oddsmith.data.labels import MAX_CLASSES, factorize
from oddsmith.design import ArrayDesign, Block, StreamedDesign
from oddsmith.design.chunks import aligned
from oddsmith.design.cluster import Cluster
from oddsmith.design.sampling import class_rates, draw
from oddsmith.errors import InputError
from oddsmith.threads import row_blocks

BLOCK_CELLS = 1 << 19  # so that a block stays in cache from its scores to its gradient
SAMPLE_ROWS, SAMPLE_CELLS = 50_000, 1 << 24
FEWEST_DRAWN = 10  # from a chunk, for each class in it


@dataclass(frozen=True)
class _Chunk:
    """Its labels are places in `seen`, since the classes of all chunks are not known when it is made."""

    rows: Block
    seen: list[Any]

    def coded(self, classes: NDArray[Any]) -> Block:
        return replace(
            self.rows, labels=np.searchsorted(classes, self.seen).astype(np.int16)[self.rows.labels]
        )


def chunked_design(X: Any, y: Any, weight: Any, intercept: bool) -> tuple[StreamedDesign, NDArray[Any]]:
    """The design and the sorted classes, from one pass."""
    tasks = list(aligned({"X": X, "y": y} | ({} if weight is None else {"sample_weight": weight})))
    chunks = Cluster.of_chunks(tasks, partial(_chunks, intercept)).mapped(lambda chunk: chunk)
    counts, weights, drawn = chunks.total(partial(_census, len(tasks)))
    classes = np.array(_classes(counts, weights))
    held = ArrayDesign.of(Block.stack([chunk.coded(classes) for chunk in drawn]))
    class_counts = np.array([counts[label] for label in classes.tolist()])
    return StreamedDesign(chunks, class_counts, held, partial(_blocks, classes)), classes


def _chunks(intercept: bool, number: int, x: Any, y: Any, weight: Any = None) -> Iterator[_Chunk]:
    if x.shape[0]:
        codes, seen = factorize(y, name="y")
        if None in seen:
            raise InputError(f"y is missing in chunk {number}. Drop such rows.")
        if len(seen) > MAX_CLASSES or any(isinstance(label, float) and label % 1 for label in seen):
            raise InputError("y holds measurements, not classes. Give each row's class.")
        yield _Chunk(Block(_numbers(x), codes, _weights(weight), intercept, start=number << 32), seen)


def _blocks(classes: NDArray[Any], chunk: _Chunk) -> Iterator[Block]:
    whole = chunk.coded(classes)
    if is_sparse(whole.x):
        yield whole
        return
    for rows in row_blocks(len(whole), max(1024, BLOCK_CELLS // whole.x.shape[1])):
        # An array that has crossed the network may lie at an odd address, where BLAS cannot read it.
        x = np.require(whole.x[rows], requirements="A")
        yield replace(whole.take(rows), x=x, start=whole.start + rows.start)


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


def _census(chunks: int, chunk: _Chunk) -> tuple[Counter[Any], Counter[Any], list[_Chunk]]:
    """Each class's rows and weight, and this chunk's share of the sample."""
    rows, counts = chunk.rows, np.bincount(chunk.rows.labels)
    size = min(SAMPLE_ROWS, SAMPLE_CELLS * len(rows) // max(rows.x.size, 1)) // chunks
    drawn = draw(rows, class_rates(counts, max(size, FEWEST_DRAWN * len(counts))))
    by_label = (
        dict(zip(chunk.seen, one.tolist(), strict=True))
        for one in (counts, np.bincount(rows.labels, rows.weight))
    )
    return Counter(next(by_label)), Counter(next(by_label)), [replace(chunk, rows=drawn)]


def _classes(counts: Counter[Any], weights: Counter[Any]) -> list[Any]:
    classes = sorted(counts)
    if len(classes) < 2:
        raise InputError(f"y has only one class, {classes[0]!r}. Training needs rows of two at least.")
    if weightless := [label for label in classes if not weights[label]]:
        raise InputError(
            f"Every row of class {weightless[0]!r} has zero weight. Give it some, or drop its rows."
        )
    return classes
