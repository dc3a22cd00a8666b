"""How far a smooth calibration curve lies from the diagonal: on average (ICI) and for nine rows in ten (E90).

Both are from Austin and Steyerberg (2019). The curve is Cleveland's lowess as Harrell uses it for outcomes of
0 and 1: local lines under tricube weights, on two thirds of the rows, with no robustness steps.
"""

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.metrics.calibration_error import residual_variances
from oddsmith.metrics.counts import Counts, running
from oddsmith.metrics.intervals import Figure, Z
from oddsmith.metrics.predictions import Predictions

SPAN = 2 / 3
_KNOTS, _CELLS = 48, 512  # the curve is interpolated between twice so many knots, and fitted to so many cells


def smoothed_gaps_of(rows: Predictions) -> dict[str, Figure]:
    fine = rows.counts.coarse
    starts = _spread_out(fine, _CELLS)
    cells, knots = fine.pooled(starts), fine.score[_spread_out(fine, _KNOTS)]
    smoother = _lowess(cells, knots)
    curve = smoother @ (cells.positives / cells.weight)
    variances = np.add.reduceat(residual_variances(rows), starts, axis=1) / cells.weight**2
    margin = Z * np.sqrt((np.square(smoother) @ variances.T).max(axis=1))
    gap = np.abs(np.interp(fine.score, knots, curve) - fine.score)
    margin = np.interp(fine.score, knots, margin)
    # Neither figure can move by more than the curve does, wherever its errors fall.
    mean, reach = (float(np.average(values, weights=fine.weight)) for values in (gap, margin))
    most, far = (
        float(np.quantile(values, 0.9, weights=fine.weight, method="inverted_cdf"))
        for values in (gap, margin)
    )
    return {
        "ici": Figure(mean, mean - reach, mean + reach).within(0, 1),
        "e90": Figure(most, most - far, most + far).within(0, 1),
    }


def _spread_out(counts: Counts, points: int) -> Ints:
    """Places among the scores that are spread evenly by weight, and as many that are spread by value."""
    by_value = np.linspace(counts.score[0], counts.score[-1], points)
    return np.unique(counts.cut(np.concatenate([counts.quantiles(np.linspace(0, 1, points)), by_value])))


def _lowess(cells: Counts, knots: Floats) -> Floats:
    """The matrix that turns the cells' rates into the curve at the knots."""
    offset = cells.score - knots[:, None]
    # Every run of cells that holds the span is tried, and the one nearest to a knot sets its width.
    below = running(cells.weight)
    lasts = np.searchsorted(below, below[:-1] + SPAN * below[-1] * (1 - 1e-12)) - 1
    lasts = lasts[lasts < len(cells.score)]
    width = np.maximum(-offset[:, : len(lasts)], offset[:, lasts]).min(axis=1, keepdims=True)
    distance = np.minimum(np.abs(offset) * (1 / np.maximum(width * (1 + 1e-6), 1e-300)), 1)
    nearness = 1 - distance * distance * distance  # ten times as fast as a power
    weight = cells.weight * nearness * nearness * nearness
    weight *= 1 / weight.sum(axis=1, keepdims=True)
    centre = np.vecdot(weight, offset)[:, None]
    offset -= centre
    moment = weight * offset
    spread = np.vecdot(moment, offset)[:, None]
    return weight - moment * (centre / (spread + 1e-12 * width**2 + 1e-300))
