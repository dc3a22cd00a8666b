"""The reliability curve: how often events happen at each predicted probability, with a band."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from oddsmith.arrays import Bools, Floats, Ints, logit, sigmoid
from oddsmith.metrics.counts import Counts, running
from oddsmith.metrics.intervals import TAIL, rate_lower, rate_upper
from oddsmith.metrics.isotonic import Steps
from oddsmith.metrics.predictions import Predictions, predictions

_KNOTS, _BARS = 128, 30
_RARE = 0.1  # a base rate within this of 0 or 1 is drawn on log-odds axes
_THIN = 15  # rows in a bar and its two neighbours


@dataclass(frozen=True, eq=False)
class Reliability:
    """The isotonic curve at up to 256 of the `predicted` probabilities, and where the rows lie.

    Each point of the band covers the true rate with 95% confidence, provided that the true curve rises.
    """

    predicted: Floats
    observed: Floats
    low: Floats
    high: Floats
    steps: Steps  # the whole curve
    edges: Floats  # of the histogram's bars
    negatives: Floats  # the share of each class in each bar
    positives: Floats
    thin: Bools  # bars with too few rows near them to judge
    log_odds: bool  # whether the bars are even in log-odds, as suits rare events
    outcomes: tuple[str, str]  # what a negative and a positive are called


def reliability(
    y: Any, prob: Any, *, weight: Any = None, positive: Any = None, classes: Any = None
) -> Reliability:
    """The isotonic reliability curve of P(positive) or, with three or more classes, of the top class.

    Parameters
    ----------
    y, prob : column
        The outcomes, and P(positive) or a matrix with a column for each class.
    weight, positive, classes : optional
        As in `oddsmith.audit`.

    Returns
    -------
    Reliability
        The `observed` rate at each `predicted` probability, between `low` and `high`. `plots.reliability`
        draws it.

    Examples
    --------
    >>> reliability([0, 0, 0, 1], [0.2, 0.2, 0.9, 0.9]).observed.tolist()
    [0.0, 0.5]
    """
    return reliability_of(predictions(y, prob, weight=weight, positive=positive, classes=classes))


def reliability_of(rows: Predictions) -> Reliability:
    counts = rows.counts
    rate = counts.totals[1] / counts.total
    log_odds = not _RARE <= rate <= 1 - _RARE
    edges = _evenly(counts, _BARS + 1, log_odds)
    wanted = [counts.quantiles(np.linspace(0, 1, _KNOTS)), _evenly(counts, _KNOTS, log_odds)]
    knots = np.unique(counts.cut(np.concatenate(wanted)).clip(0, len(counts.score) - 1))
    predicted = counts.score[knots]
    observed = rows.steps.at(predicted)
    low, high = _band(counts, knots, rows.design_effect)
    cuts = np.concatenate([[0], counts.cut(edges[1:-1]), [len(counts.score)]])
    bars = [np.diff(below[cuts]) for below in counts.below]
    bar_rows = bars[0] / counts.typical_weights[0] + bars[1] / counts.typical_weights[1]
    names = rows.claims.names
    return Reliability(
        predicted,
        observed,
        np.minimum(low, observed),
        np.maximum(high, observed),
        rows.steps,
        edges,
        bars[0] / (bars[0].sum() or 1),
        bars[1] / (bars[1].sum() or 1),
        np.convolve(bar_rows, np.ones(3), "same") < _THIN * rows.design_effect,
        log_odds,
        (str(names[0]), str(names[1])),
    )


def _evenly(counts: Counts, points: int, log_odds: bool) -> Floats:
    if not log_odds:
        return np.linspace(0, 1, points)
    rate = counts.totals[1] / counts.total
    low, high = counts.quantiles(np.array([0.005, 1 - rate / 50] if rate < 0.5 else [(1 - rate) / 50, 0.995]))
    seen = rate if 0 < rate < 1 else low
    nearest = np.clip(min(seen, 1 - seen) / 300, 1e-7, 1e-4)  # further out, the rows could show nothing
    ends = logit(np.clip([min(low, seen), max(high, seen)], nearest, 1 - nearest))
    return sigmoid(np.linspace(ends[0] - 0.3, ends[1] + 0.3, points))


def _band(counts: Counts, knots: Ints, design_effect: float) -> tuple[Floats, Floats]:
    """The idea of Dimitriadis, Dümbgen, Henzi, Puke and Ziegel (2023), taken point by point.

    If the true curve rises, the rows just above a knot have at least its rate and those just below at most.
    So binomial limits on windows of doubling width, sharing the error between them, confine the curve.
    """
    widths = np.concatenate([[0], 2 ** np.arange(int(np.log2(len(knots))) + 1)])[:, None]
    here = np.arange(len(knots))
    sums = [*counts.below, *(counts.below if counts.squares is None else map(running, counts.squares))]

    def window(first: Ints, last: Ints) -> tuple[Floats, Floats]:
        """The positives and the rows from one knot to another, as if unweighted."""
        negatives, positives, *squares = (np.maximum(s[knots[last] + 1] - s[knots[first]], 0) for s in sums)
        weight = np.maximum(negatives + positives, 1e-300)
        negative, positive = (
            (square + row**2) / (total + row)
            for square, total, row in zip(
                squares, (negatives, positives), counts.typical_weights, strict=True
            )
        )
        row_weight = design_effect * (positives * negative + negatives * positive) / weight + 1e-300
        return positives / row_weight, weight / row_weight

    tail = TAIL / (2 * len(widths))  # halved again, since neighbouring knots lend each other their limits
    low = rate_lower(*window(np.maximum(here - widths, 0), here), tail).max(axis=0)
    high = rate_upper(*window(here, np.minimum(here + widths, len(knots) - 1)), tail).min(axis=0)
    return np.maximum.accumulate(low), np.minimum.accumulate(high[::-1])[::-1]
