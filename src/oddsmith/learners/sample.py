"""The rows on which a model is chosen, with what every candidate needs to know of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oddsmith.arrays import Floats, Folds, Ints
from oddsmith.data.features import Features
from oddsmith.learners.basis import Basis
from oddsmith.solvers.leave_one_out import LARGEST_MEAN_COUNT

MOST_NUMBERS, MOST_INDICATORS = 600, 256  # columns of the basis that are ever handled as a dense matrix


@dataclass(frozen=True, eq=False)
class Sample:
    features: Features
    labels: Ints
    weight: Floats | None
    basis: Basis
    folds: Folds | None  # None where rows may be left out one at a time

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def is_large(self) -> bool:
        """Whether float32 repays what it loses."""
        return len(self) > 500

    @cached_property
    def classes(self) -> int:
        return int(self.labels.max()) + 1

    @cached_property
    def dense(self) -> Floats:
        return self.basis.dense(self.features)

    @cached_property
    def cases(self) -> Floats:
        """How much evidence each row is. Small whole weights are repeated rows; others only share it out."""
        weight = np.ones(len(self)) if self.weight is None else self.weight
        if weight.mean() <= LARGEST_MEAN_COUNT and not (weight % 1).any():
            return weight
        shares = weight / weight.sum()
        return shares / (shares @ shares)

    @cached_property
    def size(self) -> float:
        return float(self.cases.sum())

    @property
    def cases_per_weight(self) -> float:
        return self.size / float(len(self) if self.weight is None else self.weight.sum())

    @cached_property
    def common(self) -> Ints:
        """The basis's numbers and flags, and its commonest levels and sparse columns."""
        basis, features = self.basis, self.features
        counts = [
            np.bincount(codes + 1, self.cases, levels + 1)[1:]  # past the code of an unseen level
            for codes, levels in zip(features.codes.T, basis.levels, strict=True)
        ]
        if features.sparse is not None:
            counts.append(self.cases @ (features.sparse != 0))
        commonest = np.argsort(-np.concatenate([[], *counts]), kind="stable")[:MOST_INDICATORS]
        return np.append(np.arange(min(basis.starts[0], MOST_NUMBERS)), basis.starts[0] + np.sort(commonest))

    def take(self, rows: Ints, factors: Floats | None = None) -> "Sample":
        """These rows, in rising order, with their weights times `factors`."""
        weight = factors if self.weight is None else self.weight[rows] * (1 if factors is None else factors)
        folds: Folds = [
            (np.flatnonzero(np.isin(rows, train)), np.flatnonzero(np.isin(rows, test)))
            for train, test in self.folds or []
        ]
        return Sample(self.features[rows], self.labels[rows], weight, self.basis, folds or None)

    def thinned(self, most: int, seed: int) -> "Sample":
        """About `most` rows. Rare classes keep more than their share, and are weighted down to match."""
        if len(self) <= 1.2 * most:
            return self
        counts, rate = np.bincount(self.labels), most / len(self)
        rates = np.clip(most / (10 * self.classes) / counts, rate, 1)[self.labels]
        rows = np.flatnonzero(np.random.default_rng(seed).random(len(self)) < rates)
        return self.take(rows, rate / rates[rows] if np.ptp(rates) else None)
