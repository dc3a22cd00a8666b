"""Groups of rows that are alike beyond chance and agree in outcome: copies, and people with no identifier."""

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.data.twins.agreement import beats_strangers
from oddsmith.data.twins.columns import Column, cells_of, points_of
from oddsmith.data.twins.groups import MATERIAL, Groups, joined
from oddsmith.data.twins.keys import BEYOND_CHANCE, Key, find_key, hashed, lift
from oddsmith.data.twins.near import near_copies
from oddsmith.data.twins.result import NearCopies, SharedValues

_MOST_SUSPECTS = 10


def find_suspects(columns: list[Column], words: Floats, points: Floats, residuals: Floats) -> list[Key]:
    """The groupings that chance does not explain, each with any columns in which its rows are equal."""
    suspects = [key] if (key := find_key(columns, residuals)) else []
    if len(words):
        mixers = np.random.default_rng(0).integers(2**24, size=len(words)).astype(np.float64)
        texts = [Column.of_numbers("", mixers[half::2] @ words[half::2]) for half in (0, 1)]
        key = Key(texts, Groups.of(hashed(texts)))
        if key.groups.gain(residuals) > MATERIAL and lift(key) >= BEYOND_CHANCE:
            suspects.append(Key([], key.groups))
    if near := near_copies(points):
        suspects.append(Key([], near))
    return suspects


def confirmed(suspects: list[Key], labels: Ints, points: Floats, residuals: Floats) -> Ints | None:
    """A group for each row, from all the suspects whose outcomes agree. The most telling is tried first."""
    rows, group = len(labels), None
    for suspect in sorted(suspects, key=lambda one: -one.groups.gain(residuals))[:_MOST_SUSPECTS]:
        groups = suspect.groups.without_commonplace(rows)
        # A cluster that is much of its class is what the class looks like.
        groups = groups.only(groups.sizes <= np.bincount(labels)[labels[groups.rows[groups.starts]]] / 3)
        numbered = groups.numbered(rows)
        if group is not None and np.mean(group != group[numbered]) < MATERIAL / 2:
            continue  # it would join few rows that are not joined already
        if groups.gain(residuals) <= MATERIAL or not beats_strangers(groups, points, residuals):
            continue
        # Nor may the shared values be merely a smooth input, as a day's interest rate is.
        shared = suspect.columns
        if not shared or beats_strangers(groups, points_of(shared, np.empty((0, rows))), residuals):
            group = joined(group, numbered)
    return group


def described(group: Ints, columns: list[Column]) -> SharedValues | NearCopies:
    """Twins that are equal only in coarse columns were found by being near."""
    groups = Groups.of(group)
    counts, shared = (len(groups.rows), len(groups.sizes)), []
    if columns:
        cells, (first, second) = cells_of(columns), groups.pairs(1000, np.random.default_rng(0))
        shared = [columns[i] for i in np.flatnonzero((cells[first] == cells[second]).mean(axis=0) > 0.98)]
    if np.prod([column.chance for column in shared]) * len(groups.sizes) > 2:
        return NearCopies(*counts)
    return SharedValues(tuple(sorted(column.name for column in shared)), *counts)
