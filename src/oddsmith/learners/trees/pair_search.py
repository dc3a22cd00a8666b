"""Which pairs of numbers say more than a few quick trees have learnt from the numbers apart."""

from dataclasses import replace
from itertools import combinations

import msgspec
import numpy as np

from oddsmith.arrays import Floats, Ints, sigmoid
from oddsmith.learners.base import Task
from oddsmith.learners.basis import Basis
from oddsmith.learners.trees.growing import BinnedRows, Booster
from oddsmith.learners.trees.inputs import TreeInputs
from oddsmith.learners.trees.pairs import Arithmetic, NumberPair, Term
from oddsmith.losses import CATALOGUE

BINS = 12  # of a pair's values, in which the errors of other trees are added up
# The chi-square of those sums at which a pair is taken. Half gains 0.9% on small tables (`ablations.trees`),
# but that is the chi-square of noise, and a column that joined a pair by luck would share in its reasons.
EVIDENCE = 22.0
FEWEST_VALUES = 16  # of a number; a tree follows fewer by itself
MOST_NUMBERS, MOST_PAIRS, SEARCH_ROWS = 12, 10, 20_000  # which bound the time
ROUNDS, QUICK = 30, {"learning_rate": 0.25, "num_leaves": 16, "min_data_in_leaf": 20, "lambda_l2": 3.0}


def find_pairs(task: Task, inputs: TreeInputs) -> list[NumberPair]:
    """With more than two classes, they are for the commonest against the rest."""
    data = task.shaping.sample(SEARCH_ROWS, task.seed)
    numbers = data.features.numbers
    places = [
        place
        for place, number in enumerate(inputs.numbers)
        if not task.signs[number] and len(np.unique(numbers[:, number])) >= FEWEST_VALUES
    ]
    if len(places) < 2:
        return []
    outcome = (data.labels == data.class_mass.argmax()).astype(np.int8)
    rows = replace(data, labels=outcome, classes=2).with_features(inputs(data.features))
    binned = BinnedRows(rows, None, CATALOGUE["logistic"], np.zeros(1, int))
    booster = Booster.grown(binned, QUICK, task.seed, ROUNDS)
    prob = sigmoid(booster.scores(rows.features, ROUNDS)[:, 0])
    gains = booster.model.feature_importance("gain")[places]
    leading = np.array(inputs.numbers)[places][np.argsort(-gains, kind="stable")[:MOST_NUMBERS]]
    residuals, hessian = rows.evidence * (outcome - prob), rows.evidence * prob * (1 - prob)
    return _best_pairs(_all_pairs(task.basis, leading), numbers, residuals, hessian)


def _all_pairs(basis: Basis, numbers: Ints) -> list[NumberPair]:
    """Each number is in units of its spread. A difference is also taken in the numbers' own units."""
    terms = [
        Term(number, one.low, one.high, 1 / one.scale)
        for number in numbers.tolist()
        if 1e-50 < (one := basis.scalings[number]).scale < 1e50
    ]
    pairs = []
    for one, other in combinations(terms, 2):
        for factor in (other.factor, -other.factor, -one.factor):
            pairs.append(NumberPair(Arithmetic.SUM, (one, msgspec.structs.replace(other, factor=factor))))
        pairs.append(NumberPair(Arithmetic.PRODUCT, (one, other)))
        if min(one.low, other.low) >= 0:
            pairs.append(NumberPair(Arithmetic.SHARE, (one, other)))
    return pairs


def _best_pairs(
    pairs: list[NumberPair], numbers: Floats, residuals: Floats, hessian: Floats
) -> list[NumberPair]:
    """Each in turn is the one that explains most of the residuals that those before it leave."""
    if not pairs:
        return []
    bins = np.array([_bins(pair(numbers)) for pair in pairs])

    def sums(values: Floats) -> Floats:
        return np.array([np.bincount(own, values, BINS) for own in bins])

    variances, found = sums(residuals**2) + 1, list[NumberPair]()
    while len(found) < MOST_PAIRS:
        totals = sums(residuals)
        evidence = (totals**2 / variances).sum(axis=1)
        if evidence[best := int(evidence.argmax())] < EVIDENCE:
            break
        found.append(pairs[best])
        steps = totals[best] / (np.bincount(bins[best], hessian, BINS) + 1)
        residuals, variances[best] = residuals - hessian * steps[bins[best]], np.inf
    return found


def _bins(values: Floats) -> Ints:
    """Of about as many rows each. Equal values share one, and empty ones are in the first."""
    values = values.astype(np.float32)
    edges = np.sort(values[~np.isnan(values)])
    edges = edges[len(edges) * np.arange(1, BINS) // BINS] if len(edges) else edges
    return (values > edges[:, None]).sum(axis=0, dtype=np.uint8)
