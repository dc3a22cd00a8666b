"""Two ways in which a table gives its answers away: copied rows, and a column that restates the outcome."""

from functools import reduce

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.data.features import Features

MANY_COPIES = 0.03  # as a share of the rows
COMMONPLACE = 0.05  # a pattern in this share of the rows is no copy: new rows will have it too
DECISIVE = 0.02  # the errors of a rule on one column, over those of always saying the commonest class
FEWEST_ROWS, MOST_ROWS = 50, 4000


def copies(features: Features, labels: Ints) -> Ints | None:
    """A group for each row and its copies, if far more rows are alike than their columns would explain."""
    count, random = len(labels), np.random.default_rng(0)
    keys = reduce(np.add, (_hashed(column, random) for column in _columns(features)))
    if count - 1 - np.count_nonzero(np.diff(np.sort(keys))) < MANY_COPIES * count:
        return None
    _, first, pattern, sizes = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    copied = (np.bincount(pattern, labels != labels[first][pattern]) == 0) & (sizes <= COMMONPLACE * count)
    shuffled = reduce(np.add, (random.permutation(_hashed(column, random)) for column in _columns(features)))
    by_chance = count - len(np.unique(shuffled))
    if (sizes[copied] - 1).sum() < max(MANY_COPIES * count, 4 * by_chance):
        return None
    return np.where(copied[pattern], first[pattern], np.arange(count))


def _columns(features: Features) -> list[Floats]:
    sparse = features.sparse
    words = [] if sparse is None else [sparse @ np.random.default_rng(0).random(sparse.shape[1])]
    return [*features.numbers.T, *features.codes.T, *words]


def _hashed(column: Floats, random: np.random.Generator) -> Ints:
    bits = (np.nan_to_num(column.astype(np.float64), nan=np.inf) + 0.0).view(np.uint64)
    for _ in range(2):
        bits = (bits ^ (bits >> 32)) * (random.integers(2**63, dtype=np.uint64) * 2 + 1)
    return bits


def giveaways(features: Features, labels: Ints) -> list[str]:
    """The columns that nearly decide the outcome by themselves."""
    if len(labels) < FEWEST_ROWS:
        return []
    rows = np.random.default_rng(0).permutation(len(labels))[:MOST_ROWS]
    features, labels, schema = features[rows], labels[rows], features.schema
    allowed = DECISIVE * (len(labels) - np.bincount(labels).max())
    return [
        name
        for name, column in zip([*schema.numbers, *schema.categories], _columns(features), strict=False)
        if _changes(column, labels) - int(labels.max()) < 2 * allowed
    ]


def _changes(column: Floats, labels: Ints) -> int:
    """How often the label changes along the sorted column. One stray row makes two changes."""
    return int(np.count_nonzero(np.diff(labels[np.argsort(column, kind="stable")])))
