"""The range of a number in training, past which a model holds it at the edge."""

import math

import numpy as np

from oddsmith.arrays import Floats

REACH = 0.25  # how far beyond the training range a model extrapolates, as a share of that range
_GAP = 10

# Rule of thumb in disclosure control: a figure that is saved or shown stands for at least this many rows.
FEWEST_ROWS = 5

# How far the last few values may lie beyond all the others, in widths of the others' range. Tukey's "far
# out" fence is three widths too, of a narrower range, so that only a slip of several digits passes this one.
FENCE = 3.0


def training_range(values: Floats, fence: float = FENCE) -> tuple[float, float]:
    """Edges round the values, none of which is missing. Neither edge is the value of only a few rows.

    Fewer than `FEWEST_ROWS` values cannot move an edge past the fence, so a mistyped cell stays outside
    the range while a real cluster of large values does not.
    """
    few = min(FEWEST_ROWS - 1, (len(values) - 1) // 4)
    least, lower, upper, most = np.partition(values, ends := [0, few, -1 - few, -1])[ends].tolist()
    reach = fence * (upper - lower) if upper > lower else math.inf
    low, high = max(least, lower - reach), min(most, upper + reach)
    if low == high:
        return low, high
    digits = 1 - math.floor(math.log10(high - low))  # so that rounding adds 1% to 10% of the range
    return (
        low if np.count_nonzero(values == low) >= FEWEST_ROWS else 0.0 - _rounded_up(-low, digits),
        high if np.count_nonzero(values == high) >= FEWEST_ROWS else _rounded_up(high, digits),
    )


def _rounded_up(value: float, digits: int) -> float:
    """To the next round number above. Zero says nothing of anyone, and stays."""
    nearest = round(value, digits)
    return nearest if nearest > value or not value else round(nearest + 10.0**-digits, digits)


def tame_range(values: Floats) -> tuple[float, float]:
    """The least and greatest of these, but for a few beyond a gap that dwarfs the range of all the rest."""
    ordered = np.sort(values)
    return -_greatest_tame(-ordered[::-1]), _greatest_tame(ordered)


def _greatest_tame(ordered: Floats) -> float:
    few = max(1, len(ordered) // 20)
    tail = ordered[-few - 1 :]
    gaps = np.flatnonzero(np.diff(tail) > _GAP * (tail[:-1] - ordered[min(few, len(ordered) - 1)]))
    if not len(gaps):
        return float(ordered[-1])
    gaps = gaps[np.searchsorted(np.unique(ordered), tail[gaps]) >= _GAP]  # a few small counts are no range
    return float(tail[gaps[0]] if len(gaps) else ordered[-1])
