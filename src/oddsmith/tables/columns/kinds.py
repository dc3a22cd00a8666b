"""What a model remembers of each kind of column: how its cells become features, and what it was like.

A `Quantity` gives one number and may give categories too. A `Category` gives one, and a `Text` word counts.
Each also yields the warnings that new rows raise, as (rows, message).
"""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal

import msgspec
import numpy as np

from oddsmith.arrays import Bools, Floats, Ints
from oddsmith.data.features import UNSEEN
from oddsmith.errors import InputError
from oddsmith.tables import cells, convert, dates
from oddsmith.tables.cells import Notation
from oddsmith.tables.lazy_columns import FEW_ROWS
from oddsmith.tables.table import Parser, Table

RowWarning = tuple[Bools, str]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
Count = Annotated[int, msgspec.Meta(ge=0)]
Cycle = Literal["hour", "weekday", "month"]

CYCLES: dict[Cycle, list[str]] = {
    "hour": [f"{hour:02}:00" for hour in range(24)],
    "weekday": ["Thursday", "Friday", "Saturday", "Sunday", "Monday", "Tuesday", "Wednesday"],  # from 1970
    "month": [month.title() for month in dates.MONTHS],
}
ORDINARY, RARE = "(a value)", "(rare)"  # levels that stand for many different cells

# Scripts that put no spaces between words, and the combining marks of others, which \w leaves out.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17d3\u3040-\u30ff\u3400-\u9fff"
_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0df3"
_WORD = re.compile(rf"[\w{_MARKS}]{{2,}}|[$£€%!]")
_RUN = re.compile(f"[{_UNSPACED}]+")
_SYNONYMS = {"yes": "true", "no": "false"}


class _Column(
    msgspec.Struct, frozen=True, dict=True, forbid_unknown_fields=True, omit_defaults=True, tag_field="kind"
):
    name: str
    empty: Share = 0.0  # of the training rows


