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
_SIGNIFICANT = 3.0  # standard errors of the two dates' correlation
_MOST_ROWS = 20_000  # which bound the time


def with_intervals(table: Table, columns: Sequence[Column], ordered: Collection[str]) -> list[Column]:
    """From the latest date back, each becomes the days after the one that it follows most closely, if any."""
    dates = {one.name: one for one in columns if isinstance(one, Date) and one.name not in ordered}
    if len(dates) < 2:
        return list(columns)
    days = {name: _ordinary_days(table, date) for name, date in dates.items()}
    some = {name: _without_slips(own)[:: 1 + len(table) // _MOST_ROWS] for name, own in days.items()}
    starts = [name for name in sorted(dates) if not _has_special_cells(dates[name])]
    intervals: dict[str, Interval] = {}
    for name in sorted(days, key=lambda name: (np.nanmean(days[name]), name), reverse=True):
        others = [start for start in starts if start != name]
        closeness = [_closeness(some[name], some[start]) for start in others]
        if any(closeness):
            start, starts = others[np.argmax(closeness)], others
            intervals[name] = _interval(table, dates[name], dates[start], days[name] - days[start])
    return [intervals.get(one.name, one) for one in columns]


def _closeness(days: Floats, start: Floats) -> float:
    """Their correlation, if that is clear and the days between them vary less than the date does; else 0."""
    both = ~np.isnan(days + start)
    if (rows := np.count_nonzero(both)) < max(_SHARED * np.count_nonzero(~np.isnan(days)), FEWEST_ROWS):
        return 0.0
    days, start = days[both], start[both]
    if not (np.ptp(start) and np.var(days - start) < np.var(days)):
        return 0.0
    correlation = float(np.corrcoef(days, start)[0, 1])
    return correlation if correlation * rows**0.5 > _SIGNIFICANT else 0.0


def _interval(table: Table, date: Date, since: Date, gaps: Floats) -> Interval:
    low, high = training_range(gaps := gaps[~np.isnan(gaps)])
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


def _without_slips(days: Floats) -> Floats:
    """The outer hundredths are held in, so that a mistyped year does not count."""
    return days.clip(*np.nanquantile(days, [0.01, 0.99]))
