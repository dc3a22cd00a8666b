"""The interval of a mean saving, from what happened in each row and from what could have.

A saving is skewed by a few dear errors. A sample that happened to miss them has both too high a mean and too
low a variance, which is why a bootstrap covers too seldom. But the stakes of every row are known, whatever
its outcome, so the predicted probabilities say what variance and skewness such rows usually have.
`python -m benchmarks coverage.costs_by_row` is the trial that set the constants.
"""

import math
from typing import Any

import numpy as np
from scipy.special import ndtri

from oddsmith.arrays import Floats, Ints
from oddsmith.data.dataset import Dataset
from oddsmith.metrics.intervals import Figure, typical_weights
from oddsmith.metrics.variance import TAIL, mean_and_variance, sums_by_label

_ENOUGH_ERRORS = 20  # rows making up the variance, at which the outcomes count as much as the predictions
_PRIOR_CASES = 2  # of each outcome, so that a model which rules an error out is not believed
_VARIANCE_SHARE = 0.5  # the most that is added of a predicted variance's excess over the observed one
# Skewness moves a mean's limits by 1.45 times the third moment over the variance if that variance is
# estimated, and by -0.47 times if it is known (their Edgeworth expansions). This one is part of each.
_SKEW_FACTOR = 0.75


def saving_of(
    data: Dataset[Any], saved: Floats, outcomes: Ints, possible: Floats, prob: Floats, baselines: float = 1
) -> Figure:
    """The mean of `saved`. Row i would have saved `possible[k, i]` had its label been `outcomes[k, i]`.

    The model gave that outcome the probability `prob[k, i]`. A saving over the cheapest of several
    `baselines` runs low, so its upper limit is Bonferroni's.
    """
    if not (unit := float(np.abs(possible).max())):
        return Figure(0.0, 0.0, 0.0)
    mean, spread = mean_and_variance(data, saved / unit)
    cases_at_stake = data.evidence @ possible.any(axis=0) / spread.design_effect
    prob = (prob * cases_at_stake + _PRIOR_CASES / (len(prob) - 1)) / (cases_at_stake + 2 * _PRIOR_CASES)

    share, effect = data.evidence / data.effective_size, spread.design_effect  # a group is one heavier case
    _, seen_third, _ = _moments(saved / unit - mean, effect * _case_weights(data, data.labels), share)
    second, third, fourth = _moments(
        possible / unit - mean, effect * _case_weights(data, outcomes), share * prob
    )

    errors = second**2 / fourth if fourth else 0.0
    trust = _ENOUGH_ERRORS / (_ENOUGH_ERRORS + errors)
    variance = spread.adjusted + _VARIANCE_SHARE * trust * max(second - spread.adjusted, 0)
    shift = _SKEW_FACTOR * (trust * third + (1 - trust) * seen_third) / variance if variance else 0.0
    down, up = -ndtri([TAIL, TAIL / baselines]) * math.sqrt(variance)
    # However skewed the rows, neither limit passes the estimate.
    figures = mean + np.array([0, min(shift - down, 0), max(shift + up, 0)])
    return Figure(*(unit * figures).tolist())


def _case_weights(data: Dataset[Any], labels: Ints) -> Any:
    """One case's share of all the weight, were these its labels. After down-sampling, it depends on them."""
    mass, squares = sums_by_label(data, 0, 1)
    if data.weight is None:
        return 1 / mass.sum()
    typical = typical_weights(mass, squares)[:, 0]
    return data.weight / mass.sum() * (typical[labels] / typical[data.labels])


def _moments(deviation: Floats, weight: Any, share: Floats) -> tuple[float, float, float]:
    """The sums over cases of the second, third and fourth powers of their contributions to the mean."""
    contribution = weight * deviation
    second = share * deviation * contribution
    third = second * contribution
    return float(second.sum()), float(third.sum()), float(np.vdot(third, contribution))
