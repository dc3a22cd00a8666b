"""Find the link of a loss that declares none: from the best score back to the probability.

The risk eta * positive(t) + (1 - eta) * negative(-t) is stationary at t for just one eta, which the two
slopes give. That is a link if t is then the best score, and if eta runs all the way from 0 to 1.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from oddsmith.arrays import Array, Floats, namespace
from oddsmith.losses.grid import boundary

if TYPE_CHECKING:
    from oddsmith.losses.base import Loss

NEARLY_CERTAIN = 0.999  # slopes underflow before a slow link, such as sigmoid(t / 100), gets any closer


@dataclass(frozen=True)
class SlopeLink:
    """`precision` is the share of the slope at 0 below which a slope is only rounding error."""

    positive: "Loss"
    negative: "Loss"
    precision: float = 0.0

    def probability(self, score: Array) -> Array:
        xp = namespace(score)
        held = xp.clip(score, -self._mirror._highest_score, self._highest_score)
        return xp.clip(self._stationary_eta(held), 0.0, 1.0) + 0.0

    @cached_property
    def exists(self) -> bool:
        return all(side._rises_to_certainty() for side in {self, self._mirror})

    @cached_property
    def _mirror(self) -> "SlopeLink":
        """The same link with the classes swapped, whose positive scores are this one's negative scores."""
        swapped = SlopeLink(self.negative, self.positive, self.precision)
        return self if self.positive is self.negative else swapped

    @cached_property
    def _scores(self) -> Floats:
        return np.union1d(self.positive.margins, self.negative.margins)

    def _stationary_eta(self, score: Array) -> Array:
        against = self.negative.slope(-score)
        return against / (self.positive.slope(score) + against)

    @cached_property
    def _highest_score(self) -> float:
        """Beyond it the slopes say no more about the probability."""
        faintest = self.precision * abs(self.negative.slope(0.0))

        def is_informative(score: Floats) -> Array:
            favoured, against = self.positive.slope(score), self.negative.slope(-score)
            return (favoured < 0) & (against < -max(faintest, 1e-300)) & (against > -1e300)

        scores = self._scores[self._scores >= 0]
        usable = int(np.logical_and.accumulate(is_informative(scores)).sum())
        if usable in (0, len(scores)):
            return float(scores[-1]) if usable else 0.0
        return float(boundary(is_informative, scores[usable - 1], scores[usable])[1])

    def _rises_to_certainty(self) -> bool:
        highest = self._highest_score
        corners = [*self.positive.kinks, *self.positive.jumps]
        corners += [-at for at in self.negative.kinks + self.negative.jumps]
        # At a corner the best score rests while the probability moves on.
        if not highest or any(0 <= at <= highest * (1 + 1e-9) for at in corners):
            return False
        scores = np.append(self._scores[(self._scores >= 0) & (self._scores < highest)], highest)
        with np.errstate(invalid="ignore"):
            eta = self._stationary_eta(scores)
        if not (eta >= NEARLY_CERTAIN).any():
            return False
        if self.positive.convex and self.negative.convex:
            return True
        last = int(np.argmax(eta >= NEARLY_CERTAIN))
        if (eta < np.maximum.accumulate(eta) - 1e-4)[: last + 1].any():
            return False
        chosen = np.searchsorted(eta[: last + 1], np.linspace(eta[0], NEARLY_CERTAIN, 50)).clip(max=last)
        eta, scores = eta[chosen, None].clip(0, 1), scores[chosen, None]
        rivals, own = (
            eta * self.positive.value(t).clip(max=1e300) + (1 - eta) * self.negative.value(-t).clip(max=1e300)
            for t in (self._scores, scores)
        )
        return bool((rivals >= own - 1e-8 * self.positive.scale.height).all())
