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
from oddsmith.data.sampling import draw_cases, sampling_rates
from oddsmith.errors import InputError
from oddsmith.tables.cells import label_key
from oddsmith.tables.reading import files_of, joined
from oddsmith.tables.source import Only, Source
from oddsmith.tables.table import Table

Sieve = Callable[[Table], Table]  # checks a batch, and gives those of its rows that count
Counts = Callable[[Table], Floats | None]  # how many cases each of a batch's rows is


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
    source: Source,
    target: str,
    sieve: Sieve = lambda table: table,
    only: Only = (),
    counts: Counts = lambda table: None,
) -> Counter[str]:
    """The cases of each label. `only` has the columns that `sieve` and `counts` read."""

    def counted(table: Table) -> tuple[Counter[str]]:
        keys, codes = _outcomes(table := sieve(table), target)
        return (
            _few(
                Counter(dict(zip(keys, np.bincount(codes, counts(table)).astype(int).tolist(), strict=True))),
                target,
            ),
        )

    cases = _few(source.tables(None if only is None else [target, *only]).total(counted)[0], target)
    if not cases:
        raise InputError(f"No row of {source.name} has any weight. Check the column of weights.")
    return cases


def draw(
    source: Source,
    target: str,
    cases: Counter[str],
    size: int,
    seed: int,
    sieve: Sieve,
    only: Only = None,
    counts: Counts = lambda table: None,
) -> Drawn:
    """About `size` cases, in their order and each as a row: `Dataset.sample`, a batch at a time."""
    rates = dict(zip(cases, sampling_rates(np.array(list(cases.values())), size).tolist(), strict=True))
    # Files are told apart by their place in the list, since partitions in different folders share names.
    files = (
        {str(file.absolute()): place for place, file in enumerate(files_of(source.data))}
        if source.in_files
        else {}
    )

    def drawn(table: Table) -> tuple[list[Table]]:
        part = files.get(
            str(Path(table.source).absolute()), zlib.crc32(table.source.encode(errors="replace"))
        )
        luck = [seed, part, table.first_row]
        keys, codes = _outcomes(table := sieve(table), target)
        return ([table.take(draw_cases(codes, counts(table), np.array([rates[key] for key in keys]), luck))],)

    table = stacked(source.tables(only).total(drawn)[0], source.name)
    keys, codes = _outcomes(table, target)
    factors = min(rates.values()) / np.array([rates[key] for key in keys])[codes]
    return Drawn(table, cases.total(), factors / factors.min() if len(set(rates.values())) > 1 else None)


def stacked(parts: list[Table], name: str) -> Table:
    """Rows from many batches as one table, whose messages still say where each row came from."""
    origins = [
        np.full(len(part), part.source, object) if part.origins is None else part.origins for part in parts
    ]
    places = np.concatenate([_places(part) for part in parts])
    return replace(joined(parts, name), first_row=1, taken=places, origins=np.concatenate(origins))


def _places(table: Table) -> Ints:
    return table.first_row - 1 + (np.arange(len(table)) if table.taken is None else table.taken)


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
