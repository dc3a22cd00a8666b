"""What a predictor does with each column, found by changing that column in rows like those it was fitted to.

For a linear or additive model these are its own terms. Otherwise they are partial dependence (Friedman 2001).
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from oddsmith.arrays import Array, Floats, Ints
from oddsmith.data.features import Features
from oddsmith.data.ranges import FEWEST_ROWS
from oddsmith.learners.predictor import Predictor

MOST_LEVELS, POINTS = 8, 41
_SHUFFLED_CELLS, _AVERAGED_ROWS = 8000, 50
_NUDGE = 1e-3


@dataclass(frozen=True)
class Contrast:
    """A change in one feature. Its effect is `factor` times that of going from `before` to `after`."""

    term: str
    before: float
    after: float
    factor: float = 1.0


@dataclass(frozen=True, eq=False)
class Probe:
    """Features are counted as in `Basis.sources`: the numbers, then the categories."""

    predictor: Predictor
    features: Features
    weight: Floats

    @cached_property
    def names(self) -> list[str]:
        return [*self.features.schema.numbers, *self.features.schema.categories]

    @cached_property
    def _typical(self) -> Features:
        count = int(np.clip(_SHUFFLED_CELLS / max(len(self.names), 1), _AVERAGED_ROWS, 400))
        return self.features[
            np.random.default_rng(0).choice(len(self.weight), count, p=self.weight / self.weight.sum())
        ]

    def is_number(self, feature: int) -> bool:
        return feature < self.features.numbers.shape[1]

    def column(self, rows: Features, feature: int) -> Array:
        numbers = rows.numbers.shape[1]
        return rows.numbers[:, feature] if feature < numbers else rows.codes[:, feature - numbers]

    def changed(self, rows: Features, feature: int, values: Floats) -> Features:
        rows = replace(rows, numbers=rows.numbers.copy(), codes=rows.codes.copy())
        self.column(rows, feature)[:] = values
        return rows

    def scores(self, rows: Features) -> Floats:
        """Log odds: of the positive class, or of each class against the geometric mean of them all."""
        scores = self.predictor.log_odds(rows)
        return scores if scores.shape[1] == 1 else scores - scores.mean(axis=1, keepdims=True)

    def importances(self) -> Floats:
        """The standard deviation of the part of the log odds that depends on each feature."""
        rows = self._typical
        scores, sizes = self.scores(rows), np.zeros(len(self.names))
        for feature in range(len(sizes)):
            swapped = self.changed(rows, feature, np.roll(self.column(rows, feature), 1))
            sizes[feature] = np.mean((self.scores(swapped) - scores) ** 2) / 2
        return np.sqrt(sizes)

    def dependence(self, feature: int, values: Floats) -> Floats:
        """(values, scores): the mean log odds, had every row that value."""
        rows = self._typical[np.tile(np.arange(_AVERAGED_ROWS), len(values))]
        scores = self.scores(self.changed(rows, feature, np.repeat(values, _AVERAGED_ROWS)))
        return scores.reshape(len(values), _AVERAGED_ROWS, -1).mean(axis=1)

    def grid(self, feature: int) -> Floats:
        """Values of a number, both evenly spread and where the rows are, short of its few extremes."""
        values = self.features.numbers[:, feature]
        values = np.sort(values[~np.isnan(values)])
        trimmed = max(FEWEST_ROWS - 1, len(values) // 200)
        distinct = np.unique(values := values[trimmed:-trimmed])
        if len(distinct) <= POINTS:
            return distinct
        shares = np.linspace(0, 1, POINTS)
        # Interpolated, so that no row's own value is quoted.
        return np.union1d(np.quantile(values, shares[1:-1]), np.interp(shares[1:-1], [0, 1], values[[0, -1]]))

    def contrasts(self, feature: int) -> list[Contrast]:
        return self._steps(feature) if self.is_number(feature) else self._levels(feature)

    def _steps(self, feature: int) -> list[Contrast]:
        scaling, values = self.predictor.basis.scalings[feature], self.features.numbers[:, feature]
        whole = not np.any(values % 1 > 0)
        step = max(10.0 ** math.floor(math.log10(scaling.scale / 2)), 1.0 if whole else 0.0)
        term = f"per {step:,.15g} {self.features.schema.units[feature]}".strip()
        steps = [Contrast(term, scaling.center, scaling.center + _NUDGE * step, 1 / _NUDGE)]
        empty = [Contrast("empty against the mean", scaling.center, math.nan)]
        return steps + empty * int(np.count_nonzero(np.isnan(values)) >= FEWEST_ROWS)

    def _levels(self, feature: int) -> list[Contrast]:
        levels = [
            level or "(empty)"
            for level in self.features.schema.levels[feature - self.features.numbers.shape[1]]
        ]
        base, *others = commonest(self.column(self.features, feature))[:MOST_LEVELS].tolist() or [0]
        return [Contrast(f"{levels[code]} against {levels[base]}", base, code) for code in others]


def commonest(codes: Ints) -> Ints:
    counts = np.bincount(codes[codes >= 0])
    return np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= FEWEST_ROWS)]
