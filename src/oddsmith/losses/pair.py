"""A loss for each class, as in Scott, "Calibrated asymmetric surrogate losses" (2012)."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from oddsmith.arrays import Array
from oddsmith.losses.base import BinaryLoss, Loss
from oddsmith.losses.inferred import InferredLoss
from oddsmith.losses.link import SlopeLink


class LossPair(BinaryLoss):
    """A positive row with score t costs `positive(t)`, and a negative one `negative(-t)`."""

    def __init__(self, positive: Loss, negative: Loss) -> None:
        self.positive, self.negative = positive, negative
        self.name = f"{positive.name} for positives and {negative.name} for negatives"
        self.convex = positive.convex and negative.convex
        self.decreasing = positive.decreasing and negative.decreasing
        self.kinks = tuple(sorted({*positive.kinks, *negative.kinks}))
        self.jumps = tuple(sorted({*positive.jumps, *negative.jumps}))

    def mapped(self, change: Callable[[Loss], Loss]) -> "LossPair":
        return LossPair(change(self.positive), change(self.negative))

    @property
    def by_class(self) -> tuple[Loss, Loss]:
        return self.positive, self.negative

    @property
    def has_link(self) -> bool:  # type: ignore[override]
        return self._link.exists

    @cached_property
    def _link(self) -> SlopeLink:
        noise = [loss.slope_noise for loss in self.by_class if isinstance(loss, InferredLoss)]
        return SlopeLink(self.positive, self.negative, max(noise, default=0.0))

    def _probability(self, xp: Any, score: Array) -> Array:
        return self._link.probability(score)
