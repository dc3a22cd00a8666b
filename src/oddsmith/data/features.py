"""What every learner is given: a table's columns as arrays, before any choice of basis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from oddsmith.arrays import Floats, Ints

UNSEEN = -1  # the code of a category that the training rows did not have


@dataclass(frozen=True)
class Schema:
    """The names of the features, in the order of their arrays."""

    numbers: Sequence[str] = ()
    units: Sequence[str] = ()  # of each number, where one is known: "days", "kg"
    categories: Sequence[str] = ()
    levels: Sequence[Sequence[str]] = ()  # of each category, in the order of their codes; "" is an empty cell
    sparse: Sequence[tuple[str, str]] = ()  # the column that each came from, and its word or index
    sources: Sequence[str] = ()  # the input column of each number, and then of each category
    dates: Sequence[str] = ()  # those of the numbers that are days since 1970
    since: Mapping[str, str] = field(default_factory=dict)  # of each that is days after a date, that date

    def __post_init__(self) -> None:
        if not self.sources:
            object.__setattr__(self, "sources", [*self.numbers, *self.categories])


@dataclass(frozen=True, eq=False)
class Features:
    numbers: Floats  # (rows, numbers) in their own units, NaN where empty
    codes: Ints  # (rows, categories)
    sparse: Any  # a CSR matrix of word counts or other sparse values, or None
    schema: Schema

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: Any) -> "Features":
        sparse = None if self.sparse is None else self.sparse[rows]
        return replace(self, numbers=self.numbers[rows], codes=self.codes[rows], sparse=sparse)
