"""The convex conjugate of a loss, from which dual problems and duality gaps are made."""

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.errors import InputError
from oddsmith.losses import Loss
from oddsmith.theory.hull import lower_hull
from oddsmith.theory.risk import bounded_value, polish


def conjugate(loss: Loss, v: Floats) -> Floats:
    """The supremum over u of u * v - loss(u)."""
    if not loss.convex:
        raise InputError(
            f"The loss {loss.name} is not convex, so its conjugate gives no useful dual problem."
        )
    slopes, margins = v.ravel(), loss.margins

    def handicapped(u: Floats) -> Floats:
        """The loss, raised just enough that rounding at huge margins cannot pass for a gain."""
        values = bounded_value(loss, u)
        return values + 2e-15 * np.abs(values)

    def shortfall(u: Floats) -> Floats:
        return handicapped(u) - u * slopes

    corners, chords = lower_hull(margins, handicapped(margins))
    least, at = polish(shortfall, margins, corners[np.searchsorted(chords, slopes)])
    unbounded = (np.abs(at) > margins[-1] / 2) & (shortfall(at / 2) - least > 1e-3 * loss.scale.height)
    return np.where(unbounded, np.inf, 0.0 - least).reshape(v.shape)
