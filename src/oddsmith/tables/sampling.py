"""A bounded random sample of a large table, in two passes: one counts the outcomes, and one draws."""

import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.data.labels import MAX_CLASSES
from oddsmith.errors import InputError
from oddsmith.tables.cells import label_key
from oddsmith.tables.reading import joined
from oddsmith.tables.source import Only, Source
from oddsmith.tables.table import Table

FEWEST_OF_A_CLASS, PLENTY_OF_A_CLASS = 30, 20_000

Sieve = Callable[[Table], Table]  # checks a batch, and gives those of its rows that count


@dataclass(frozen=True, eq=False)
class Drawn:
    """A rare outcome is drawn more often. `factors` then weigh the rows back, the least of them being 1."""

    table: Table
    population: int
    factors: Floats | None = None

    @property
    def whole(self) -> bool:
        return len(self.table) == self.population

    def __str__(self) -> str:
        rare = "" if self.factors is None else ", with rare outcomes drawn more often and weighted back"
        return f"a random sample of {len(self.table):,} of the {self.population:,} rows{rare}"


def count_outcomes(
    source: Source, target: str, sieve: Sieve = lambda table: table, only: Only = ()
) -> Counter[str]:
    """The rows of each label. `only` has the columns that `sieve` reads."""

    def counted(table: Table) -> tuple[Counter[str]]:
        keys, codes = _outcomes(sieve(table), target)
        return (_few(Counter(dict(zip(keys, np.bincount(codes).tolist(), strict=True))), target),)

    counts = _few(source.tables(None if only is None else [target, *only]).total(counted)[0], target)
    if not counts:
        raise InputError(f"No row of {source.name} has any weight. Check the column of weights.")
    return counts


def draw(
    source: Source, target: str, counts: Counter[str], size: int, seed: int, sieve: Sieve, only: Only = None
) -> Drawn:
    """About `size` rows, in their order. The same ones, however the table is cut into batches."""
    quota = np.clip(size / (10 * max(len(counts) - 1, 1)), FEWEST_OF_A_CLASS, PLENTY_OF_A_CLASS)
    rates = {key: min(1.0, max(size / counts.total(), quota / count)) for key, count in counts.items()}

    def rates_of(table: Table) -> Floats:
        keys, codes = _outcomes(table, target)
        return np.array([rates[key] for key in keys])[codes]

    def drawn(table: Table) -> tuple[list[Table]]:
        table = sieve(table)
        return ([table.take(np.flatnonzero(_luck(table, seed) < rates_of(table)))],)

    table = stacked(source.tables(only).total(drawn)[0], source.name)
    alike = len(set(rates.values())) == 1
    return Drawn(table, counts.total(), None if alike else max(rates.values()) / rates_of(table))


def stacked(parts: list[Table], name: str) -> Table:
    """Rows from many batches as one table, whose messages still say where each row came from."""
    origins = [
        np.full(len(part), part.source, object) if part.origins is None else part.origins for part in parts
    ]
    places = np.concatenate([_places(part) for part in parts])
    return replace(joined(parts, name), first_row=1, taken=places, origins=np.concatenate(origins))


def _places(table: Table) -> Ints:
    return table.first_row - 1 + (np.arange(len(table)) if table.taken is None else table.taken)


def _luck(table: Table, seed: int) -> Floats:
    """A uniform number for each row, which depends on its file and its place there alone."""
    if not len(places := _places(table)):
        return np.empty(0)
    bits = np.random.PCG64([seed, zlib.crc32(Path(table.source).name.encode(errors="replace"))])
    return np.random.Generator(bits.advance(int(places[0]))).random(places[-1] - places[0] + 1)[
        places - places[0]
    ]


def _outcomes(table: Table, target: str) -> tuple[list[str], Ints]:
    labels, codes = table.levels(target)
    if "" in labels:
        table.labels(target)  # which says where
    _few(labels, target)
    return list(map(label_key, labels)), codes


def _few(labels: Any, target: str) -> Any:
    if len(labels) > MAX_CLASSES:
        raise InputError(
            f"Column {target!r} has over {MAX_CLASSES:,} different values. Name a column of outcomes."
        )
    return labels
