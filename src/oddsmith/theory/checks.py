"""Check the numbers that a person passes in."""

from typing import Any

import numpy as np

from oddsmith.arrays import Floats, to_numpy
from oddsmith.errors import InputError


def within(name: str, values: Any, low: float = -np.inf, high: float = np.inf) -> Floats:
    """The values as floats, each from `low` to `high` but for rounding."""
    try:
        numbers = np.asarray(to_numpy(values), dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a number or an array of numbers.") from None
    outside = ~((numbers >= low - 1e-12) & (numbers <= high + 1e-12))
    if outside.any():
        at_least = f"at least {low:g}" if low > -np.inf else "a number"
        wanted = f"from {low:g} to {high:g}" if high < np.inf else at_least
        raise InputError(f"{name} must be {wanted}, not {numbers[outside][0]:g}.")
    return numbers.clip(low, high)


def eta_and_score(eta: Any, score: Any) -> tuple[Floats, Floats]:
    eta, score = within("eta", eta, 0, 1), within("the score", score)
    try:
        np.broadcast_shapes(eta.shape, score.shape)
    except ValueError:
        raise InputError(
            f"eta has shape {eta.shape} and the score {score.shape}. Give them the same length."
        ) from None
    return eta, score


def distributions(p: Any, classes: int) -> Floats:
    """One probability a class, on the last axis."""
    p = within("a probability", p, 0, 1)
    if p.shape[-1:] != (classes,):
        raise InputError(f"Give one probability for each of the {classes} classes, not shape {p.shape}.")
    totals = p.sum(axis=-1, keepdims=True)
    if (off := np.abs(totals - 1) > 1e-6).any():
        raise InputError(f"The classes' probabilities must sum to 1, not {totals[off][0]:.7g}.")
    return p


def positive(name: str, value: Any) -> float:
    number = within(name, value)
    if number.ndim or not 0 < number < np.inf:
        raise InputError(f"{name} must be one finite number above 0.")
    return float(number)


def cost_threshold(cost_miss: Any, cost_false_alarm: Any) -> tuple[float, float]:
    """The probability from which flagging is cheapest, and the sum of the two costs."""
    total = positive("cost_miss", cost_miss) + positive("cost_false_alarm", cost_false_alarm)
    threshold = float(cost_false_alarm) / total
    if not 0 < threshold < 1:
        raise InputError("One cost is negligible beside the other. Keep their ratio within 1e15.")
    return threshold, total


def plain(values: Any) -> Any:
    """A Python float for one number, and otherwise the array."""
    return float(values) if np.ndim(values) == 0 else values
