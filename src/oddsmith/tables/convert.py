"""Whole columns to numbers at Arrow's speed. Each function says where it must leave cells to `cells`."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oddsmith.arrays import Floats
from oddsmith.tables import arrow
from oddsmith.tables.cells import Notation

_MICROSECONDS_A_DAY = 86_400e6
_PROBE = 100  # cells tried first, because a cast reads on after it has failed


def plain_numbers(column: pa.Array, notation: Notation) -> Floats | None:
    """None unless the column holds numbers, or writes them all as a program does."""
    if pa.types.is_duration(column.type):
        return (
            arrow.to_floats(column.cast(pa.duration("us"), safe=False).view(pa.int64())) / _MICROSECONDS_A_DAY
        )
    if pa.types.is_temporal(column.type) or (arrow.is_text(column) and not notation.plain):
        return None
    try:
        if len(column) > 10 * _PROBE:
            arrow.to_floats(column[:_PROBE])
        return arrow.to_floats(column)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None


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


def plain_days(column: pa.Array) -> Floats | None:
    """None unless the column holds dates, or writes them all in one form of ISO 8601."""
    if arrow.is_text(column):
        zones = [None, "UTC"]
    elif pa.types.is_date(column.type) or pa.types.is_timestamp(column.type):
        zones = [getattr(column.type, "tz", None)]
    else:
        return None
    for kind in (pa.timestamp("us", zone) for zone in zones):
        try:
            column[:_PROBE].cast(kind, safe=False)
            return arrow.to_floats(column.cast(kind, safe=False).view(pa.int64())) / _MICROSECONDS_A_DAY
        except pa.ArrowInvalid:
            continue
    return None
