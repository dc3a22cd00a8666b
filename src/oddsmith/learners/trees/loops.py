"""The compiled loops that score trees. They are apart, so that only a model with trees loads Numba."""

import numpy as np

from oddsmith.arrays import Bools, Floats, Ints
from oddsmith.compiling import compiled
from oddsmith.learners.trees.masks import DE_BRUIJN, LANES


@compiled
def accumulate(possible: Ints, restarts: Bools) -> None:
    """What a lower bin of an input rules out, a higher one does too."""
    for place in range(len(possible)):
        if not restarts[place]:
            for lane in range(LANES):
                possible[place, lane] &= possible[place - 1, lane]


@compiled
def add_leaves(
    inputs: Floats,
    edges: Floats,
    starts: Ints,
    places: Ints,
    possible: Ints,
    values: Floats,
    outputs: Ints,
    scores: Floats,
) -> None:
    rows, width = inputs.shape
    bins = np.empty((rows, width), np.uint32)
    for column in range(width):
        for row in range(rows):
            low, size, value = starts[column], starts[column + 1] - starts[column] - 1, inputs[row, column]
            while size > 1:  # a binary search with no branch to mispredict
                half = size >> 1
                low += half * (edges[low + half - 1] < value)
                size -= half
            bins[row, column] = low if value == value else starts[column + 1] - 1
    leaves = np.empty(LANES, np.uint64)
    for block in range(len(places)):
        own_places, own_values = places[block], values[block]
        for row in range(rows):
            leaves[:] = ~np.uint64(0)
            for column in range(width):
                allowed = possible[np.uint32(own_places[bins[row, column]])]
                for lane in range(LANES):
                    leaves[lane] &= allowed[lane]
            total = 0.0
            for lane in range(LANES):
                first = leaves[lane] & (~leaves[lane] + np.uint64(1))
                total += own_values[lane, (first * DE_BRUIJN) >> np.uint64(58)]
            scores[row, outputs[block]] += total
