"""The range of a number in training, past which a model holds it at the edge."""

import math

import numpy as np

from oddsmith.arrays import Floats

# Rule of thumb in disclosure control: a figure that is saved or shown stands for at least this many rows.
FEWEST_ROWS = 5

# How far the last few values may lie beyond all the others, in widths of the others' range. Tukey's "far
# out" fence is three widths too, of a narrower range, so that only a slip of several digits passes this one.
FENCE = 3.0


def training_range(values: Floats, fence: float = FENCE) -> tuple[float, float]:
    """Edges round the values, none of which is missing. Neither edge is the value of only a few rows.

    A mistyped cell stays outside the range, while a real cluster of `FEWEST_ROWS` large values does not.
    """
    few = min(FEWEST_ROWS - 1, (len(values) - 1) // 4)
    ordered = np.partition(values, [few, -1 - few])
    lower, upper = float(ordered[few]), float(ordered[-1 - few])
    reach = fence * (upper - lower) if upper > lower else math.inf
    low = -_edge(-lower, -ordered[: few + 1], reach)
    high = _edge(upper, ordered[-1 - few :], reach)
    if low == high:
        return low, high
    digits = 1 - math.floor(math.log10(high - low))  # so that rounding adds 1% to 10% of the range

    def is_common(edge: float) -> bool:
        """Many rows may be one person's, so a value with many digits never is."""
        return edge == round(edge, digits + 1) and int(np.count_nonzero(values == edge)) >= FEWEST_ROWS

    return (
        low if is_common(low) else 0.0 - _rounded_up(-low, digits),
        high if is_common(high) else _rounded_up(high, digits),
    )


def _edge(inner: float, last: Floats, reach: float) -> float:
    """The greatest of the `last` values. Past `reach`, the further out one lies the less it counts.

    So the edge never jumps as a value grows, and is hardly moved by one that is absurd (Hampel 1974).
    """
    beyond = (
        value if value - inner <= reach else inner + reach * (reach / (value - inner))
        for value in last.tolist()
    )
    return max(beyond)


def _rounded_up(value: float, digits: int) -> float:
    """To the next round number above. Zero says nothing of anyone, and stays."""
    nearest = round(value, digits)
    return nearest if nearest > value or not value else round(nearest + 10.0**-digits, digits)
