"""From features to scores: the operations of the linear, additive, tree and kernel models."""

import math

import numpy as np

from oddsmith.export.backend import Piecewise, Values, indicator, where
from oddsmith.export.operations.columns import FeatureValues
from oddsmith.export.operations.lowering import lower, unknown
from oddsmith.export.trees import trees_of
from oddsmith.kernels import Laplace, Matern
from oddsmith.learners.additive.curves import CurveTerms
from oddsmith.learners.basis import Standardize
from oddsmith.learners.kernel.centers import RANK_SPAN, Place
from oddsmith.learners.kernel.learner import KernelTerms
from oddsmith.learners.level_statistics import KeyColumn, LevelStatistics, cell_count
from oddsmith.learners.regression import LinearTerms
from oddsmith.learners.trees.forest import Forest
from oddsmith.learners.trees.inputs import TreeInputs
from oddsmith.scoring import WeightedSum


@lower.register
def _standardize(operation: Standardize, features: FeatureValues) -> Values:
    basis, numbers = operation.basis, features.numbers
    rows = [(one.low, one.high, one.center, one.scale) for one in basis.scalings]
    low, high, center, scale = np.reshape(rows, (-1, 4)).T
    values = where(numbers.is_empty(), 0, (numbers.clip(low, high) - center) / scale)
    return numbers.backend.join([values, indicator(numbers[basis.flagged].is_empty())])


@lower.register
def _linear_terms(operation: LinearTerms, features: FeatureValues, standardized: Values) -> Values:
    slopes, *levels, _ = np.split(operation.coef, operation.basis.starts)
    if not levels:
        return standardized @ slopes
    return standardized @ slopes + standardized.backend.sum_by_code(features.codes, levels)


@lower.register
def _curve_terms(operation: CurveTerms, standardized: Values) -> Values:
    knots, backend = operation.knots, standardized.backend

    def total(heights: np.ndarray) -> Values:
        curves = map(Piecewise.line, knots.columns, knots.values, np.split(heights, knots.starts[1:-1]))
        return backend.piecewise(standardized, list(curves)).sum()

    return backend.join([total(heights) for heights in operation.heights.T])


@lower.register
def _weighted_sum(operation: WeightedSum, *scores: Values) -> Values:
    first, *others = (part * weight for weight, part in zip(operation.weights, scores, strict=True))
    return sum(others, first) + operation.intercept


@lower.register
def _tree_inputs(operation: TreeInputs, features: FeatureValues) -> Values:
    categories, codes = np.array(operation.levels, int).reshape(-1, 2).T
    parts = [features.numbers[operation.numbers], indicator(features.codes[categories].equals(codes))]
    if operation.statistics:
        parts.append(lower(operation.statistics, features))
    for pair in operation.pairs:
        first, second = (features.numbers[term.number] for term in pair.terms)
        # Some engines hold an empty cell at an edge, so the zeros carry its emptiness to the result.
        parts.append(pair.of(first, second) + (first - first) + (second - second))
    return features.numbers.backend.join(parts)


@lower.register
def _level_statistics(operation: LevelStatistics, features: FeatureValues) -> Values:
    backend, columns = features.numbers.backend, operation.columns
    used = {place for table in operation.tables for place in table.columns}
    codes = {place: _key_code(columns[place], features) for place in sorted(used)}
    found = []
    for table in operation.tables:
        strides = [[cell_count(columns, table.columns[digit + 1 :])] for digit in range(len(table.columns))]
        cell = backend.join([codes[place] for place in table.columns]) @ np.array(strides, float)
        found.append(backend.look_up(cell, table.cells, np.array(table.values).T))
    return backend.join(found)


def _key_code(column: KeyColumn, features: FeatureValues) -> Values:
    if column.feature >= features.numbers.width:
        return (features.codes[column.feature - features.numbers.width] + 1).at_most(column.size)
    number = features.numbers[column.feature]
    return where(number.is_empty(), 0, ((number + 0.5) // 1 - (column.low - 1)).clip(1, column.size))


@lower.register
def _forest(operation: Forest, inputs: Values) -> Values:
    trees = list(trees_of(operation))
    grown = [tree for tree in trees if isinstance(tree.root, tuple)]
    stumps = np.zeros(operation.scores)
    for output, root in trees:
        stumps[output] += 0 if isinstance(root, tuple) else root
    backend = inputs.backend
    return (backend.trees(inputs, grown, len(stumps)) if grown else backend.zeros(len(stumps))) + stumps


@lower.register
def _place(operation: Place, features: FeatureValues, standardized: Values) -> Values:
    backend, knots = standardized.backend, operation.inputs.knots
    dense, categories, codes, _ = operation.columns.parts
    indicators = indicator(features.codes[categories].equals(codes.tolist()))
    numbers = standardized[dense]
    if knots.columns:
        spans = [np.linspace(0, RANK_SPAN, len(own)) for own in knots.values]
        ranks = backend.piecewise(standardized, list(map(Piecewise.line, knots.columns, knots.values, spans)))
        order = np.arange(len(dense))
        order[np.searchsorted(dense, knots.columns)] = len(dense) + np.arange(ranks.width)
        numbers = backend.join([numbers, (standardized[knots.columns] + ranks) / 2])[order]
    return backend.join([numbers, indicators]) * operation.scales


@lower.register
def _kernel_terms(operation: KernelTerms, placed: Values) -> Values:
    radial_sum, centers, coef = placed.backend.radial_sum, operation.centers, operation.coef
    match operation.kernel:
        case Laplace(gamma=float(gamma)):
            return radial_sum(placed, centers, 1, lambda distance: (distance * -gamma).exp(), coef)
        case Matern(gamma=float(gamma), nu=1.5):
            rate = math.sqrt(6 * gamma)
            return radial_sum(placed, centers, 2, lambda far: (far * rate + 1) * (far * -rate).exp(), coef)
    raise unknown(operation.kernel)
