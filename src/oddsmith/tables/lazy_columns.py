"""The columns of a table in memory, which become Arrow's only when they are asked for."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from types import NoneType
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

FEW_ROWS = 32  # up to which Python's own values are quicker than a call to Arrow

_TEXTS = {str, NoneType}
_TRUTHS = {bool, np.bool_, NoneType}
_NUMBERS = {float, int, NoneType, *(np.dtype(code).type for code in "bhilqBHILQfd")}
_EXACT = 2**53  # below which a whole number and its float are one value

Cells = Iterable[Sequence[Any]]  # of each column, as the frame or the list holds them


class PlainCells(NamedTuple):
    """Columns whose cells need no conversion, with None for an empty one."""

    numbers: dict[str, Sequence[float | bool | None]]
    texts: dict[str, Sequence[str | None]]


NO_CELLS = PlainCells({}, {})


class LazyColumns(Mapping[str, pa.Array]):
    """`column` converts the one at a place. `cells` is given for a few rows, which then seldom need that."""

    def __init__(
        self, names: Sequence[str], column: Callable[[int], pa.Array], cells: Callable[[], Cells] | None
    ) -> None:
        self._places = dict(zip(names, range(len(names)), strict=True))
        self._column, self._cells, self._converted = column, cells, dict[str, pa.Array]()

    def renamed(self, names: Sequence[str]) -> "LazyColumns":
        return LazyColumns(names, self._column, self._cells)

    @cached_property
    def plain(self) -> PlainCells:
        """Any other column, such as one of dates or of mixed types, is left for Arrow to convert."""
        if self._cells is None:
            return NO_CELLS
        numbers, texts = plain = PlainCells({}, {})
        for name, cells in zip(self._places, self._cells(), strict=True):
            kinds = set(map(type, cells))
            if kinds <= _NUMBERS:
                if not [cell for cell in cells if cell and (cell >= _EXACT or cell <= -_EXACT)]:
                    numbers[name] = [None if cell is None or cell != cell else float(cell) for cell in cells]
            elif kinds <= _TEXTS:
                texts[name] = cells
            elif kinds <= _TRUTHS:
                numbers[name] = [None if cell is None else bool(cell) for cell in cells]
            elif kinds - {float} <= _TEXTS and all(cell != cell for cell in cells if type(cell) is float):
                texts[name] = [cell if cell == cell else None for cell in cells]  # pandas has NaN for None
        return plain

    def __getitem__(self, name: str) -> pa.Array:
        if name not in self._converted:
            self._converted[name] = self._column(self._places[name])
        return self._converted[name]

    def __contains__(self, name: object) -> bool:
        return name in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)
