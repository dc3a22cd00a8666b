"""A convex loss's slope as a table, so that one compiled loop serves every loss, formulas included.

The slope is linear between knots and rises vertically at a kink. Hinges and squares are therefore exact;
for a curved loss the table only guides the search, since gaps are measured with the loss itself.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.losses import Loss

ERROR = 2e-9  # in a row's loss, from using the table's slope between two knots
STEEPEST = 1e12
MOST_KNOTS = 2000


@dataclass(frozen=True)
class SlopeTable:
    loss: Loss
    margins: Floats
    slopes: Floats

    def dual_value(self, slopes: Floats, near: Floats) -> Floats:
        """Minus the conjugate: where the tangent of each slope meets u = 0.

        `near` are margins at which the loss has about those slopes. They serve where the table is flat.
        """
        touching = np.interp(slopes, self.slopes, self.margins)
        return np.minimum(*(self.loss.value(u) - slopes * u for u in (touching, near)))


@lru_cache(maxsize=32)
def tabulate(loss: Loss) -> SlopeTable:
    aside = 1e-13 * np.abs(loss.kinks)
    margins = np.unique(np.r_[np.sinh(np.linspace(-16, 16, 65)), loss.kinks - aside, loss.kinks + aside])
    margins = margins[np.abs(loss.slope(margins)) < STEEPEST]
    while len(margins) < MOST_KNOTS:
        middles = (margins[:-1] + margins[1:]) / 2
        slopes = loss.slope(margins)
        miss = loss.slope(middles) - (slopes[:-1] + slopes[1:]) / 2
        coarse = miss**2 * np.diff(margins) > ERROR * np.diff(slopes) * (1 + loss.value(middles))
        if not coarse.any():
            break
        margins = np.sort(np.r_[margins, middles[coarse]])
    slopes = np.maximum.accumulate(loss.slope(margins))
    within_flat = np.r_[False, slopes[:-2] == slopes[2:], False]
    return SlopeTable(loss, margins[~within_flat], slopes[~within_flat])
