"""Dates, times and durations, from the text that ISO 8601 gives them and that databases cast them to.

Each engine's own functions differ over offsets from UTC and over bad text, so the fields are read one by one.
Every reader gives an empty number for text that it cannot read.
"""

import math

from oddsmith.export.backend import Backend, TextValues, Values, indicator, where
from oddsmith.tables.columns.kinds import Cycle, Date

_SECONDS_A_DAY = 86_400
# The calendar repeats after 400 years. Years are counted from March, so that a leap day comes last (Hinnant,
# "chrono-Compatible Low-Level Date Algorithms").
_DAYS_AN_ERA, _DAYS_TO_1970 = 146_097, 719_468


def days_since_1970(backend: Backend, text: TextValues, column: Date) -> Values:
    date, after_space = backend.partition(text, " ")
    date, after_t = backend.partition(date, "T")
    year_text, rest = backend.partition(date, "-")
    year, month, day = map(backend.number, (year_text, *backend.partition(rest, "-")))
    year = year - indicator(month <= 2)
    days = year * 365 + year // 4 - year // 100 + year // 400 + ((month + 9) % 12 * 153 + 2) // 5 + day
    clock, is_local = _without_offset(backend, backend.append(after_t, after_space), column)
    seconds = (days - (_DAYS_TO_1970 + 1)) * _SECONDS_A_DAY + _seconds(backend, clock)
    is_date = (year >= 999) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    return where(is_date & is_local, seconds / _SECONDS_A_DAY, math.nan)


def hours_since_midnight(backend: Backend, text: TextValues) -> Values:
    return _clock(backend, text) / _SECONDS_A_DAY * 24


def days_long(backend: Backend, text: TextValues) -> Values:
    """Of "02:03:04" or "1 day 02:03:04"."""
    first, rest = backend.partition(text, " day")
    with_days = backend.number(first) * _SECONDS_A_DAY + _seconds(backend, backend.partition(rest, " ")[1])
    return where(backend.contains(text, "d"), with_days, _clock(backend, first)) / _SECONDS_A_DAY


def place_in(cycle: Cycle, days: Values) -> Values:
    """As `Quantity.place_in`."""
    hours = (days * 24 + 1e-7) // 1
    if cycle == "month":
        day = (hours // 24 + _DAYS_TO_1970) % _DAYS_AN_ERA
        year = (day - day // 1460 + day // 36_524 - day // 146_096) // 365
        places = (((day - year * 365 - year // 4 + year // 100) * 5 + 2) // 153 + 2) % 12
    else:
        places = hours % 24 if cycle == "hour" else hours // 24 % 7
    return places.or_else(-1)


def _clock(backend: Backend, text: TextValues) -> Values:
    return where(backend.contains(text, ":"), _seconds(backend, text), math.nan)


def _seconds(backend: Backend, clock: TextValues) -> Values:
    """Fields that are left off the end count as zero."""
    hours, rest = backend.partition(clock, ":")
    fields = [
        backend.number(text).or_else(backend.look_up_text(text, {"": 0}, math.nan, False))
        for text in (hours, *backend.partition(rest, ":"))
    ]
    return (abs(fields[0]) * 3600 + fields[1] * 60 + fields[2]) * where(backend.contains(clock, "-"), -1, 1)


def _without_offset(backend: Backend, time: TextValues, column: Date) -> tuple[TextValues, Values]:
    """The clock as it is written, and whether that is how the model reads a time with this offset."""
    clock, east = backend.partition(time, "+")
    clock, west = backend.partition(clock, "-")
    known = [
        backend.look_up_text(text, dict.fromkeys(["", *_offsets(column, sign)], 1), 0, False)
        for text, sign in ((east, 1), (west, -1))
    ]
    is_known = known[0] * known[1] * where(backend.contains(time, "Z"), float(0 in column.offsets), 1)
    is_never_moved = column.zone is None and "hour" not in column.cycles
    return backend.partition(clock, "Z")[0], is_known >= float(not is_never_moved)


def _offsets(column: Date, sign: int) -> list[str]:
    clocks = [divmod(abs(offset), 60) for offset in column.offsets if offset * sign >= 0]
    whole = [f"{hours:02}" for hours, minutes in clocks if not minutes]
    return whole + [f"{hours:02}{mark}{minutes:02}" for hours, minutes in clocks for mark in (":", "")]
