"""Are the probabilities right in each period? A fault may last a day or a year, so each is tried."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from oddsmith.arrays import Ints
from oddsmith.data.dataset import Dataset
from oddsmith.data.labels import column, factorize
from oddsmith.data.subgroups import Grouping, bands, without_small_groups
from oddsmith.workflow.audit.rule import Actions
from oddsmith.workflow.audit.subgroups import Subgroup, subgroups
from oddsmith.workflow.audit.verdict import Check, decisive

MOST_PERIODS = 200  # of one length. Shorter periods than that would each hold too few rows to show anything
_SHOWN = 24  # as many as a picture has lines for
_ISO_DATE = re.compile(r"\d{4}-\d\d")
_MONDAY = np.timedelta64(4, "D")  # NumPy's weeks begin on Thursday


def periods_of(actions: Actions, time: Any, kept: Any) -> tuple[Check | None, list[Subgroup]]:
    """The check, and the periods of the length that shows most. Each half of the time must be shown right."""
    rows, (moment, values) = actions.rows, _moments(time, kept)
    sizes = np.bincount(moment, rows.count)
    if len(sizes) < 2:
        return None, []
    later = (np.cumsum(sizes) - sizes / 2 > sizes.sum() / 2).astype(np.intp)
    halves = Grouping("period", later[moment], ["the earlier half", "the later half"])
    lengths = _groupings(rows, moment, values, MOST_PERIODS)
    tested = sum(len(grouping.names) for grouping in lengths)
    tables = [subgroups(actions, grouping, tested) for grouping in lengths]
    required = subgroups(actions, halves, 2)
    check = decisive(map(_named, required), (_named(period) for table in tables for period in table))
    telling = [table for table in tables if check in map(_named, table)]
    return check, next(iter(telling + [table for table in tables if len(table) <= _SHOWN]), required)


def shown_periods(rows: Dataset[Any], time: Any, kept: Any) -> list[Grouping]:
    """The shortest periods of which a table has room for all, unless there is only one time."""
    return _groupings(rows, *_moments(time, kept), _SHOWN)[:1]


def _groupings(rows: Dataset[Any], moment: Ints, values: Any, most: int) -> list[Grouping]:
    """One for each length of period, but for a length so short that all its periods are pooled as small."""
    pooled = (
        without_small_groups(Grouping("period", codes[moment], names), rows.count)
        for codes, names in _divisions(values, np.bincount(moment, rows.count))
        if 1 < len(names) <= most
    )
    return [grouping for grouping in pooled if len(grouping.names) > 1]


def _named(period: Subgroup) -> Check:
    return replace(period.check, where=period.name)


def _moments(time: Any, kept: Any) -> tuple[Ints, Any]:
    """Each row's place among the distinct times, and those in order. A date keeps its own clock's day."""
    values = column(time, name="time")[kept]
    if values.dtype.kind == "m":
        values = values / np.timedelta64(1, "D")
    if values.dtype.kind in "biufM":
        distinct, places = np.unique(values, return_inverse=True)
        return places, distinct
    codes, seen = factorize(values, name="time")
    if _ISO_DATE.match(str(seen[0])):
        with suppress(ValueError):
            return codes, np.array([str(value)[:10] for value in seen], "datetime64[D]")
    return codes, np.array(seen, object)


def _divisions(values: Any, sizes: Any) -> list[tuple[Ints, list[str]]]:
    """Ways to put the distinct times in periods, the shortest first: each time's period, and their names."""
    if values.dtype.kind == "M":
        days = values.astype("datetime64[D]")
        if days[0] != days[-1]:
            weeks = (days - _MONDAY).astype("datetime64[W]") + _MONDAY
            starts = [days, weeks, days.astype("datetime64[M]"), days.astype("datetime64[Y]")]
            found = [_distinct(start, "week of " * (start is weeks)) for start in starts]
            # Where each month has one date, its days and weeks are the months again.
            return list({len(names): (codes, names) for codes, names in found}.values())
        return [_distinct(values.astype("datetime64[h]"), "")]
    each: list[tuple[Ints, list[str]]] = (
        [(np.arange(len(values)), [_plain(value) for value in values.tolist()])]
        if len(values) <= MOST_PERIODS
        else []
    )
    if values.dtype.kind not in "iuf":
        return each
    return each + [bands(values.astype(float), sizes, count) for count in (50, 10) if len(values) > 2 * count]


def _distinct(starts: Any, prefix: str) -> tuple[Ints, list[str]]:
    distinct, codes = np.unique(starts, return_inverse=True)
    return codes, [f"{prefix}{start}" for start in distinct]


def _plain(value: Any) -> str:
    return np.format_float_positional(value, trim="-") if isinstance(value, float) else str(value)
