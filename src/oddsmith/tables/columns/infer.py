"""What kind of column each one is, judged from the training rows and never from their outcomes."""

import re
from collections import Counter
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oddsmith.arrays import Floats
from oddsmith.data.ranges import tame_range
from oddsmith.errors import InputError
from oddsmith.tables import arrow, cells, convert
from oddsmith.tables.columns.kinds import (
    CYCLES,
    Category,
    Cycle,
    Kind,
    Number,
    Text,
    place_in_cycle,
    read_numbers,
    sizes_of,
    words,
)
from oddsmith.tables.table import Table

MAX_LEVELS = 200_000
MAX_WORDS = 100_000
LARGEST = 1e150  # so that sums and squares of numbers stay finite

_ENOUGH = 20  # rows or different values, to tell an id from a feature or an amount from a code
_SAMPLE = 300
_POINT, _COMMA = cells.Notation("."), cells.Notation(",")
_DECIMAL = re.compile(r" ?-?[0-9]+[.,]?[0-9]*")
_ID_NAME = re.compile(
    r"(?i:(?:^|[^a-z])(?:id|key|nbr|no|nr|number|uuid)\W*$|^(?:index|row)$|^id[^a-z]|^unnamed)|[a-z]I[dD]$"
)
_CODE = re.compile(r"\s*[A-Za-z]{1,3}-?\d[\d.]*\s*|\s*\d+[A-Z]{1,2}\s*")
_UNIT = re.compile(r".*\d( ?[^\d\s.,%]{1,12})")

Column = Number | Category | Text


class Unusable(Exception):
    """A column that says nothing about new rows. The message is why."""


def infer(table: Table, name: str, *, keep: bool, alone: bool) -> list[Column]:
    """How to read a column that the user has not described.

    It is not taken for an id if it is one to `keep`, or is numbers and `alone` in the table.
    """
    column = table.columns[name]
    if pa.types.is_nested(column.type) or isinstance(column.type, pa.BaseExtensionType):
        raise Unusable("not numbers, labels or dates")
    if name in table.index and not keep:
        raise Unusable("an id")
    if table.is_copy(name):
        raise Unusable(f"a copy of {table.repeats[name]}")
    kind, unit = _kind(table, name)
    if kind is None or name in table.categorical:
        if not keep:
            _refuse_text_id(table, name)
        return [category(table, name)]
    values = read_numbers(table, name, kind, unit)
    if kind == "number" and not (keep or alone) and _is_numeric_id(name, values):
        raise Unusable("an id")
    number = _number(table, name, values, kind, unit)
    return [number, *(_cycles(name, values) if kind == "date" else [])]


def category(table: Table, name: str) -> Category:
    labels, codes = table.levels(name)
    if len(labels) < 2:
        raise Unusable("empty" if labels == [""] else "constant")
    check_levels(table, name, len(labels))
    empty = float(np.mean(codes == labels.index(""))) if "" in labels else 0.0
    return Category(name, empty, sorted(labels, key=cells.label_key))


def check_levels(table: Table, name: str, count: int) -> None:
    if count > MAX_LEVELS:
        raise InputError(
            f"Column {name!r} in {table.source} has {count:,} categories or more, and the limit is "
            f"{MAX_LEVELS:,}. Pool the rare ones, or leave it out with --drop."
        )


def text(table: Table, name: str) -> Text:
    """Words in two rows or more: one that is in a single row teaches little, and may identify it."""
    texts = table.texts(name)
    counts = Counter(word for cell in texts for word in set(words(cell)))
    common = sorted(
        (word for word, count in counts.items() if count > 1), key=lambda word: (-counts[word], word)
    )
    if not common:
        raise Unusable("no word is in two rows")
    return Text(name, texts.count("") / len(texts), sorted(common[:MAX_WORDS]))


