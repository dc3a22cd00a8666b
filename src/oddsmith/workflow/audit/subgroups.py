"""For whom do the probabilities fail? Observed against expected in each subgroup, and in each class."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.data.inputs import check_length, column_names
from oddsmith.data.labels import factorize
from oddsmith.data.subgroups import Grouping
from oddsmith.decisions import Costs, ErrorCosts
from oddsmith.errors import InputError
from oddsmith.metrics.calibration_error import classwise_ece
from oddsmith.metrics.counts import pool
from oddsmith.metrics.level import class_levels, group_levels
from oddsmith.metrics.predictions import Predictions
from oddsmith.workflow.audit.verdict import Check, Verdict, level_check

MAX_GROUPS = 10_000
SMALLEST = 10  # rows; smaller groups are pooled, since they show nothing but the individuals in them
_EMPTY = "(empty)"
_BANDS, _MANY_VALUES = 5, 20


@dataclass(frozen=True)
class Subgroup:
    """`check` holds the observed rate, in an interval that allows for the number of groups tested."""

    column: str
    name: str
    rows: int
    events: int
    predicted: float
    check: Check
    flagged: float | None = None
    caught: float | None = None
    cost: float | None = None
    ece: float | None = None


def groupings(by: Any, given: int, kept: Any, rows: Predictions) -> list[Grouping]:
    """The groups that each column of `by` makes among the `kept` ones of `given` rows."""
    found = []
    for column, values in _columns(by).items():
        codes, labels = factorize(values, name=column)
        check_length(codes, given, name=column)
        found.append(_grouping(column, codes[kept], labels, rows))
    if (total := sum(len(grouping.names) for grouping in found)) > MAX_GROUPS:
        raise InputError(
            f"by makes {total:,} subgroups, and the limit is {MAX_GROUPS:,}. Use coarser columns."
        )
    return found


def subgroups(
    rows: Predictions, grouping: Grouping, tested: int, costs: Costs, action: Ints
) -> list[Subgroup]:
    codes, count, happened = grouping.codes, len(grouping.names), rows.claims[1]

    def mean(values: Any, weight: Floats) -> list[float | None]:
        totals = zip(
            np.bincount(codes, weight * values, count), np.bincount(codes, weight, count), strict=True
        )
        return [float(total / size) if size else None for total, size in totals]

    levels = group_levels(rows, codes, count, tested=tested)
    sizes = np.bincount(codes, rows.count, count)
    events = np.bincount(codes, happened if rows.count is None else happened * rows.count, count)
    cost = mean(costs.incurred(rows.outcome, action), rows.mass)
    flagged: list[float | None] = [None] * count
    caught = flagged
    if isinstance(costs, ErrorCosts):
        flagged, caught = mean(action, rows.mass), mean(action, rows.mass * happened)
    return [
        Subgroup(
            grouping.column,
            name,
            int(sizes[i]),
            int(events[i]),
            float(levels.predicted[i]),
            level_check(levels, i),
            flagged[i],
            caught[i],
            cost[i],
        )
        for i, name in enumerate(grouping.names)
    ]


def per_class(rows: Predictions, target: str, tested: int) -> list[Subgroup]:
    """Each of three or more classes against the rest."""
    levels, errors = class_levels(rows, tested=tested), classwise_ece(rows)
    events, size = np.bincount(rows.outcome, rows.count, len(errors)), rows.rows
    return [
        Subgroup(
            target,
            str(label),
            size,
            int(events[i]),
            float(levels.predicted[i]),
            level_check(levels, i),
            ece=float(errors[i]),
        )
        for i, label in enumerate(rows.labels.classes)
    ]


def failing(groups: Sequence[Subgroup]) -> list[Subgroup]:
    """Those with a PROBLEM, the clearest first."""
    return sorted((group for group in groups if group.check.verdict is Verdict.PROBLEM), key=_urgency)


def most_urgent(groups: Sequence[Subgroup], most: int) -> list[Subgroup]:
    """At most `most` of the groups, in their own order."""
    return [groups[i] for i in sorted(sorted(range(len(groups)), key=lambda i: _urgency(groups[i]))[:most])]


def _urgency(group: Subgroup) -> tuple[bool, float]:
    """A sort key: problems first, then the gaps that are the most interval-widths from zero."""
    observed = group.check.figure
    distance = abs(observed.value - group.predicted) / (observed.high - observed.low or math.inf)
    return group.check.verdict is not Verdict.PROBLEM, -distance


def _columns(by: Any) -> dict[str, Any]:
    if by is None:
        return {}
    if isinstance(by, str):
        raise InputError(f"by is the text {by!r}. Pass the column itself, as in by=frame[[{by!r}]].")
    if isinstance(by, Mapping):
        return {str(name): values for name, values in by.items()}
    if names := column_names(by):
        keys = getattr(by, "column_names", by.columns)
        return {name: by[key] for name, key in zip(names, keys, strict=True)}
    if isinstance(by, np.ndarray) and by.ndim == 2:
        return {f"column {i + 1}": values for i, values in enumerate(by.T)}
    return {str(getattr(by, "name", None) or "group"): by}


def _grouping(column: str, codes: Ints, labels: list[Any], rows: Predictions) -> Grouping:
    sizes = np.bincount(codes, rows.count, len(labels))
    regroup: Ints = np.arange(len(labels))
    if (numbers := _numbers(labels)) is not None:
        present = numbers[(sizes > 0) & ~np.isnan(numbers)]
        is_measurement = (present % 1).any() or rows.rows < SMALLEST * len(present)
        if len(present) > _MANY_VALUES and is_measurement:
            regroup, labels = _bands(numbers, sizes)
        else:
            order = np.argsort(numbers, kind="stable")
            regroup, labels = np.argsort(order), [labels[i] for i in order]
    sizes = np.bincount(regroup, sizes, len(labels))
    large = sizes >= SMALLEST
    place = np.where(large, np.cumsum(large) - 1, large.sum())
    names = [_EMPTY if labels[i] is None else str(labels[i]) for i in np.flatnonzero(large)]
    return Grouping(column, place[regroup][codes], names + ["(small groups)"] * bool(sizes[~large].any()))


def _numbers(labels: list[Any]) -> Floats | None:
    """The labels as numbers, if that is what they all are or spell."""
    try:
        numbers = np.array([None if label == _EMPTY else label for label in labels], dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        return None
    return None if np.isinf(numbers).any() else numbers


def _bands(numbers: Floats, sizes: Any) -> tuple[Ints, list[str]]:
    """A measurement is cut into fifths, as its every value would be a group of its own."""
    known = ~np.isnan(numbers)
    counts = pool(numbers[known], np.zeros(known.sum(), np.int8), count=sizes[known].astype(float))
    edges = np.unique(counts.quantiles(np.arange(1, _BANDS) / _BANDS))
    for digits in range(3, 18):  # the roundest edges that barely move
        rounded = np.array([float(f"{edge:.{digits}g}") for edge in edges])
        if np.abs(rounded - edges).max() <= np.diff(edges).min(initial=np.ptp(counts.score)) / 20:
            edges = rounded
            break
    shown = [np.format_float_positional(edge, trim="-") for edge in edges]
    middle = [f"{low} to {high}" for low, high in pairwise(shown)]
    names = [f"up to {shown[0]}", *middle, f"over {shown[-1]}", _EMPTY]
    return np.where(known, np.searchsorted(edges, numbers), len(names) - 1), names
