"""From an excess risk to a ceiling on regret, for any costs.

Everything here is in terms of z = 2 |eta - c|, the stake of a wrong decision at the threshold c. With
equal costs that is |2 eta - 1|, and the mean stake of the wrong decisions is the excess error rate.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.losses import BinaryLoss
from oddsmith.losses.grid import boundary
from oddsmith.theory.hull import convex_minorant
from oddsmith.theory.risk import LeastRisk, Risks, bounded_risk, difference, polish


@dataclass(frozen=True)
class PsiTransform:
    """psi(mean stake of the wrong decisions) <= excess, for a convex psi on [0, largest]."""

    psi: Callable[[Floats], Floats]
    largest: float = 1.0

    def inverse(self, excess: Floats) -> Floats:
        """The largest stake whose psi is at most the excess."""
        found = boundary(lambda z: self.psi(z) <= excess, np.zeros_like(excess), np.asarray(self.largest))[0]
        return np.where(excess >= self.psi(np.asarray(self.largest)), self.largest, found)

    def under_massart(self, excess: Floats, least_stake: float) -> Floats:
        """If no stake is below h, then by convexity psi(z) >= z psi(h) / h."""
        rate = float(self.psi(np.asarray(least_stake))) / least_stake
        return excess / rate if rate else np.full_like(excess, np.inf)

    def under_tsybakov(self, excess: Floats, scale: float, exponent: float) -> Floats:
        """If P(0 < z <= s) <= scale * s**exponent: average z <= z**2 / h + (h / 4) [z < h], at the best h."""
        if not self._quadratic_floor:
            return np.full_like(excess, np.inf)
        share = (1 + exponent) / (2 + exponent)
        return (scale * (1 + exponent) / 4) ** (1 - share) * (excess / self._quadratic_floor) ** share / share

    @cached_property
    def _quadratic_floor(self) -> float:
        """The largest k with psi(z) >= k z**2, which is 0 if the ratio is still falling as z vanishes."""
        z = self.largest * np.geomspace(1e-4, 1, 2001)
        ratios = self.psi(z) / z**2
        if ratios[0] < 0.95 * ratios[100]:
            return 0.0
        return float(min(ratios.min(), ratios[0] - (ratios[100] - ratios[0]) * z[0] / (z[100] - z[0])))


def _stakes(largest: float, *corners: float) -> Floats:
    return np.unique([*np.linspace(0, largest, 1025), *largest * np.geomspace(1e-7, 1e-3, 25), *corners])


def equal_costs(risks: Risks) -> PsiTransform:
    """psi is the convex minorant of the gap (Bartlett, Jordan and McAuliffe, 2006)."""
    already_convex = risks.closed_form or risks.loss.convex
    return PsiTransform(risks.gap if already_convex else convex_minorant(risks.gap, _stakes(1.0)))


def least_gap_beyond(risks: Risks) -> Callable[[Floats], Floats]:
    """The calibration function. The gap of a convex loss only rises, but another may dip again."""
    if risks.closed_form or risks.loss.convex:
        return risks.gap
    z = _stakes(1.0)
    gaps = risks.gap(z)
    dips = 1 + np.flatnonzero((gaps[1:-1] < gaps[:-2]) & (gaps[1:-1] <= gaps[2:]))
    depths, places = np.append(polish(risks.gap, z, dips), [[gaps[-1]], [1.0]], axis=1)
    return lambda theta: np.minimum(
        risks.gap(theta), np.where(places >= theta[..., None], depths, np.inf).min(-1)
    )


def weighted(unweighted: PsiTransform, threshold: float) -> PsiTransform:
    """Positives weigh 1 - c in training, negatives c, and scores are cut at 0 (Scott, 2012)."""

    def psi(z: Floats) -> Floats:
        weight = 2 * threshold * (1 - threshold) + abs(1 - 2 * threshold) * z / 2
        return weight * unweighted.psi(np.minimum(z / 2 / weight, 1.0))

    return PsiTransform(psi, 2 * max(threshold, 1 - threshold))


def thresholded(
    loss: BinaryLoss,
    best_risk: Callable[[Floats], Floats],
    threshold: float,
    cut: float,
    single_dip: bool = False,
) -> PsiTransform:
    """Scores are cut at `cut`, which is the link of c if there is one (Reid and Williamson, 2009)."""

    def wrong_side(**scores: float) -> Callable[[Floats], Floats]:
        # With a single dip in the risk, the least bad of the wrong scores is the cut itself.
        return (lambda eta: bounded_risk(loss, eta, cut)) if single_dip else LeastRisk(loss, **scores)

    sides = ((1, 2 * (1 - threshold), wrong_side(high=cut)), (-1, 2 * threshold, wrong_side(low=cut)))

    def least_excess(z: Floats) -> Floats:
        least = np.full_like(z, np.inf)
        for direction, largest, wrong in sides:
            eta = np.asarray(np.clip(threshold + direction * z / 2, 0, 1))
            excess = difference(loss, wrong(eta), best_risk(eta))
            least = np.minimum(least, np.where(z <= largest, excess, np.inf))
        return np.where(z > 0, least, 0.0)

    smaller, largest = sorted((2 * threshold, 2 * (1 - threshold)))
    return PsiTransform(convex_minorant(least_excess, _stakes(largest, smaller)), largest)
