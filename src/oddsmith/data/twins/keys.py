"""Sets of columns in which rows are equal far more often than chance allows: a person's age and height, say,
or all the columns of a copied row but one.

A *key* is such a set. It is grown from one column, each time by the column in which the rows that are equal
so far agree most, as a blocking key is in record linkage.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.data.twins.columns import Column, cells_of
from oddsmith.data.twins.groups import MATERIAL, Groups, largest_group

BEYOND_CHANCE = 3.0  # times as many twins as chance would give

_TRIED, _STARTS = 8, 2
_TOLERANCE = 0.75  # of the gain: groups that are too wide cost less than groups that leak
_LARGE = 10  # twins a row; without the discount, the 200 situations of a survey pass for people
_FINE = 0.03  # the chance of being equal, below which a column may name a person
_SAMPLE, _PAIRS = 4000, 256


@dataclass(frozen=True, eq=False)
class Key:
    columns: list[Column]
    groups: Groups


def find_key(columns: list[Column], residuals: Floats) -> Key | None:
    """Of the keys that predict the residuals, the one furthest beyond chance, if any is."""
    if len(columns := [column for column in columns if column.chance > 0]) < 2:
        return None
    keys = (Key(some, Groups.of(hashed(some))) for some in _candidates(columns, residuals))
    lifts = {key: lift(key) for key in keys if key.groups.gain(residuals) > MATERIAL}
    best = max(lifts, key=lifts.__getitem__, default=None)
    return _loosened(best, residuals) if best and lifts[best] >= BEYOND_CHANCE else None


def _candidates(columns: list[Column], residuals: Floats) -> Iterator[list[Column]]:
    """From each promising start, the key that best predicts the residuals and the one least due to chance."""
    random, cells = np.random.default_rng(0), cells_of(columns)
    chance = np.array([column.chance for column in columns])

    def agreement(groups: Groups) -> Floats:
        first, second = groups.pairs(_PAIRS, random)
        return (cells[first] == cells[second]).mean(axis=0)

    starts = {i: Groups.of(columns[i].codes) for i in np.argsort(chance, kind="stable")[:_TRIED].tolist()}
    promise = {i: _promise(agreement(groups), chance, i, len(groups.rows)) for i, groups in starts.items()}
    for _ in range(min(_STARTS, len(starts))):
        del promise[start := max(promise, key=promise.__getitem__)]
        used, groups, chain = [start], _some(starts[start], random), []
        material = MATERIAL * len(groups.rows) / len(starts[start].rows)
        while len(groups.rows) > max(2 * material * len(cells), 10):
            shares = agreement(groups)
            kappa = (shares - chance) / (1.02 - chance)  # Cohen's, damped for a nearly constant column
            shares[used] = 0
            if not shares.any():
                break
            best = int(np.argmax(np.where(shares > 0, kappa, -np.inf)))
            added = [best, *(i for i in np.flatnonzero(shares > 0.98).tolist() if i != best)]
            used += added
            groups = groups.split(hashed([columns[i] for i in added], groups.rows))
            chain.append(Key([columns[i] for i in used], groups))
        gains = {key: key.groups.gain(residuals) for key in chain}
        if chain := [key for key in chain if gains[key] > material / 2]:
            telling, surprising = max(chain, key=gains.__getitem__), max(chain, key=_surprise)
            yield from (key.columns for key in dict.fromkeys([telling, surprising]))
        # The columns that came first would lead to the same key again.
        promise = {i: worth * (used.index(i) if i in used else len(used)) for i, worth in promise.items()}


def _some(groups: Groups, random: np.random.Generator) -> Groups:
    """A sample of whole groups, which keeps each row's twins as a sample of rows would not."""
    order = random.permutation(len(groups.sizes))
    order = order[np.argsort(groups.sizes[order] > _SAMPLE, kind="stable")]
    kept = np.empty(len(order), bool)
    kept[order] = np.cumsum(groups.sizes[order]) - groups.sizes[order] < _SAMPLE
    return groups.only(kept)


def _promise(shares: Floats, chance: Floats, start: int, rows: int) -> float:
    """How far the other columns agree beyond chance, as a sum of log likelihood ratios."""
    ratios = shares * np.log(np.maximum(shares / chance, 1)) - np.maximum(shares - chance, 0)
    return float(np.delete(ratios, start).sum() * min(rows, _PAIRS))


