"""A loss given as a Python function, of which only the values can be seen."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.errors import InputError
from oddsmith.losses.grid import simplest, spread
from oddsmith.losses.inferred import InferredLoss, OneSidedLimits


def from_function(function: Callable[[Any], Any]) -> "FunctionLoss":
    """The loss `function(u)`, which may take an array of margins or one margin at a time.

    Its derivatives are finite differences, nothing about it can be proved, and a model trained with it
    cannot be saved. A formula has none of these limits.

    Parameters
    ----------
    function : from the margin, which is the label, +-1, times the score, to the loss.

    Returns
    -------
    The loss, with its kinks, convexity and link found from its values.

    Examples
    --------
    >>> from_function(lambda u: max(0, 2 - u)).kinks
    (2.0,)
    """
    if not callable(function):
        raise InputError(f"A loss is a name, a formula in u or a function, not {type(function).__name__}.")
    loss = FunctionLoss(function)
    loss.check()
    return loss


class FunctionLoss(InferredLoss):
    steps = (1e-5, 1e-4)
    precision = slope_noise = 1e-7

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function
        self.name = self.formula = f"<function {getattr(function, '__name__', 'of u').strip('<>')}>"
        self._takes_arrays = _takes_arrays(function)

    def _at(self, u: float) -> float:
        try:
            return float(self.function(u))
        except OverflowError:
            return np.inf
        except (ValueError, ZeroDivisionError):
            return np.nan
        except TypeError as error:
            raise InputError(
                f"The loss {self.name} must turn a margin into one real number: {error}"
            ) from error

    def _call(self, u: Floats) -> Floats:
        if self._takes_arrays:
            return np.array(self.function(u.copy()), dtype=np.float64)
        return np.fromiter(map(self._at, u.tolist()), np.float64, len(u))

    def _derivative(self, order: int, u: Floats) -> Floats:
        with np.errstate(all="ignore"):
            if order == 0:
                return self._call(u)
            step = (4e-6 if order == 1 else 4e-4) * (self.scale.width + 0.01 * np.abs(u))
            left, right = self._call(u - step), self._call(u + step)
            if order == 1:
                return (right - left) / ((u + step) - (u - step))
            return (left - 2 * self._call(u) + right) / step**2

    def _limits(self, at: Floats, step: Floats) -> OneSidedLimits:
        """By the parabola through three points on each side."""
        outwards = np.stack([-step, step])
        first, second, third = (self.value(at + count * outwards) for count in (1, 2, 3))
        return OneSidedLimits(
            3 * (first - second) + third, (5 * (second - first) - 3 * (third - second)) / (2 * outwards)
        )

    def _overflows(self, u: float) -> bool:
        with np.errstate(all="ignore", over="raise"):
            try:
                self.function(np.array([u]) if self._takes_arrays else float(u))
            except (ArithmeticError, ValueError) as error:
                return isinstance(error, FloatingPointError | OverflowError)
        return False

    @cached_property
    def breakpoints(self) -> tuple[float, ...]:
        """Kinks and jumps, found by halving a window around whatever is roughest in it.

        Each halving shrinks the fourth difference 16-fold on a smooth stretch, 4-fold where only the
        curvature jumps, 2-fold at a kink and not at all at a jump.
        """
        margins = spread(self.scale)
        low, width = margins[:-2], margins[2:] - margins[:-2]
        history, found = np.full((6, len(low)), np.inf), [(0.0, 0.0)]
        while len(low):
            points = low + width * np.linspace(0, 1, 9)[:, None]
            with np.errstate(all="ignore"):
                values = self.value(points)
                roughness = np.abs(np.diff(values, 4, axis=0))
                roughest = roughness.max(axis=0)
                going = (roughest > self._rounding(points, values).max(axis=0)) & np.isfinite(roughest)
                going &= width > 1e-15 * self._widths(low)
                broken = ~going & (history[0] < 2.6**6 * roughest) & np.isfinite(roughest)
            found += zip(width[broken].tolist(), (low + width / 2)[broken].tolist(), strict=True)
            low, width = (low + width / 8 * roughness.argmax(axis=0))[going], width[going] / 2
            history = np.vstack([history[1:], roughest])[:, going]
        breakpoints: list[float] = []
        for slack, centre in sorted(found):
            if all(abs(centre - point) > 2 * slack + 1e-9 * self.scale.width for point in breakpoints):
                breakpoints.append(simplest(centre, slack))
        return tuple(sorted(breakpoints))


def _takes_arrays(function: Callable[[Any], Any]) -> bool:
    try:
        with np.errstate(all="ignore"):
            return np.shape(function(np.array([-0.5, 0.25, 2.0]))) == (3,)
    except (TypeError, ValueError):  # how `math.exp`, `max` and `if` refuse an array
        return False
