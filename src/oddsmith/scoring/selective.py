"""Operations of rules that may withhold a single answer: they abstain, or give a set of classes.

A threshold is a number, a list with one for each class, or a column (rows, 1).
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.data.subgroups import EMPTY
from oddsmith.decisions import Decisions
from oddsmith.tables import spellings
from oddsmith.tables.cells import label_key, spell

if TYPE_CHECKING:
    from oddsmith.tables.table import Table

OUT_OF_REACH = 2.0  # as a threshold, it says that no answer is certified


def groups_in(table: "Table", column: str) -> tuple[list[str], Ints]:
    """The column's groups, and each row's place among them. Letter case and spaces make no new group."""
    labels, codes = table.levels(table.find(column), spellings.of_categories)
    keys = [label_key(label or EMPTY) for label in labels]
    _, first, place = np.unique(keys, return_index=True, return_inverse=True)
    return [labels[one] or EMPTY for one in first], place[codes]


@dataclass(frozen=True)
class GroupThreshold:
    """From the table, the threshold of each row's group in `column`, or `otherwise` if it has none."""

    column: str
    thresholds: Mapping[str, float]
    otherwise: float

    def __call__(self, table: "Table") -> Floats:
        known = {label_key(name): threshold for name, threshold in self.thresholds.items()}
        names, codes = groups_in(table, self.column)
        return np.array([known.get(label_key(name), self.otherwise) for name in names])[codes, None]


@dataclass(frozen=True)
class FlagOrAbstain:
    """As `Flag`, with the third action where the threshold is `OUT_OF_REACH`."""

    actions: tuple[Any, ...]

    def __call__(self, prob: Floats, threshold: Any) -> Decisions:
        return Decisions(self.actions, np.where(threshold == OUT_OF_REACH, 2, prob[:, 1:] >= threshold)[:, 0])


@dataclass(frozen=True)
class LikeliestOrAbstain:
    """The likeliest class (of equals, the first) if it reaches the threshold, or else the last action."""

    actions: tuple[Any, ...]

    def __call__(self, prob: Floats, threshold: Any) -> Decisions:
        is_sure = (prob >= threshold).any(axis=1)
        return Decisions(self.actions, np.where(is_sure, prob.argmax(axis=1), len(self.actions) - 1))


@dataclass(frozen=True)
class PredictionSet:
    """The classes that reach the threshold, as one text such as "cat|dog"."""

    classes: tuple[Any, ...]

    def __call__(self, prob: Floats, threshold: Any) -> Decisions:
        kept = prob >= threshold
        packed = np.ascontiguousarray(np.packbits(kept, axis=1))  # so that a row is compared as one value
        rows = packed.view(np.dtype((np.void, packed.shape[1])))[:, 0]
        _, first, codes = np.unique(rows, return_index=True, return_inverse=True)
        return Decisions([self.text(kept[row]) for row in first] or [self.text([])], codes)

    def text(self, kept: Any) -> str:
        return "|".join(spell(self.classes[place]) for place in np.flatnonzero(kept)) or "(none)"
