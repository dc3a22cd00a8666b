"""An alarm on calibration that may be checked after every row, by betting against the model.

The null is that each row's true odds, given the past, are within `ODDS_TOLERANCE` of those predicted. For
an alternative q, let r be the nearest probability that the null allows. The bet (q/r)^y ((1-q)/(1-r))^(1-y)
then has a mean of at most 1. Bets are multiplied over rows, and averaged over alternatives and over the rows
at which a change may start. By Ville's inequality that wealth ever reaches 1/alpha with probability at most
alpha (Shin, Ramdas and Rinaldo 2024). All rows together, and each subgroup, have their own part of alpha.
"""

import math
from typing import NamedTuple

import msgspec
import numpy as np

from oddsmith.arrays import Bools, Floats, Ints
from oddsmith.monitoring.baseline import SavedArray
from oddsmith.monitoring.limits import OUTCOME_ALPHA

# Each has a slope, a shift and a prior weight: q's log odds are m + slope * (log odds - m) + shift, where m
# is the mean log odds of the earlier rows. Neighbours are close enough to lose little on a truth between.
ALTERNATIVES = np.array(
    [
        *[(1.0, sign * shift, 0.05) for shift in (0.45, 1.2, 2.2) for sign in (1, -1)],
        *[(1.0, shift, 0.1) for shift in (0.7, -0.7)],
        *[(slope, shift, 0.025 if shift else 0.15) for slope in (0.6, 1.6) for shift in (0, 0.7, -0.7)],
        *[(0.1, shift, 0.025 if shift else 0.05) for shift in (0, 0.7, -0.7)],
    ]
)


class Ledger(NamedTuple):
    """The arrays that the loop updates. A *stream* is all the rows, or those of one subgroup."""

    wealth: Floats  # (streams, alternatives)
    heaviest: Floats  # the part of that from its likeliest start
    starts: Floats  # (streams, alternatives, 2): the row and the time of that start
    rows: Floats  # (streams,) that were bet on
    alarms: Floats  # (streams, 4): the row and the time of the alarm and of its likeliest start, or zeros
    centre: Floats  # (2,): the sum of the rows' log odds, and their number


class Bets(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """All that the alarm remembers: the arrays of a `Ledger`."""

    arrays: list[SavedArray]

    @classmethod
    def none(cls) -> "Bets":
        shape = (1, len(ALTERNATIVES))
        return cls([np.zeros(one) for one in (shape, shape, (*shape, 2), (1,), (1, 4), (2,))])

    @property
    def ledger(self) -> Ledger:
        return Ledger(*self.arrays)

    def evidence(self, shares: Floats) -> Floats:
        """Each stream's wealth over that which sounds its alarm, given their shares of alpha."""
        wealth = self.ledger.wealth @ ALTERNATIVES[:, 2]
        return wealth * shares[: len(wealth)] * OUTCOME_ALPHA


class Wagers(NamedTuple):
    """Rows to bet on, in order."""

    log_odds: Floats
    happened: Bools
    counted: Bools  # False for a row that only keeps its place
    streams: Ints  # (rows, 1 + columns of subgroups)
    times: Floats
    first_row: int


class Bettor:
    """Carries on from `bets`, which it leaves as they are.

    Rows of one time are settled together, since their order may follow their outcomes.
    """

    def __init__(self, bets: Bets) -> None:
        self.bets = Bets([array.copy() for array in bets.arrays])
        self._unsettled: Floats = np.zeros((0, 3, len(ALTERNATIVES)))
        self._step = np.array([0, math.nan])  # the first row that is unsettled, and the mean that it uses

    def bet(self, wagers: Wagers, next_time: float, shares: Floats) -> None:
        """`next_time` is that of the row after these, or NaN. `shares` of alpha are for each stream."""
        from oddsmith.monitoring.loops import bet  # Numba is slow to import

        *by_stream, centre = self.bets.arrays
        shares = shares[: max(len(by_stream[0]), wagers.streams.max() + 1)]  # later rows may have been read
        self.bets = Bets([*(lengthened(array, len(shares)) for array in by_stream), centre])
        self._unsettled = lengthened(self._unsettled, len(shares))
        limits = 1 / (OUTCOME_ALPHA * shares)
        bet(*wagers, next_time, ALTERNATIVES, limits, *self.bets.arrays, self._unsettled, self._step)


def lengthened(array: Floats, length: int) -> Floats:
    """With rows of zeros for subgroups that have appeared since."""
    lacking = length - len(array)
    return np.concatenate([array, np.zeros((lacking, *array.shape[1:]))]) if lacking else array
