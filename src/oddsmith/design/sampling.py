"""Samples of rows that stand for a whole design, drawn block by block with no shared state."""

from dataclasses import replace

import numpy as np

from oddsmith.arrays import Array, Floats, Ints, to_device_of, to_numpy
from oddsmith.design.block import Block


def class_rates(counts: Ints, size: int) -> Floats:
    """The share of each class to draw: equal numbers from each, or all of a class that has fewer."""
    quota, remaining = 0.0, float(size)
    for smaller, count in enumerate(np.sort(counts)):
        quota = remaining / (len(counts) - smaller)
        if count >= quota:
            break
        remaining -= count
    return np.minimum(1.0, quota / np.maximum(counts, 1))


def inflation(rates: Floats) -> Floats:
    """How many rows of each class one drawn row stands for."""
    return np.floor(1 / rates)


def draw(block: Block, rates: Floats) -> Block:
    """One row from each run of 1 / rate rows, kept if it is of that class: even, yet blind to periods."""
    random, labels, drawn = np.random.default_rng(block.start), to_numpy(block.labels), []
    for label, run in enumerate(inflation(rates).astype(int)):
        if run == 1:
            drawn.append(np.flatnonzero(labels == label))
            continue
        rows = np.arange(0, len(block), run)
        rows += random.integers(run, size=len(rows))
        rows = rows[rows < len(block)]
        drawn.append(rows[labels[rows] == label])
    rows = np.sort(np.concatenate(drawn))
    kept = block.take(rows)
    return replace(kept, weight=kept.weighted(to_device_of(kept.x, inflation(rates)[labels[rows]])))


def thinned(factors: Array, share: float) -> Array:
    """Row factors with the same sums on average, but zero in all except at most `share` of the rows."""
    values = to_numpy(factors)
    chances = np.minimum(1.0, values * (share / (values.mean() or 1.0)))
    kept = np.diff(np.floor(np.cumsum(chances) + 0.5), prepend=0.0) > 0
    return to_device_of(factors, np.divide(values, chances, out=np.zeros_like(values), where=kept))
