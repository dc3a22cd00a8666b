"""What a margin loss is: a function of u = y * score, its derivatives, and a few declared facts."""

from abc import ABC, abstractmethod
from typing import Any

from oddsmith.arrays import Array, as_floats, namespace
from oddsmith.errors import InputError


class Loss(ABC):
    """A subclass writes its formulas in `xp`, the array module of `u`, so they also run on a GPU."""

    name: str  # what `losses.get` takes to give this loss back
    formula: str
    convex: bool = True
    kinks: tuple[float, ...] = ()  # margins at which the slope jumps
    jumps: tuple[float, ...] = ()  # margins at which the value jumps
    has_link: bool = False  # whether the best score determines the probability

    def value(self, u: Any) -> Array:
        return self._value(namespace(u), as_floats(u))

    def slope(self, u: Any) -> Array:
        """The derivative; at a kink, a value between the two one-sided slopes."""
        return self._slope(namespace(u), as_floats(u))

    def curvature(self, u: Any) -> Array:
        """The second derivative; where two pieces meet, that of either."""
        return self._curvature(namespace(u), as_floats(u))

    def probability(self, score: Any) -> Array:
        """The P(y = +1) at which `score` is the best score. P(y = -1) is `probability(-score)`."""
        if not self.has_link:
            raise InputError(
                f"Scores trained with {self.name} do not determine probabilities. "
                "Calibrate them on held-out rows, or train with the logistic loss."
            )
        return self._probability(namespace(score), as_floats(score))

    @abstractmethod
    def _value(self, xp: Any, u: Array) -> Array: ...

    @abstractmethod
    def _slope(self, xp: Any, u: Array) -> Array: ...

    @abstractmethod
    def _curvature(self, xp: Any, u: Array) -> Array: ...

    def _probability(self, xp: Any, score: Array) -> Array:
        against = self._slope(xp, -score)
        return against / (self._slope(xp, score) + against)

    def __repr__(self) -> str:
        return self.name
