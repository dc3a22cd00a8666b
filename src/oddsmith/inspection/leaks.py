"""A column that restates the outcome gives the answers away."""

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.data.features import Features

DECISIVE = 0.02  # the errors of a rule on one column, over those of always saying the commonest class
FEWEST_ROWS, MOST_ROWS = 50, 4000


def giveaways(features: Features, labels: Ints) -> list[str]:
    """The columns that nearly decide the outcome by themselves."""
    if len(labels) < FEWEST_ROWS:
        return []
    rows = np.random.default_rng(0).permutation(len(labels))[:MOST_ROWS]
    features, labels, schema = features[rows], labels[rows], features.schema
    allowed = DECISIVE * (len(labels) - np.bincount(labels).max())
    return [
        name
        for name, column in zip(
            [*schema.numbers, *schema.categories], [*features.numbers.T, *features.codes.T], strict=True
        )
        if _changes(column, labels) - int(labels.max()) < 2 * allowed
    ]


def _changes(column: Floats, labels: Ints) -> int:
    """How often the label changes along the sorted column. One stray row makes two changes."""
    return int(np.count_nonzero(np.diff(labels[np.argsort(column, kind="stable")])))
