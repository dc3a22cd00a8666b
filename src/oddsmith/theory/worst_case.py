"""The least gap at each regret, over the distributions of many classes, and psi from those.

Class 0 is the likeliest and class 1 is put on top, so the regret is p[0] - p[1]. What is left to choose is
how much the two hold together, and how the others share the rest. Those are searched where they are
spread evenly over any number of classes, or packed as high as the likeliest. For three classes that is
every distribution.
"""

from collections.abc import Callable

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.theory.bounds import PsiTransform
from oddsmith.theory.hull import lower_hull

# Each is at most 6% above the last, which leaves the bound within about 0.2% of the exact one.
_REGRETS = np.concatenate([np.geomspace(1e-4, 0.2, 131)[:-1], np.linspace(0.2, 1, 81)])
_STRIDE = 10  # every sharing of the rest is tried at one regret in this many
_PACKED = 0  # in place of a number of classes over which to spread the rest


def least_gaps(gap: Callable[[Floats], Floats], classes: int) -> tuple[Floats, Floats]:
    """Regrets from 0 to 1, and the least gap found at each."""
    sharings = np.arange(_PACKED if classes > 3 else 1, classes - 1)
    sharing, fullness = (grid.ravel() for grid in np.meshgrid(sharings, np.linspace(0, 1, 9)))
    worst = gap(_distributions(classes, _REGRETS[::_STRIDE, None], sharing, fullness)).argmin(axis=1)

    rows = np.arange(len(_REGRETS))
    neighbours = worst[np.column_stack([rows // _STRIDE, -(-rows // _STRIDE)])]
    gaps = gap(_distributions(classes, _REGRETS[:, None], sharing[neighbours], fullness[neighbours]))
    chosen, least = neighbours[rows, gaps.argmin(axis=1)], gaps.min(axis=1)
    sharing, fullness = sharing[chosen, None], fullness[chosen]
    for step in 0.5 ** np.arange(4, 9):
        trials = (fullness[:, None] + [-step, step]).clip(0, 1)
        gaps = gap(_distributions(classes, _REGRETS[:, None], sharing, trials))
        fullness = np.where(gaps.min(axis=1) < least, trials[rows, gaps.argmin(axis=1)], fullness)
        least = np.minimum(least, gaps.min(axis=1))
    return np.append(0.0, _REGRETS), np.append(0.0, least)


def near_ties(classes: int) -> Floats:
    """Distributions in which the second class is just behind the first, where a small flaw would show."""
    regrets, fullness = np.array([[0.02], [0.002]]), np.linspace(0.005, 0.995, 100)
    shapes = [_distributions(classes, regrets, np.array(sharing), fullness) for sharing in {1, classes - 2}]
    return np.concatenate(shapes, axis=1).reshape(-1, classes)


def _distributions(classes: int, regret: Floats, sharing: Ints, fullness: Floats) -> Floats:
    """`fullness` runs from 0, where the first two classes hold the least that they can, to 1, for all."""
    regret, sharing, fullness = (each[..., None] for each in np.broadcast_arrays(regret, sharing, fullness))
    room = np.where(sharing == _PACKED, classes - 2, sharing)
    least = np.maximum(1 - regret * (room + 1), 0.0) / (room + 2)
    second = least + fullness * ((1 - regret) / 2 - least)
    first, rest, others = second + regret, np.maximum(1 - 2 * second - regret, 0.0), np.arange(classes - 2)
    shares = np.where(
        sharing == _PACKED, np.clip(rest - others * first, 0.0, first), (others < room) * rest / room
    )
    return np.concatenate([first, second, shares], axis=-1)


def transform_below(regrets: Floats, gaps: Floats) -> PsiTransform:
    """The convex minorant of the gaps, lowered by the most that it can sag between two of the regrets."""
    corners, _ = lower_hull(regrets, gaps)
    hull, widths = np.interp(regrets, regrets[corners], gaps[corners]), np.diff(regrets)
    sag = np.diff(np.diff(hull) / widths) * np.maximum(widths[:-1], widths[1:]) / 2
    lowered = np.minimum.accumulate(np.maximum(hull - np.pad(sag, 1), 0.0)[::-1])[::-1]
    return PsiTransform(lambda theta: np.interp(theta, regrets, lowered))
