"""Closed-form 95% intervals, chosen to hold their coverage when events are few."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import betainccinv, betaincinv, gammaincinv

from oddsmith.arrays import Floats

TAIL = 0.025  # the chance of falling beyond each end of an interval
Z = 1.959963984540054


@dataclass(frozen=True)
class Figure:
    """An estimate with its 95% interval. What the rows cannot determine is NaN."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    kind: str = "estimate"

    def __float__(self) -> float:
        return float(self.value)

    def within(self, low: float, high: float) -> "Figure":
        """With the interval cut to the values that are possible."""
        least, most = min(max(self.low, low), self.value), max(min(self.high, high), self.value)
        return Figure(self.value, float(least), float(most))


def rate_upper(hits: Any, rows: Any, tail: Any) -> Any:
    """Clopper and Pearson's limit: the true rate is above it with probability at most `tail`."""
    open_ended = np.less(hits, rows)
    return np.where(open_ended, betainccinv(hits + 1, np.where(open_ended, rows - hits, 1), tail), 1.0)[()]


def rate_lower(hits: Any, rows: Any, tail: Any) -> Any:
    """Clopper and Pearson's limit: the true rate is below it with probability at most `tail`."""
    some = np.greater(hits, 0)
    return np.where(some, betaincinv(np.where(some, hits, 1), rows - hits + 1, tail), 0.0)[()]


def rate_of(hits: float, rows: float) -> Figure:
    return Figure(hits / rows, float(rate_lower(hits, rows, TAIL)), float(rate_upper(hits, rows, TAIL)))


def total_limits(total: Any, variance: Any, step: Any, tail: float = TAIL) -> tuple[Any, Any]:
    """Limits for a sum of amounts that are never negative, from the gamma law of Fay and Feuer (1997).

    Rare large amounts skew such a sum, and a sample may have missed one, so the upper limit allows for
    one more of size `step`. For a plain count these are the exact Poisson limits.
    """

    def quantile(mean: Any, spread: Any, level: float) -> Any:
        known = (spread > 1e-20 * mean**2) & (mean > 1e-150)
        scale = np.where(known, spread, 1.0) / np.where(known, mean, 1.0)
        return np.where(known, scale * gammaincinv(np.where(known, mean, 1.0) / scale, level), mean)[()]

    return quantile(total, variance, tail), quantile(total + step, variance + step**2, 1 - tail)


def mean_of(amounts: Floats, weight: Any, squares: Any, *, worst: float) -> Figure:
    """The mean of amounts that are never negative, of which one not yet seen could be `worst`.

    `weight` and `squares` are the total and the summed squares of the weights behind each amount.
    """
    total = weight.sum()
    mean = float(weight @ amounts / total)
    if math.isinf(mean):
        return Figure(mean, mean, mean)
    if not (unit := max(worst, amounts.max())):
        return Figure(0.0, 0.0, 0.0)
    variance = squares @ np.square((amounts - mean) / unit) / total**2
    low, high = total_limits(mean / unit, variance, squares.sum() / total**2)
    return Figure(mean, float(low * unit), float(high * unit)).within(0, math.inf)


def signed_mean_of(amounts: Floats, weight: Any, squares: Any, *, worst: tuple[float, float]) -> Figure:
    """The mean of gains and losses, of which one not yet seen could be as large as `worst` (loss, gain).

    Each side gets its own skewed interval, and the two are combined as in Zou and Donner (2008).
    """
    sides = (np.maximum(-amounts, 0), np.maximum(amounts, 0))
    loss, gain = (mean_of(side, weight, squares, worst=most) for side, most in zip(sides, worst, strict=True))
    unit = max(*worst, np.abs(amounts).max()) or 1.0
    lost, gained = (sides[0] - loss.value) / unit, (sides[1] - gain.value) / unit
    scale = math.sqrt((squares @ lost**2) * (squares @ gained**2))
    correlation = float(squares @ (lost * gained) / scale) if scale else 0.0

    def reach(one: float, other: float) -> float:
        return math.hypot(one - correlation * other, other * math.sqrt(max(1 - correlation**2, 0)))

    mean = gain.value - loss.value
    down = reach(gain.value - gain.low, loss.high - loss.value)
    return Figure(mean, mean - down, mean + reach(gain.high - gain.value, loss.value - loss.low))


def absolute_sum(value: float, noise: float, variance: float) -> Figure:
    """The interval of a sum of absolute gaps, which `noise` on average inflates even where the truth is 0."""
    reach = Z * math.sqrt(variance)
    return Figure(value, value - noise - reach, value + reach).within(0, 1)
