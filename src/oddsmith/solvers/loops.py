"""The two loops that cannot be array operations, compiled once and cached on disk."""

import numpy as np
from numba import njit, uint64

from oddsmith.arrays import Floats, Ints

RUN = 8  # adjacent rows visited together, so that reading them is nearly sequential
LONGEST_REST = 4  # a row that keeps still is skipped for up to 2**4 epochs

# Reassociation lets a dot product use vector registers. Nothing else of fastmath is wanted.
compiled = njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")


@compiled
def squared_norms(cells: Floats, starts: Ints) -> Floats:
    norms = np.empty(len(starts) - 1)
    for row in range(len(norms)):
        total = 0.0
        for k in range(uint64(starts[row]), uint64(starts[row + 1])):
            total += cells[k] * cells[k]
        norms[row] = total
    return norms


@compiled
def dual_epoch(
    matrix: tuple[Floats, Ints, Ints],
    table: tuple[Floats, Floats],
    runs: Ints,
    pulls: Floats,
    stiffness: Floats,
    intercept_share: float,
    state: tuple[Floats, Floats, Ints],
    epoch: int,
) -> float:
    """Give each row in turn the slope that is best for the dual, and return what that gained.

    `pulls` is label * weight / penalty: how far a unit of slope moves the coefficients along the row.
    A dense matrix has one list of columns for all rows. Indices are unsigned to spare a sign check.
    """
    cells, columns, starts = matrix
    knots, knot_slopes = table
    coef, slopes, rests = state
    dense, gain = len(columns) < len(cells), 0.0
    for run in runs:
        for row in range(RUN * run, min(RUN * run + RUN, len(slopes))):
            if epoch % (1 << rests[row]) or pulls[row] == 0:
                continue
            first, last = uint64(starts[row]), uint64(starts[row + 1])
            offset = first if dense else uint64(0)
            score = coef[-1]
            for k in range(first, last):
                score += cells[k] * coef[uint64(columns[k - offset])]

            # The new margin u solves u + q slope(u) = target, whose left side rises along the table.
            q = stiffness[row]
            target = np.sign(pulls[row]) * score + q * slopes[row]
            low, span = uint64(0), uint64(len(knots) - 1)
            while span > 1:
                half = span >> uint64(1)
                low += half * uint64(knots[low + half] + q * knot_slopes[low + half] <= target)
                span -= half
            rise = knot_slopes[low + uint64(1)] - knot_slopes[low]
            along = (target - knots[low] - q * knot_slopes[low]) / (
                knots[low + uint64(1)] - knots[low] + q * rise
            )
            slope = knot_slopes[low] + min(max(along, 0.0), 1.0) * rise

            change = slope - slopes[row]
            rests[row] = min(rests[row] + 1, LONGEST_REST) if change == 0 else 0
            if change != 0:
                slopes[row] = slope
                move = pulls[row] * change
                gain += abs(pulls[row]) * q * change * change
                coef[-1] -= move * intercept_share
                for k in range(first, last):
                    coef[uint64(columns[k - offset])] -= move * cells[k]
    return gain


@compiled
def lasso_sweep(
    matrix: tuple[Floats, Ints, Ints],
    order: Ints,
    curvature: tuple[Floats, Floats],
    model: tuple[Floats, Floats, Floats, Floats, Floats],
    state: tuple[Floats, Floats, Floats],
) -> float:
    """Minimise a quadratic plus walls in one coefficient at a time, and return what that gained.

    The quadratic is X' H X by CSC columns, where row i has H = diag(own[:, i]) - outer(shared[:, i]).
    `shared` is empty for two classes. `pushes` and `coupling` hold H times the change in scores so far.
    """
    cells, rows, starts = matrix
    own, shared = curvature
    gradient, ridge, diagonal, below, above = model
    coef, pushes, coupling = state
    coupled, gain = len(shared) > 0, 0.0
    for place in order:
        label, column = place // coef.shape[1], place % coef.shape[1]
        first, last = uint64(starts[column]), uint64(starts[column + 1])
        push, bend, old = pushes[label], own[label], coef[label, column]
        slope = gradient[label, column] + ridge[column] * old
        for k in range(first, last):
            slope += cells[k] * push[uint64(rows[k])]
        if coupled:
            for k in range(first, last):
                slope -= cells[k] * shared[label, uint64(rows[k])] * coupling[uint64(rows[k])]
        curve = diagonal[label, column]
        new = max(old - (slope + above[label, column]) / curve, 0.0)
        new += min(old - (slope - below[label, column]) / curve, 0.0)
        if new == old:
            continue
        coef[label, column] = new
        gain += curve * (new - old) ** 2 / 2
        for k in range(first, last):
            push[uint64(rows[k])] += (new - old) * cells[k] * bend[uint64(rows[k])]
        if coupled:
            for k in range(first, last):
                coupling[uint64(rows[k])] += (new - old) * cells[k] * shared[label, uint64(rows[k])]
    return gain
