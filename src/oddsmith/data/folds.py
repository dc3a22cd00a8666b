"""Folds for cross-validation that do not leak: stratified, keeping groups whole, or forward in time."""

from typing import Any

import numpy as np

from oddsmith.arrays import Folds, Ints
from oddsmith.errors import InputError


def make_folds(labels: Ints, count: int = 5, *, groups: Any = None, time: Any = None, seed: int = 0) -> Folds:
    """At most `count` folds. With `time`, each is trained on earlier rows only, and the first rows are
    never tested. Otherwise every row is tested once, and classes are spread as evenly as groups allow.

    Given both, a fold trains on the earlier rows of other groups. Early folds that this robs of most
    of their rows are left out. Where the same groups run through all periods it would rob most folds, and
    the groups alone make the folds.
    """
    if time is not None:
        period = periods_of(np.asarray(time), count + 1)
        folds: Folds = [
            (np.flatnonzero(period < k), np.flatnonzero(period == k)) for k in np.unique(period)[1:]
        ]
        if groups is None:
            return folds
        groups = np.asarray(groups)
        apart: Folds = []
        for train, test in reversed(folds):
            kept = train[~np.isin(groups[train], groups[test])]
            if 2 * len(kept) < len(train):
                break
            apart.insert(0, (kept, test))
        if 2 * len(apart) > len(folds):
            return apart
    random = np.random.default_rng(seed)
    if groups is None:
        fold = _deal(np.asarray(labels), count, random)
    else:
        _, group = np.unique(np.asarray(groups), return_inverse=True)
        fold = _deal(_rarest_label(np.asarray(labels), group), count, random, np.bincount(group))[group]
    used = np.flatnonzero(np.bincount(fold))
    if len(used) < 2:
        raise InputError(f"Holding rows out needs two {'rows' if groups is None else 'groups'} at least.")
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in used]


def _deal(labels: Ints, count: int, random: np.random.Generator, sizes: Ints | None = None) -> Ints:
    """Deal shuffled items to the folds like cards, one class after another and the largest first."""
    order = random.permutation(len(labels))
    keys = [labels[order]] if sizes is None else [-sizes[order], labels[order]]
    fold = np.empty(len(labels), np.intp)
    fold[order[np.lexsort(keys)]] = np.arange(len(labels)) % count
    return fold


def _rarest_label(labels: Ints, group: Ints) -> Ints:
    """For each group, the rank by rarity of the rarest class in it."""
    rank = np.argsort(np.argsort(np.bincount(labels)))
    rarest = np.full(group.max() + 1, len(rank))
    np.minimum.at(rarest, group, rank[labels])
    return rarest


def periods_of(time: np.ndarray, count: int) -> Ints:
    """Consecutive periods with about as many rows each. Rows at one moment stay together."""
    moments, moment, rows = np.unique(time, return_inverse=True, return_counts=True)
    if len(moments) < 2:
        raise InputError(
            "Every row has the same time, so none can be held out as later. Drop the time option."
        )
    period = ((np.cumsum(rows) - rows / 2) * count // len(time)).astype(np.intp)
    return period[moment]
