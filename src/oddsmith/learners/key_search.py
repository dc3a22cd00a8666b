"""Which categories, and which pairs and triples of them, deserve statistics of their levels."""

from collections.abc import Iterable
from itertools import combinations

import numpy as np

from oddsmith.arrays import Floats, Ints, sigmoid
from oddsmith.data.dataset import Dataset
from oddsmith.data.features import Features
from oddsmith.data.ranges import FEWEST_ROWS
from oddsmith.design import ArrayDesign
from oddsmith.learners.base import Task
from oddsmith.learners.basis import Basis
from oddsmith.learners.fitting import fit_design
from oddsmith.learners.level_statistics import (
    MOST_CELLS,
    SMOOTHING,
    Key,
    KeyColumn,
    Keys,
    cell_count,
    key_codes,
)

MOST_WHOLE_NUMBERS = 64  # the range of a number that may be part of a key, as a month or a day is
FEWEST_CELLS = 30  # of a combination; a tree splits a smaller one by itself
MOST_COLUMNS, MOST_NUMBERS, SEARCH_ROWS = 24, 30, 20_000  # which bound the search's time
MOST_COMBINATIONS, EXTENDED = 16, 6  # of pairs, and again of triples; and the pairs that are grown into those
# Standard errors by which a combination must add to those before it. Half or double moves 0.3% (`ablations`).
EVIDENCE = 3.0


def find_keys(task: Task, fewest_levels: int) -> Keys:
    """Each category with so many levels, and the combinations that say more than their columns do."""
    basis, data = task.basis, task.shaping.sample(SEARCH_ROWS, task.seed)
    numbers, schema = len(basis.scalings), data.features.schema
    names = [*schema.numbers, *schema.categories]
    columns = [KeyColumn(numbers + place, 0, size) for place, size in enumerate(basis.levels)]
    columns += [one for one in _whole_numbers(basis, data.features) if not task.signs[one.feature]]
    columns.sort(key=lambda column: names[column.feature])  # so that the table's order changes nothing
    keys: list[Key] = [
        (place,) for place, one in enumerate(columns) if one.feature >= numbers and one.size >= fewest_levels
    ]
    # With many classes, every key is several inputs to as many trees a round.
    if len(columns) > 1 and (most := MOST_COMBINATIONS // task.outputs**2):
        keys += _Search(basis, columns, data, most).combinations()
    # The encoder has ruled on which levels may be saved. A rare combination of them could still be a person.
    disclosed = np.array([names[column.feature] in task.disclosed for column in columns])
    return Keys(
        columns, keys, [1 if len(key) == 1 or disclosed[list(key)].all() else FEWEST_ROWS for key in keys]
    )


def _whole_numbers(basis: Basis, features: Features) -> list[KeyColumn]:
    return [
        KeyColumn(place, int(one.low), int(one.high) - int(one.low) + 1)
        for place, one in enumerate(basis.scalings)
        if 1 < one.high - one.low < MOST_WHOLE_NUMBERS and not (features.numbers[:, place] % 1 > 0).any()
    ]


class _Search:
    """Forward selection by score tests, beside a logistic model of the numbers and the columns' own rates.

    With more than two classes, it is of the commonest against the rest.
    """

    def __init__(self, basis: Basis, columns: list[KeyColumn], data: Dataset[Features], most: int) -> None:
        self.columns, self.weight, self.most = columns, data.evidence, most
        self.codes = key_codes(columns, data.features).T.copy()
        self.outcome = data.labels == data.class_mass.argmax()
        self.centred = self.weight * (self.outcome - np.average(self.outcome, weights=self.weight))
        rates = self._rates((place,) for place in range(len(columns)))
        self.leading = np.sort(np.argsort(-rates @ self.centred, kind="stable")[:MOST_COLUMNS]).tolist()
        dense = basis.dense(data.features).T
        strongest = np.argsort(-np.abs(dense @ self.centred), kind="stable")[:MOST_NUMBERS]
        self.chosen = np.vstack([rates[self.leading], dense[strongest]]).astype(np.float32)

    def combinations(self) -> list[Key]:
        pairs = self._forward(combinations(self.leading, 2))
        triples = {tuple(sorted({*pair, place})) for pair in pairs[:EXTENDED] for place in self.leading}
        return pairs + self._forward(sorted(key for key in triples if len(key) == 3))

    def _forward(self, offered: Iterable[Key]) -> list[Key]:
        keys = [key for key in offered if FEWEST_CELLS <= cell_count(self.columns, key) <= MOST_CELLS]
        if not keys:
            return []
        design = ArrayDesign(self.chosen.T, self.outcome.view(np.int8), self.weight)
        prob = sigmoid(design.whole.scores(fit_design(design, C=1.0, tolerance=1e-4).solution.coef))
        root = np.sqrt(self.weight * prob * (1 - prob) + 1e-9).astype(np.float32)
        residuals = (self.weight * (self.outcome - prob) / root).astype(np.float32)
        known = np.linalg.qr(np.vstack([self.chosen * root, root]).T)[0]
        left = (rates := self._rates(keys)) * root
        left -= (left @ known) @ known.T
        gram, products = (left @ left.T).astype(float), (left @ residuals).astype(float)
        found: list[int] = []
        while len(found) < self.most:
            evidence = products / np.sqrt(gram.diagonal().clip(0) + 1e-3)
            if evidence[best := int(evidence.argmax())] < EVIDENCE:
                break
            found.append(best)
            along = gram[best] / gram[best, best]
            products, gram = products - along * products[best], gram - np.outer(along, gram[best])
        self.chosen = np.vstack([self.chosen, rates[found]])
        return [keys[place] for place in found]

    def _rates(self, keys: Iterable[Key]) -> Floats:
        """(keys, rows), each standardised: the rate among the other rows of a row's cell.

        Leaving out just the one row is fair here, since a linear model cannot tell which cell it was in.
        """
        found = []
        for cells in map(self._cells, keys):
            sums, mass = (np.bincount(cells, own)[cells] - own for own in (self.centred, self.weight))
            rates = (sums / (mass + SMOOTHING)).astype(np.float32)
            found.append(rates / (rates.std() + np.float32(1e-9)))
        return np.array(found)

    def _cells(self, key: Key) -> Ints:
        cells = self.codes[key[0]]
        for place in key[1:]:
            cells = cells * (self.columns[place].size + 1) + self.codes[place]
        if cell_count(self.columns, key) > 16 * len(cells):
            return np.unique(cells, return_inverse=True)[1]
        return cells
