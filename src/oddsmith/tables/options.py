"""What a user can say about a file where the file does not say it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from oddsmith.errors import InputError
from oddsmith.tables.cells import Notation, label_key

MAX_COLUMNS = 20_000


@dataclass(frozen=True)
class ReadOptions:
    header: bool = True
    names: Sequence[str] = ()  # for a file without a header; otherwise column1, column2 and so on
    skip: int = 0  # lines above the table
    separator: str | None = None
    quotes: bool = True  # whether a double quote encloses a cell, or is a character like any other
    encoding: str = "utf-8"
    sheet: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    missing: Sequence[str] = ()  # further words that mean an empty cell
    zone: str | None = None  # such as "Europe/Paris", for times that come with an offset or another zone
    first_year: int | None = None  # of the hundred years in which two-digit years lie
    batch_cells: int = 2_000_000  # read at a time
    first_index: int | None = None  # of an svmlight file, to match it with a model of a matrix
    keep_empty_rows: bool = False  # whether a row whose cells are all empty is a row

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark is {self.decimal!r}. Give '.' or ','.")
        if self.separator is not None and (len(self.separator.encode()) != 1 or self.separator in '"\r\n\0'):
            raise InputError(f"The separator is {self.separator!r}. Give one character, such as ';', or tab.")
        if self.first_year is not None and not 1000 <= self.first_year <= 9900:
            raise InputError(f"The first year is {self.first_year}. Give all four digits, such as 1930.")
        if self.skip < 0:
            raise InputError(f"skip is {self.skip}. Give the number of lines above the table.")
        if self.first_index not in (None, 0, 1):
            raise InputError(f"The first index is {self.first_index}. Give 0 or 1.")

    def for_scoring(self) -> "ReadOptions":
        """Every row gets a prediction, so that predictions and rows line up."""
        return replace(self, keep_empty_rows=True)

    def batch_rows(self, columns: int) -> int:
        return min(max(64, self.batch_cells // max(columns, 1)), 100_000)

    @property
    def has_header(self) -> bool:
        return self.header and not self.names

    @cached_property
    def notation(self) -> Notation:
        missing = frozenset(map(label_key, listed(self.missing)))
        return Notation(
            self.decimal, self.day_first, missing=missing, zone=self.zone, first_year=self.first_year
        )


def listed(names: str | Iterable[str] | None) -> list[str]:
    """Names from a list, or from one text that separates them by commas."""
    if isinstance(names, str):
        return [name.strip() for name in names.split(",") if name.strip()]
    return [] if names is None else [str(name) for name in names]


SCORING = ReadOptions().for_scoring()
