"""What has gone wrong since a change began, what that costs, and whether recalibrating can repair it."""

import math
from dataclasses import dataclass

import numpy as np

from oddsmith.arrays import Floats, logit
from oddsmith.decisions import Costs
from oddsmith.monitoring.limits import ODDS_TOLERANCE
from oddsmith.monitoring.tally import Tally

LEAST_SLOPE = 0.5  # below which most of what the model knew is gone, and no map brings it back
_ERRORS = 3  # standard errors by which a subgroup must stand out, as one of many


@dataclass(frozen=True)
class Damage:
    """Estimates from the judged rows since the change. Costs are per row."""

    rows: int
    predicted_rate: float
    observed_rate: float
    slope: float  # of the true log odds on the predicted ones
    expected_cost: float
    observed_cost: float
    saving: float | None  # from recalibrating, where two classes and costs that are alike decide


def damage_in(tally: Tally, costs: Costs | None) -> Damage:
    fitted, slope = tally.recalibration()
    saving = None
    if costs is not None:
        expected = costs.expected(fitted)
        regret = expected[np.arange(len(fitted)), costs.choose(tally.prob)] - expected.min(axis=1)
        saving = float(tally.cells[:, 0] @ regret / tally.rows)
    rates = tally.predicted_rate, tally.observed_rate
    return Damage(tally.rows, *rates, slope, tally.expected_cost.value, tally.observed_cost, saving)


def streams_apart(tally: Tally, slope: float) -> list[int]:
    """The subgroups that one map for all rows, of this slope, would leave outside the tolerance."""
    rows, expected, events = tally.streams.T
    predicted, observed = _smoothed(expected, rows), _smoothed(events, rows)
    residual = logit(observed) - slope * logit(predicted)
    error = 1 / np.sqrt((rows + 1) * observed * (1 - observed))
    return np.flatnonzero(
        np.abs(residual - residual[0]) > math.log(ODDS_TOLERANCE) + _ERRORS * error
    ).tolist()


def _smoothed(events: Floats, rows: Floats) -> Floats:
    return (events + 0.5) / (rows + 1)
