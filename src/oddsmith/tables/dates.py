"""Dates, times of day and durations, as spreadsheets, pandas, R and databases write them. All are in days."""

import math
import re
from collections.abc import Iterable
from datetime import date
from typing import NamedTuple

from oddsmith.tables.cells import (
    LONGEST_VALUE,
    NO_VALUE,
    NUMERIC_DATE,
    AmbiguousCell,
    Notation,
    label_key,
    tidy,
)

MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
MINUTES_A_DAY, SECONDS_A_DAY = 1440, 86_400
POSIX_FIRST_YEAR = 1969  # of the hundred years in which `strptime` puts a two-digit year

_EPOCH = date(1970, 1, 1).toordinal()
_FLAGS = re.ASCII | re.IGNORECASE
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<year>\d{4}|\d\d)(?!\d)"
_FULL_YEAR, _MONTH, _WEEKDAY = r"(?P<year>\d{4})", r"(?P<month>[a-z]{3,9})", r"(?:[a-z]{3,9},? )?"
_CALENDARS = [
    re.compile(pattern, _FLAGS)
    for pattern in (
        rf"{_FULL_YEAR}([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)(?=$|[T ]\d\d:)",
        rf"{_FULL_YEAR}年 ?(?P<month>\d\d?)月(?: ?(?P<day>\d\d?)日)?",
        rf"{_WEEKDAY}{_DAY}[-/. ]*{_MONTH}[-/., ]*{_YEAR}",
        rf"{_WEEKDAY}{_MONTH}[-/. ]+{_DAY}[-/, ]+{_YEAR}",
        rf"{_FULL_YEAR}[-/ ]{_MONTH}(?:[-/ ]{_DAY})?",
        # A period stands for its first day.
        rf"{_FULL_YEAR}[-/M](?P<month>\d\d)$",
        rf"(?P<month>\d\d?)[-/]{_FULL_YEAR}$",
        rf"{_MONTH}[-/., ]*{_FULL_YEAR}$",
        rf"{_MONTH}-{_YEAR}$",
        rf"{_FULL_YEAR}[- ]?Q(?P<quarter>[1-4])$",
        rf"Q(?P<quarter>[1-4])[-/ ]{_FULL_YEAR}$",
        rf"{_FULL_YEAR}-?W(?P<week>\d\d)$",
    )
]
# Hours east of Greenwich. The American names are those of RFC 5322.
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3}
_ZONES |= {"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_ZONES |= {"sast": 2, "msk": 3, "hkt": 8, "jst": 9, "kst": 9, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13}
_CLOCK = re.compile(
    r"(?:[T :]|, | at )(?P<hour>\d\d?)(?:[:.](?P<minute>[0-5]\d)(?:[:.](?P<second>[0-6]\d(?:[.,]\d+)?))?)?"
    rf" ?(?:(?P<half>[ap])\.?m\.?)? ?(?P<zone>{'|'.join(_ZONES)})?"
    r"(?:(?P<sign>[-+])(?P<hours>[01]?\d):?(?P<minutes>[0-5]\d)?(?: ?\[[\w/+-]+\]| [a-z]{3,4})?)?",
    _FLAGS,
)
_SECONDS_IN = {
    name: seconds
    for names, seconds in {
        "w wk wks week weeks": 7 * SECONDS_A_DAY,
        "d day days": SECONDS_A_DAY,
        "h hr hrs hour hours": 3600,
        "m min mins minute minutes": 60,
        "s sec secs second seconds": 1,
        "ms": 0.001,
    }.items()
    for name in names.split()
}
_TERM = re.compile(
    r"([-+]?)(?:(\d+):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?|(\d+(?:\.\d+)?) ?([a-z]+)),? ?", _FLAGS
)
_ISO_DURATION = re.compile(r"(-?)p(-?(?:[\d.]+[wd])*)(?:t((?:[\d.]+[hms])+))?", _FLAGS)


class Moment(NamedTuple):
    clock: float  # days since 1970 on the clock that the cell was written by
    offset: float = math.nan  # by which that clock is ahead of UTC, if the cell says


class _Calendar(NamedTuple):
    year: str
    month: int
    day: int
    week: int | None
    rest: str


def _is_empty(text: str, notation: Notation) -> bool:
    return (key := label_key(text)) in NO_VALUE or key in notation.missing


def _calendar(text: str, notation: Notation) -> _Calendar | None:
    """The day that `text` starts with."""
    if parts := NUMERIC_DATE.match(text):
        day, month = _day_and_month(int(parts[1]), int(parts[3]), notation)
        return _Calendar(parts[4], month, day, None, text[parts.end() :])
    for parts in filter(None, (pattern.match(text) for pattern in _CALENDARS)):
        found = parts.groupdict()
        if number := _month(found.get("month") or str(3 * int(found.get("quarter", 1)) - 2)):
            week = int(found["week"]) if "week" in found else None
            return _Calendar(found["year"], number, int(found.get("day") or 1), week, text[parts.end() :])
    return None


def _month(text: str) -> int:
    """From its number or the start of its name, and 0 if it is neither."""
    if text.isdigit():
        return int(text)
    return next((month for month, name in enumerate(MONTHS, start=1) if name.startswith(text.lower())), 0)


def _day_and_month(first: int, second: int, notation: Notation) -> tuple[int, int]:
    order = notation.order
    if order is None and first != second and min(first, second) > 0 and max(first, second) <= 12:
        raise AmbiguousCell(
            f"could be in {MONTHS[second - 1].title()} or {MONTHS[first - 1].title()}. "
            "Name the order with --day-first or --month-first."
        )
    day, month = (first, second) if order or (order is None and first > 12) else (second, first)
    if 0 < day <= 12 < month <= 31:
        found, expected = ("month", "day") if order else ("day", "month")
        raise AmbiguousCell(
            f"has the {found} first, where the {expected} is expected first. "
            f"Correct it, or use --{found}-first if the whole table is written so."
        )
    return day, month


def _clock(text: str) -> Moment | None:
    """The time that follows a date."""
    if not text:
        return Moment(0.0)
    if not (parts := _CLOCK.fullmatch(text)) or not (parts["minute"] or parts["half"]):
        return None
    if (hour := int(parts["hour"])) > 24:
        return None
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"].lower() == "p")
    seconds = 3600 * hour + 60 * int(parts["minute"] or 0) + float((parts["second"] or "0").replace(",", "."))
    ahead = 60 * _ZONES[parts["zone"].lower()] if parts["zone"] else math.nan
    if parts["sign"]:
        ahead = int(parts["sign"] + "1") * (60 * int(parts["hours"]) + int(parts["minutes"] or 0))
    return Moment(seconds / SECONDS_A_DAY, ahead / MINUTES_A_DAY)


def parse_date(text: str, notation: Notation) -> Moment | None:
    """A clock of NaN for an empty cell, and None for one that is not a date."""
    if _is_empty(text, notation):
        return Moment(math.nan)
    day = _calendar(tidy(text), notation) if len(text) <= LONGEST_VALUE else None
    if day is None or (time := _clock(day.rest)) is None:
        return None
    year = int(day.year)
    if len(day.year) == 2:
        if (first := notation.first_year or first_year_of([year])) is None:
            raise AmbiguousCell(
                f"could be in {1900 + year} or {2000 + year}. Write years in full, "
                "or name the first of the hundred years that they lie in, as in --first-year 1930."
            )
        year = first + (year - first) % 100
    try:
        start = (
            date(year, day.month, day.day) if day.week is None else date.fromisocalendar(year, day.week, 1)
        )
    except ValueError:  # such as the 30th of February
        return None
    return Moment(start.toordinal() - _EPOCH + time.clock, time.offset)


def is_date(text: str) -> bool:
    """Whether `text` is a date, with the day or the month first and in any century."""
    try:
        moment = parse_date(text, Notation(first_year=POSIX_FIRST_YEAR))
    except AmbiguousCell:
        return True
    return moment is not None and not math.isnan(moment.clock)


def short_years(texts: Iterable[str]) -> set[int]:
    """The years that these dates write in two digits."""
    years = set()
    for text in (tidy(text) for text in texts if len(text) <= LONGEST_VALUE):
        if parts := NUMERIC_DATE.match(text):
            years.add(parts[4])
        elif day := _calendar(text, Notation()):
            years.add(day.year)
    return {int(year) for year in years if len(year) == 2}


def first_year_of(years: Iterable[int]) -> int | None:
    """The start of the hundred years that a column's two-digit years lie in, or None if it cannot be known.

    Years from 1969 to this one are read alike by every convention. The others are taken to adjoin them, so
    the century turns in the widest stretch of years that the column lacks.
    """
    ordered = sorted(set(years))
    if not ordered:
        return None
    gaps = [(later - year - 1) % 100 for year, later in zip(ordered, ordered[1:] + ordered[:1], strict=True)]
    turn = ordered[gaps.index(max(gaps))] + 1 + max(gaps) // 2
    agreed = [year for year in range(POSIX_FIRST_YEAR, date.today().year + 1) if year % 100 in ordered]
    firsts = {year - (year - turn) % 100 for year in agreed}
    return firsts.pop() if len(firsts) == 1 else None


def parse_time(text: str, notation: Notation) -> float | None:
    """Since midnight, or else a duration. NaN for an empty cell, and None for one that is neither."""
    if (
        len(text) <= LONGEST_VALUE
        and re.search(r":|[ap]\.?m", text, _FLAGS)
        and (time := _clock(f" {tidy(text)}"))
    ):
        return time.clock
    return parse_duration(text, notation)


def parse_duration(text: str, notation: Notation) -> float | None:
    """Of "26:30:00", "1 days 02:30:00", "1d 2h" or "P1DT2H". NaN for an empty cell, and None for others."""
    if _is_empty(text, notation):
        return math.nan
    if len(text) > LONGEST_VALUE:
        return None
    text = tidy(text).lower()
    if iso := _ISO_DURATION.fullmatch(text):
        whole_sign, days, time = iso.groups("")
        text = whole_sign + days + "+" * (days.startswith("-") and bool(time)) + time  # as in P-1DT23H
    terms = list(_TERM.finditer(text))
    if not terms or sum(len(term[0]) for term in terms) != len(text):
        return None
    seconds, sign = 0.0, 1
    for term in terms:
        written, hours, minutes, rest, amount, unit = term.groups("")
        if unit and unit not in _SECONDS_IN:
            return None
        # In "-1h 30m" the sign is the whole's. In Python's "-1 day, 23:00:00" it is only the days'.
        sign = int(written + "1") if written or not unit else sign
        if unit:
            seconds += sign * float(amount) * _SECONDS_IN[unit]
        else:
            seconds += sign * (3600 * float(hours) + 60 * int(minutes) + float(rest.replace(",", ".") or 0))
    return seconds / SECONDS_A_DAY if math.isfinite(seconds) else None
