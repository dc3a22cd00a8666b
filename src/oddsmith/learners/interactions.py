"""The kernel models of a table, which let columns act together: their inputs, length scales and centres."""

from collections.abc import Iterator
from typing import get_args

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.design import Block
from oddsmith.design.sampling import class_rates
from oddsmith.kernels.distances import FEW_VALUES
from oddsmith.learners.candidate import Candidate, Training, map_for, train
from oddsmith.learners.centers import Centers, Inputs, Texture
from oddsmith.learners.curves import learn_ruler
from oddsmith.learners.relevance import Relevance, learn_relevance
from oddsmith.learners.sample import MOST_NUMBERS, Sample
from oddsmith.progress import announce

KNOTS = 24
RELEVANCE_ROWS, RELEVANCE_CENTERS = 3000, 200
FEWEST_CENTERS, MOST_CENTERS = 350, 1200
MOST_FINE_INPUTS = 40  # of the rough kernel, which pays for each column that has many values

# Typical distances, as multiples of those that `Relevance` gives, and then a guess at C over its variance.
REACH = {"smooth": 0.7, "rough": 1.3}
BOLDNESS = {"smooth": 4.0, "rough": 1.0}


def fit_kernels(sample: Sample, training: Training, doubt: Floats) -> Iterator[Candidate]:
    """One for each texture. Rows of greater `doubt` lie nearer a boundary, and are likelier to be centres."""
    announce("Finding a length scale for each column")
    basis, random = sample.basis, np.random.default_rng(training.seed)
    numbers = range(min(len(basis.scalings), MOST_NUMBERS))
    inputs = Inputs(sample.common.tolist(), learn_ruler(sample.dense, sample.weight, numbers, KNOTS))
    x = inputs.matrix(basis, sample.features, sample.dense)
    distinct, which = _distinct(x)
    relevance = _relevance(sample, x, distinct, random)
    appeal = np.bincount(which, sample.cases * (doubt + np.average(doubt, weights=sample.cases) / 4 + 1e-12))
    count = int(np.clip(11 * sample.size**0.5, FEWEST_CENTERS, MOST_CENTERS))
    for texture in get_args(Texture):
        announce(f"Fitting the {texture} kernel model")
        points = distinct[np.sort(np.argsort(np.log(appeal) + random.gumbel(size=len(appeal)))[-count:])]
        scales = REACH[texture] * (
            relevance.scales if texture == "smooth" else _rough(relevance.scales, points)
        )
        used = np.flatnonzero(scales)
        centers = Centers(texture, inputs.only(used), scales[used].tolist(), points[:, used].tolist())
        columns = map_for(basis, centers, sample.is_large)
        guess = BOLDNESS[texture] * relevance.variance
        yield train(sample, training, columns, guess=guess, optimism=relevance.optimism)


def _distinct(x: Floats) -> tuple[Floats, Ints]:
    """The different rows, to six decimals, and each row's place among them.

    Their order comes from their values alone, so that the order of rows or columns moves no centre.
    """
    x = x.round(6) + 0.0  # there is a negative zero
    keys = np.vecdot(x, np.random.default_rng(0).random(x.shape[1])).round(10)
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    distinct = x[first]
    order = np.argsort((distinct @ np.cos(100 * distinct.mean(axis=0))).round(8), kind="stable")
    return distinct[order], np.argsort(order)[which]


def _relevance(sample: Sample, x: Floats, distinct: Floats, random: np.random.Generator) -> Relevance:
    """From a few rows, as even in their classes as can be, since rare ones say most of what matters."""
    centers = distinct[random.permutation(len(distinct))[: int(min(RELEVANCE_CENTERS, 50 + sample.size / 8))]]
    rates = class_rates(np.bincount(sample.labels), RELEVANCE_ROWS)[sample.labels]
    kept = random.spawn(1)[0].random(len(sample)) < rates
    rows = Block(
        x[kept].astype(np.float32 if sample.is_large else float), sample.labels[kept], sample.cases[kept]
    )
    return learn_relevance(
        rows, centers, np.unique(sample.basis.sources[sample.common], return_inverse=True)[1]
    )


def _rough(scales: Floats, points: Floats) -> Floats:
    """Scales in the same proportions, under which two points' absolute differences add up to about one."""
    ordered, count = np.sort(points, axis=0), len(points)
    gaps = scales * (2 * (2 * np.arange(count) + 1 - count) @ ordered / count**2)  # Gini's mean difference
    fine = np.flatnonzero(np.count_nonzero(np.diff(ordered, axis=0), axis=0) >= FEW_VALUES)
    kept = np.ones(len(scales))
    kept[fine[np.argsort(-gaps[fine])[MOST_FINE_INPUTS:]]] = 0
    return kept * scales / max(float(gaps @ kept), 1e-6)
