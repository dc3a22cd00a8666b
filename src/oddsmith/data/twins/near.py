"""Rows that are far closer to each other than to any other row, though no cell need be equal."""

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.data.twins.agreement import nearest_other
from oddsmith.data.twins.groups import MATERIAL, Groups, components
from oddsmith.data.twins.keys import BEYOND_CHANCE

_PROBES = 96  # rows whose neighbours are looked at; enough to notice copies of one row in twenty
_NEIGHBOURS = 64  # so a row may have one fewer near copies than this
_GAP = 1.5**2  # between the squared distances of the last copy and the first stranger
_RUNGS = 4  # radii tried within that factor
_MOSTLY = 0.85
_PASSES, _PLANES, _WINDOW = 10, 24, 192
_BLOCK = 8192


def near_copies(points: Floats) -> Groups | None:
    """Groups of rows within one radius of each other, if there is a radius with few rows just outside it."""
    random = np.random.default_rng(0)
    chosen = random.choice(len(points), min(_PROBES, len(points)), replace=False)
    distances = _nearest(points[chosen], points, _NEIGHBOURS + 1)[:, 1:]
    if not (radius := _isolating_radius(distances)):
        return None
    # The cells of a coarse table are isolated too. But there, rows are equal on some axes, and on the others
    # any value would be as close.
    close = chosen[distances[:, 0] <= radius]
    if np.mean(distances[:, 0][distances[:, 0] <= radius] == 0) > _MOSTLY:
        return None  # exact copies have a key, which finds them with no strangers among them
    unequal = (points[close] != points[nearest_other(points, close)]).any(axis=0)
    shuffled = np.where(unequal, random.permuted(points[chosen], axis=0), points[chosen])
    by_chance = np.count_nonzero(_nearest(shuffled, points, _NEIGHBOURS) <= radius)
    if np.count_nonzero(distances <= radius) <= BEYOND_CHANCE * by_chance:
        return None
    return Groups.of(components(len(points), *_links(points, radius * np.sqrt(_GAP), random)))


def _nearest(probes: Floats, points: Floats, count: int) -> Floats:
    """The squared distances from each probe to its nearest points, ascending."""
    best = []
    for start in range(0, len(points), _BLOCK):
        block = points[start : start + _BLOCK]
        distances = (-2 * probes) @ block.T
        distances += np.einsum("ij,ij->i", block, block)
        distances.partition(min(count, len(block)) - 1, axis=1)
        best.append(distances[:, :count].copy())
    return np.sort(np.hstack(best), axis=1)[:, :count] + (probes**2).sum(axis=1, keepdims=True)


def _isolating_radius(distances: Floats) -> float:
    """The squared radius at which most probes have a neighbour inside and none in the shell outside, or 0.

    Where neighbours are close by chance, the shell is the larger volume, and more probes have one there.
    """
    if not distances.any():
        return 0.0
    least = distances[distances > 0].min()
    rungs = np.ceil(np.log(np.maximum(distances / least, 1)) * (_RUNGS / np.log(_GAP))).astype(np.intp)
    within = np.zeros((rungs.max() + _RUNGS + 1, len(distances)), np.intp)
    np.add.at(within, (rungs, np.arange(len(distances))[:, None]), 1)
    within = within.cumsum(axis=0)
    inside, to_edge = within[:-_RUNGS], within[_RUNGS:]
    isolated = (inside > 0) & (to_edge == inside) & (to_edge < distances.shape[1])
    margin = isolated.sum(axis=1) - (to_edge > inside).sum(axis=1) / 2
    best = int(np.argmax(margin))
    return least * _GAP ** (best / _RUNGS) if margin[best] >= max(4, 2 * MATERIAL * len(distances)) else 0.0


def _links(points: Floats, radius: float, random: np.random.Generator) -> tuple[Ints, Ints]:
    """Pairs within the squared radius, of those that share a window when sorted by random hyperplanes."""
    points, firsts, seconds = np.ascontiguousarray(points), [], []
    halves = np.einsum("ij,ij->i", points, points) / 2
    for _ in range(_PASSES):
        heights = points @ random.integers(-100, 101, (points.shape[1], _PLANES)).astype(np.float64)
        sides = heights > heights[random.integers(len(points), size=_PLANES), np.arange(_PLANES)]
        order = np.lexsort([heights[:, 0], *np.packbits(sides, axis=1).T])
        for rows in np.array_split(order, 1 + len(order) // _WINDOW):
            window = points[rows]
            close = window @ window.T - halves[rows] >= (halves[rows] - radius / 2)[:, None]
            partner = rows[close.argmax(axis=1)]  # the first is enough, since links are followed
            firsts.append(rows[partner != rows])
            seconds.append(partner[partner != rows])
    return np.concatenate(firsts), np.concatenate(seconds)
