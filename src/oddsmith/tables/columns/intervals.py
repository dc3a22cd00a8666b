"""Dates that move together, such as those of an order and its delivery.

Held at the edges of their ranges, two later dates would always seem the same number of days apart.
"""

from collections.abc import Collection, Sequence

import numpy as np
from msgspec import structs

from oddsmith.arrays import Floats
from oddsmith.data.ranges import FEWEST_ROWS, training_range
from oddsmith.tables.columns.kinds import Column, Date, Interval
from oddsmith.tables.table import Table

_SHARED = 0.9  # of a date's rows, in which the other must be known too


def with_intervals(table: Table, columns: Sequence[Column], ordered: Collection[str]) -> list[Column]:
    """Each date becomes the days since a fuller or earlier one, if those vary less than it does."""
    dates = {one.name: one for one in columns if isinstance(one, Date) and one.name not in ordered}
    if len(dates) < 2:
        return list(columns)
    days = {name: _ordinary_days(table, date) for name, date in dates.items()}
    starts: list[str] = []
    intervals: dict[str, Interval] = {}
    for name in sorted(days, key=lambda name: (np.isnan(days[name]).sum(), np.nanmean(days[name]), name)):
        own = _known(days[name])
        apart = {start: _known(days[name] - days[start]) for start in starts}
        spreads = {
            start: _spread(gaps)
            for start, gaps in apart.items()
            if len(gaps) >= max(_SHARED * len(own), FEWEST_ROWS)
        }
        if spreads and spreads[start := min(spreads, key=spreads.__getitem__)] < _spread(own):
            intervals[name] = _interval(table, dates[name], dates[start], apart[start])
        elif not _has_special_cells(dates[name]):
            starts.append(name)
    return [intervals.get(one.name, one) for one in columns]


def _interval(table: Table, date: Date, since: Date, gaps: Floats) -> Interval:
    low, high = training_range(gaps)
    special = None
    if date.special and _has_special_cells(date):
        special = structs.replace(date.special, stand_in=float(np.median(gaps).round()))
    interval = Interval(date.name, low=low, high=high, special=special, date=date, since=since)
    return structs.replace(interval, empty=float(np.isnan(interval.read(table)[0]).mean()))


def _has_special_cells(date: Date) -> bool:
    return len(date.categories) > len(date.cycles)


def _ordinary_days(table: Table, date: Date) -> Floats:
    days, codes = date.read(table)
    return np.where(codes[-1] > 0, np.nan, days) if _has_special_cells(date) else days


def _known(values: Floats) -> Floats:
    return values[~np.isnan(values)]


def _spread(values: Floats) -> float:
    """Of all but the outer tenths, so that a mistyped year does not count."""
    return float(np.ptp(np.quantile(values, [0.1, 0.9])))
