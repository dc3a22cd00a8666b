"""What the training rows say of a column of numbers, dates or times: its range, its codes and its words."""

import math
import re
from collections import Counter
from typing import Any

import numpy as np
from msgspec import structs

from oddsmith.arrays import Floats
from oddsmith.data.ranges import FENCE, training_range
from oddsmith.errors import InputError
from oddsmith.tables import arrow, cells, convert, dates
from oddsmith.tables.cells import Notation
from oddsmith.tables.columns import identifiers
from oddsmith.tables.columns.kinds import CYCLES, Cycle, Date, Number, Quantity, Special, TimeOfDay, is_word
from oddsmith.tables.columns.reasons import Reason, Unusable
from oddsmith.tables.table import Table

LARGEST = 1e150  # so that sums and squares of numbers stay finite

_MOST_CODES = 4  # at one end, as in 996 to 999
_NEAREST = 10  # values, whose span is the gap that sets a code such as 999 apart from a tail
_HEAP = 3  # times the rows of any of those, which sets -1 apart with no gap
_FAR = 1000  # widths of the other values' range, beyond which a repeated value is a code whatever its digits
# What people and programs write for "no value": -1, -9, 998, 7777, and the ends of the integer types.
_CODE = re.compile(r"-[1-9]|-?9+[0-9]?(\.9+)?|-?(\d)\2{2,}|-?(255|3276[78]|65535|214748364[78]|4294967295)")
_PERIODS: dict[Cycle, float] = {"hour": 1, "weekday": 7, "month": 365}


def learn(
    table: Table, column: Quantity, fewest: int, *, keep: bool, alone: bool, ordered: bool = False
) -> Quantity:
    """`column` with its fields filled in. Nothing is saved that stands for under `fewest` rows.

    If it is `ordered`, no number is a date, and a code must lie too far out to be a value on its scale.
    """
    if isinstance(column, Date):
        column = _with_notation(table, column)
    values, special = _values(table, column, fewest)
    present = np.sort(values)
    if math.isnan(present[-1]):
        present = present[~np.isnan(present)]
    empty = 1 - len(present) / len(values)
    if not len(present):
        raise Unusable(Reason.EMPTY)
    if present[0] == present[-1] and not empty:
        raise Unusable(Reason.CONSTANT)
    if len(present) < fewest:
        raise Unusable(Reason.RARE)
    if max(-present[0], present[-1]) > LARGEST:
        row = int(np.argmax(np.abs(values) > LARGEST))
        raise InputError(
            f"{table.where(column.name, row)} is {values[row]:.3g}, past the limit of 1e150. Correct it."
        )
    distinct = present[np.concatenate(([True], present[1:] != present[:-1]))]
    if codes := _codes(column, present, distinct, fewest, ordered):
        values, present, distinct = (each[~np.isin(each, codes)] for each in (values, present, distinct))
        special = structs.replace(special or Special(0.0), codes=codes)
    plain = isinstance(column, Number) and not column.unit and not ordered
    if plain and special is None and _are_days(distinct):
        return learn(table, Date(column.name), fewest, keep=keep, alone=alone)
    if (
        plain
        and not keep
        and (reason := identifiers.of_numbers(table, column.name, values, distinct, alone=alone))
    ):
        raise Unusable(reason)
    low, high = training_range(present)
    fields = _particulars(column, distinct)
    column = structs.replace(column, empty=empty, low=low, high=high, **fields)
    if special is None:
        return column
    stand_in = round(float(np.median(present)), 2 - math.floor(math.log10(high - low or 1)))
    column = structs.replace(column, special=structs.replace(special, stand_in=stand_in))
    return structs.replace(column, empty=float(np.isnan(column.read(table)[0]).mean()))


def _are_days(distinct: Floats) -> bool:
    """Whether every number spells a date, as 20260413 does."""
    return bool(1.9e7 < distinct[0] < 2.1e7) and all(
        dates.is_date(cells.spell(day)) for day in distinct.tolist()
    )


def _values(table: Table, column: Quantity, fewest: int) -> tuple[Floats, Special | None]:
    """The values, with NaN for words. A word in one row, or a rare cell with digits, is a typing error."""
    odd: dict[str, tuple[str, float]] = {}

    def parse(text: str, notation: Notation) -> Any:
        if (value := column.parse(text, notation)) is not None or is_number(text):
            return value
        odd[text] = column.label_of(text, notation)
        return column.parse("", notation)

    values = column.values(table, parse)
    if not odd:
        return values, None
    rows, labels, limits = Counter[str](), dict[str, str](), set()
    for text, count in sorted(table.tally(column.name).items(), key=lambda item: (-item[1], item[0])):
        if text in odd:
            label = labels.setdefault(cells.label_key(odd[text][0]), odd[text][0])
            rows[label] += count
            limits |= set() if math.isnan(odd[text][1]) else {label}
    common = {label for label in rows if rows[label] >= fewest and not identifiers.is_personal(label)}
    rare = {label: rows[label] for label in rows.keys() - common - limits}
    pooled = any(count > 1 and is_word(label) for label, count in rare.items())
    special = Special(math.nan, [], sorted(common), bool(limits), pooled)
    return structs.replace(column, special=special).read(table)[0], special


