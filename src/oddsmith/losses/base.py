"""What a margin loss is: a function of u = y * score, its derivatives, and a few declared facts."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

from oddsmith.arrays import Array, Floats, as_floats, namespace
from oddsmith.errors import InputError
from oddsmith.losses.grid import Scale, find_scale, resolve


class Loss(ABC):
    """A subclass writes its formulas in `xp`, the array module of `u`, so they also run on a GPU."""

    name: str  # what `losses.get` takes to give this loss back
    formula: str
    convex: bool = True
    decreasing: bool = True  # whether a larger margin never costs more
    kinks: tuple[float, ...] = ()  # margins at which the slope jumps
    jumps: tuple[float, ...] = ()  # margins at which the value jumps
    has_link: bool = False  # whether the best score determines the probability
    score_is_log_odds: bool = False  # the logistic loss alone: it is a likelihood, and softmax extends it

    def value(self, u: Any) -> Array:
        return self._value(namespace(u), as_floats(u))

    def slope(self, u: Any) -> Array:
        """The derivative; at a kink, a value between the two one-sided slopes."""
        return self._slope(namespace(u), as_floats(u))

    def value_and_slope(self, u: Array) -> tuple[Array, Array]:
        """Both at once for a solver, from a float64 array or tensor, as new arrays that it may overwrite."""
        return self.value(u), self.slope(u)

    def curvature(self, u: Any) -> Array:
        """The second derivative; where two pieces meet, that of either."""
        return self._curvature(namespace(u), as_floats(u))

    def probability(self, score: Any) -> Array:
        """The P(y = +1) at which `score` is the best score. P(y = -1) is `probability(-score)`."""
        self.require_link()
        return self._probability(namespace(score), as_floats(score))

    def require_link(self) -> None:
        if not self.has_link:
            raise InputError(
                f"Scores trained with {self.name} do not determine probabilities. "
                "Calibrate them on held-out rows, or train with the logistic loss."
            )

    def limits_at_zero(self) -> tuple[tuple[float, float], tuple[float, float]]:
        """The value just left and just right of a margin of 0, and likewise the slope."""
        beside = [-1e-300, 1e-300]
        values = self.value(beside if 0 in self.jumps else [0.0, 0.0])
        slopes = self.slope(beside if 0 in self.kinks else [0.0, 0.0])
        return (values[0], values[1]), (slopes[0], slopes[1])

    @property
    def joints(self) -> tuple[float, ...]:
        """Margins where something may happen abruptly: at least the kinks and the jumps."""
        return tuple(sorted({*self.kinks, *self.jumps}))

    @cached_property
    def scale(self) -> Scale:
        return find_scale(self.value)

    @cached_property
    def margins(self) -> Floats:
        """Sorted margins, symmetric about 0, that show the whole shape of the loss."""
        return resolve(self.value, self.scale, self.joints)

    @abstractmethod
    def _value(self, xp: Any, u: Array) -> Array: ...

    @abstractmethod
    def _slope(self, xp: Any, u: Array) -> Array: ...

    @abstractmethod
    def _curvature(self, xp: Any, u: Array) -> Array: ...

    def _probability(self, xp: Any, score: Array) -> Array:
        against = self._slope(xp, -score)
        return against / (self._slope(xp, score) + against)

    def __getstate__(self) -> dict[str, Any]:
        return {key: item for key, item in vars(self).items() if key not in ("margins", "_finite_samples")}

    def __repr__(self) -> str:
        return self.name
