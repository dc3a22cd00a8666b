"""Inputs from which a protected column can be told, so that leaving it out does not hide it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from oddsmith.arrays import Floats, Ints
from oddsmith.data.features import Features
from oddsmith.errors import InputError
from oddsmith.tables.table import Table

STRONG = 0.3  # a medium correlation (Cohen 1988)
FALSE_ALARMS = 0.01  # the chance of naming any input that has nothing to do with a protected column
BINS, MOST_GROUPS, FEWEST_MEMBERS, MOST_ROWS = 10, 20, 20, 20_000


@dataclass(frozen=True)
class StandIn:
    protected: str
    column: str
    correlation: float  # with the group that the input tells best, or with a measurement's rank


@dataclass(frozen=True)
class StandIns:
    protected: list[str]
    found: list[StandIn]  # the strongest first


def find_stand_ins(features: Features, table: Table, protected: list[str]) -> StandIns:
    """By the correlation ratio of each input's levels or tenths, less what chance gives (Kelley 1935).

    `features` are those of the rows of `table`, which has the `protected` columns too.
    """
    rows = np.random.default_rng(0).permutation(len(features))[:MOST_ROWS]
    features, found = features[rows], dict[tuple[str, str], float]()
    targets = {name: _targets(table.only([name]).take(rows), name) for name in protected}
    tests = len(features.schema.sources) * sum(map(len, targets.values()))
    for column, cells in zip(features.schema.sources, _cells(features), strict=True):
        sizes = np.bincount(cells)
        between, within = len(sizes) - 1, len(cells) - len(sizes)
        for name, own in targets.items() if between and within else ():
            for target in own:
                explained = min(float(np.bincount(cells, target) ** 2 @ (1 / sizes)), 1 - 1e-12)
                strength = max(explained - (1 - explained) * between / within, 0) ** 0.5
                chance = fdtrc(between, within, explained / between / ((1 - explained) / within))
                if strength >= STRONG and chance * tests < FALSE_ALARMS:
                    found[name, column] = max(strength, found.get((name, column), 0))
    strongest = sorted(found, key=found.__getitem__, reverse=True)
    return StandIns(list(protected), [StandIn(*pair, found[pair]) for pair in strongest])


def _targets(table: Table, name: str) -> list[Floats]:
    """Whether a row is in each large group, and a measurement's rank: centred, with a sum of squares of 1."""
    sizes = np.bincount(codes := table.levels(name)[1])
    groups = np.argsort(-sizes, kind="stable")[:MOST_GROUPS]
    targets = [1.0 * (codes == group) for group in groups if sizes[group] >= FEWEST_MEMBERS]
    with suppress(InputError):
        values = table.numbers(name, allow_empty=True)
        _, codes, sizes = np.unique(values, return_inverse=True, return_counts=True)
        targets.append(np.where(np.isnan(values), len(values) / 2, (np.cumsum(sizes) - sizes / 2)[codes]))
    return [(one - one.mean()) / (one.std() * len(one) ** 0.5) for one in targets if one.std() > 0]


def _cells(features: Features) -> Iterator[Ints]:
    """Of each number and category, numbered from zero. An empty number is a cell of its own."""
    for values in features.numbers.T:
        ordered = np.sort(values)
        edges = np.append(ordered[np.arange(1, BINS) * len(values) // BINS], np.inf)
        cells = np.searchsorted(edges := np.sort(edges), values) + np.searchsorted(edges, values, "right")
        yield np.unique(cells, return_inverse=True)[1]
    for codes in features.codes.T:
        yield np.unique(codes, return_inverse=True)[1]
