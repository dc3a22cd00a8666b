"""What a model remembers of each kind of column: how to read it, and what it was like in training.

Each kind reads its column from a table, and yields the doubts that new rows raise as (rows, message).
"""

import math
import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from oddsmith.arrays import Bools, Floats, Ints
from oddsmith.data.features import UNSEEN
from oddsmith.data.ranges import REACH
from oddsmith.tables import cells
from oddsmith.tables.table import Table

RowWarning = tuple[Bools, str]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
Kind = Literal["number", "truth", "date"]
Cycle = Literal["hour", "weekday", "month"]

CYCLES: dict[Cycle, list[str]] = {
    "hour": [f"{hour:02}:00" for hour in range(24)],
    "weekday": [
        "Thursday",
        "Friday",
        "Saturday",
        "Sunday",
        "Monday",
        "Tuesday",
        "Wednesday",
    ],  # as 1970 began
    "month": [month.title() for month in cells.MONTHS],
}

_ENOUGH = 20  # rows, to judge a column as a whole
# Scripts that put no spaces between words, and the combining marks of others, which \w leaves out.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17d3\u3040-\u30ff\u3400-\u9fff"
_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0df3"
_WORD = re.compile(rf"[\w{_MARKS}]{{2,}}|[$£€%!]")
_RUN = re.compile(f"[{_UNSPACED}]+")
_SYNONYMS = {"yes": "true", "no": "false"}


class _Column(msgspec.Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    name: str
    empty: Share  # of the training rows

    def _emptiness(self, empty: Bools) -> Iterator[RowWarning]:
        if self.empty == 0:
            yield empty, f"empty {self.name}"
        elif empty.all() and self.empty ** len(empty) < 1e-6 and len(empty) >= _ENOUGH:
            yield empty, f"the whole column {self.name} is empty"


class Number(_Column, frozen=True):
    kind: Kind
    low: float
    high: float
    sizes: tuple[float, float, float]  # the lowest, middle and highest tenth of the values that are not zero
    unit: str = ""  # written after every number

    def read(self, table: Table) -> Floats:
        return read_numbers(table, self.name, self.kind, self.unit)

    def doubts(self, values: Floats) -> Iterator[RowWarning]:
        yield from self._emptiness(np.isnan(values))
        reach = REACH * (self.high - self.low)
        far = (values < self.low - reach) | (values > self.high + reach)
        yield (
            far,
            f"out of range: {self.name} was {self._shown(self.low)} to {self._shown(self.high)} in training",
        )
        if self.kind == "number" and self._rescaled(values):
            yield ~np.isnan(values), f"changed unit? {self.name} was typically {self._shown(self.sizes[1])}"

    def _rescaled(self, values: Floats) -> bool:
        sizes = sizes_of(values[:: 1 + len(values) // 2000])
        if len(sizes) < _ENOUGH or not self.sizes[1]:
            return False
        lowest, middle, highest = self.sizes
        return not min(lowest, middle / 2) <= np.median(sizes) <= max(highest, middle * 2)

    def _shown(self, value: float) -> str:
        if self.kind == "date" and abs(value) < 1e7:
            return str(np.datetime64(math.floor(value), "D"))
        return f"{value:.6g}"


class Category(_Column, frozen=True):
    levels: list[str]
    cycle: Cycle | None = None  # for the part of a date that repeats

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {_level_key(level): code for code, level in enumerate(self.levels)}

    def read(self, table: Table) -> Ints:
        if self.cycle is not None:
            texts, index = [*CYCLES[self.cycle], ""], place_in_cycle(table.dates(self.name), self.cycle)
        else:
            texts, index = table.distinct(self.name)
        return np.array([self._code(text, table.notation) for text in texts], np.int32)[index]

    def _code(self, text: str, notation: cells.Notation) -> int:
        key = cells.label_key(text)
        key = "" if notation.is_missing(key) else key
        return self._codes.get(_SYNONYMS.get(key, key), UNSEEN)

    def doubts(self, codes: Ints) -> Iterator[RowWarning]:
        if self.cycle is None:
            yield (
                codes == UNSEEN,
                f"unseen {'category' if self.empty else 'or empty category'} in {self.name}",
            )
            if self.empty:
                yield from self._emptiness(codes == self._codes.get(""))


class Text(_Column, frozen=True):
    words: list[str]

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


def read_numbers(table: Table, name: str, kind: Kind, unit: str = "") -> Floats:
    if kind == "date":
        return table.dates(name)

    def without_unit(text: str, notation: cells.Notation) -> float | None:
        return cells.parse_number(text.strip().removesuffix(unit), notation)

    parse = cells.parse_truth if kind == "truth" else without_unit if unit else cells.parse_number
    return table.numbers(name, allow_empty=True, parse=parse)


def sizes_of(values: Floats) -> Floats:
    sizes = np.abs(values)
    return sizes[sizes > 0]


def place_in_cycle(days: Floats, cycle: Cycle) -> Ints:
    """The place of each date in `CYCLES[cycle]`, and -1 where there is none."""
    hours = np.floor(np.nan_to_num(days) * 24 + 1e-7).astype(np.int64)
    months = (hours // 24).astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    places = {"hour": hours % 24, "weekday": hours // 24 % 7, "month": months % 12}[cycle]
    return np.where(np.isnan(days), -1, places)


def words(text: str) -> list[str]:
    """In a script without spaces, each pair of neighbouring characters stands in for a word."""
    text = unicodedata.normalize("NFKC", text).casefold()
    pairs = [run[i : i + 2] for run in _RUN.findall(text) for i in range(max(len(run) - 1, 1))]
    return _WORD.findall(_RUN.sub(" ", text) if pairs else text) + pairs


def _level_key(level: str) -> str:
    key = cells.label_key(level)
    return _SYNONYMS.get(key, key)
