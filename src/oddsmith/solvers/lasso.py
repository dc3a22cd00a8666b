"""Minimise a quadratic plus bounds at zero (an L1 penalty, or signs that are required), given its matrix.

An active-set method that moves many coefficients at once: solve on those that are free, then stop each
at zero rather than let it cross. Unlike coordinate descent it does not mind correlated columns.
"""

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.solvers.factor import Factor, positive
from oddsmith.solvers.penalty import L1Bounds


def bounded_step(hessian: Floats, gradient: Floats, coef: Floats, bounds: L1Bounds) -> Floats:
    """The step that minimises gradient . step + step' hessian step / 2 + bounds(coef + step)."""
    bounds = L1Bounds(bounds.below.ravel(), bounds.above.ravel())
    # Without some curvature in every direction the model may have no minimum.
    hessian = hessian + np.diag((1 + 1e-11) * positive(hessian.diagonal()) - hessian.diagonal())
    bounded = bounds.below + bounds.above > 0
    here, slopes = coef.ravel().copy(), gradient.ravel().copy()
    gained, settled = 0.0, False
    for _ in range(20 + 3 * len(here)):
        violation = bounds.violation(here, slopes)
        entering = bounded & (here == 0) & (violation != 0)
        if settled and not entering.any():
            break
        direction = _free_direction(hessian, violation, ~bounded | (here != 0), entering)
        move, gain, settled = _best_move(hessian, violation, here, direction, bounded)
        if gain > 0:
            here += move
            slopes += hessian @ move
            gained += gain
        if gain <= 0 or (settled and gain <= 1e-8 * gained):
            break
    return here.reshape(coef.shape) - coef


def _free_direction(hessian: Floats, violation: Floats, free: np.ndarray, entering: np.ndarray) -> Floats:
    """Newton's direction, without the entering coefficients that it would send the wrong way."""
    while True:
        direction, moving = np.zeros_like(violation), np.flatnonzero(free | entering)
        if len(moving):
            direction[moving] = -Factor(hessian[moving][:, moving]).solve(violation[moving])
        backwards = entering & (direction * violation > 0)
        if not backwards.any():
            return direction
        entering = entering & ~backwards


def _best_move(
    hessian: Floats, violation: Floats, here: Floats, direction: Floats, bounded: np.ndarray
) -> tuple[Floats, float, bool]:
    """The move along `direction` with crossings stopped at zero, its gain, and whether none crossed."""
    crossing = bounded & (here * direction < 0)
    reach = np.full(len(here), np.inf)
    reach[crossing] = -here[crossing] / direction[crossing]
    stops = np.sort(reach[reach < 1])
    # Up to the first stop the gain is certain; later ones, spaced ever wider, may gain more.
    lengths = np.append(stops[2 ** np.arange(len(stops).bit_length()) - 1], 1.0)[:, None]
    moves = np.where(reach <= lengths, -here, lengths * direction)
    gains = -(moves * (violation + moves @ hessian / 2)).sum(axis=1)
    best = gains.argmax()
    return moves[best], float(gains[best]), not len(stops)
