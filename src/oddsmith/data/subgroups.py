"""The subgroups that a column makes: its values, fifths of a measurement, or two columns crossed."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.data.dataset import Dataset
from oddsmith.data.inputs import check_length, column_names
from oddsmith.data.labels import factorize
from oddsmith.errors import InputError

MAX_GROUPS = 10_000
SMALLEST = 10  # cases; smaller groups are pooled, since they show nothing but the individuals in them
EMPTY, POOLED = "(empty)", "(small groups)"
_BANDS, _MANY_VALUES = 5, 20


@dataclass(frozen=True, eq=False)
class Grouping:
    """Row i is in the subgroup `names[codes[i]]`."""

    column: str
    codes: Ints
    names: list[str]

    def take(self, rows: Any) -> "Grouping":
        return replace(self, codes=self.codes[rows])


def groupings(by: Any, given: int, kept: Any, data: Dataset[Any]) -> list[Grouping]:
    """The groups that each column of `by` makes among `data`, which has the `kept` ones of `given` rows.

    `by` is a frame, a mapping of names to columns, or one column. In a mapping, a value that has several
    columns itself makes a group of each combination.
    """
    found = []
    for column, values in named_columns(by).items():
        several = isinstance(values, Mapping) or len(getattr(values, "shape", ())) == 2
        parts = named_columns(values).values() if several else [values]
        first, *others = (_levels(column, part, given, kept, data) for part in parts)
        for other in others:
            first = _crossed(first, other)
        found.append(without_small_groups(first, data.count))
    if (total := sum(len(grouping.names) for grouping in found)) > MAX_GROUPS:
        raise InputError(
            f"by makes {total:,} subgroups, and the limit is {MAX_GROUPS:,}. Use coarser columns."
        )
    return found


def named_columns(by: Any) -> dict[str, Any]:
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


def without_small_groups(grouping: Grouping, count: Floats | None) -> Grouping:
    sizes = np.bincount(grouping.codes, count, len(grouping.names))
    large = sizes >= SMALLEST
    place = np.where(large, np.cumsum(large) - 1, large.sum())
    names = [grouping.names[i] for i in np.flatnonzero(large)] + [POOLED] * bool(sizes[~large].any())
    return Grouping(grouping.column, place[grouping.codes], names)


def bands(numbers: Floats, sizes: Any, count: int) -> tuple[Ints, list[str]]:
    """Which of about `count` bands of equal size each of the distinct `numbers` is in, and their names."""
    known = ~np.isnan(numbers) & (sizes > 0)
    shares = np.arange(1, count) / count
    edges = np.unique(np.quantile(numbers[known], shares, weights=sizes[known], method="inverted_cdf"))
    for digits in range(3, 18):  # the roundest edges that barely move
        rounded = np.array([float(f"{edge:.{digits}g}") for edge in edges])
        if np.abs(rounded - edges).max() <= np.diff(edges).min(initial=np.ptp(numbers[known])) / 20:
            edges = rounded
            break
    shown = [np.format_float_positional(edge, trim="-") for edge in edges]
    middle = [f"{low} to {high}" for low, high in pairwise(shown)]
    names = [f"up to {shown[0]}", *middle, f"over {shown[-1]}", EMPTY]
    return np.where(np.isnan(numbers), len(names) - 1, np.searchsorted(edges, numbers)), names


def _levels(column: str, values: Any, given: int, kept: Any, data: Dataset[Any]) -> Grouping:
    """Numbers are put in order. A measurement is cut into fifths, as each value would be a group."""
    codes, labels = factorize(values, name=column)
    check_length(codes, given, name=column)
    codes = codes[kept]
    if (numbers := _numbers(labels)) is not None:
        sizes = np.bincount(codes, data.count, len(labels))
        present = numbers[(sizes > 0) & ~np.isnan(numbers)]
        if len(present) > _MANY_VALUES and ((present % 1).any() or data.cases < SMALLEST * len(present)):
            band, names = bands(numbers, sizes, _BANDS)
            return Grouping(column, band[codes], names)
        order = np.argsort(numbers, kind="stable")
        codes, labels = np.argsort(order)[codes], [labels[i] for i in order]
    return Grouping(column, codes, [EMPTY if label is None else str(label) for label in labels])


def _crossed(one: Grouping, other: Grouping) -> Grouping:
    width = len(other.names)
    pairs, codes = np.unique(one.codes.astype(np.int64) * width + other.codes, return_inverse=True)
    names = [f"{one.names[pair // width]}, {other.names[pair % width]}" for pair in pairs.tolist()]
    return Grouping(one.column, codes, names)


def _numbers(labels: list[Any]) -> Floats | None:
    """The labels as numbers, if that is what they all are or spell."""
    try:
        numbers = np.array([None if label == EMPTY else label for label in labels], dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        return None
    return None if np.isinf(numbers).any() else numbers