def _kind(table: Table, name: str) -> tuple[Kind | None, str]:
    """With the unit that follows each number. None is for categories."""
    column = table.columns[name]
    if pa.types.is_date(column.type) or pa.types.is_timestamp(column.type):
        return "date", ""
    if pa.types.is_boolean(column.type):
        return "truth", ""
    if not arrow.is_text(column):
        numeric = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_duration)
        return "number" if any(test(column.type) for test in numeric) else None, ""
    if _is_padded(column):
        return None, ""
    if convert.plain_numbers(column, _POINT) is not None:
        return "number", ""
    values, index = arrow.dictionary(column)
    places = np.arange(0, len(values), 1 + len(values) // _SAMPLE)
    sample = zip(values.take(arrow.from_numpy(places)).to_pylist(), np.bincount(index)[places], strict=True)
    empty = cells.NO_VALUE | table.notation.missing
    return _kind_of_text({cell: rows for cell, rows in sample if cells.label_key(cell or "") not in empty})


def _is_padded(column: pa.Array) -> bool:
    """Whether leading zeros are the rule, as in postcodes, and not one slip among amounts."""
    padded = column.filter(pc.match_substring_regex(column, r"^\s*0+[1-9][0-9]*\s*$"))
    if not len(padded):
        return False
    digits = pc.utf8_trim_whitespace(column.filter(pc.match_substring_regex(column, r"^\s*[0-9]+\s*$")))
    shortest, longest = pc.min_max(pc.utf8_length(digits)).as_py().values()
    return bool(len(padded) >= 0.05 * len(digits) or shortest == longest > 2)


def _kind_of_text(sample: dict[str, int]) -> tuple[Kind | None, str]:
    """From different cells and their counts. A few odd cells among many numbers are mistakes, not levels."""

    def suits(test: Callable[[str], bool]) -> bool:
        odd = [cell for cell in sample if not test(cell)]
        few = sum(map(sample.__getitem__, odd)) <= 0.2 * sum(sample.values()) and len(odd) <= 0.2 * len(
            sample
        )
        return not odd or (few and len(sample) > _ENOUGH and not any(map(_CODE.fullmatch, odd)))

    if not sample:
        return None, ""
    if all(cells.label_key(cell) in cells.TRUTH for cell in sample):
        return "truth", ""
    if suits(_is_number):
        return "number", ""
    if suits(cells.is_date):
        return "date", ""
    units = {parts[1] if (parts := _UNIT.fullmatch(cell.strip())) else "" for cell in sample}
    unit = units.pop() if len(units) == 1 and len(sample) > 2 else ""
    if unit and all(_is_number(cell.strip().removesuffix(unit)) for cell in sample):
        return "number", unit
    return None, ""


def _is_number(cell: str) -> bool:
    readings = (cells.parse_number(cell, notation) for notation in (_POINT, _COMMA))
    return bool(_DECIMAL.fullmatch(cell)) or any(value is not None for value in readings)


def _number(table: Table, name: str, values: Floats, kind: Kind, unit: str) -> Number:
    present = values[~np.isnan(values)]
    if not len(present):
        raise Unusable("empty")
    low, high = float(present.min()), float(present.max())
    if low == high and len(present) == len(values):
        raise Unusable("constant")
    if max(-low, high) > LARGEST:
        row = int(np.argmax(np.abs(values) > LARGEST))
        raise InputError(
            f"{table.where(name, row)} is {values[row]:.3g}, past the limit of 1e150. Correct it."
        )
    low, high = tame_range(present)
    sizes = sizes_of(present)
    lowest, middle, highest = np.quantile(sizes, [0.1, 0.5, 0.9]).tolist() if len(sizes) else (0.0, 0.0, 0.0)
    return Number(name, 1 - len(present) / len(values), kind, low, high, (lowest, middle, highest), unit)


def _cycles(name: str, days: Floats) -> list[Category]:
    """The hour, weekday and month, each where the dates go round it often enough to tell it from a trend."""
    span = np.nanmax(days) - np.nanmin(days)
    periods: dict[Cycle, float] = {"hour": 1, "weekday": 7, "month": 365}
    found = []
    for cycle in (cycle for cycle, period in periods.items() if span >= 2 * period):
        seen = np.unique(place_in_cycle(days[~np.isnan(days)], cycle))
        if len(seen) > 1:
            found.append(Category(name, 0.0, [CYCLES[cycle][place] for place in seen], cycle))
    return found


def _is_numeric_id(name: str, values: Floats) -> bool:
    """Whole numbers that are named as an id and mostly differ, or that simply count the rows."""
    if len(values) < _ENOUGH or not np.array_equal(values, np.floor(values)):
        return False
    if _ID_NAME.search(name):
        return len(np.unique(values)) > 0.6 * len(values)
    counting = values.min() in (0, 1) and np.ptp(values) == len(values) - 1
    return bool(counting and len(np.unique(values)) == len(values))


def _refuse_text_id(table: Table, name: str) -> None:
    values, index = arrow.dictionary(table.columns[name])
    filled = len(index) - table.columns[name].null_count
    if filled >= _ENOUGH and len(values) > (0.6 if _ID_NAME.search(name) else 0.8) * filled:
        sample = [cells.spell(cell) for cell in values[:_SAMPLE].to_pylist()]
        prose = np.mean([len(cell.split()) for cell in sample]) > 3
        raise Unusable("free text, which --text would use" if prose else "an id")
