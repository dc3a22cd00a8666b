"""What kind of column each one is, judged from the training rows and never from their outcomes."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oddsmith.data.ranges import FEWEST_ROWS
from oddsmith.errors import InputError
from oddsmith.tables import arrow, cells, convert, dates, spellings
from oddsmith.tables.columns import identifiers, quantities
from oddsmith.tables.columns.kinds import (
    RARE,
    Category,
    Date,
    Duration,
    Number,
    Quantity,
    Text,
    TimeOfDay,
    Truth,
    is_word,
    level_key,
    words,
)
from oddsmith.tables.columns.reasons import Reason, Unusable
from oddsmith.tables.spellings import Tally
from oddsmith.tables.table import Table

MAX_LEVELS = 200_000
MAX_WORDS = 100_000

_SAMPLE = 300
_MANY_VALUES = 10  # with fewer, a column that also has other cells does as well as a category
_POINT = cells.Notation(".")
_DECIMAL = re.compile(r" ?-?[0-9]+[.,]?[0-9]*")
_CODE = re.compile(r"\s*[A-Za-z]{1,3}-?\d[\d.]*\s*|\s*\d+[A-Z]{1,2}\s*")
_UNIT = re.compile(r".*\d( ?[^\d\s.,%]{1,12})")
# What hides the end of a code, as in 480xx, and the letter that ends one, as in 12B.
_NO_UNIT = re.compile(r" ?(?:[xX]{2,}|[*#_?-]+)|[ABD-JN-UX-Z]")


@dataclass(frozen=True)
class ColumnInference:
    """Learns the columns of one table. Each method raises `Unusable` for a column that is to be dropped."""

    table: Table
    keep: Collection[str] = ()
    alone: bool = False  # whether the table has just one column to learn from
    tallies: Mapping[str, Tally] = field(default_factory=dict)  # of all the rows, where `table` is a sample
    merged: dict[str, list[str]] = field(default_factory=dict)  # gathers spellings that became one level
    ordered: Collection[str] = ()  # columns along which the risk must rise or fall

    @cached_property
    def fewest(self) -> int:
        """The rows that a level needs for its name to be saved. A fifth of a tiny table is no one person."""
        return min(FEWEST_ROWS, max(2, len(self.table) // FEWEST_ROWS))

    def column(self, name: str) -> Quantity | Category:
        """Of a column that the user has not described."""
        if name in self.table.index and name not in self.keep:
            raise Unusable(Reason.ROW_NUMBER)
        if self.table.is_copy(name):
            raise Unusable(Reason.COPY)
        if name in self.table.categorical or (quantity := _quantity(self.table, name)) is None:
            return self.category(name, asked=False)
        try:
            return quantities.learn(
                self.table,
                quantity,
                self.fewest,
                keep=name in self.keep,
                alone=self.alone,
                ordered=name in self.ordered,
            )
        except Unusable as unusable:
            if unusable.reason is Reason.ID and identifiers.names_products(name):
                return self.category(name, asked=False)
            raise

    def category(self, name: str, *, asked: bool = True) -> Category:
        """Labels in few rows, and those that identify someone, get no level of their own unless kept."""
        tally, keep = self.tallies.get(name) or self.table.tally(name), name in self.keep
        declared = asked or name in self.table.categorical
        spelt = spellings.of_categories(tally, self.table.notation, declared=declared)
        rows, labels = Counter[str](), dict[str, str]()
        for text, label in spelt.labels.items():
            rows[label if spelt.exact else labels.setdefault(level_key(label), label)] += tally[text]
        if len(rows) < 2:
            raise Unusable(Reason.EMPTY if "" in rows else Reason.CONSTANT)
        total, empty = rows.total(), rows.pop("", 0)
        if not (keep or asked) and (reason := identifiers.of_labels(name, rows)):
            raise Unusable(reason)
        # A bare code means nothing outside its owner's books, and to pool those of amazon_access costs 3%.
        codes = asked and all(label.isdecimal() and not identifiers.is_personal(label) for label in rows)
        named = [label for label in rows if keep or codes or rows[label] >= self.fewest]
        if not (keep or asked or identifiers.names_products(name)):
            named = [label for label in named if not identifiers.is_personal(label)]
        check_levels(self.table, name, len(named))
        levels = sorted(named + [""] * (empty > 0), key=lambda label: (cells.label_key(label), label))
        # Unseen labels take the pooled level, so a row or two are not enough to set it.
        pooled = total - empty - sum(rows[label] for label in named) >= self.fewest or not levels
        if len(levels) + pooled < 2 and not asked:
            raise Unusable(Reason.RARE)
        if merged := spelt.merged(set(named)):
            self.merged[name] = merged
        levels += [RARE] * pooled
        saves_rare = any(rows[label] < self.fewest for label in named)
        return Category(name, empty / total, levels, spelt.exact, len(rows) - len(named), pooled, saves_rare)

    def text(self, name: str) -> Text:
        """Words that are in few rows, or part of an address or a long number, may identify someone."""
        tally, counts = self.table.tally(name), Counter[str]()
        keep = name in self.keep
        for cell, rows in tally.items():
            counts.update(dict.fromkeys(words(cell if keep else identifiers.PERSONAL.sub(" ", cell)), rows))
        common = [word for word, count in counts.items() if count >= (2 if keep else self.fewest)]
        if not common:
            raise Unusable(Reason.NO_WORDS)
        common.sort(key=lambda word: (-counts[word], word))
        return Text(name, tally.get("", 0) / len(self.table), sorted(common[:MAX_WORDS]))


def check_levels(table: Table, name: str, count: int) -> None:
    if count > MAX_LEVELS:
        raise InputError(
            f"Column {name!r} in {table.source} has {count:,} categories or more, and the limit is "
            f"{MAX_LEVELS:,}. Pool the rare ones, or leave it out with --drop."
        )


def _quantity(table: Table, name: str) -> Quantity | None:
    """The kind of the column, with nothing learnt yet but its unit. None is for labels."""
    if name in table.wide_numbers:
        return Number(name)
    column = table.columns[name]
    kind, types = column.type, pa.types
    if types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType):
        raise Unusable(Reason.NESTED)
    if types.is_floating(kind) or types.is_integer(kind) or types.is_decimal(kind):
        return Number(name)
    if arrow.is_text(column):
        return _quantity_of_text(table, name)
    if types.is_date(kind) or types.is_timestamp(kind):
        return Date(name)
    kinds = {
        types.is_boolean: Truth,
        types.is_duration: Duration,
        types.is_interval: Duration,
        types.is_time: TimeOfDay,
    }
    return next((quantity(name) for test, quantity in kinds.items() if test(kind)), None)


def _quantity_of_text(table: Table, name: str) -> Quantity | None:
    column = table.columns[name]
    if _is_padded(column) or _look_like_powers(column):
        return None
    if convert.plain_numbers(column, _POINT) is not None:
        return Number(name)
    values = arrow.dictionary(column)[0]
    places = np.arange(0, len(values), 1 + len(values) // _SAMPLE)
    empty = cells.NO_VALUE | table.notation.missing
    sample = [cell for cell in values.take(arrow.from_numpy(places)).to_pylist() if cell]
    sample = [cell for cell in sample if cells.label_key(cell) not in empty]
    if not sample:
        return None
    if all(cells.label_key(cell) in cells.TRUTH for cell in sample):
        return Truth(name)
    if _mostly(_is_number, sample):
        return Number(name)
    if _mostly(dates.is_date, sample):
        return Date(name)
    if unit := _unit(sample):
        return Number(name, unit=unit)
    if len(sample) >= _MANY_VALUES:
        if _mostly(_is_time_of_day, sample, veto=_is_duration):
            return TimeOfDay(name)
        if _mostly(_is_duration, sample):
            return Duration(name)
    return None


def _mostly(
    test: Callable[[str], bool], sample: list[str], veto: Callable[[str], object] = _CODE.fullmatch
) -> bool:
    """Whether these different cells pass, but for a few among many, none of which has a `veto`."""
    odd = [cell for cell in sample if not test(cell)]
    values = len(sample) - len(odd)
    others = [cell for cell in odd if not _is_limit(cell)]
    mistyped = sum(not is_word(cell) for cell in others)
    few = values >= max(_MANY_VALUES, 2 * len(others), _MANY_VALUES * mistyped)
    return not odd or (few and not any(map(veto, odd)))


def _is_padded(column: pa.Array) -> bool:
    """Whether leading zeros are the rule, as in postcodes, and not one slip among amounts."""
    padded = column.filter(pc.match_substring_regex(column, r"^\s*0+[1-9][0-9]*\s*$"))
    if not len(padded):
        return False
    digits = pc.utf8_trim_whitespace(column.filter(pc.match_substring_regex(column, r"^\s*[0-9]+\s*$")))
    shortest, longest = pc.min_max(pc.utf8_length(digits)).as_py().values()
    return bool(len(padded) >= 0.05 * len(digits) or shortest == longest > 2)


def _look_like_powers(column: pa.Array) -> bool:
    """Whether the first cells are codes such as 2E4, which a program would have written 2E+04 or 2.0E4."""
    head = list(filter(None, column[:_MANY_VALUES].to_pylist()))
    return bool(head) and all(re.fullmatch(r"\d+E\d+", cell) for cell in head)


def _unit(sample: list[str]) -> str:
    """What follows the numbers, if that is one thing and they are no codes."""
    units = Counter(parts[1] for cell in sample if (parts := _UNIT.fullmatch(cell.strip())))
    if len(units) != 1 or len(sample) < 3 or _NO_UNIT.fullmatch(unit := next(iter(units))):
        return ""
    numbers = [cell.strip().removesuffix(unit) for cell in sample]
    if any(map(cells.ZERO_PADDED.match, numbers)) or units[unit] < len(sample) / 2:
        return ""
    return unit if _mostly(_is_number, numbers) else ""


def _is_number(cell: str) -> bool:
    return bool(_DECIMAL.fullmatch(cell)) or quantities.is_number(cell)


def _is_limit(cell: str) -> bool:
    comparison, number = cells.split_limit(cell)
    return bool(comparison) and _is_number(number)


def _is_duration(cell: str) -> bool:
    return dates.parse_duration(cell, _POINT) is not None


def _is_time_of_day(cell: str) -> bool:
    days = dates.parse_time(cell, _POINT)
    return (
        days is not None and 0 <= days <= 1 and bool(re.fullmatch(r"[\d:., ]+([ap]\.?m\.?)? *", cell.lower()))
    )
