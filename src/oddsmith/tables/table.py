"""The one type that every file and frame becomes: named Arrow columns, with their cells as they came."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import count, takewhile
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from oddsmith.arrays import Floats, Ints
from oddsmith.data.labels import listing
from oddsmith.errors import InputError
from oddsmith.tables import arrow, cells, convert, dates, spellings
from oddsmith.tables.cells import Notation
from oddsmith.tables.lazy_columns import FEW_ROWS, NO_CELLS, LazyColumns, PlainCells
from oddsmith.tables.options import listed

if TYPE_CHECKING:
    from oddsmith.tables.readers.dialect import Dialect

Parser = Callable[[str, Notation], Any]  # gives None for a cell that it cannot read

_INTEGER = re.compile(r"-?[0-9]{1,18}")
_REMEDY = "Correct it, name it with --missing if it means empty, or fit the column as --categorical."


@dataclass(frozen=True, eq=False)
class Table:
    """A whole table or one batch of its rows. Messages count rows from 1, below the header."""

    columns: Mapping[str, pa.Array]
    rows: int
    source: str = "the table"
    first_row: int = 1
    taken: Ints | None = None  # where these rows were, if they are only some of the table's
    origins: NDArray[Any] | None = None  # each row's own source, in a sample from several
    named: bool = True  # False where the columns were only numbered, for want of a header
    notation: Notation = field(default_factory=Notation)
    dialect: "Dialect | None" = None  # of a delimited file, so that it can be written back alike
    sparse: Any = None  # further, unnamed columns as a CSR matrix: those of an svmlight file
    block: Any = None  # the same columns as one matrix, where they came as a matrix of numbers
    categorical: Set[str] = frozenset()  # columns that a frame declared to be categories
    index: frozenset[str] = frozenset()  # columns that the file declared to be the names of its rows
    repeats: Mapping[str, str] = field(default_factory=dict)  # "age.1" to "age", where a header had age twice
    first_index: int | None = 0  # an svmlight file's index for a matrix's first column, or None if unknown
    originals: Mapping[str, Any] = field(default_factory=dict)  # every column as stored, if `columns` differ

    def __len__(self) -> int:
        return self.rows

    @property
    def names(self) -> list[str]:
        return list(self.columns)

    # Finding columns

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        spellings: dict[str, list[str]] = {}
        for name in self.columns:
            spellings.setdefault(cells.name_key(name), []).append(name)
        return spellings

    def has(self, name: str) -> bool:
        return name in self.columns or cells.name_key(name) in self._spellings

    def find(self, name: str) -> str:
        """The table's own spelling of `name`. Letter case, spaces and underscores do not count."""
        if name in self.columns:
            return name
        found = self._spellings.get(cells.name_key(name), [])
        if len(found) > 1:
            raise InputError(f"In {self.source}, {name!r} could be {listing(found)}. Spell it exactly.")
        if not found:
            raise InputError(f"There is no column {name!r} in {self.source}. {self._advice(name)}")
        return found[0]

    def _advice(self, name: str) -> str:
        from difflib import get_close_matches

        if close := get_close_matches(cells.name_key(name), self._spellings, n=1, cutoff=0.75):
            return f"Did you mean {self._spellings[close[0]][0]!r}?"
        advice = f"Its columns are {listing(self.names, 12)}."
        if self.dialect is not None and self.named:
            advice += " If that is not its header, use --no-header, --names or --skip."
        return advice

    def select(self, patterns: str | Iterable[str] | None) -> list[str]:
        """The columns that names or patterns such as 'logit_*' stand for. One text may list several."""
        if isinstance(patterns, str) and self.has(patterns):
            return self._called(patterns)
        chosen: list[str] = []
        for pattern in listed(patterns):
            matches = [name for name in self.columns if fnmatchcase(name.casefold(), pattern.casefold())]
            chosen += self._called(pattern) or matches or [self.find(pattern)]
        return list(dict.fromkeys(chosen))

    def _called(self, name: str) -> list[str]:
        """The column and any that differ under the same header, or those that its lists were spread over."""
        if not self.has(name):
            return list(map(self.find, takewhile(self.has, (f"{name}_{place}" for place in count()))))
        name = self.find(name)
        repeats = (other for other, first in self.repeats.items() if first == name and other in self.columns)
        return [name, *(other for other in repeats if not self.is_copy(other))]

    def is_copy(self, name: str) -> bool:
        """Whether a column has both the header and the cells of an earlier one."""
        first = self.repeats.get(name)
        return (
            first is not None
            and first in self.columns
            and arrow.same_cells(self.columns[name], self.columns[first])
        )

    def renamed(self, names: Sequence[str]) -> "Table":
        own = self.columns
        columns = (
            own.renamed(names)
            if isinstance(own, LazyColumns)
            else dict(zip(names, own.values(), strict=True))
        )
        return replace(self, columns=columns, named=True, originals={})

    def take(self, rows: Ints) -> "Table":
        columns = {name: column.take(arrow.from_numpy(rows)) for name, column in self.columns.items()}
        sparse = None if self.sparse is None else self.sparse[rows]
        taken = rows if self.taken is None else self.taken[rows]
        origins = None if self.origins is None else self.origins[rows]
        kept = replace(self, columns=columns, rows=len(rows), sparse=sparse, block=None, originals={})
        return replace(kept, taken=taken, origins=origins)

    def only(self, names: Iterable[str] | None) -> "Table":
        if names is None:
            return self
        return replace(self, columns={name: self.columns[name] for name in names}, block=None)

    def cells_at(self, name: str, rows: Ints) -> "Table":
        """Some rows of one column."""
        return self.only([self.find(name)]).take(rows)

    def batches(self, size: int) -> Iterator["Table"]:
        for start in range(0, self.rows, size):
            rows = np.arange(start, min(start + size, self.rows))
            yield replace(self.take(rows), first_row=self.first_row + start, taken=None)

    def where(self, name: str, row: int) -> str:
        number = self.first_row + int(row if self.taken is None else self.taken[row])
        source = self.source if self.origins is None else self.origins[row]
        return f"Row {number:,} of column {name[:100]!r} in {source}"

    # Reading columns

    @cached_property
    def plain_cells(self) -> PlainCells:
        """Of a few rows in memory, the columns that can be read without Arrow."""
        return self.columns.plain if isinstance(self.columns, LazyColumns) else NO_CELLS

    def distinct(self, name: str) -> tuple[list[str], Ints]:
        """The column's different cells as text, and each row's place among them."""
        if self.rows <= FEW_ROWS:
            places: dict[str, int] = {}
            codes = [places.setdefault(text, len(places)) for text in self.texts(name)]
            return list(places), np.array(codes, np.int32)
        try:
            values, index = arrow.dictionary(column := self.columns[self.find(name)])
        except pa.ArrowNotImplementedError as error:
            raise InputError(
                f"Column {name!r} in {self.source} holds {column.type}, not single values. Drop it."
            ) from error
        return [cells.spell(value) for value in values.to_pylist()], index

    def texts(self, name: str) -> list[str]:
        numbers, texts = self.plain_cells
        own = texts.get(name) or numbers.get(name) or self.columns[self.find(name)].to_pylist()
        return list(map(cells.spell, own))

    def tally(self, name: str) -> dict[str, int]:
        """How many rows have each of the column's different cells."""
        return _tally(*self.distinct(name))

    def levels(
        self, name: str, rule: Callable[..., spellings.Spellings] = spellings.of_outcomes
    ) -> tuple[list[str], Ints]:
        """The column's different labels, each in its commonest spelling, and each row's place among them.

        The label of an empty cell is "". `rule` says which spellings are one label.
        """
        texts, index = self.distinct(name)
        labels = rule(_tally(texts, index), self.notation).labels
        places = {label: place for place, label in enumerate(dict.fromkeys(labels.values()))}
        return list(places), np.array([places[labels[text]] for text in texts], np.int32)[index]

    def merged(self, name: str) -> list[str]:
        """Spellings that `labels` takes for one outcome, if there are any."""
        return spellings.of_outcomes(self.tally(name), self.notation).merged()

    def labels(self, name: str) -> NDArray[Any]:
        """Outcomes: integers or booleans where every cell is one, and otherwise text. None may be empty."""
        labels, codes = self.levels(name)
        if "" in labels:
            row = int(np.argmax(codes == labels.index("")))
            raise InputError(f"{self.where(name, row)} is empty. Fill it in, or remove such rows.")
        keys = [cells.label_key(label) for label in labels]
        if set(keys) <= {"true", "false"}:
            return np.array([key == "true" for key in keys])[codes]
        if all(map(_INTEGER.fullmatch, keys)) and not any(map(cells.ZERO_PADDED.match, labels)):
            return np.array([int(key) for key in keys])[codes]
        return np.array(labels, dtype=object)[codes]

    def groups(self, name: str) -> NDArray[Any]:
        """Each row's label as text, with "(empty)" for an empty cell."""
        labels, codes = self.levels(name, spellings.of_categories)
        return np.array([label or "(empty)" for label in labels], dtype=object)[codes]

    @cached_property
    def wide_numbers(self) -> dict[str, Floats]:
        """Of a wide table, columns of plain numbers, converted together."""
        if len(self.columns) < max(convert.BATCH_COLUMNS, self.rows):
            return {}
        if self.block is not None and self.block.shape[1] == len(self.columns):
            return dict(zip(self.columns, self.block.T.astype(np.float64, order="C"), strict=True))
        return convert.plain_batches(self.columns) if self.notation.plain else {}

    def numbers_together(self, names: Sequence[str]) -> Floats | None:
        """These columns as a new matrix, if they came as numbers that `numbers` would leave as they are."""
        if self.notation.missing:
            return None
        try:
            if self.block is None:
                held = self.plain_cells.numbers
                return np.array([held[name] for name in names], np.float64).reshape(len(names), self.rows).T
            places = dict(zip(self.columns, count()))
            matrix: Floats = self.block[:, [places[name] for name in names]]
        except KeyError:
            return None
        return None if np.count_nonzero(np.isinf(matrix)) else matrix.astype(np.float64, copy=False)

    def numbers(self, name: str, *, allow_empty: bool = False, parse: Parser = cells.parse_number) -> Floats:
        """Finite numbers, and NaN for empty cells if they are allowed. Do not write to the result."""
        if (values := self._converted(name := self.find(name))) is None:
            many = self.rows > FEW_ROWS and arrow.is_text(self.columns[name])
            known = convert.usual_numbers(self.columns[name], self.notation) if many else None
            expected = f"a number. {_REMEDY if allow_empty else 'Correct it.'}"
            values = self._parsed(name, parse, expected, known)
        if self.notation.missing:
            values = np.where(np.isin(values, self.notation.missing_numbers), np.nan, values)
        if not np.isfinite(values).all():
            remedy = "leave the cell empty" if allow_empty else "remove such rows"
            self._refuse(name, np.isinf(values), f"is infinite. Correct it, or {remedy}.")
            if not allow_empty:
                self._refuse(name, np.isnan(values), "is empty. Fill it in, or remove such rows.")
        return values

    def _converted(self, name: str) -> Floats | None:
        """The column's numbers, unless its cells are to be parsed one by one."""
        numbers, texts = self.plain_cells
        if name in numbers:
            return np.array(numbers[name], np.float64)
        if name in self.wide_numbers:
            return self.wide_numbers[name]
        return None if name in texts else convert.plain_numbers(self.columns[name], self.notation)

    def matrix(self, patterns: str | Iterable[str], *, allow_infinite: bool = False) -> Floats:
        """The selected columns side by side, none with an empty cell. Log-probabilities may be infinite."""
        names = self.select(patterns)
        matrix = np.empty((self.rows, len(names)), order="F")
        for i, name in enumerate(names):
            values = convert.plain_numbers(self.columns[name], self.notation) if allow_infinite else None
            matrix[:, i] = self.numbers(name) if values is None or np.isnan(values).any() else values
        return matrix

    def moments(self, name: str, parse: Parser = dates.parse_date) -> tuple[Floats, Floats]:
        """Each cell's clock and its offset from UTC, as in `dates.Moment`."""
        if found := convert.plain_dates(self.columns[self.find(name)]):
            return found
        expected = f"a date. {_REMEDY} In a spreadsheet, format a column of day numbers as dates."
        clock, offset = self.dated(name)._parsed(name, parse, expected).reshape(-1, 2).T
        return clock, offset

    def dated(self, name: str) -> "Table":
        """With the century of two-digit years settled by this column, if nothing else has settled it."""
        if self.notation.first_year is not None:
            return self
        first_year = dates.first_year_of(dates.short_years(self.distinct(name)[0]))
        return replace(self, notation=replace(self.notation, first_year=first_year))

    def dates(self, name: str) -> Floats:
        """Days since 1970, in UTC where a cell has a zone, and NaN for empty cells."""
        clock, offset = self.moments(name)
        return clock - np.nan_to_num(offset)

    def durations(self, name: str, parse: Parser) -> Floats:
        """Days, and NaN for empty cells."""
        days = convert.plain_durations(self.columns[self.find(name)])
        return self._parsed(name, parse, f"a time or a duration. {_REMEDY}") if days is None else days

    def times(self, name: str) -> Floats:
        """Dates, times or numbers, whichever the column holds, to put the rows in order by."""
        column = self.columns[self.find(name)]
        first = "".join(map(cells.spell, pc.drop_null(column)[:1].to_pylist()))
        if dates.is_date(first):
            days = self.dates(name)
        elif ":" in first:
            days = self.durations(name, dates.parse_time)
        else:
            return self.numbers(name)
        self._refuse(name, np.isnan(days), "is empty. Fill it in, or remove such rows.")
        return days

    def amounts(self, given: Any) -> Any:
        """A weight or a cost, where text stands for the number that it spells or the column that it names."""
        if not isinstance(given, str):
            return given
        return self.sizes(given) if (number := number_or_name(given)) == given else number

    def sizes(self, name: str) -> Floats:
        """Numbers of which none is empty or negative."""
        values = self.numbers(name)
        self._refuse(name, values < 0, "is negative. Weights and costs must be zero or more.")
        return values

    def _parsed(self, name: str, parse: Parser, expected: str, known: Floats | None = None) -> Floats:
        """What `parse` makes of each cell that is not `known` yet, asking once for each different one."""
        rows = np.arange(self.rows) if known is None else np.flatnonzero(np.isnan(known))
        texts, index = (self if known is None else self.cells_at(name, rows)).distinct(name)
        notation, parsed = self.notation.for_column(texts), []
        for place, text in enumerate(texts):
            complaint = f"is not {expected}"
            try:
                parsed.append(parse(text, notation))
            except cells.AmbiguousCell as error:
                parsed.append(None)
                complaint = str(error)
            if parsed[-1] is None:
                row = rows[np.argmax(index == place)]
                raise InputError(f"{self.where(name, row)} is {text[:40]!r}, which {complaint}")
        values: Floats = np.array(parsed, np.float64)[index]
        if known is None:
            return values
        known[rows] = values
        return known

    def _refuse(self, name: str, bad: Any, complaint: str) -> None:
        if bad.any():
            raise InputError(f"{self.where(name, int(np.argmax(bad)))} {complaint}")


def _tally(texts: list[str], index: Ints) -> dict[str, int]:
    tally = dict.fromkeys(texts, 0)
    for text, rows in zip(texts, np.bincount(index, minlength=len(texts)).tolist(), strict=True):
        tally[text] += rows  # a null and an empty text are spelt alike
    return tally


def number_or_name(given: Any) -> Any:
    """The number that a text spells, or else the text."""
    try:
        return float(given) if isinstance(given, str) else given
    except ValueError:
        return given
