"""The mean gap between predicted and observed rates, in bins or under a kernel."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.errors import InputError
from oddsmith.metrics.counts import Counts
from oddsmith.metrics.intervals import Figure, absolute_sum
from oddsmith.metrics.predictions import Predictions, predictions

MAX_BINS = 1_000_000
_ROUNDING = 1 + 2.0**-23  # a value this close above an edge is on it, whether it came as float32 or not
_MEAN_OF_ABS = math.sqrt(2 / math.pi)  # of a standard normal
_GRID = 8192
_FREQUENCY = 1 - np.cos(np.pi * np.arange(_GRID + 1) / _GRID)


def ece(
    y: Any,
    prob: Any,
    *,
    bins: int = 15,
    strategy: str = "uniform",
    weight: Any = None,
    positive: Any = None,
    classes: Any = None,
) -> float:
    """Expected calibration error: of P(positive), or with three or more classes of the top class.

    Bins are of equal width ("uniform") or equal weight ("quantile"). They are closed on the right, the first
    also holds 0, and equal probabilities are never split. A value within one part in 8 million above an edge
    counts as on it.

    Parameters
    ----------
    y, prob : column
        The outcomes, and P(positive) or a matrix with a column for each class.
    bins : int, default 15
    strategy : {"uniform", "quantile"}, default "uniform"
    weight, positive, classes : optional
        As in `oddsmith.audit`.

    Returns
    -------
    float

    Examples
    --------
    >>> ece([0, 1, 0, 1], [0.75] * 4)
    0.25
    """
    if not isinstance(bins, int | np.integer) or not 1 <= bins <= MAX_BINS:
        raise InputError(f"bins is {bins!r}. Give a whole number from 1 to {MAX_BINS:,}.")
    if strategy not in ("uniform", "quantile"):
        raise InputError(f"strategy is {strategy!r}. Choose 'uniform' or 'quantile'.")
    rows = predictions(y, prob, weight=weight, positive=positive, classes=classes)
    return (ece_of if strategy == "uniform" else quantile_ece_of)(rows, bins).value


def smooth_ece(y: Any, prob: Any, *, weight: Any = None, positive: Any = None, classes: Any = None) -> float:
    """The calibration error of Błasiok and Nakkiran (2024), which needs no bins.

    Residuals are smoothed by a Gaussian kernel, reflected at 0 and 1, that is as wide as the error itself.

    Parameters
    ----------
    y, prob : column
        The outcomes, and P(positive) or a matrix with a column for each class.
    weight, positive, classes : optional
        As in `oddsmith.audit`.

    Returns
    -------
    float

    Examples
    --------
    >>> round(smooth_ece([0, 1, 0, 1], [0.75] * 4), 2)
    0.25
    """
    return smooth_ece_of(predictions(y, prob, weight=weight, positive=positive, classes=classes)).value


def ece_of(rows: Predictions, bins: int = 15) -> Figure:
    return _binned(rows, _uniform_edges(bins))


def quantile_ece_of(rows: Predictions, bins: int = 15) -> Figure:
    return _binned(rows, rows.counts.quantiles(np.arange(1, bins) / bins))


def smooth_ece_of(rows: Predictions) -> Figure:
    cells = rows.counts.coarse
    residuals = _spectrum(cells.score, (cells.positives - cells.score * cells.weight) / cells.total)
    error = _fixed_point(lambda width: float(np.abs(_smoothed(residuals, width)).sum()))
    width = max(error, 1e-12)
    variances = residual_variances(rows) / cells.total**2
    everywhere = np.maximum(*(_smoothed(_spectrum(cells.score, v), width / math.sqrt(2)) for v in variances))
    overlap = min(1 / (2 * math.sqrt(math.pi) * width * _GRID), 1)  # the sum of the kernel's squares
    noise = _MEAN_OF_ABS * float(np.sqrt(np.maximum(everywhere, 0) * overlap).sum())
    return absolute_sum(error, noise, variances.sum(axis=1).max())


def classwise_ece(rows: Predictions, bins: int = 15) -> Floats:
    """For each of three or more classes, the binned error of its own column."""
    edges, mass = _uniform_edges(bins), rows.evidence
    # A row sums to 1, so few probabilities are above the lowest bin. That bin gets what they leave.
    row, label = np.divmod(np.flatnonzero(rows.prob > edges[0]), rows.classes)
    above, size = rows.prob[row, label], rows.classes * bins
    gaps = np.zeros((rows.classes, bins))
    gaps += np.bincount(label * bins + edges.searchsorted(above), above * mass[row], size).reshape(gaps.shape)
    gaps[:, 0] = mass @ rows.prob - gaps.sum(axis=1)
    own = rows.labels.astype(np.intp) * bins + edges.searchsorted(rows.prob_of_outcome)
    gaps -= np.bincount(own, mass, size).reshape(gaps.shape)
    return np.abs(gaps).sum(axis=1) / mass.sum()


def residual_variances(rows: Predictions) -> Floats:
    """Each coarse cell's variance of observed less expected: as the predictions imply it, and as it is seen.

    Intervals take the larger, since a region where events were due but none came shows too little.
    """
    cells = rows.counts.coarse
    prob, (negatives, positives) = cells.score, cells.squared
    implied = cells.weight * prob * (1 - prob) * cells.row_weight(prob)
    return rows.design_effect * np.array([implied, negatives * prob**2 + positives * (1 - prob) ** 2])


def _uniform_edges(bins: int) -> Floats:
    return np.arange(1, bins) / bins * _ROUNDING


def _binned(rows: Predictions, edges: Floats) -> Figure:
    counts = rows.counts

    def starts(cells: Counts) -> Ints:
        return np.concatenate([[0], np.searchsorted(cells.score, edges, side="right")])

    gaps = np.abs(_sums(counts.positives - counts.score * counts.weight, starts(counts))) / counts.total
    variances = [_sums(variance, starts(counts.coarse)) for variance in residual_variances(rows)]
    errors = np.sqrt(np.maximum(*variances)) / counts.total
    unsure = gaps < 4 * errors  # noise inflates a gap only where it could have changed the gap's sign
    return absolute_sum(float(gaps.sum()), _MEAN_OF_ABS * float(errors @ unsure), float(errors @ errors))


def _sums(values: Floats, starts: Ints) -> Floats:
    """The sum from each start to the next, which is 0 where they are equal."""
    filled = np.diff(starts, append=len(values)) > 0
    sums = np.zeros(len(starts))
    sums[filled] = np.add.reduceat(values, starts[filled])
    return sums


def _fixed_point(error_at: Callable[[float], float]) -> float:
    """The width that equals its own error. Errors fall as widths grow, so it lies between any such pair."""
    low, high, width, last = 0.0, 1.0, 0.02, (0.0, 1.0)
    for _ in range(100):
        error = error_at(width)
        low, high = max(low, min(width, error)), min(high, max(width, error))
        if high - low <= 1e-11 * high + 1e-16:
            break
        slope = (error - width - last[1]) / (width - last[0]) or -1.0
        last, secant = (width, error - width), width - (error - width) / slope
        width = secant if low <= secant <= high and secant != width else (low + high) / 2
    return error


def _spectrum(prob: Floats, amounts: Floats) -> Any:
    """Share each amount between its two nearest grid points, mirror the grid, and transform it."""
    place = np.clip(prob * _GRID - 0.5, 0, _GRID - 1)
    left = np.minimum(place.astype(int), _GRID - 2)
    right_share = amounts * (place - left)
    grid = np.bincount(left, amounts - right_share, _GRID) + np.bincount(left + 1, right_share, _GRID)
    return np.fft.rfft(np.concatenate([grid, grid[::-1]]))


def _smoothed(spectrum: Any, width: float) -> Floats:
    # The transform of a Gaussian on a grid, which stays positive even when narrower than a cell.
    damping = (width * _GRID) ** 2 * _FREQUENCY
    return np.fft.irfft(spectrum * np.exp(-np.minimum(damping, 100)))[:_GRID]
