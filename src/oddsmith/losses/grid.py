"""Where to look at a function of the margin whose scale is not known in advance."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from oddsmith.arrays import Array, Bools, Floats

Curve = Callable[[Floats], Floats]

REACH = 1e9  # how many times its own scale a loss is followed
MAX_POINTS = 30_000


@dataclass(frozen=True)
class LossScale:
    """The loss changes by about `height` between margins of 0 and +-`width`."""

    width: float
    height: float


def mirrored(margins: Floats) -> Floats:
    return np.unique(np.concatenate([-margins, [0.0], margins])) + 0.0


def find_scale(value: Curve) -> LossScale:
    sizes = 2.0 ** np.arange(-100, 101)
    at_zero = float(value(np.zeros(1))[0])
    with np.errstate(all="ignore"):
        changes = np.abs(value(np.stack([sizes, -sizes])) - at_zero)
        change = np.where(np.isfinite(changes), changes, 0.0).max(axis=0)
        change -= change[0]  # a jump at zero has no width
    height = min(abs(at_zero), change.max())
    if not 0 < height < np.inf:
        return LossScale(1.0, float(max(change[100], np.nan_to_num(at_zero, posinf=0.0))) or 1.0)
    return LossScale(float(sizes[np.argmax(change >= height / 2)]), float(height))


def spread(scale: LossScale, breakpoints: Iterable[float] = ()) -> Floats:
    """Margins of every size and both signs, closest together near the scale and around each breakpoint."""
    breakpoints = np.abs(list(breakpoints))
    farthest = REACH * max(scale.width, 1e-4 * breakpoints.max(initial=0))
    sizes = [np.geomspace(scale.width / REACH, farthest, 360), scale.width * np.geomspace(0.01, 1000, 1000)]
    offsets = mirrored(np.geomspace(1e-9, 0.1, 25))
    return mirrored(np.concatenate([*sizes, np.outer(breakpoints, 1 + offsets).ravel()]))


def resolve(value: Curve, scale: LossScale, breakpoints: Iterable[float]) -> Floats:
    """Symmetric margins between which the loss is straight to about a millionth of its height."""
    margins = spread(scale, breakpoints)
    found, low, high = [margins], margins[:-1], margins[1:]
    for _ in range(24):
        middle = (low + high) / 2
        with np.errstate(all="ignore"):
            left, centre, right = value(np.stack([low, middle, high])) / scale.height
            # Large values hardly matter to a minimum, and far margins carry more rounding error.
            allowed = 1e-6 * (1 + centre**2) + 1e-14 * np.abs(middle) / scale.width
            curved = np.abs((left + right) / 2 - centre) > allowed
        if not curved.any() or sum(map(len, found)) + curved.sum() > MAX_POINTS:
            break
        found.append(middle[curved])
        low, high = (
            np.concatenate([low[curved], middle[curved]]),
            np.concatenate([middle[curved], high[curved]]),
        )
    return mirrored(np.concatenate(found))


def boundary(holds: Callable[[Floats], Bools], inside: Array, outside: Array) -> tuple[Floats, Floats]:
    """Close in on where a condition stops holding, for many brackets at once, to a part in 1e18.

    `holds` gets trial points with one more leading axis than the brackets. Many points a call make
    this several times faster than bisection.
    """
    inside, outside = np.broadcast_arrays(np.asarray(inside, float), np.asarray(outside, float))
    pieces, rounds = (64, 10) if inside.size <= 16 else (4, 30)
    shares = np.linspace(0, 1, pieces + 1).reshape(-1, *[1] * inside.ndim)
    for _ in range(rounds):
        points = inside + (outside - inside) * shares
        points[-1] = outside
        last = np.logical_and.accumulate(holds(points[1:-1]), axis=0).sum(axis=0)[None]
        inside, outside = (np.take_along_axis(points, at, axis=0)[0] for at in (last, last + 1))
    return inside, outside


def simplest(centre: float, slack: float) -> float:
    """The number with the fewest digits within `slack` of `centre`: 0.3 for 0.29999999999999993."""
    roundings = (0.0, *(float(f"{centre:.{digits}e}") for digits in range(17)))
    return next(number for number in roundings if abs(number - centre) <= slack)
