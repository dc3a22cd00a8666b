"""The contributions to each operation of the built-in models. Importing this module registers them."""

from collections.abc import Iterable

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.data.features import UNSEEN
from oddsmith.kernels import Laplace, Matern
from oddsmith.learners.additive.curves import CurveTerms, look_up
from oddsmith.learners.contributions import Contributions, Explainer, rule
from oddsmith.learners.kernel.centers import Place
from oddsmith.learners.kernel.learner import KernelTerms
from oddsmith.learners.knots import QuantileKnots
from oddsmith.learners.regression import LinearTerms
from oddsmith.learners.trees.forest import Forest
from oddsmith.learners.trees.inputs import TreeInputs
from oddsmith.scoring import Step

_MADE_UP_ROWS = 256  # over which a kernel's distances are averaged


def knots_in(steps: Iterable[Step]) -> list[QuantileKnots]:
    """Those at which the rules need a histogram. The curves' come last, since their means are to be exact."""
    operations = [step.operation for step in steps]
    ranked = [one.inputs.knots for one in operations if isinstance(one, Place)]
    return ranked + [one.knots for one in operations if isinstance(one, CurveTerms)]


@rule.register
def _linear(terms: LinearTerms, step: Step, explainer: Explainer) -> Contributions | None:
    """Each term less its mean, which is its Shapley value."""
    if step.inputs != (explainer.features, explainer.standardized):
        return None
    basis, coef, rows = terms.basis, terms.coef, explainer.rows
    starts, owners = basis.starts, explainer.owners[basis.sources]
    dense, codes = explainer.result(explainer.standardized).T, rows.codes.T
    levels = coef.take(starts[:-1, None] + codes, axis=0, mode="clip") * (codes != UNSEEN)[..., None]
    values = explainer.by_column(dense[..., None] * coef[: starts[0], None], owners[: starts[0]])
    values += explainer.by_column(levels, owners[starts[:-1]])
    if rows.sparse is not None:
        sparse, own = basis.sparse(rows), owners[starts[-1] :]
        for column in np.unique(own):
            values[:, column] += sparse @ (coef[starts[-1] :] * (own == column)[:, None])
    means = np.zeros(values.shape[1:])
    np.add.at(means, owners, explainer.background.column_means(basis)[:, None] * coef)
    return Contributions(means.sum(axis=0), values - means)


@rule.register
def _curves(terms: CurveTerms, step: Step, explainer: Explainer) -> Contributions | None:
    """Each curve less its mean, which is its Shapley value."""
    knots, histograms = terms.knots, explainer.background.histograms
    if step.inputs != (explainer.standardized,) or not histograms.keys() >= set(knots.columns):
        return None
    means = np.zeros((len(knots.columns), terms.heights.shape[1]))
    for curve, (column, own, start) in enumerate(
        zip(knots.columns, knots.values, knots.starts, strict=False)
    ):
        places = start + np.interp(histograms[column].points, own, np.arange(len(own)))
        means[curve] = histograms[column].shares @ look_up(terms.heights, places)
    heights = look_up(terms.heights, knots.places(explainer.result(explainer.standardized)))
    values = explainer.by_column(heights - means[:, None], explainer.owners[knots.columns])
    return Contributions(means.sum(axis=0), values)


@rule.register
def _trees(forest: Forest, step: Step, explainer: Explainer) -> Contributions | None:
    """Shapley values of the input columns. An input made of several is one player, whose value they share."""
    from oddsmith.inspection.tree_shap import tree_shap

    (given,) = step.inputs
    if not isinstance(given.operation, TreeInputs) or given.inputs != (explainer.features,):
        return None
    sets = [tuple(np.unique(explainer.owners[own])) for own in _features_of(given.operation, explainer)]
    players = {own: player for player, own in enumerate(dict.fromkeys(sets))}
    base, values = tree_shap(forest, explainer.result(given), np.array([players[own] for own in sets], int))
    shared = [(player, column, len(own)) for own, player in players.items() for column in own]
    player, column, size = np.array(shared, np.intp).reshape(-1, 3).T
    return Contributions(base, explainer.by_column(values[player] / size[:, None, None], column))


def _features_of(inputs: TreeInputs, explainer: Explainer) -> list[list[int]]:
    """Those that each of a forest's inputs is made from."""
    numbers, categories = len(explainer.basis.scalings), len(explainer.basis.levels)
    found = [[number] for number in inputs.numbers] + [[numbers + category] for category, _ in inputs.levels]
    found += [[numbers + categories + place] for place in inputs.sparse]
    if statistics := inputs.statistics:
        for table in statistics.tables:
            found += [[statistics.columns[place].feature for place in table.columns]] * len(table.values)
    return found + [[term.number for term in pair.terms] for pair in inputs.pairs]


@rule.register
def _kernel(terms: KernelTerms, step: Step, explainer: Explainer) -> Contributions | None:
    """Aumann-Shapley values, as each column's distance to a centre goes from its mean to the row's.

    A kernel value depends only on the sum of those distances, so each gets its share of that sum's change.
    """
    from oddsmith.inspection.kernel_shares import kernel_shares

    (given,) = step.inputs
    place, ours = given.operation, (explainer.features, explainer.standardized)
    if not (isinstance(place, Place) and given.inputs == ours and isinstance(terms.kernel, Laplace | Matern)):
        return None
    made_up = explainer.background.rows(explainer.basis, explainer.rows.schema, _MADE_UP_ROWS)
    typical: Floats = given.run({explainer.features: made_up})
    owners: Ints = explainer.owners[explainer.basis.sources[place.inputs.columns]]
    base, values = kernel_shares(terms.kernel, terms.centers, terms.coef, explainer.result(given), typical)
    return Contributions(base, explainer.by_column(values, owners))
