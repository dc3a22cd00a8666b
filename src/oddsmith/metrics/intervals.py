"""Closed-form 95% intervals, chosen to hold their coverage when events are few.

Each is the interval of independent rows, at a sample size that the figure's design effect has reduced.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import betainccinv, betaincinv, gammaincinv

from oddsmith.arrays import Floats, Ints
from oddsmith.data.dataset import Dataset
from oddsmith.metrics.variance import TAIL, covariance, mean_and_variance, merged, sums_by_label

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

    def moved_to(self, value: float) -> "Figure":
        """The same widths round a more exact value."""
        return replace(
            self, value=value, low=self.low + value - self.value, high=self.high + value - self.value
        )


def rate_upper(hits: Any, rows: Any, tail: Any) -> Any:
    """Clopper and Pearson's limit: the true rate is above it with probability at most `tail`."""
    open_ended = np.less(hits, rows)
    return np.where(open_ended, betainccinv(hits + 1, np.where(open_ended, rows - hits, 1), tail), 1.0)[()]


def rate_lower(hits: Any, rows: Any, tail: Any) -> Any:
    """Clopper and Pearson's limit: the true rate is below it with probability at most `tail`."""
    some = np.greater(hits, 0)
    return np.where(some, betaincinv(np.where(some, hits, 1), rows - hits + 1, tail), 0.0)[()]


def rates_of(
    data: Dataset[Any], happened: Any = None, by: Ints | None = None, parts: int = 1, tail: float = TAIL
) -> list[Figure]:
    """How often something happened in each part, with Clopper and Pearson's limits at the effective size.

    By default, that is the positive outcome.
    """
    labels = data.labels if happened is None else np.asarray(happened, np.int8)
    data = Dataset(None, labels, 2, data.weight, data.count, data.group)
    by = np.zeros(len(data), np.int8) if by is None else by
    if data.group is not None:
        data = merged(data, by, parts)
        by = data.features
    mass, squares = sums_by_label(data, by, parts)
    with np.errstate(invalid="ignore"):
        rate, size = mass[1] / mass.sum(axis=0), mass.sum(axis=0)
        if squares is not None:
            without, within = (typical_weights if happened is None else _with_one_more)(mass, squares)
            size = size / (rate * without + (1 - rate) * within)
    if data.group is not None:
        size = size / mean_and_variance(data, data.labels, by=by, parts=parts, tail=tail)[1].design_effect
    known = size > 0
    hits, size = np.where(known, rate * size, 0), np.where(known, size, 1)
    limits = np.where(known, [rate, rate_lower(hits, size, tail), rate_upper(hits, size, tail)], np.nan)
    return [Figure(*figure) for figure in limits.T.tolist()]


def rate_of(data: Dataset[Any], happened: Any = None) -> Figure:
    return rates_of(data, happened)[0]


def typical_weights(mass: Floats, squares: Floats) -> Floats:
    """(outcomes, parts): the weight of one case, as sampling error feels it.

    An outcome that a part lacks weighs as many times the other one as it does in all the parts together.
    """
    with np.errstate(invalid="ignore", divide="ignore"):
        own, pooled = squares / mass, squares.sum(axis=1) / mass.sum(axis=1)
        return np.where(mass > 0, own, own[::-1] * np.nan_to_num(pooled / pooled[::-1], nan=1.0)[:, None])


def _with_one_more(mass: Floats, squares: Floats) -> Floats:
    """As `typical_weights`, for what could happen to any case of a part, however light those it did are."""
    overall = squares.sum(axis=0) / mass.sum(axis=0)
    return (squares + overall**2) / (mass + overall)


def ratio_of(top: Figure, bottom: Figure) -> Figure:
    """Of two independent rates, whose limits are combined on the log scale as in Zou and Donner (2008)."""
    if not bottom.value > 0 or math.isnan(top.value):
        return Figure()
    if not top.value:
        return Figure(0.0, 0.0, top.high / bottom.low)
    with np.errstate(divide="ignore"):
        down = np.log([top.value, bottom.high]) - np.log([top.low, bottom.value])
        up = np.log([top.high, bottom.value]) - np.log([top.value, bottom.low])
    ratio = top.value / bottom.value
    return Figure(ratio, ratio * math.exp(-math.hypot(*down)), ratio * math.exp(math.hypot(*up)))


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


def mean_of(data: Dataset[Any], amounts: Floats, *, unseen: float, tail: float = TAIL) -> Figure:
    """The mean of amounts that are never negative, of which one not yet seen could be of size `unseen`."""
    if math.isinf(largest := float(amounts.max())):
        return Figure(largest, largest, largest)
    if not (unit := max(unseen, largest)):
        return Figure(0.0, 0.0, 0.0)
    mean, spread = mean_and_variance(data, amounts / unit, tail=tail)
    low, high = total_limits(
        mean, spread.adjusted, unseen / unit * spread.design_effect / data.effective_size, tail
    )
    return Figure(float(mean * unit), float(low * unit), float(high * unit)).within(0, math.inf)


def unseen_amount(data: Dataset[Any], possible: Floats) -> float:
    """The size of one more amount, which the rows happened not to show. `possible` is (outcomes, rows).

    It is the amounts' mean weighted by themselves, which is the size that a sum's variance feels, under the
    dearest outcome. In `benchmarks coverage` their plain mean covers too seldom, and their largest too much.
    """
    unit = float(np.abs(possible).max()) or 1.0
    amounts = np.maximum(possible, 0) / unit
    sizes = np.square(amounts) @ data.evidence / np.maximum(amounts @ data.evidence, 1e-300)
    return unit * float(sizes.max())


def signed_mean_of(
    data: Dataset[Any], amounts: Floats, *, unseen: tuple[float, float], tail: float = TAIL
) -> Figure:
    """The mean of gains and losses, of which one not yet seen could be as large as `unseen` (loss, gain).

    Each side gets its own skewed interval, and the two are combined as in Zou and Donner (2008).
    """
    sides = np.maximum([-amounts, amounts], 0)
    loss, gain = (
        mean_of(data, side, unseen=most, tail=tail) for side, most in zip(sides, unseen, strict=True)
    )
    joint = covariance(data, (sides.T - [loss.value, gain.value]) / (sides.max() or 1.0))
    scale = math.sqrt(joint[0, 0] * joint[1, 1])
    correlation = float(joint[0, 1] / scale) if scale else 0.0

    def reach(one: float, other: float) -> float:
        return math.hypot(one - correlation * other, other * math.sqrt(max(1 - correlation**2, 0)))

    mean = gain.value - loss.value
    down = reach(gain.value - gain.low, loss.high - loss.value)
    return Figure(mean, mean - down, mean + reach(gain.high - gain.value, loss.value - loss.low))


def absolute_sum(value: float, noise: float, variance: float) -> Figure:
    """The interval of a sum of absolute gaps, which `noise` on average inflates even where the truth is 0."""
    reach = Z * math.sqrt(variance)
    return Figure(value, value - noise - reach, value + reach).within(0, 1)