def _surprise(key: Key) -> float:
    """It rises with each column whose agreement is nearer to certain than to chance, on a log scale."""
    pairs = key.groups.sizes @ (key.groups.sizes - 1.0)
    return 2 * np.log(pairs) - sum(np.log(column.chance) for column in key.columns)


def hashed(columns: list[Column], rows: Ints | slice = slice(None)) -> Ints:
    """One number for each row's values, by universal hashing."""
    total = np.zeros(1, np.int64)
    for column in columns:
        total = (total + column.codes[rows]) * np.int64(-0x61C8864680B583EB)
        total ^= total >> 29
    return total


def lift(key: Key) -> float:
    """How many times more twins there are than if one half of the key were independent of the other.

    In a coarse table, any half of one row goes with the other half of another. A person's halves go only with
    each other. Large groups are discounted, since they are as often situations that recur.
    """
    rows = len(key.columns[0].codes)
    sizes = key.groups.size_of_each(rows)
    counted, least = sizes <= largest_group(rows), np.inf
    twins = sizes[counted] - 1.0
    discounted = twins.sum() / np.sqrt(1 + twins.sum() / max(np.count_nonzero(twins), 1) / _LARGE)
    for halves in _halves(key.columns):
        one, two = (Groups.of(hashed(half)).size_of_each(rows)[counted] - 1.0 for half in halves)
        if (least := min(least, discounted / (1 + (one * two).sum() / rows))) < BEYOND_CHANCE:
            break
    return float(least)


def _halves(columns: list[Column]) -> Iterator[tuple[list[Column], list[Column]]]:
    """Two even cuts that part no columns which say the same thing, in the order of Prim's spanning tree."""
    related = _relatedness(columns)
    order, links, nearest = [0], [], related[0].copy()
    while len(order) < len(columns):
        nearest[order] = -1
        order.append(int(np.argmax(nearest)))
        links.append(nearest[order[-1]])
        nearest = np.maximum(nearest, related[order[-1]])
    columns = [columns[i] for i in order]
    chance = np.array([column.chance for column in columns])
    # A coarse column that restates another adds nothing. Fine ones restate each other by naming one person.
    information = np.cumsum(-np.log(chance) * np.where(chance > _FINE, 1 - np.array([0, *links]), 1))
    unevenness = np.abs(information[:-1] / information[-1] - 0.5)
    even = np.flatnonzero(unevenness <= max(0.25, unevenness.min() + 0.05))
    for cut in even[np.argsort(np.array(links)[even], kind="stable")[:2]] + 1:
        yield columns[:cut], columns[cut:]


def _relatedness(columns: list[Column]) -> Floats:
    """How being equal in one column goes with being equal in another. One for indicators of one category."""
    rows = np.random.default_rng(0).integers(len(columns[0].codes), size=2000)
    cells = np.array([column.codes[rows] for column in columns])
    equal = (cells[:, 1:] == cells[:, :-1]).astype(np.float64)
    covariance = equal @ equal.T - np.outer(equal.sum(axis=1), equal.mean(axis=1))
    spread = np.sqrt(np.diag(covariance) + 1)
    marked = (cells != np.array([[column.sizes.argmax()] for column in columns])).astype(np.float64)
    return np.where(marked @ marked.T == 0, 1.0, np.abs(covariance) / np.outer(spread, spread))


def _loosened(key: Key, residuals: Floats) -> Key:
    """Without the columns that only split true twins: one with its synonyms, or the last few to be added."""
    grown, related, rows = key.columns, _relatedness(key.columns), residuals.shape[1]
    each = {column: hashed([column]) * (2 * column.checksum + 1) for column in grown}
    enough = _TOLERANCE * key.groups.gain(residuals)
    for place in reversed(range(len(grown))):
        synonyms = [one for one, link in zip(grown, related[place], strict=True) if link > 0.9]
        for dropped in (grown[place:], [grown[place], *synonyms]):
            if 2 <= len(some := [one for one in key.columns if one not in dropped]) < len(key.columns):
                wider = Key(some, Groups.of(np.sum([each[column] for column in some], axis=0)))
                # Chance joins a few groups. A column that varies within a person splits most of them.
                split = (key.groups.size_of_each(rows) < wider.groups.size_of_each(rows))[wider.groups.rows]
                gain = wider.groups.gain(residuals) if split.mean() > 1 / 3 else 0
                if gain > enough and lift(wider) >= BEYOND_CHANCE:
                    key, enough = wider, max(enough, _TOLERANCE * gain)
    return key
