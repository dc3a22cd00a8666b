"""Numbers that a map saves about where its rows lay, made so that none gives away one row's exact output."""

import math

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.calibrators.source import LARGEST
from oddsmith.data.ranges import FEWEST_ROWS
from oddsmith.metrics.counts import Counts


def rounded_into(values: Floats, gaps: Floats) -> Floats:
    """Each value rounded towards its neighbour, which lies `gaps` above it, or below if that is negative.

    A knot so has no more digits than it takes to tell two rows apart, and it moves less than half way, so
    every row stays on its own side.
    """
    return np.array([_rounded(value, gap) for value, gap in zip(values.tolist(), gaps.tolist(), strict=True)])


def _rounded(value: float, gap: float) -> float:
    if not gap / 2:
        return value
    digits = -math.floor(math.log10(abs(gap) / 2))
    nearest = round(value, digits)
    if nearest == value or (nearest > value) == (gap > 0):
        return nearest
    return round(nearest + math.copysign(10.0**-digits, gap), digits)


def local_means(scores: Floats, places: Ints) -> Floats:
    """The mean of the few sorted scores round each place."""
    window = places[:, None] + np.arange(FEWEST_ROWS) - FEWEST_ROWS // 2
    return scores[window.clip(0, len(scores) - 1)].mean(axis=1).clip(scores[0], scores[-1])


def centre_and_spread(counts: Counts) -> tuple[float, float]:
    """The mean score, and the mean distance from it."""
    if len(counts.score) == 1:
        return float(counts.score[0]), 1.0
    centre = float(np.average(counts.score, weights=counts.weight))
    return centre, max(float(np.average(abs(counts.score - centre), weights=counts.weight)), 1 / LARGEST)


def outer_edges(counts: Counts) -> Floats:
    """The least and greatest score, moved out to a whole number of quarter spreads from the centre."""
    centre, spread = centre_and_spread(counts)
    quarters = np.ceil(4 * np.abs(counts.score[[0, -1]] - centre) / spread - 1e-6)
    return np.clip(centre + spread * quarters * [-0.25, 0.25], -LARGEST, LARGEST)
