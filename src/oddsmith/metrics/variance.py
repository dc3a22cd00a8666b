"""The one estimator of sampling variance: the jackknife over whatever was sampled, cases or whole groups.

A figure's error is, to first order, the sum over rows of mass times the row's *contribution* (its influence).
For a mean that is (value - mean) / total mass; for coefficients, the row's gradient times the inverse
Hessian. Contributions have shape (rows,), or (rows, k) for k figures at once.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.data.dataset import Dataset

TAIL = 0.025  # the chance of falling beyond each end of a 95% interval


@dataclass(frozen=True, eq=False)
class Variance:
    """Of one figure or of several: each field is a number, or has the shape of the figures.

    `design_effect` says how many rows are worth one independent row, allowing for how few the groups are
    (Korn and Graubard 1998). It is 1 without groups, and never less. `adjusted` is the variance to put in a
    formula that is meant for independent rows: theirs, times the design effect.
    """

    value: Any
    degrees_of_freedom: Any
    design_effect: Any
    adjusted: Any

    @property
    def error(self) -> Any:
        """The standard error."""
        return np.sqrt(self.value)

    def margin(self, tail: float = TAIL) -> Any:
        """Half the width of Student's interval. It is infinite if one case or one group is all there is."""
        from scipy.special import stdtrit  # here, so that `predict` starts without SciPy

        some = self.degrees_of_freedom > 0
        quantile = stdtrit(np.where(some, self.degrees_of_freedom, 1), 1 - tail)
        return np.where(some, quantile * self.error, np.inf)[()]


def variance(
    data: Dataset[Any], contributions: Floats, *, by: Ints | None = None, parts: int = 0, tail: float = TAIL
) -> Variance:
    """The variance of a figure from its rows' contributions, under the weights, counts and groups of `data`.

    With `by`, which numbers each row's part from 0 to `parts` - 1, each part has a figure of its own. The
    design effect is that of an interval which leaves out `tail` at each end.
    """
    value, freedom, size = _Units.of_cases(data, contributions, by, parts).jackknife()
    by_case = Variance(value, freedom, np.ones_like(value)[()], value)
    if data.group is None:
        return by_case
    value, freedom, groups = _Units.of_groups(data, contributions, by, parts).jackknife()
    with np.errstate(divide="ignore", invalid="ignore"):
        effect = np.square(Variance(value, freedom, 1.0, value).margin(tail) / by_case.margin(tail))
        # Rows that are all alike cannot show how far a group's rows go together, so they are taken to.
        effect = np.nan_to_num(np.where(np.isnan(effect), size / groups, effect), nan=1.0)
    effect = np.clip(effect, 1, np.fmax(size, 1))[()]
    return Variance(value, freedom, effect, by_case.value * effect)


def covariance(data: Dataset[Any], contributions: Floats) -> Floats:
    """The (k, k) covariance of k figures. Its diagonal is the `value` of their `variance`."""
    units = (_Units.of_cases if data.group is None else _Units.of_groups)(data, contributions, None, 0)
    shifts, count = units.shifts(), units.add(np.ones(len(units.mass)))
    return (shifts.T if units.repeats is None else shifts.T * units.repeats) @ shifts * (1 - 1 / count)


def mean_and_variance(
    data: Dataset[Any], values: Any, *, by: Ints | None = None, parts: int = 0, tail: float = TAIL
) -> tuple[Any, Variance]:
    """The weighted mean of `values`, such as two models' difference in loss, and the variance of that mean.

    With `by` there is a mean for each part, which is NaN where the part has no rows.
    """
    mass = np.ones(len(data)) if data.mass is None else data.mass
    total = _as_rows(_sums(mass, None, by, parts), values)
    with np.errstate(invalid="ignore"):
        mean = _sums(values, data.mass, by, parts) / total
    contributions = (values - mean) / total if by is None else (values - mean[by]) / total[by]
    return mean, variance(data, contributions, by=by, parts=parts, tail=tail)


def from_sums(features: Any, mass: Floats, squares: Any = None) -> Dataset[Any]:
    """Rows that stand for pools of independent cases: any figure of them has the variance that it had.

    `mass[label, i]` is the weight of the cases with `features[i]`, and `squares` sums their squared weights
    unless all are 1. A pool becomes a count, not always whole, of cases that weigh alike.
    """
    labels, places = np.nonzero(mass)
    total = mass[labels, places].astype(np.float64)
    weight = None if squares is None else np.maximum(squares[labels, places] / total, 1e-150)
    return Dataset(features[places], labels, len(mass), weight, total if weight is None else total / weight)


