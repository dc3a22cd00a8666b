"""Where a table starts beneath its title, and what its columns are called."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import count, pairwise
from typing import NamedTuple

from oddsmith.errors import InputError
from oddsmith.tables.cells import Notation, name_key, parse_number, tidy
from oddsmith.tables.options import MAX_COLUMNS, ReadOptions

_TITLE_ROWS = 30  # the furthest down that a header is looked for
_IF_HEADLESS = "If the file has no header, use --no-header or --names."

Rows = Sequence[Sequence[str]]


class Header(NamedTuple):
    names: list[str]  # all different
    repeats: dict[str, str]  # of each name that was made different, the name that the column came with


def header_with(rows: Rows, wanted: Sequence[str]) -> int | None:
    """The first row that has all the `wanted` names."""
    keys = set(map(name_key, wanted))
    places = (place for place, row in enumerate(rows[:_TITLE_ROWS]) if keys <= set(map(name_key, row)))
    return next(places, None) if keys else None


def table_start(rows: Rows, options: ReadOptions, wanted: Sequence[str]) -> int:
    """The place of the header, or of the first row if there is no header. Titles fill few of their cells."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows[:_TITLE_ROWS]]
    if not options.has_header or options.skip:
        return next((place for place, cells in enumerate(filled) if cells), 0)
    most = max(filled, default=0)
    named = header_with(rows[: filled.index(most) + 2], wanted) if most else 0
    followed = zip(filled, [*filled[1:], 0], strict=False)
    full = (
        place
        for place, (cells, below) in enumerate(followed)
        if cells == most or (below and 2 * cells > most)
    )
    return next(full) if named is None else named


@lru_cache(maxsize=8)
def numbered(width: int) -> tuple[str, ...]:
    return tuple(f"column{place}" for place in range(1, width + 1))


def check_width(width: int, source: str) -> None:
    if width > MAX_COLUMNS:
        raise InputError(
            f"There are {width:,} columns in {source}, and the limit is {MAX_COLUMNS:,}. "
            "Use an svmlight file or a sparse matrix for data this wide."
        )


def column_names(first_row: Sequence[str], options: ReadOptions, source: str) -> Header:
    check_width(len(first_row), source)
    names = list(numbered(len(first_row)))
    if options.names and len(options.names) != len(names):
        raise InputError(f"{source} has {len(names)} columns, but --names gives {len(options.names)}.")
    if options.has_header and _is_data(first_row):
        raise InputError(
            f"The header of {source} is all numbers. {_IF_HEADLESS} Otherwise rename one column."
        )
    if options.names or options.header:
        names = [tidy(cell) or name for cell, name in zip(options.names or first_row, names, strict=True)]
    header = told_apart(names)
    if options.has_header and (number := next(filter(is_number, header.repeats.values()), None)):
        raise InputError(f"The header of {source} has {number} twice. {_IF_HEADLESS} Otherwise rename one.")
    return header


def told_apart(names: Sequence[str]) -> Header:
    """A second column called age becomes age.1, as it does in pandas and R."""
    taken = set(names)
    if len(taken) == len(names):
        return Header(list(names), {})
    header, numbers = Header([], {}), dict[str, Iterator[int]]()
    for name in names:
        own = name
        while name in numbers and own in taken:
            own = f"{name}.{next(numbers[name])}"
        if own != name:
            header.repeats[own] = name
        numbers.setdefault(name, count(1))
        taken.add(own)
        header.names.append(own)
    return header


def number_in(cell: str) -> float | None:
    """The finite number that a cell is, with either decimal mark."""
    readings = (parse_number(cell, Notation(mark)) for mark in ".,")
    return next((value for value in readings if value is not None and math.isfinite(value)), None)


def is_number(cell: str) -> bool:
    return number_in(cell) is not None


def _is_data(row: Sequence[str]) -> bool:
    """Numbers, other than those of a program that counted its columns."""
    if not all(map(is_number, row)):
        return False
    return any(right - left != 1 for left, right in pairwise(number_in(cell) or 0 for cell in row))
