"""How far to go along a step."""

import math

from oddsmith.solvers.problem import Line

TRIALS = 60


def is_enough(length: float, trial: tuple[float, float], start: tuple[float, float], noise: float) -> bool:
    """Whether the value fell as it should. Where rounding hides the fall, the slope vouches for it."""
    (value, slope), (start_value, start_slope) = trial, start
    if value <= start_value + 1e-2 * length * start_slope - noise:
        return math.isfinite(slope)
    return value <= start_value + noise and slope <= -0.9 * start_slope


def search(line: Line, start: tuple[float, float], noise: float, flatness: float, longest: float) -> float:
    """A length up to `longest` where the slope is within `flatness` of level, or zero if none is lower."""
    low, low_slope, high, high_slope = 0.0, start[1], math.inf, math.inf
    length = 1.0
    for trial in range(TRIALS):
        value, slope = line(length)
        enough = is_enough(length, (value, slope), start, noise)
        if enough and (abs(slope) <= -flatness * start[1] or (slope < 0 and length >= longest)):
            return length
        if enough and slope < 0:
            low, low_slope = length, slope
        else:
            high, high_slope = length, slope
        if high == math.inf:
            length = min(4 * length, longest)
        elif high - low <= 1e-6 * high:
            break
        else:
            crossing = low_slope / (low_slope - high_slope) if 0 < high_slope < math.inf else 0.1
            # Secants creep where the slope is steep at one end, so every third trial halves the bracket.
            share = 0.5 if low and trial % 3 == 2 else min(max(crossing, 0.02), 0.9 if low else 0.7)
            length = low + share * (high - low)
    return low