def merged(data: Dataset[Any], key: Ints, size: int) -> Dataset[Ints]:
    """The rows with `key`, from 0 to `size` - 1, as their feature. Rows that are alike are pooled."""
    if data.group is None:
        return from_sums(np.arange(size), *sums_by_label(data, key, size))
    pools = size * (int(data.group.max(initial=0)) + 1)
    if pools > len(data):
        return Dataset(key, data.labels, data.classes, data.weight, data.count, data.group)
    pooled = from_sums(np.arange(pools), *sums_by_label(data, data.group.astype(np.intp) * size + key, pools))
    return replace(pooled, features=pooled.features % size, group=pooled.features // size)


def sums_by_label(data: Dataset[Any], key: Any, size: int) -> tuple[Floats, Any]:
    """The mass and, if there are weights, the squared weights of each label (rows) and key (columns)."""
    cell, shape = data.labels.astype(np.intp) * size + key, (data.classes, size)
    mass = np.bincount(cell, data.mass, data.classes * size).reshape(shape).astype(np.float64)
    if data.weight is None or data.mass is None:
        return mass, None
    return mass, np.bincount(cell, data.mass * data.weight, mass.size).reshape(shape)


@dataclass(frozen=True, eq=False)
class _Units:
    """What was drawn independently, each with its mass and the total of its mass times contribution."""

    totals: Floats
    mass: Floats
    repeats: Floats | None
    by: Ints | None
    parts: int

    @classmethod
    def of_cases(cls, data: Dataset[Any], contributions: Floats, by: Ints | None, parts: int) -> "_Units":
        if data.weight is None:
            return cls(contributions, np.ones(len(data)), data.count, by, parts)
        return cls(contributions * _as_rows(data.weight, contributions), data.weight, data.count, by, parts)

    @classmethod
    def of_groups(cls, data: Dataset[Any], contributions: Floats, by: Ints | None, parts: int) -> "_Units":
        """A group that spans several parts is a unit in each."""
        unit: Any = data.group
        if by is not None:
            stride = int(unit.max(initial=0)) + 1
            unit = by.astype(np.int64) * stride + unit
            if parts * stride > 2 * len(unit):  # most pairs of a part and a group do not occur
                pairs, unit = np.unique(unit, return_inverse=True)
            else:
                pairs = np.arange(parts * stride)
        mass = np.bincount(unit, data.mass).astype(np.float64)
        present = np.flatnonzero(mass)
        part = None if by is None else pairs[present] // stride
        return cls(_sums(contributions, data.mass, unit, 0)[present], mass[present], None, part, parts)

    @cached_property
    def whole(self) -> Any:
        return self.add(self.mass)

    def add(self, values: Floats) -> Any:
        return _sums(values, self.repeats, self.by, self.parts)

    def shifts(self) -> Floats:
        """How far the figure moves when each unit is left out."""
        rest = 1 - self.mass / (self.whole if self.by is None else self.whole[self.by])
        return self.totals / _as_rows(np.where(rest > 1e-12, rest, np.inf), self.totals)

    def jackknife(self) -> tuple[Any, Any, Any]:
        """The variance, its degrees of freedom, and the effective number of units (Kish 1965).

        A variance that a few units make up is itself uncertain, whether they are heavy or their outcomes are
        rare. Satterthwaite's degrees of freedom, estimated as by Pan and Wall (2002), allow for both.
        """
        squares = np.square(self.shifts())
        second = self.add(squares)
        fourth = self.add(np.square(squares, out=squares))
        count = _as_rows(np.maximum(self.add(np.ones(len(self.mass))), 1), squares)
        with np.errstate(divide="ignore", invalid="ignore"):
            size = _as_rows(self.whole**2 / self.add(self.mass**2), squares)
            freedom = np.fmin(2 * second**2 / np.abs(fourth - second**2 / count), size - 1)
        return second * (1 - 1 / count), np.where(count > 1, np.fmax(freedom, 1), 0)[()], size


def _sums(values: Floats, factor: Floats | None, by: Ints | None, parts: int) -> Any:
    """The sum over rows of `values` times `factor`, in all or in each part."""
    if by is None:
        return values.sum(axis=0) if factor is None else factor @ values
    if values.ndim == 2:
        return np.column_stack([_sums(column, factor, by, parts) for column in values.T])
    return np.bincount(by, values if factor is None else values * factor, parts)


def _as_rows(values: Any, like: Floats) -> Any:
    """One value for each row or part, shaped to apply to all of the figures in `like`."""
    return values[:, None] if like.ndim == 2 and np.ndim(values) else values
