"""The additive model: the linear one, plus a curve for each number, with a penalty to suit each column."""

from dataclasses import dataclass

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.design import ArrayDesign
from oddsmith.learners.basis import Basis
from oddsmith.learners.candidate import Candidate, Training, map_for, train
from oddsmith.learners.curves import Curves, learn_ruler
from oddsmith.learners.evidence import Groups, curvatures, weigh
from oddsmith.learners.sample import MOST_NUMBERS, Sample

BANDS = np.array([2, 6, 20, 60])  # the last wave of each band but the fastest; a band has one variance
MOST_WAVES = 700  # in all the curves together
FIRST_SLOPE, FIRST_WAVE = 0.5, 0.1  # the variances that the search starts from
NEGLIGIBLE = 0.15  # of a band: how many of its coefficients the data determine
ROUNDS, STEPS = 2, 4

_NUMBER, _CATEGORY, _SPARSE, _WAVE = range(4)  # families of variances; each band adds one


@dataclass(frozen=True, eq=False)
class Shape:
    """What a logistic fit finds of the table: which curves there are, and how much each column matters."""

    curves: Curves
    variances: Floats  # of the prior of each coefficient, the basis's and then the waves'
    doubt: Floats  # of each row: the curvature of its loss, which is greatest at a boundary
    optimism: float


def learn_shape(sample: Sample) -> Shape:
    basis, curves = sample.basis, _all_curves(sample)
    groups = _groups(basis, curves)
    design = ArrayDesign(
        map_for(basis, curves, sample.is_large)(sample.features), sample.labels, sample.cases
    )
    joint = np.append(sample.common, basis.width + np.arange(curves.width))
    first = np.where(groups.family < _WAVE, FIRST_SLOPE, FIRST_WAVE)
    found = weigh(design, groups, joint, first, ROUNDS, STEPS)

    needed = (groups.sums(found.determined) > NEGLIGIBLE)[groups.of_column[basis.width :]]
    curve, wave = _waves(curves)
    waves = np.zeros(len(curves.waves), int)
    np.maximum.at(waves, curve[needed], wave[needed] + 1)
    kept = np.append(np.ones(basis.width, bool), wave < waves[curve])
    doubt = curvatures(design.whole.scores(found.fit.solution.coef))
    variances = found.variances[groups.of_column][kept]
    return Shape(curves.shortened(waves), variances, doubt, found.optimism)


def fit_additive(sample: Sample, training: Training, shape: Shape) -> Candidate:
    columns = map_for(sample.basis, shape.curves, sample.is_large)
    return train(sample, training, columns, 1 / shape.variances, guess=2.0, optimism=shape.optimism)


def _all_curves(sample: Sample) -> Curves:
    """As fine as the rows can support, within a budget that few-valued columns leave to the others."""
    numbers = range(min(len(sample.basis.scalings), MOST_NUMBERS))
    budget = min(MOST_WAVES, 60 + sample.size / 8)
    ruler = learn_ruler(sample.dense, sample.weight, numbers, int(min(8 + 1.5 * sample.size**0.5, 160)))
    wanted = np.diff(ruler.starts) - 1
    most = max(limit for limit in range(1, 160) if limit == 1 or np.minimum(wanted, limit).sum() <= budget)
    ruler = learn_ruler(sample.dense, sample.weight, numbers, max(most + 1, 12))
    return Curves(ruler, np.minimum(np.diff(ruler.starts) - 1, most).tolist())


def _waves(curves: Curves) -> tuple[Ints, Ints]:
    """Each wave's curve, and its place in that curve."""
    curve = np.repeat(np.arange(len(curves.waves)), curves.waves)
    return curve, np.arange(curves.width) - curves.starts[curve]


def _groups(basis: Basis, curves: Curves) -> Groups:
    dense, categories = int(basis.starts[0]), len(basis.levels)
    curve, wave = _waves(curves)
    family = [np.full(dense, _NUMBER), np.full(sum(basis.levels), _CATEGORY)]
    family += [np.full(len(basis.sparse_scales), _SPARSE), _WAVE + np.searchsorted(BANDS, wave + 1)]
    member = [
        np.arange(dense),
        np.repeat(np.arange(categories), basis.levels),
        np.zeros_like(family[2]),
        curve,
    ]
    pairs, of_column = np.unique(
        [np.concatenate(family), np.concatenate(member)], axis=1, return_inverse=True
    )
    return Groups(of_column.ravel(), pairs[0].astype(int))
