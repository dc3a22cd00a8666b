"""The least gap at each regret, over the distributions of many classes, and psi from those.

Class 0 is the likeliest and class 1 is put on top, so the regret is p[0] - p[1]. The rest of a distribution
is its layout, two numbers from 0 to 1: how much the first two hold together, and how far the others lean
from equal shares towards being as few as they can. For three or four classes that is every distribution.
"""

from collections.abc import Callable
from itertools import product

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.theory.bounds import PsiTransform
from oddsmith.theory.hull import lower_hull

# Close enough together to leave the bound within about 0.2% of the exact one. A gap is often steep near 1.
_REGRETS = np.concatenate(
    [
        np.geomspace(1e-4, 0.2, 131)[:-1],
        np.linspace(0.2, 0.9, 71)[:-1],
        1 - np.geomspace(0.1, 1e-6, 40),
        [1.0],
    ]
)
_STRIDE = 10  # the whole grid of layouts is tried at one regret in this many


def least_gaps(gap: Callable[[Floats], Floats], classes: int) -> tuple[Floats, Floats]:
    """Regrets from 0 to 1, and the least gap found at each."""
    leans = np.linspace(0, 1, 5) if classes > 3 else [0.0]
    grid = np.array(list(product(np.linspace(0, 1, 13), leans)))
    worst = grid[gap(_distributions(classes, _REGRETS[::_STRIDE, None], grid)).argmin(axis=1)]

    rows = np.arange(len(_REGRETS))
    layouts, least = np.empty((len(rows), 2)), np.full(len(rows), np.inf)

    def attempt(trials: Floats) -> None:
        gaps = gap(_distributions(classes, _REGRETS[:, None], trials))
        better = gaps.min(axis=1) < least
        layouts[better], least[better] = trials[rows, gaps.argmin(axis=1)][better], gaps.min(axis=1)[better]

    attempt(worst[np.column_stack([rows // _STRIDE, -(-rows // _STRIDE)])])
    moves = np.array([[1, 0], [-1, 0]] + [[0, 3], [0, -3]] * (classes > 3))
    for step in 0.6 ** np.arange(7) / 24:
        attempt((layouts[:, None] + step * moves).clip(0, 1))
    return np.append(0.0, _REGRETS), np.append(0.0, least)


def near_ties(classes: int) -> Floats:
    """Distributions in which the second class is just behind the first, where a small flaw would show."""
    layouts = np.array(list(product(np.linspace(0.02, 0.98, 100), [0.0, 1.0])))
    return _distributions(classes, np.array([[0.02], [0.002]]), layouts).reshape(-1, classes)


def _distributions(classes: int, regret: Floats, layouts: Floats) -> Floats:
    regret, others = regret[..., None], classes - 2
    fullness, lean = np.split(layouts, 2, axis=-1)
    least = np.maximum(1 - regret * (others + 1), 0.0) / classes
    # The worst case often lies just inside an end, where a third class leaves the tie or all but vanishes.
    second = least + np.sin(np.pi / 2 * fullness) ** 2 * ((1 - regret) / 2 - least)
    first, rest = second + regret, np.maximum(1 - 2 * second - regret, 0.0)
    largest = (rest / others) ** (1 - lean) * np.minimum(first, rest) ** lean
    return np.concatenate([first, second, np.clip(rest - np.arange(others) * largest, 0.0, largest)], axis=-1)


def transform_below(regrets: Floats, gaps: Floats) -> PsiTransform:
    """The convex minorant of the gaps, lowered by the most that it can sag between two of the regrets."""
    corners, _ = lower_hull(regrets, gaps)
    hull, widths = np.interp(regrets, regrets[corners], gaps[corners]), np.diff(regrets)
    slopes = np.diff(hull) / widths
    sag = np.diff(slopes) * np.maximum(widths[:-1], widths[1:]) / 2
    lowered = np.minimum.accumulate((hull - np.pad(sag, 1))[::-1])[::-1]
    # Below the least regret that was searched, all that is known is that psi lies above the next chord.
    lowered[:2] = hull[1] - slopes[1] * regrets[1], hull[1] - (slopes[2] - slopes[1]) * widths[1] / 2
    return PsiTransform(lambda theta: np.maximum(np.interp(theta, regrets, lowered), 0.0))
