"""Maximum likelihood for the smooth two-class maps: logistic regression on a few rising features.

No slope may be negative, so no map reverses the ranking.
"""

from dataclasses import dataclass

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.calibrators.base import SEPARATED
from oddsmith.metrics.counts import Counts
from oddsmith.metrics.likelihood import LogisticLikelihood
from oddsmith.solvers import L1Bounds, newton


@dataclass(frozen=True)
class RisingFit:
    slopes: list[float]
    intercept: float
    remark: str


def fit_rising(
    counts: Counts, features: list[Floats] | Floats, *, smooth: bool = False, penalty: Floats | None = None
) -> RisingFit:
    """log-odds = slopes . features + intercept, at each of the scores in `counts`."""
    separated = not smooth and is_separated(counts)
    # Measured from the middle row, a large offset cancels no digits and a constant is exactly zero.
    origin = np.asarray(features)[:, len(counts.score) // 2]
    design = np.vstack([features - origin[:, None], np.ones(len(counts.score))])
    coef = _maximise(counts, design, len(origin), smooth or separated, penalty=penalty)
    return RisingFit(coef[:-1].tolist(), float(coef[-1] - coef[:-1] @ origin), SEPARATED if separated else "")


def fit_slope(counts: Counts) -> RisingFit:
    """log-odds = slope * score."""
    score = counts.score
    separated = score.any() and not (counts.negatives[score > 0].any() or counts.positives[score < 0].any())
    return RisingFit(
        _maximise(counts, score[None], 1, bool(separated)).tolist(), 0.0, SEPARATED if separated else ""
    )


def fit_intercept(counts: Counts) -> float:
    """log-odds = score + intercept."""
    middle = counts.score[len(counts.score) // 2]
    ones = np.ones((1, len(counts.score)))
    return float(_maximise(counts, ones, 0, not all(counts.totals), offset=counts.score - middle)[0] - middle)


def is_separated(counts: Counts) -> bool:
    """Whether no negative outranks a positive, so that a steeper map is always likelier."""
    negatives, positives = np.flatnonzero(counts.negatives), np.flatnonzero(counts.positives)
    if not (len(negatives) and len(positives)):
        return True
    return len(counts.score) > 1 and bool(negatives[-1] <= positives[0])


def _maximise(
    counts: Counts,
    design: Floats,
    slopes: int,
    smooth: bool,
    *,
    offset: Floats | float = 0.0,
    penalty: Floats | None = None,
) -> Floats:
    negatives, positives = _platt_targets(counts) if smooth else (counts.negatives, counts.positives)
    size = len(design)
    quadratic, start = np.zeros((size, size)), np.zeros(size)
    if penalty is not None:
        quadratic[:slopes, :slopes] = penalty
    if size > slopes:
        start[-1] = np.log(positives.sum()) - np.log(negatives.sum())
    bounds = L1Bounds(np.where(np.arange(size) < slopes, np.inf, 0.0), np.zeros(size)) if slopes else None
    return newton(LogisticLikelihood(design, offset, negatives, positives, quadratic, bounds), start).coef


def _platt_targets(counts: Counts) -> tuple[Floats, Floats]:
    """Platt (1999): of n rows of a class, each is taken to be of the other with probability 1 / (n + 2)."""
    negatives, positives = counts.totals
    moved = counts.negatives / (negatives + 2) - counts.positives / (positives + 2)
    return counts.negatives - moved, counts.positives + moved
