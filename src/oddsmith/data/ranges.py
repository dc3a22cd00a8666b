"""The range of a number in training, past which a model holds it at the edge."""

import numpy as np

from oddsmith.arrays import Floats

REACH = 0.25  # how far beyond the training range a model extrapolates, as a share of that range
_GAP = 10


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
