"""The test that suspected twins must pass: do their outcomes agree more than those of the nearest strangers?

If they do not, a model learns no more from a twin than from a fresh case's own neighbours, and holding them
out together would change nothing.
"""

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.data.twins.groups import MATERIAL, Groups

SIGNIFICANT = 3.0  # standard errors

_TESTED_GROUPS = 500
_BLOCK = 4_000_000  # distances at a time


def beats_strangers(groups: Groups, points: Floats, residuals: Floats) -> bool:
    """Whether twins agree significantly and materially more than each group does with the nearest other."""
    rows = len(points)
    means, own = groups.means_and_covariances(residuals)
    tested = np.random.default_rng(0).permutation(len(own))[:_TESTED_GROUPS]
    if len(tested) < 2:
        return False
    alone = np.flatnonzero(groups.size_of_each(rows) == 1)
    centres = points[np.concatenate([groups.rows[groups.starts], alone])]
    means = np.concatenate([means, residuals[:, alone]], axis=1)
    excess = own[tested] - (means[:, tested] * means[:, nearest_other(centres, tested)]).sum(axis=0)
    weights = groups.sizes[tested] / groups.sizes[tested].sum()
    mean = float((weights * excess).sum())
    error = np.sqrt((weights**2 * (excess - mean) ** 2).sum())
    return bool(mean > SIGNIFICANT * error and groups.gain_at(mean, residuals) > MATERIAL)


def nearest_other(points: Floats, rows: Ints) -> Ints:
    halves, nearest = (points**2).sum(axis=1) / 2, []
    for some in np.array_split(rows, min(len(rows), 1 + len(rows) * len(points) // _BLOCK)):
        closeness = points[some] @ points.T
        closeness -= halves
        closeness[np.arange(len(some)), some] = -np.inf
        nearest.append(closeness.argmax(axis=1))
    return np.concatenate(nearest)
