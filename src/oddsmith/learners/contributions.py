"""Each input column's part in the result of a scoring step, by a rule for the step's type of operation."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, singledispatch
from typing import Any, NamedTuple

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.data.features import Features, Schema
from oddsmith.learners.background import Background
from oddsmith.learners.basis import Basis, Standardize
from oddsmith.scoring import Step, WeightedSum

PERMUTATIONS = 16  # for an operation with no rule; each is also run backwards


class Contributions(NamedTuple):
    """The scores are `base + values.sum(axis=1)`."""

    base: Floats  # (scores,)
    values: Floats  # (rows, input columns, scores)

    def completed(self, scores: Floats, sizes: Floats | None = None) -> "Contributions":
        """With whatever they lack of these scores shared out in proportion to `sizes`, or to their own."""
        sizes = np.abs(self.values) if sizes is None else sizes
        lacking, total = scores - self.base - self.values.sum(axis=1), sizes.sum(axis=1)
        rates = np.divide(lacking, total, out=np.zeros_like(lacking), where=total > 0)
        return Contributions(self.base, self.values + sizes * rates[:, None])

    def through(self, function: Callable[[Floats], Floats], scores: Floats) -> "Contributions":
        """To `function(scores)`. They are multiplied by its mean slope within one unit of the baseline.

        That is exact for a straight function. What a bent one adds is shared out by their sizes, so that a
        column with no effect still has none, and a flat or steep stretch neither hides nor inflates them.
        """
        steps = np.eye(len(self.base))
        slopes = (function(self.base + steps) - function(self.base - steps)) / 2
        values = (self.values.reshape(-1, len(slopes)) @ slopes).reshape(self.values.shape)
        # A trace of their former sizes decides where the function is flat at the baseline.
        sizes = np.abs(values) + 1e-9 * np.abs(self.values).max(axis=2, keepdims=True)
        return Contributions(function(self.base[None])[0], values).completed(function(scores), sizes)


@dataclass(frozen=True, eq=False)
class Explainer:
    """Some rows on their way through the scoring steps that start from `features`."""

    basis: Basis
    background: Background
    rows: Features
    features: Step = field(default_factory=Step)

    @cached_property
    def standardized(self) -> Step:
        return self.features.then(Standardize(self.basis))

    @cached_property
    def _known(self) -> dict[Step, Any]:
        return {self.features: self.rows}

    @cached_property
    def _sources(self) -> tuple[list[str], Ints]:
        return input_columns(self.rows.schema)

    @property
    def columns(self) -> list[str]:
        return self._sources[0]

    @property
    def owners(self) -> Ints:
        """The input column of each feature, counting the numbers, the categories and then the sparse ones."""
        return self._sources[1]

    def result(self, step: Step) -> Any:
        return step.run(self._known)

    def contributions(self, step: Step) -> Contributions:
        """To the scores that the step gives."""
        return rule(step.operation, step, self) or by_permutations(step, self)

    def by_column(self, values: Floats, owners: Ints) -> Floats:
        """From (parts, rows, scores), each part of one input column, to (rows, input columns, scores)."""
        totals = np.zeros((len(self.columns), *values.shape[1:]))
        for owner, part in zip(owners.tolist(), values, strict=True):
            totals[owner] += part
        return totals.transpose(1, 0, 2)


def input_columns(schema: Schema) -> tuple[list[str], Ints]:
    """Their names, and each feature's place among them."""
    sources = [*schema.sources, *(source for source, _ in schema.sparse)]
    places = {name: place for place, name in enumerate(dict.fromkeys(sources))}
    return list(places), np.array([places[name] for name in sources], np.intp)


@singledispatch
def rule(operation: Any, step: Step, explainer: Explainer) -> Contributions | None:
    """The contributions to one step, or None to have them estimated from its results alone.

    `@rule.register` adds a function for the type of operation in its annotation.
    """
    return None


@rule.register
def _weighted_sum(operation: WeightedSum, step: Step, explainer: Explainer) -> Contributions:
    bases, values = zip(*map(explainer.contributions, step.inputs), strict=True)
    return Contributions(operation(*bases), WeightedSum(operation.weights)(*values))


def by_permutations(step: Step, explainer: Explainer) -> Contributions:
    """Shapley values by sampling: a made-up row is turned into the real one a column at a time.

    Each order is also run backwards, which is exact for columns that act alone or in pairs (Mitchell and
    others 2022). The orders are the same for every row, so that none depends on its batch.
    """
    rows, columns = explainer.rows, len(explainer.columns)
    starts = explainer.background.rows(explainer.basis, rows.schema, PERMUTATIONS)
    bases = step.run({explainer.features: starts})
    random, values = np.random.default_rng(0), np.zeros((len(rows), columns, bases.shape[1]))
    for start in range(PERMUTATIONS):
        order = random.permutation(columns)
        for direction in (order, order[::-1]):
            turn = np.argsort(direction)[explainer.owners]
            mixtures = (_mixed(rows, starts[[start]], turn < count) for count in range(columns + 1))
            scores = np.stack([step.run({explainer.features: one}) for one in mixtures], axis=1)
            values[:, direction] += np.diff(scores, axis=1)
    return Contributions(bases.mean(axis=0), values / (2 * PERMUTATIONS))


def _mixed(rows: Features, other: Features, real: Any) -> Features:
    """The rows' own values of the features that are `real`, and the one other row's of the rest."""
    numbers, codes, sparse = np.split(real, np.cumsum([rows.numbers.shape[1], rows.codes.shape[1]]))
    return replace(
        rows,
        numbers=np.where(numbers, rows.numbers, other.numbers),
        codes=np.where(codes, rows.codes, other.codes),
        sparse=None if rows.sparse is None else rows.sparse.multiply(sparse).tocsr(),
    )
