"""How far to go along a step."""

import math
from typing import NamedTuple

from oddsmith.solvers.problem import Line

TRIALS = 60


class _End(NamedTuple):
    length: float
    value: float
    slope: float


def is_enough(length: float, trial: tuple[float, float], start: tuple[float, float], noise: float) -> bool:
    """Whether the value fell as it should. Where rounding hides the fall, the slope vouches for it."""
    (value, slope), (start_value, start_slope) = trial, start
    if value <= start_value + 1e-2 * length * start_slope - noise:
        return math.isfinite(slope)
    return value <= start_value + noise and slope <= -0.9 * start_slope


def search(line: Line, start: tuple[float, float], noise: float, flatness: float, longest: float) -> float:
    """A length up to `longest` where the slope is within `flatness` of level, or zero if none is lower."""
    low, high = _End(0.0, *start), _End(math.inf, math.inf, math.inf)
    length = 1.0
    for trial in range(TRIALS):
        tried = _End(length, *line(length))
        enough = is_enough(length, tried[1:], start, noise)
        if enough and (abs(tried.slope) <= -flatness * start[1] or (tried.slope < 0 and length >= longest)):
            return length
        low, high = (tried, high) if enough and tried.slope < 0 else (low, tried)
        if high.length == math.inf:
            length = min(4 * length, longest)
        elif low.length >= (1 - 1e-6) * high.length:
            break
        else:
            # Interpolation creeps where one end is steep, so every third trial halves the bracket.
            share = 0.5 if low.length and trial % 3 == 2 else _interpolate(low, high)
            length = low.length + share * (high.length - low.length)
    return low.length


def _interpolate(low: _End, high: _End) -> float:
    """The nearer of the bottom of a parabola and the corner of a V, as a share of the bracket."""
    if not (0 < high.slope < math.inf and math.isfinite(high.value)):
        return 0.1
    mean_slope = (high.value - low.value) / (high.length - low.length)
    share = min(-low.slope, high.slope - mean_slope) / (high.slope - low.slope)
    return min(max(share, 1e-3), 0.7)