class Special(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Cells of a quantity that are no ordinary value. They are the levels of a category beside its number.

    Level 0 is that of all other cells. Then come the `codes`, the `labels`, and the rare words if `pooled`.
    """

    stand_in: float  # the number of a row that has a code or a word: about the median
    codes: list[float] = []  # such as 999 for "never"
    labels: list[str] = []  # words such as "refused", by their `label_key`, and limits such as "<0.3"
    limits: bool = False  # whether a limit, be it among the labels or not, is read as its number
    pooled: bool = False  # whether other words share a level, and are no error


class Quantity(_Column, frozen=True):
    """A column whose cells are in order. An empty one gives NaN, and an unreadable one an error."""

    low: float = 0.0
    high: float = 0.0
    special: Special | None = None

    measured_in: ClassVar[str] = ""

    def parse(self, text: str, notation: Notation) -> Any:
        """The value of one cell, or None."""
        raise NotImplementedError

    def values(self, table: Table, parse: Parser) -> Floats:
        """The value of every cell, asking `parse` about those that Arrow cannot read."""
        return table.numbers(self.name, allow_empty=True, parse=parse)

    def shown(self, value: float) -> str:
        return f"{value:.15g}"

    def _cycle_levels(self) -> dict[Cycle, list[str]]:
        return {}

    @cached_property
    def categories(self) -> dict[str, list[str]]:
        """The name and the levels of each category that it gives."""
        found = {f"{self.name} ({cycle})": levels for cycle, levels in self._cycle_levels().items()}
        if (special := self.special) and (special.codes or special.labels or special.pooled):
            levels = [ORDINARY, *map(self.shown, special.codes), *special.labels, *[RARE] * special.pooled]
            found[f"{self.name} (special)"] = levels
        return found

    def read(self, table: Table) -> tuple[Floats, list[Ints]]:
        """The number, and the codes of its `categories`."""
        if (special := self.special) is None:
            values = self.values(table, self.parse)
            return values, self._places(values)
        values, levels = self._with_labels(table)
        for level, code in enumerate(special.codes, start=1):
            levels[coded := values == code] = level
            values[coded] = np.nan
        codes = [*self._places(values), levels][: len(self.categories)]
        return np.where(np.isnan(values) & (levels > 0), special.stand_in, values), codes

    def _with_labels(self, table: Table) -> tuple[Floats, Ints]:
        """Each cell's value or limit, and its level if it is a limit or a word."""
        labelled: dict[str, tuple[float, int]] = {}

        def parse(text: str, notation: Notation) -> Any:
            if (value := self.parse(text, notation)) is None and (found := self._labelled(text, notation)):
                labelled[text] = found
                return self.parse("", notation)
            return value

        values, levels = self.values(table, parse).copy(), np.zeros(len(table), np.int32)
        if labelled:
            rows = np.flatnonzero(np.isnan(values))
            texts, index = table.cells_at(self.name, rows).distinct(self.name)
            values[rows], levels[rows] = np.array([labelled.get(text, (math.nan, 0)) for text in texts])[
                index
            ].T
        return values, levels

    def _labelled(self, text: str, notation: Notation) -> tuple[float, int] | None:
        """The number and the level of a limit or a word that the column takes."""
        assert self.special is not None
        label, limit = self.label_of(text, notation)
        if not math.isnan(limit):
            return (limit, self._levels.get(cells.label_key(label), 0)) if self.special.limits else None
        if (key := cells.label_key(text)) in self._levels:
            return math.nan, self._levels[key]
        return (math.nan, self._rare) if self.special.pooled and is_word(text) else None

    def label_of(self, text: str, notation: Notation) -> tuple[str, float]:
        """The label of a cell that is no value, and its number if it is a limit."""
        return cells.tidy(text), math.nan

    @cached_property
    def _levels(self) -> dict[str, int]:
        assert self.special is not None
        first = 1 + len(self.special.codes)
        return {cells.label_key(label): level for level, label in enumerate(self.special.labels, first)}

    @property
    def _rare(self) -> int:
        assert self.special is not None
        return 1 + len(self.special.codes) + len(self.special.labels)

    def _places(self, values: Floats) -> list[Ints]:
        return [codes[self.place_in(cycle, values)] for cycle, codes in self.cycle_codes.items()]

    @cached_property
    def cycle_codes(self) -> dict[Cycle, Ints]:
        return {
            cycle: np.array([seen.index(one) if one in seen else UNSEEN for one in [*CYCLES[cycle], ""]])
            for cycle, seen in self._cycle_levels().items()
        }

    def place_in(self, cycle: Cycle, days: Floats) -> Ints:
        """The place of each value in `CYCLES[cycle]`, and -1 where there is none."""
        hours = np.floor(np.fmin(np.fmax(days, -1e9), 1e9) * 24 + 1e-7).astype(np.int64)
        if cycle == "month":
            places = (hours // 24).astype("datetime64[D]").astype("datetime64[M]").astype(np.int64) % 12
        else:
            places = hours % 24 if cycle == "hour" else hours // 24 % 7
        return np.where(np.isnan(days), -1, places)

    def doubts(self, values: Floats, codes: Sequence[Ints]) -> Iterator[RowWarning]:
        if not self.empty:
            yield np.isnan(values), f"empty {self.name}"
        if (outside := self._outside(values)).any():
            low, high = self.shown(self.low), self.shown(self.high)
            yield outside, f"out of range: {self.name} is outside {low} to {high}, the rounded training range"
        if self.special and self.special.pooled:
            yield codes[-1] == self._rare, f"unseen or rare word in {self.name}"

    def _outside(self, values: Floats) -> Bools:
        return (values < self.low) | (values > self.high)


class Number(Quantity, frozen=True, tag="number"):
    unit: str = ""  # written after every number

    def parse(self, text: str, notation: Notation) -> float | None:
        return cells.parse_number(text.strip().removesuffix(self.unit) if self.unit else text, notation)

    def label_of(self, text: str, notation: Notation) -> tuple[str, float]:
        comparison, number = cells.split_limit(text)
        if comparison and (limit := self.parse(number, notation)) is not None and math.isfinite(limit):
            return comparison + self.shown(limit), limit
        return super().label_of(text, notation)


class Truth(Quantity, frozen=True, tag="truth"):
    """1 for yes or true, and 0 for no or false."""

    def parse(self, text: str, notation: Notation) -> float | None:
        return cells.parse_truth(text, notation)


class Duration(Quantity, frozen=True, tag="duration"):
    measured_in: ClassVar[str] = "days"

    def parse(self, text: str, notation: Notation) -> float | None:
        return dates.parse_duration(text, notation)

    def values(self, table: Table, parse: Parser) -> Floats:
        return table.durations(self.name, parse)


class TimeOfDay(Quantity, frozen=True, tag="time"):
    """Hours since midnight, and the hour as a category."""

    hours: list[str] = []  # its levels

    measured_in: ClassVar[str] = "hours"

    def parse(self, text: str, notation: Notation) -> float | None:
        return dates.parse_time(text, notation)

    def values(self, table: Table, parse: Parser) -> Floats:
        return 24 * table.durations(self.name, parse)

    def _cycle_levels(self) -> dict[Cycle, list[str]]:
        return {"hour": self.hours} if self.hours else {}

    def place_in(self, cycle: Cycle, days: Floats) -> Ints:
        return super().place_in(cycle, days / 24)


class Date(Quantity, frozen=True, tag="date"):
    """Days since 1970 on the local clock, and a category for each of `cycles`.

    A time with no offset from UTC, or with one of `offsets`, is local as it is written. Any other is moved
    to `zone`. If that is unknown and the hour counts, it is an error.
    """

    cycles: dict[Cycle, list[str]] = {}  # the levels of each
    day_first: bool | None = None
    first_year: int | None = None  # of the hundred years in which a two-digit year lies
    zone: str | None = None
    offsets: list[int] = []  # in minutes

    measured_in: ClassVar[str] = "days"

    def parse(self, text: str, notation: Notation) -> dates.Moment | None:
        return dates.parse_date(text, notation)

    def values(self, table: Table, parse: Parser) -> Floats:
        given = table.notation
        day_first = self.day_first if given.day_first is None else given.day_first
        notation = replace(given, day_first=day_first, first_year=given.first_year or self.first_year)
        clock, offset = replace(table, notation=notation).moments(self.name, parse)
        if not (foreign := ~np.isnan(offset)).any():
            return clock
        if given.zone is None:
            foreign &= ~np.isin(np.rint(offset * dates.MINUTES_A_DAY), self.offsets)
        if zone := given.zone or self.zone:
            return np.where(foreign, convert.clock_in(zone, clock - offset), clock)
        if foreign.any() and "hour" in self.cycles:
            raise InputError(
                f"{table.where(self.name, int(np.argmax(foreign)))} is in a time zone that no training row "
                "named. Name the zone of the training rows' clocks, as in --zone Europe/Paris."
            )
        return clock

    def shown(self, value: float) -> str:
        return str(np.datetime64(math.floor(value), "D")) if abs(value) < 1e7 else super().shown(value)

    def _cycle_levels(self) -> dict[Cycle, list[str]]:
        return self.cycles

    def _outside(self, values: Floats) -> Bools:
        return values < self.low  # new rows are expected to be later


class Interval(Quantity, frozen=True, kw_only=True, tag="interval"):
    """The days by which a date follows another. Both run past their ranges in time, and this does not."""

    date: Date
    since: Date

    def __post_init__(self) -> None:
        if self.special and len(self.categories) == len(self.date.cycles):
            raise ValueError("an interval has special cells that its date lacks")

    @cached_property
    def categories(self) -> dict[str, list[str]]:
        return self.date.categories

    def read(self, table: Table) -> tuple[Floats, list[Ints]]:
        days, codes = self.date.read(table)
        days = days - self.since.read(table)[0]
        return np.where(codes[-1] > 0, self.special.stand_in, days) if self.special else days, codes

    def shown(self, value: float) -> str:
        return f"{value:.15g} days after {self.since.name}"

    def _cycle_levels(self) -> dict[Cycle, list[str]]:
        return self.date.cycles


class Category(_Column, frozen=True, tag="category"):
    """A cell has the code of the level that it spells. Failing that, a word for an empty cell has that of "".

    Any other cell has the last level if the rare ones are `pooled` there, and otherwise no level.
    """

    levels: list[str] = []
    exact: bool = False  # whether a cell must match in letter case too, or only by its `label_key`
    rare: Count = 0  # how many of the training rows' labels have no level of their own
    pooled: bool = False
    saves_rare: bool = False  # whether some level is the label of only a few rows

    def __post_init__(self) -> None:
        if not self.levels:
            raise ValueError("a category has no levels")

    @cached_property
    def _codes(self) -> dict[str, int]:
        named = self.levels[:-1] if self.pooled else self.levels
        return {self._key(level): code for code, level in enumerate(named)}

    @cached_property
    def _spelt_codes(self) -> dict[str, int]:
        """Of the levels as they were saved, which is how most cells spell them."""
        return {level: self._codes[key] for level in self.levels if (key := self._key(level)) in self._codes}

    @property
    def other(self) -> int:
        return len(self.levels) - 1 if self.pooled else UNSEEN

    def _key(self, text: str) -> str:
        return cells.tidy(text) if self.exact else level_key(text)

    def read(self, table: Table) -> Ints | list[int]:
        if table.rows <= FEW_ROWS:
            return [self.code_of(text, table.notation) for text in table.texts(self.name)]
        texts, index = table.distinct(self.name)
        return np.array([self.code_of(text, table.notation) for text in texts], np.int32)[index]

    def code_of(self, text: str, notation: Notation) -> int:
        if text in self._spelt_codes and not notation.missing:
            return self._spelt_codes[text]
        key, label = self._key(text), cells.label_key(text)
        if label in notation.missing or (key not in self._codes and label in cells.MISSING):
            key = ""
        return self._codes.get(key, self.other)

    def doubts(self, codes: Ints) -> Iterator[RowWarning]:
        unseen = "unseen" if self.empty else "unseen or empty"
        rare = ("rare or " if self.empty else "rare, ") if self.rare else ""
        yield codes == self.other, f"{rare}{unseen} category in {self.name}"


class Text(_Column, frozen=True, tag="text"):
    words: list[str] = []

    @cached_property
    def _places(self) -> dict[str, int]:
        return {word: place for place, word in enumerate(self.words)}

    def read(self, table: Table) -> Any:
        """How often each word is in each row."""
        from scipy.sparse import csr_array

        texts, index = table.distinct(self.name)
        found = [[self._places[word] for word in words(text) if word in self._places] for text in texts]
        ends = np.cumsum([0, *map(len, found)], dtype=np.int32)
        places = np.array([place for row in found for place in row], np.int32)
        counts = csr_array((np.ones(len(places)), places, ends), shape=(len(texts), len(self.words)))
        counts.sum_duplicates()
        return counts[index]

    def doubts(self, counts: Any) -> Iterator[RowWarning]:
        yield np.diff(counts.indptr) == 0, f"no known words in {self.name}"


Column = Number | Truth | Duration | TimeOfDay | Date | Interval | Category | Text


def words(text: str) -> list[str]:
    """In a script without spaces, each pair of neighbouring characters stands in for a word."""
    text = unicodedata.normalize("NFKC", text).casefold()
    pairs = [run[i : i + 2] for run in _RUN.findall(text) for i in range(max(len(run) - 1, 1))]
    return _WORD.findall(_RUN.sub(" ", text) if pairs else text) + pairs


def is_word(text: str) -> bool:
    """Whether a cell among numbers has no digit, and so is no mistyped number."""
    return not any(map(str.isdigit, text))


def level_key(text: str) -> str:
    key = cells.label_key(text)
    return _SYNONYMS.get(key, key)
