"""Whole columns to numbers at Arrow's speed. Each function says where it must leave cells to `cells`."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oddsmith.arrays import Floats
from oddsmith.errors import InputError
from oddsmith.tables import arrow
from oddsmith.tables.cells import Notation
from oddsmith.tables.dates import SECONDS_A_DAY

_MICROSECONDS_A_DAY = 86_400e6
BATCH_COLUMNS = 128  # cast together, since a call to Arrow takes as long as a thousand cells do
_PROBE = 100  # cells tried first, because a cast reads on after it has failed


def plain_numbers(column: pa.Array, notation: Notation) -> Floats | None:
    """None unless the column holds numbers, or writes them all as a program does."""
    if pa.types.is_duration(column.type):
        return plain_durations(column)
    if pa.types.is_temporal(column.type) or (arrow.is_text(column) and not notation.plain):
        return None
    try:
        if len(column) > 10 * _PROBE and arrow.is_text(column):
            arrow.to_floats(column[:_PROBE])
        return arrow.to_floats(column)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None


def plain_batches(columns: Mapping[str, pa.Array]) -> dict[str, Floats]:
    """Those of many short columns of text that are plain numbers, and no codes, by batches that all are."""
    texts = [name for name, column in columns.items() if column.type == pa.string()]
    found: dict[str, Floats] = {}
    for start in range(0, len(texts), BATCH_COLUMNS):
        names = texts[start : start + BATCH_COLUMNS]
        cells = pa.concat_arrays([columns[name] for name in names])
        values = plain_numbers(cells, Notation("."))
        if values is not None and not pc.any(pc.match_substring_regex(cells, "^0[0-9]")).as_py():
            found.update(zip(names, values.reshape(len(names), -1), strict=True))
    return found


def usual_numbers(column: pa.Array, notation: Notation) -> Floats:
    """The cells of a text column that have at most spaces, a currency and thousands. NaN for the others."""
    digits = r"\d+"
    if mark := notation.decimal:
        group = "," if mark == "." else "."
        digits = rf"(\d+|[1-9]\d?\d?([{group}]\d\d\d)+)([{mark}]\d+)?([eE][-+]?\d+)?"
    usual = arrow.to_bools(pc.match_substring_regex(column, rf"^ *(-?{digits} ?€?|[$£€]{digits}) *$"))
    texts = pc.utf8_trim(column.filter(arrow.from_numpy(usual)), " $£€")
    if mark:
        texts = pc.replace_substring(pc.replace_substring(texts, group, ""), mark, ".")
    values = np.full(len(column), np.nan)
    values[usual] = arrow.to_floats(texts)
    return values


def plain_dates(column: pa.Array) -> tuple[Floats, Floats] | None:
    """The clocks and offsets, as in `dates.Moment`, of a column of dates or of one form of ISO 8601."""
    if arrow.is_text(column):
        if (clock := _days(column)) is None and (utc := _days(column, "UTC")) is not None:
            clock = _days(pc.replace_substring_regex(column, r"(Z|[-+]\d\d(:?\d\d)?)$", ""))
            return None if clock is None else (clock, clock - utc)
    elif pa.types.is_date(column.type) or pa.types.is_timestamp(column.type):
        zone = getattr(column.type, "tz", None)
        if (clock := _days(column, zone)) is not None and zone:
            return (local := clock_in(zone, clock)), local - clock
    else:
        return None
    return None if clock is None else (clock, np.full(len(clock), np.nan))


def _days(column: pa.Array, zone: str | None = None) -> Floats | None:
    kind = pa.timestamp("us", zone)
    try:
        if len(column) > 10 * _PROBE:
            column[:_PROBE].cast(kind, safe=False)
        return arrow.to_floats(column.cast(kind, safe=False).view(pa.int64())) / _MICROSECONDS_A_DAY
    except pa.ArrowInvalid:
        return None


def clock_in(zone: str, utc: Floats) -> Floats:
    """What the clocks of `zone` show at these moments."""
    seconds = arrow.from_numpy(np.rint(np.nan_to_num(utc) * SECONDS_A_DAY).astype(np.int64))
    try:
        local = pc.local_timestamp(seconds.view(pa.timestamp("s", zone)))
    except pa.ArrowInvalid as error:
        raise InputError(
            f"There is no time zone {zone[:40]!r}. Name one such as Europe/Paris or UTC."
        ) from error
    return utc + (arrow.to_floats(local.view(pa.int64())) - arrow.to_floats(seconds)) / SECONDS_A_DAY


def plain_durations(column: pa.Array) -> Floats | None:
    """In days. None unless the column's type is a duration or a time of day."""
    if pa.types.is_interval(column.type):  # a database's, whose month is 30 days as in PostgreSQL
        spans = (span or (np.nan, 0, 0) for span in column.to_pylist())
        return np.array(
            [30 * months + days + nanos / 1e3 / _MICROSECONDS_A_DAY for months, days, nanos in spans]
        )
    if pa.types.is_time(column.type):
        column = column.cast(pa.time64("us"), safe=False)
    elif pa.types.is_duration(column.type):
        column = column.cast(pa.duration("us"), safe=False)
    else:
        return None
    return arrow.to_floats(column.view(pa.int64())) / _MICROSECONDS_A_DAY
