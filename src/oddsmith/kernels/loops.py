"""The compiled loops behind large blocks of kernel values. Apart, so that a small job loads no Numba.

Each innermost loop runs over neighbouring cells with no call and no branch, so that it becomes vector code.
"""

import math

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.compiling import compiled

_LOG2 = math.log(2)
_TAYLOR = tuple(1 / math.factorial(degree) for degree in range(12, -1, -1))
# Adding this rounds a number to a whole one, and leaves that in the lowest bits with a float's bias.
_ROUNDER = 1.5 * 2.0**52 + 1023


@compiled
def minus_distances(x: Floats, by_column: Floats, sizes: Floats, absolute: bool) -> Floats:
    """Minus the absolute or squared distances from the rows of `x` to centres, given as (columns, centres).

    `sizes` are the centres' distances from zero. Only a row's other cells change those, so a category costs
    the same however many indicators it has.
    """
    out = np.empty((len(x), len(sizes)), x.dtype)
    columns, values = np.zeros(x.shape[1] + 4, np.uint32), np.zeros(x.shape[1] + 4, x.dtype)
    for row in range(len(x)):
        count = 0
        for column in range(x.shape[1]):
            columns[count], values[count] = column, x[row, column]
            count += x[row, column] != 0
        values[count : count + 4] = 0
        own = 0.0 if absolute else np.square(values[:count]).sum()
        for i in range(len(sizes)):
            out[row, i] = -own - sizes[i]
        for k in range(0, count, 4):  # four columns a pass, which saves loads and stores of the total
            a, b, c, d = columns[k], columns[k + 1], columns[k + 2], columns[k + 3]
            p, q, r, s = values[k], values[k + 1], values[k + 2], values[k + 3]
            for i in range(len(sizes)):
                total = out[row, i] + _gain(p, by_column[a, i], absolute)
                total += _gain(q, by_column[b, i], absolute)
                total += _gain(r, by_column[c, i], absolute)
                out[row, i] = total + _gain(s, by_column[d, i], absolute)
    return out


@compiled
def _gain(value: float, center: float, absolute: bool) -> float:
    """How much nearer to `center` a cell is than zero would be, leaving aside its own square."""
    return abs(center) - abs(value - center) if absolute else (value + value) * center


@compiled
def exponentiate(cells: Floats, floor: float) -> None:
    """In place, with zero for an exponent below `floor`."""
    for i in range(len(cells)):
        cells[i] = _exp(cells[i], floor)


@compiled
def matern(cells: Floats, linear: float, square: float, floor: float) -> None:
    """In place, from squared distances r^2 of either sign to (1 + linear r + square r^2) exp(-r)."""
    for i in range(len(cells)):
        reach = math.sqrt(abs(cells[i]))
        cells[i] = (1 + reach * (linear + reach * square)) * _exp(-reach, floor)


@compiled
def _exp(x: float, floor: float) -> float:
    """2^k exp(x - k log 2), to 14 digits. The library's own takes one number at a time."""
    rounded = x * (1 / _LOG2) + _ROUNDER
    rest, total = x - (rounded - _ROUNDER) * _LOG2, 0.0
    for term in _TAYLOR:
        total = total * rest + term
    power = np.int64(np.float64(rounded).view(np.int64) << 52).view(np.float64)
    return 0.0 if x < floor else total * power
