"""Sets of columns in which rows are equal far more often than chance allows: a person's age and height, say,
or all the columns of a copied row but one.

A *key* is such a set. It is grown from one column, each time by the column in which the rows that are equal
so far agree most, as a blocking key is in record linkage.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.data.twins.agreement import MATERIAL, Groups, largest_group
from oddsmith.data.twins.columns import Column

BEYOND_CHANCE = 3.0  # times as many twins as chance would give

_STARTS = 2
_PAIRS = 500


@dataclass(frozen=True, eq=False)
class Key:
    columns: list[Column]
    groups: Groups


def best_key(columns: list[Column], residuals: Floats) -> Key | None:
    """Of the keys that chance does not explain, the one that best predicts the residuals."""
    gains = {key: key.groups.gain(residuals) for key in _candidates(columns, residuals)}
    keys = sorted((key for key in gains if gains[key] > MATERIAL), key=lambda key: -gains[key])
    return next((_loosened(key, residuals) for key in keys if is_beyond_chance(key)), None)


def _candidates(columns: list[Column], residuals: Floats) -> Iterator[Key]:
    """From each promising start, the key that best predicts the residuals and the one least due to chance."""
    random = np.random.default_rng(0)
    columns = [column for column in columns if column.chance > 0]
    if not columns:
        return
    cells = np.stack([column.codes.astype(np.int32) for column in columns], axis=1)
    chance = np.array([column.chance for column in columns])

    def agreement(groups: Groups) -> Floats:
        first, second = groups.pairs(_PAIRS, random)
        return (cells[first] == cells[second]).mean(axis=0)

    starts = {i: Groups.of(columns[i].codes) for i in np.argsort(chance, kind="stable")[:8].tolist()}
    promise = {i: _promise(agreement(groups), chance, i, len(groups.rows)) for i, groups in starts.items()}
    for start in sorted(starts, key=lambda i: -promise[i])[:_STARTS]:
        used, groups, chain = [start], starts[start], []
        while len(groups.sizes) >= 5:
            chain.append(Key([columns[i] for i in used], groups))
            shares = agreement(groups)
            kappa = (shares - chance) / (1.02 - chance)  # Cohen's, damped for a nearly constant column
            kappa[used], shares[used] = -np.inf, 0
            if not shares.any():
                break
            best = int(np.argmax(np.where(shares > 0, kappa, -np.inf)))
            added = [best, *(i for i in np.flatnonzero(shares > 0.995).tolist() if i != best)]
            used += added
            groups = groups.split(hashed([columns[i] for i in added], groups.rows))
        if chain:
            yield from {
                max(chain, key=lambda key: key.groups.gain(residuals)): 0,
                max(chain, key=_surprise): 0,
            }


def _promise(shares: Floats, chance: Floats, start: int, rows: int) -> float:
    """How far the other columns agree beyond chance, as a sum of log likelihood ratios."""
    ratios = shares * np.log(np.maximum(shares / chance, 1)) - np.maximum(shares - chance, 0)
    return float(np.delete(ratios, start).sum() * min(rows, _PAIRS))


def _surprise(key: Key) -> float:
    """It rises with each column whose agreement is nearer to certain than to chance, on a log scale."""
    pairs = float(key.groups.sizes @ (key.groups.sizes - 1.0))
    return 2 * np.log(pairs) - sum(np.log(column.chance) for column in key.columns)


def hashed(columns: list[Column], rows: Ints | slice = slice(None)) -> Ints:
    """One number for each row's values, by universal hashing."""
    total = np.zeros(1, np.int64)
    for column in columns:
        total = (total + column.codes[rows]) * np.int64(-0x61C8864680B583EB)
        total ^= total >> 29
    return total


def is_beyond_chance(key: Key) -> bool:
    """Whether there are many more twins than if one part of the key were independent of the other.

    In a coarse table, any half of one row goes with the other half of another. A person's halves go only with
    each other. Several cuts are tried, since one may fall between two columns that say the same thing.
    """
    if len(key.columns) == 1:
        return False
    rows = len(key.columns[0].codes)
    sizes = key.groups.size_of_each(rows)
    counted = sizes <= largest_group(rows)
    information = np.cumsum([-np.log(column.chance) for column in key.columns])
    cuts = {
        int(np.argmin(abs(information[:-1] / information[-1] - share))) + 1 for share in (0.35, 0.5, 0.65)
    }
    for cut in sorted(cuts):
        one, two = (
            Groups.of(hashed(part)).size_of_each(rows)[counted] - 1.0
            for part in (key.columns[:cut], key.columns[cut:])
        )
        if (sizes[counted] - 1).sum() <= BEYOND_CHANCE * (one * two).sum() / rows:
            return False
    return True


def _loosened(key: Key, residuals: Floats) -> Key:
    """Without the columns that only split true twins, such as one in which they agreed by luck."""
    each = {column: hashed([column]) * (2 * column.checksum + 1) for column in key.columns}
    total, gain = sum(each.values()), key.groups.gain(residuals)
    for column in key.columns[::-1]:
        if len(key.columns) > 2:
            wider = Key([one for one in key.columns if one is not column], Groups.of(total - each[column]))
            if (more := wider.groups.gain(residuals)) > 1.02 * gain and is_beyond_chance(wider):
                key, total, gain = wider, total - each[column], more
    return key
