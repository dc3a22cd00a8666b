"""Where a table starts beneath its title, and what its columns are called."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from oddsmith.errors import InputError
from oddsmith.tables.cells import name_key, tidy
from oddsmith.tables.options import MAX_COLUMNS, ReadOptions

_TITLE_ROWS = 30  # the furthest down that a header is looked for
_NUMBER = re.compile(r"\s*[-+]?\d*\.?\d+(?:[eE][-+]?\d+)?\s*")
_IF_HEADLESS = "If the file has no header, use --no-header or --names."

Rows = Sequence[Sequence[str]]


def header_with(rows: Rows, wanted: Sequence[str]) -> int | None:
    """The first row that has all the `wanted` names."""
    keys = set(map(name_key, wanted))
    places = (place for place, row in enumerate(rows[:_TITLE_ROWS]) if keys <= set(map(name_key, row)))
    return next(places, None) if keys else None


def table_start(rows: Rows, options: ReadOptions, wanted: Sequence[str]) -> int:
    """The place of the header, or of the first row if there is no header. Titles fill few of their cells."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows[:_TITLE_ROWS]]
    if not options.has_header or options.skip:
        return next((place for place, count in enumerate(filled) if count), 0)
    most = max(filled, default=0)
    named = header_with(rows[: filled.index(most) + 2], wanted) if most else 0
    followed = zip(filled, [*filled[1:], 0], strict=False)
    full = (
        place
        for place, (count, below) in enumerate(followed)
        if count == most or (below and 2 * count > most)
    )
    return next(full) if named is None else named


@lru_cache(maxsize=8)
def numbered(count: int) -> tuple[str, ...]:
    return tuple(f"column{place}" for place in range(1, count + 1))


def check_width(count: int, source: str) -> None:
    if count > MAX_COLUMNS:
        raise InputError(
            f"There are {count:,} columns in {source}, and the limit is {MAX_COLUMNS:,}. "
            "Use an svmlight file or a sparse matrix for data this wide."
        )


def column_names(first_row: Sequence[str], options: ReadOptions, source: str) -> list[str]:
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
    places: dict[str, int] = {}
    for place, name in enumerate(names):
        if (other := places.setdefault(name_key(name), place)) != place:
            raise InputError(
                f"Columns {other + 1} and {place + 1} of {source} are named alike "
                f"({names[other][:60]!r} and {name[:60]!r}). Rename one. {_IF_HEADLESS}"
            )
    return names


def _is_data(row: Sequence[str]) -> bool:
    """Numbers, other than those of a program that counted its columns."""
    if not all(map(_NUMBER.fullmatch, row)):
        return False
    return any(float(right) - float(left) != 1 for left, right in pairwise(row))
