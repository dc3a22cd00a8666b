"""The two loops that cannot be array operations, compiled once and cached on disk."""

from functools import partial

import numpy as np
from numba import uint64

from oddsmith.arrays import Floats, Ints
from oddsmith.compiling import compiled

RUN = 32  # adjacent rows visited together, so that reading them is nearly sequential
FAN_OUT = 8
LONGEST_REST = 4  # a row that keeps still is skipped for up to 2**4 epochs


@compiled
def squared_norms(cells: Floats, starts: Ints) -> Floats:
    norms = np.empty(len(starts) - 1)
    for row in range(len(norms)):
        total = 0.0
        for k in range(uint64(starts[row]), uint64(starts[row + 1])):
            total += cells[k] * cells[k]
        norms[row] = total
    return norms


@partial(compiled, fastmath={"contract", "reassoc"})  # so that it adds several cells at once
def _dot(cells: Floats, coef: Floats) -> float:
    total = 0.0
    for k in range(len(cells)):
        total += cells[k] * coef[k]
    return total


@compiled
def _add(cells: Floats, factor: float, coef: Floats) -> None:
    for k in range(len(cells)):
        coef[k] += factor * cells[k]


@compiled
def _slope_at(target: float, q: float, knots: Floats, slopes: Floats, last: int) -> tuple[float, int]:
    """The slope at the margin u with u + q slope(u) = target, whose left side rises along the table.

    Also the knot before that margin, which is mostly still the one that was `last` found for the row.
    """
    low, one = uint64(last), uint64(1)
    short = len(knots) == FAN_OUT  # then a search is quicker than a branch that may go either way
    if short or not knots[low] + q * slopes[low] <= target < knots[low + one] + q * slopes[low + one]:
        low, stride = uint64(0), uint64(len(knots) // FAN_OUT)
        while stride > 0:
            # Several comparisons at once, with no branch, take no longer than one.
            passed = uint64(0)
            for branch in range(1, FAN_OUT):
                probe = low + uint64(branch) * stride
                passed += uint64(knots[probe] + q * slopes[probe] <= target)
            low += passed * stride
            stride //= uint64(FAN_OUT)
    rise = slopes[low + one] - slopes[low]
    along = (target - knots[low] - q * slopes[low]) / (knots[low + one] - knots[low] + q * rise)
    return slopes[low] + min(max(along, 0.0), 1.0) * rise, low


def searchable(knots: Floats, slopes: Floats) -> tuple[Floats, Floats]:
    """The table padded to a power of the fan-out, with at least one knot at infinity."""
    padding = next(FAN_OUT**k for k in range(1, 9) if FAN_OUT**k > len(knots)) - len(knots)
    return np.append(knots, [np.inf] * padding), np.append(slopes, [slopes[-1]] * padding)


@compiled
def dual_epoch(
    matrix: tuple[Floats, Ints, Ints],
    table: tuple[Floats, Floats],
    runs: Ints,
    pulls: Floats,
    stiffness: Floats,
    intercept_share: float,
    state: tuple[Floats, Floats, Ints, Ints],
    epoch: int,
) -> float:
    """Give each row in turn the slope that is best for the dual, and return what that gained.

    `pulls` is label * weight / penalty: how far a unit of slope moves the coefficients along the row.
    A dense matrix lists no columns. Indices are unsigned to spare a sign check.
    """
    cells, columns, starts = matrix
    knots, knot_slopes = table
    coef, slopes, places, rests = state
    dense, gain = len(columns) < len(cells), 0.0
    for run in runs:
        for row in range(RUN * run, min(RUN * run + RUN, len(slopes))):
            if epoch & ((1 << rests[row]) - 1) or pulls[row] == 0:
                continue
            first, last = uint64(starts[row]), uint64(starts[row + 1])
            score = coef[-1]
            if dense:
                score += _dot(cells[first:last], coef)
            else:
                for k in range(first, last):
                    score += cells[k] * coef[uint64(columns[k])]

            q = stiffness[row]
            target = np.sign(pulls[row]) * score + q * slopes[row]
            slope, places[row] = _slope_at(target, q, knots, knot_slopes, places[row])

            change = slope - slopes[row]
            rests[row] = min(rests[row] + 1, LONGEST_REST) if change == 0 else 0
            if change != 0:
                slopes[row] = slope
                move = pulls[row] * change
                gain += abs(pulls[row]) * q * change * change
                coef[-1] -= move * intercept_share
                if dense:
                    _add(cells[first:last], -move, coef)
                else:
                    for k in range(first, last):
                        coef[uint64(columns[k])] -= move * cells[k]
    return gain


@compiled
def lasso_sweep(
    matrix: tuple[Floats, Ints, Ints],
    order: Ints,
    curvature: tuple[Floats, Floats, Floats],
    model: tuple[Floats, Floats, Floats, Floats, Floats],
    state: tuple[Floats, Floats, Floats, Floats],
) -> float:
    """Minimise a quadratic plus bounds in one coefficient at a time, and return what that gained.

    The quadratic's matrix is X' H X - V V', with X by CSC columns and V = `absorbed`. Row i has
    H = diag(own[:, i]) - outer(shared[:, i]), and `shared` is empty for two classes. The state holds
    the coefficients, and each of those three terms applied to their change so far.
    """
    cells, rows, starts = matrix
    own, shared, absorbed = curvature
    gradient, ridge, diagonal, below, above = model
    coef, pushes, coupling, offsets = state
    coupled, gain = len(shared) > 0, 0.0
    for place in order:
        label, column = place // coef.shape[1], place % coef.shape[1]
        first, last = uint64(starts[column]), uint64(starts[column + 1])
        push, bend, old = pushes[label], own[label], coef[label, column]
        slope = gradient[label, column] + ridge[column] * old
        for k in range(first, last):
            slope += cells[k] * push[uint64(rows[k])]
        for k in range(first, last if coupled else first):
            slope -= cells[k] * shared[label, uint64(rows[k])] * coupling[uint64(rows[k])]
        for j in range(len(offsets)):
            slope -= absorbed[place, j] * offsets[j]
        curve = diagonal[label, column]
        new = max(old - (slope + above[label, column]) / curve, 0.0)
        new += min(old - (slope - below[label, column]) / curve, 0.0)
        change = new - old
        if change == 0:
            continue
        coef[label, column] = new
        gain += curve * change**2 / 2
        for k in range(first, last):
            push[uint64(rows[k])] += change * cells[k] * bend[uint64(rows[k])]
        for k in range(first, last if coupled else first):
            coupling[uint64(rows[k])] += change * cells[k] * shared[label, uint64(rows[k])]
        for j in range(len(offsets)):
            offsets[j] += change * absorbed[place, j]
    return gain
