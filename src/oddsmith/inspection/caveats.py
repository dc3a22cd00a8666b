"""What a reader must know to take a model's effects rightly. `display` words each one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oddsmith.arrays import Bools, Floats, Ints
from oddsmith.data.features import Features
from oddsmith.solvers import Status

_EXPECTED = 3.0  # rows of other outcomes that a level should have had, for their absence to be remarked on


@dataclass(frozen=True)
class Caveats:
    status: Status | None = None  # of a fit that did not converge
    separating: Sequence[str] = ()  # columns that split a class from the rest
    collinear: Sequence[str] = ()
    not_log_odds: bool = False
    one_sided: bool = False  # whether every training row is given one class
    too_many: bool = False  # coefficients, for intervals
    penalized: bool = False  # and so the intervals are approximate
    sampled: bool = False  # whether the standard errors may be from a sample
    many_classes: bool = False
    recalibrated: bool = False  # whether a map follows the log odds that are described
    base_rate: bool = False  # whether the intercept was moved to a stated base rate


def separating(features: Features, labels: Ints) -> list[str]:
    """Numbers that split one class from the rest, and categories with a sizeable level of one class only."""
    counts = np.bincount(labels)
    expected = 1 - counts / len(labels)
    found = _splitting(features.numbers, labels).tolist()
    for codes in features.codes.T:
        cells, rows = np.unique((codes.astype(np.int64) + 1) * len(counts) + labels, return_counts=True)
        level, label = np.divmod(cells, len(counts))
        pure = np.bincount(level)[level] == 1
        found.append(bool((rows * expected[label] >= _EXPECTED)[pure].any()))
    return list(dict.fromkeys(np.compress(found, features.schema.sources).tolist()))


def _splitting(numbers: Floats, labels: Ints) -> Bools:
    """Whether some class lies wholly at or below all the others, or wholly at or above them."""
    order = np.argsort(labels, kind="stable")
    starts = np.flatnonzero(np.diff(labels[order], prepend=-1))
    low, high = (extreme.reduceat(numbers[order], starts) for extreme in (np.fmin, np.fmax))
    found = np.zeros(numbers.shape[1], bool)
    for first, last in ((low, high), (-high, -low)) if len(starts) > 1 else ():
        lowest, second = np.sort(first, axis=0)[:2]  # a class with no values has NaN, which sorts last
        found |= (last <= np.where(first == lowest, second, lowest)).any(axis=0)
    return found & (np.fmin.reduce(low) < np.fmax.reduce(high))