def is_number(text: str) -> bool:
    """With either decimal mark."""
    return any(cells.parse_number(text, Notation(mark)) is not None for mark in ".,")


def _codes(column: Quantity, present: Floats, distinct: Floats, fewest: int, ordered: bool) -> list[float]:
    """Repeated values at either end of the sorted values, which stand for something else."""
    if len(distinct) < 4 or len(present) - len(distinct) < fewest - 1:
        return []
    lowest = _last_codes(column, present, distinct[::-1], fewest, ordered)
    return sorted(lowest + _last_codes(column, present, distinct[len(lowest) :], fewest, ordered))


def _last_codes(
    column: Quantity, present: Floats, distinct: Floats, fewest: int, ordered: bool
) -> list[float]:
    """Among the last few values, those past a gap that the others do not explain."""
    end = distinct[-_MOST_CODES - _NEAREST :]
    rows = (np.searchsorted(present, end, "right") - np.searchsorted(present, end)).tolist()
    first, values = distinct.item(0), end.tolist()
    for start in range(max(len(values) - _MOST_CODES, 3), len(values)):
        last = dict(zip(values[start:], rows[start:], strict=True))
        codes = [value for value, count in last.items() if count >= fewest]
        if not codes or sum(count for count in last.values() if count < fewest) >= fewest:
            continue
        edge, nearest = values[start - 1], slice(max(start - _NEAREST, 0), start)
        gap, width = abs(values[start] - edge), abs(edge - first)
        if not all(_looks_like_a_code(column, code) for code in codes):
            # Past zero, as 365243 is among days that are all in the past, it need not be so far.
            past_zero = max(first * values[start], edge * values[start]) <= 0 < abs(values[start])
            found = len(codes) == 1 and gap > (FENCE if past_zero and start >= _NEAREST else _FAR) * width
        elif values[start] < 0 <= edge:  # among amounts, -1 is far out however wide their range is
            heaped = start >= _NEAREST and rows[start] > _HEAP * max(rows[nearest])
            found = heaped or gap > min(width, 2 * np.abs(np.diff(distinct[: start - len(values)])).min())
        else:
            found = gap > (FENCE * width if ordered else abs(edge - values[nearest][0]))
        if found:
            return codes
    return []


def _looks_like_a_code(column: Quantity, value: float) -> bool:
    shown = column.shown(value)
    if isinstance(column, Date):
        return shown.endswith(("-01-01", "-12-30", "-12-31"))
    return shown != "9" and _CODE.fullmatch(shown) is not None


def _particulars(column: Quantity, distinct: Floats) -> dict[str, Any]:
    """The fields that only this kind of column has."""
    if isinstance(column, TimeOfDay):
        return {"hours": _seen(column, "hour", distinct)}
    if not isinstance(column, Date):
        return {}
    # A cycle counts where the dates go round it often enough to tell it from a trend.
    span, days = distinct[-1] - distinct[0], np.floor(distinct).astype(np.int64).astype("datetime64[D]")
    cycles = {cycle: _seen(column, cycle, distinct) for cycle in _PERIODS if span >= 2 * _PERIODS[cycle]}
    if (days == days.astype("datetime64[M]")).all():  # months, which have no weekday
        cycles.pop("weekday", None)
    middle = 1970 + int((distinct[0] + distinct[-1]) / 2 / 365.25)
    return {
        "cycles": {cycle: levels for cycle, levels in cycles.items() if levels},
        "first_year": column.first_year or (middle - 50 if span < 90 * 365 else None),
    }


def _seen(column: Quantity, cycle: Cycle, values: Floats) -> list[str]:
    """The levels that these values have, unless that is only one."""
    places = np.unique(column.place_in(cycle, values))
    return [CYCLES[cycle][place] for place in places] if len(places) > 1 else []


def _with_notation(table: Table, column: Date) -> Date:
    """With the order of day and month, the century and the zone in which the training rows are written."""
    array, notation = table.columns[column.name], table.notation
    if arrow.is_text(array) and convert.plain_dates(array) is None:
        notation = table.dated(column.name).notation.for_column(table.distinct(column.name)[0])
    column = structs.replace(column, day_first=notation.order, first_year=notation.first_year)
    if zone := notation.zone or getattr(array.type, "tz", None):
        return structs.replace(column, zone=zone)

    def parse(text: str, notation: Notation) -> dates.Moment:
        return dates.parse_date(text, notation) or dates.Moment(math.nan)

    offsets = table.moments(column.name, parse)[1]
    seen = np.unique(np.rint(offsets[~np.isnan(offsets)] * dates.MINUTES_A_DAY)).astype(int).tolist()
    if seen == [0]:
        return structs.replace(column, zone="UTC")
    if len(seen) == 1:  # one zone, whose clocks may yet change for the summer
        hours, minutes = divmod(abs(seen[0]), 60)
        zone = f"{'+' if seen[0] > 0 else '-'}{hours:02}:{minutes:02}"
        return structs.replace(column, zone=zone, offsets=sorted({seen[0] - 60, seen[0], seen[0] + 60} - {0}))
    if seen and seen[-1] - seen[0] > 60:  # each row has its own local clock, as a new row will unless in UTC
        seen = sorted({*seen, *range(-720, 0, 15), *range(15, 841, 15)})
    return structs.replace(column, offsets=seen)
