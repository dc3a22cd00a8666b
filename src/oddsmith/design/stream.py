"""Items too many to hold at once, read afresh in each pass."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import count, islice
from typing import Any, Protocol

from oddsmith.design.base import Sums, add_up
from oddsmith.progress import announce
from oddsmith.threads import parallel_map, thread_count

Part = Callable[[], Iterable[Any]]  # reads a run of items, such as the batches of one file


class Items(Protocol):
    """Batches of rows, in order. Wherever they are, functions go to them and only results come back."""

    def each(self, function: Callable[[Any], Any]) -> Iterator[Any]: ...

    def total(self, function: Callable[[Any], Sums]) -> Sums: ...

    def mapped(self, transform: Callable[[Any], Any]) -> "Items":
        """The items as `transform` makes them, kept from pass to pass where there is room."""


@dataclass(frozen=True)
class Stream:
    """This thread reads a few items, and the pool works on them. So Ctrl-C never waits for a whole part."""

    parts: Sequence[Part]
    at_once: int = 8  # the most items in memory
    transform: Callable[[Any], Any] = lambda item: item
    passes: Iterator[int] = field(default_factory=lambda: count(1))

    def each(self, function: Callable[[Any], Any]) -> Iterator[Any]:
        number, rows = next(self.passes), 0
        with closing(item for part in self.parts for item in part()) as items:
            while wave := list(islice(items, min(self.at_once, 4 * thread_count()))):
                announce(f"Pass {number} over the table: {(rows := rows + sum(map(len, wave))):,} rows")
                yield from parallel_map(lambda item: function(self.transform(item)), wave)
                del wave  # before the next one is read

    def total(self, function: Callable[[Any], Sums]) -> Sums:
        return add_up(self.each(function))

    def mapped(self, transform: Callable[[Any], Any]) -> "Stream":
        return replace(self, transform=lambda item: transform(self.transform(item)))
