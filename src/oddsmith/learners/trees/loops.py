"""The compiled loops that score trees. They are apart, so that only a model with trees loads Numba."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from oddsmith.arrays import Bools, Floats, Ints
from oddsmith.compiling import compiled
from oddsmith.learners.trees.masks import LANES

INPUTS_A_PASS = 8  # whose masks `add_leaves` joins before it stores the result


@compiled
def accumulate(possible: Ints, restarts: Bools) -> None:
    """What a lower bin of an input rules out, a higher one does too."""
    for place in range(len(possible)):
        if not restarts[place]:
            for lane in range(LANES):
                possible[place, lane] &= possible[place - 1, lane]


@compiled
def find_bins(inputs: Floats, edges: Floats, starts: Ints) -> Ints:
    """(rows, inputs), filled up to whole passes with the first bin of all, which rules nothing out."""
    rows, width = inputs.shape
    bins = np.zeros((rows, width + -width % INPUTS_A_PASS), np.uint32)
    low, values = np.empty(rows, np.uint32), np.empty(rows)
    for column in range(width):
        for row in range(rows):
            low[row], values[row] = starts[column], inputs[row, column]
        size, empty = starts[column + 1] - starts[column] - 1, starts[column + 1] - 1
        while size > 1:  # every row's binary search takes a step, so that none waits for its last one
            half = size >> 1
            probes = edges[half - 1 :]
            for row in range(rows):
                low[row] += half * (probes[low[row]] < values[row])
            size -= half
        for row in range(rows):
            bins[row, column] = empty if np.isnan(values[row]) else low[row]
    return bins


@compiled
def add_leaves(
    bins: Ints, places: Ints, possible: Ints, values: Floats, outputs: Ints, scores: Floats
) -> None:
    lanes = possible.shape[1]  # a loop over the constant would be unrolled, and not become vector code
    leaves = np.empty(lanes, possible.dtype)
    for block in range(len(places)):
        place, own_values = places[block], values[block]
        for row in range(len(bins)):
            leaves[:] = ~np.uint64(0)
            for start in range(0, bins.shape[1], INPUTS_A_PASS):
                own = bins[row, start:]
                a, b, c, d = place[own[0]], place[own[1]], place[own[2]], place[own[3]]
                e, f, g, h = place[own[4]], place[own[5]], place[own[6]], place[own[7]]
                for lane in range(lanes):
                    some = possible[a, lane] & possible[b, lane] & possible[c, lane] & possible[d, lane]
                    more = possible[e, lane] & possible[f, lane] & possible[g, lane] & possible[h, lane]
                    leaves[lane] &= some & more
            total = 0.0
            for lane in range(lanes):
                total += own_values[lane, trailing_zeros(leaves[lane])]
            scores[row, outputs[block]] += total
