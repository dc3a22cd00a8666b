"""The row-by-row loop of `betting`, whose docstrings name its arrays."""

import math

import numpy as np

from oddsmith.arrays import Bools, Floats, Ints
from oddsmith.compiling import compiled
from oddsmith.monitoring.limits import ODDS_TOLERANCE

_MOST_WEALTH = 1e100  # far past any alarm; throwing wealth away keeps the guarantee
_PRODUCT_ROWS = 8  # whose bets multiply without overflow, for log odds within 28 of zero


@compiled
def _unstarted(rows: float) -> float:
    """The prior chance that a change starts after so many rows.

    A tenth is on a model that is wrong from the first row. The rest has a heavy tail, so that the delay of
    an alarm grows only with the logarithm of the rows before the change.
    """
    return 0.9 / math.sqrt(1 + rows / 10_000) if rows else 1.0


@compiled
def bet(
    log_odds: Floats,
    happened: Bools,
    counted: Bools,
    streams: Ints,
    times: Floats,
    first_row: int,
    next_time: float,
    alternatives: Floats,
    limits: Floats,
    wealth: Floats,
    heaviest: Floats,
    starts: Floats,
    rows: Floats,
    alarms: Floats,
    centre: Floats,
    unsettled: Floats,
    step: Floats,
) -> None:
    """`unsettled[stream]` has a product of recent bets, the log of earlier ones, and first a row count."""
    slopes, factors, priors = alternatives[:, 0].copy(), np.exp(alternatives[:, 1]), alternatives[:, 2].copy()
    bets, touched = np.empty(len(slopes)), np.empty(len(limits), np.int64)
    waiting = np.flatnonzero(unsettled[:, 2, 0])
    touched[: len(waiting)], count = waiting, len(waiting)
    for i in range(len(log_odds)):
        if not step[0]:
            step[0] = first_row + i
            step[1] = centre[0] / centre[1] if centre[1] else log_odds[times == times[i]].mean()
        if counted[i]:
            centre[0], centre[1] = centre[0] + log_odds[i], centre[1] + 1
            odds, turned = math.exp(log_odds[i]), 0.0
            for k in range(len(slopes)):
                if k == 0 or slopes[k] != slopes[k - 1]:
                    turned = math.exp(step[1] + slopes[k] * (log_odds[i] - step[1]))
                other = turned * factors[k]
                nearest = min(max(other, odds / ODDS_TOLERANCE), odds * ODDS_TOLERANCE)
                bets[k] = (1 + nearest) / (1 + other) * (other / nearest if happened[i] else 1.0)
            for column in range(streams.shape[1]):  # by index, as a slice costs more than a bet
                s = streams[i, column]
                if not unsettled[s, 2, 0]:
                    touched[count], count = s, count + 1
                    for k in range(len(slopes)):
                        unsettled[s, 0, k], unsettled[s, 1, k] = 1.0, 0.0
                unsettled[s, 2, 0] += 1
                for k in range(len(slopes)):
                    unsettled[s, 0, k] *= bets[k]
                if unsettled[s, 2, 0] % _PRODUCT_ROWS == 0:
                    for k in range(len(slopes)):
                        unsettled[s, 1, k] += math.log(unsettled[s, 0, k])
                        unsettled[s, 0, k] = 1.0
        if times[i] == (times[i + 1] if i + 1 < len(times) else next_time):
            continue
        for place in range(count):
            s = touched[place]
            size, total = unsettled[s, 2, 0], 0.0
            stake = _unstarted(rows[s]) - _unstarted(rows[s] + size)
            for k in range(len(slopes)):
                gain = unsettled[s, 0, k]
                if size >= _PRODUCT_ROWS:
                    gain = min(math.exp(unsettled[s, 1, k] + math.log(gain)), _MOST_WEALTH)
                if stake > heaviest[s, k]:
                    heaviest[s, k], starts[s, k, 0], starts[s, k, 1] = stake, step[0], times[i]
                heaviest[s, k] = min(heaviest[s, k] * gain, _MOST_WEALTH)
                wealth[s, k] = min((wealth[s, k] + stake) * gain, _MOST_WEALTH)
                total += priors[k] * wealth[s, k]
            rows[s], unsettled[s, 2, 0] = rows[s] + size, 0.0
            if total >= limits[s] and not alarms[s, 0]:
                likeliest = np.argmax(heaviest[s] * priors)
                alarms[s, 0], alarms[s, 1] = first_row + i, times[i]
                alarms[s, 2], alarms[s, 3] = starts[s, likeliest, 0], starts[s, likeliest, 1]
        count, step[0] = 0, 0.0
