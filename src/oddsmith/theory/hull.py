"""Lower convex hulls, of points and of functions."""

from collections.abc import Callable

import numpy as np

from oddsmith.arrays import Floats, Ints


def lower_hull(x: Floats, y: Floats) -> tuple[Ints, Floats]:
    """The corners of the hull, as positions in the strictly rising `x`, and the slopes between them."""
    xs, ys = x.tolist(), y.tolist()
    corners, slopes = [0], [-np.inf]
    for new in range(1, len(xs)):
        while True:
            slope = (ys[new] - ys[corners[-1]]) / (xs[new] - xs[corners[-1]])
            if len(corners) == 1 or not slope <= slopes[-1]:
                break
            corners.pop()
            slopes.pop()
        corners.append(new)
        slopes.append(slope)
    return np.array(corners), np.array(slopes[1:])


def convex_minorant(function: Callable[[Floats], Floats], x: Floats) -> Callable[[Floats], Floats]:
    """The greatest convex function below `function`, starting from its values at the sorted points `x`.

    It is the function itself, except along the straight bridges that span a bulge. The ends of each
    bridge are what need to be found precisely, so points are added there.
    """
    y = function(x)
    for _ in range(7):
        corners, _ = lower_hull(x, y)
        knots, heights = x[corners], y[corners]
        bulging = np.flatnonzero(y > np.interp(x, knots, heights) + 1e-11 * y[-1])
        if not len(bulging):
            break
        after = np.unique(np.searchsorted(corners, bulging))
        ends = corners[np.union1d(after - 1, after)]
        closer = np.setdiff1d(np.linspace(x[(ends - 1).clip(0)], x[(ends + 1).clip(max=len(x) - 1)], 40), x)
        order = np.argsort(np.concatenate([x, closer]))
        x, y = np.concatenate([x, closer])[order], np.concatenate([y, function(closer)])[order]
    return lambda at: np.minimum(function(at), np.interp(at, knots, heights))
