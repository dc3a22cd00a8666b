"""What trees split on: numbers and pairs of them, indicators of levels, words, and statistics of levels."""

from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.data.features import Features
from oddsmith.data.ranges import FEWEST_ROWS
from oddsmith.learners.base import Task
from oddsmith.learners.basis import MOST_INDICATORS, Basis, Count
from oddsmith.learners.level_statistics import LevelStatistics
from oddsmith.learners.trees.pairs import NumberPair

# Of a category whose levels get an indicator each. Half loses 1.7%, and double gains 0.1% (`ablations`).
MOST_LEVELS = 6


class TreeInputs(msgspec.Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    """As a scoring step, it gives these side by side and in this order. An empty number stays NaN."""

    numbers: list[Count]
    levels: list[tuple[Count, Count]]  # a category and one of its codes
    sparse: list[Count]
    statistics: LevelStatistics | None = None
    pairs: list[NumberPair] = []

    @cached_property
    def width(self) -> int:
        own = len(self.numbers) + len(self.levels) + len(self.sparse) + len(self.pairs)
        return own + (self.statistics.width if self.statistics else 0)

    @cached_property
    def _places(self) -> tuple[Ints, ...]:
        return np.array(self.numbers, np.intp), *np.array(self.levels, np.intp).reshape(-1, 2).T.copy()

    def __call__(self, features: Features, statistics: Floats | None = None) -> Floats:
        """`statistics` takes the place of the saved ones, for the rows that they were learnt from."""
        numbers, categories, codes = self._places
        parts = [features.numbers.take(numbers, axis=1), features.codes.take(categories, axis=1) == codes]
        if self.sparse:
            parts.append(features.sparse[:, self.sparse].toarray())
        if self.statistics:
            parts.append(self.statistics(features) if statistics is None else statistics)
        parts += [pair(features.numbers)[:, None] for pair in self.pairs]
        return np.concatenate(parts, axis=1, out=np.empty((len(features), self.width)))

    def only(self, used: Ints) -> tuple["TreeInputs", Ints]:
        """Without what no tree needs, and the inputs that are left. A table of statistics stays whole."""
        tables = self.statistics.tables if self.statistics else []
        sizes = [1] * (len(self.numbers) + len(self.levels) + len(self.sparse))
        sizes += [len(one.values) for one in tables] + [1] * len(self.pairs)
        part = np.repeat(np.arange(len(sizes)), sizes)
        needed = iter(np.isin(np.arange(len(sizes)), part[used]).tolist())

        def kept(items: list[Any]) -> list[Any]:
            return [one for one in items if next(needed)]

        numbers, levels, sparse = kept(self.numbers), kept(self.levels), kept(self.sparse)
        tables, pairs = kept(tables), kept(self.pairs)
        statistics = LevelStatistics(self.statistics.columns, tables) if self.statistics and tables else None
        return TreeInputs(numbers, levels, sparse, statistics, pairs), np.flatnonzero(
            np.isin(part, part[used])
        )

    def suits(self, basis: Basis) -> bool:
        return (
            max(self.numbers, default=-1) < len(basis.scalings)
            and all(one < len(basis.levels) and code < basis.levels[one] for one, code in self.levels)
            and max(self.sparse, default=-1) < len(basis.sparse_scales)
            and (self.statistics is None or self.statistics.suits(basis))
            and all(pair.suits(basis) for pair in self.pairs)
        )


def plain_inputs(task: Task) -> TreeInputs:
    """All but statistics and pairs, in the order of their names, so that the table's own changes nothing."""
    features, schema, levels = task.data.features, task.data.features.schema, []
    for category in np.argsort(schema.categories).tolist():
        counts = np.bincount(features.codes[:, category] + 1, minlength=2)[1:]  # past an unseen level's code
        common = np.argsort(-counts, kind="stable")[
            : 1 if len(counts) == 2 else MOST_LEVELS * (len(counts) <= MOST_LEVELS)
        ]
        levels += [(category, code) for code in common.tolist() if counts[code] >= FEWEST_ROWS]
    sparse = []
    if features.sparse is not None:
        counts = np.bincount(features.sparse.indices)
        sparse = np.argsort(-counts, kind="stable")[
            : min(MOST_INDICATORS, (counts >= FEWEST_ROWS).sum())
        ].tolist()
    return TreeInputs(sorted(task.leading_numbers.tolist(), key=schema.numbers.__getitem__), levels, sparse)
