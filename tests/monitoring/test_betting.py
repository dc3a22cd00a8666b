import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

from oddsmith.arrays import logit, sigmoid
from oddsmith.monitoring.betting import ALTERNATIVES, Bets, Bettor, Wagers
from oddsmith.monitoring.limits import DRIFT_ALPHA, OUTCOME_ALPHA, share_of


def wealth(log_odds, happened, times=None, cut=None):
    rows, bettor = len(log_odds), Bettor(Bets.none())
    times = np.arange(rows, dtype=float) if times is None else times
    columns = log_odds, np.array(happened, bool), np.ones(rows, bool), np.zeros((rows, 1), np.int32), times
    for start, end in itertools.pairwise([0, *filter(None, [cut]), rows]):
        wagers = Wagers(*(column[start:end] for column in columns), start + 1)
        bettor.bet(wagers, times[end] if end < rows else np.nan, np.ones(1))
    return bettor.bets.ledger.wealth[0]


def unstarted(rows):
    return np.where(rows == 0, 1, 0.9 / np.sqrt(1 + rows / 10_000))


def test_the_chances_add_up():
    assert ALTERNATIVES[:, 2].sum() == pytest.approx(1)
    assert pytest.approx(0.05) == OUTCOME_ALPHA + DRIFT_ALPHA
    assert 0.999 < sum(map(share_of, range(100_000))) < 1


def test_wealth_is_the_mixture_over_starts_of_the_product_of_bets():
    random = np.random.default_rng(0)
    z = random.normal(-1, 1.5, 60)
    y = random.random(60) < sigmoid(z + 1)
    mean = np.append(z[0], np.cumsum(z)[:-1] / np.arange(1, 60))
    stakes = -np.diff(unstarted(np.arange(61)))
    for (slope, shift, _), found in zip(ALTERNATIVES, wealth(z, y), strict=True):
        q = sigmoid(mean + slope * (z - mean) + shift)
        r = sigmoid(np.clip(logit(q), z - np.log(1.25), z + np.log(1.25)))
        bets = np.where(y, q / r, (1 - q) / (1 - r))
        assert found == pytest.approx(sum(stakes[start] * bets[start:].prod() for start in range(60)))


@pytest.mark.parametrize("factors", [1, 1.25, 0.8, [1.25, 0.8] * 4])
def test_no_alternative_gains_on_average_within_the_band(factors):
    """Exactly, over every way that eight rows can turn out."""
    z = np.array([-3, 0.5, -1, 2, -6, -2, 0, -0.5])
    p = sigmoid(z + np.log(factors))
    mean = sum(np.where(y, p, 1 - p).prod() * wealth(z, y) for y in itertools.product([0, 1], repeat=8))
    assert (mean <= (1 - unstarted(8)) * (1 + 1e-12)).all()


def test_rows_of_one_time_may_come_in_any_order_and_in_any_batches():
    random = np.random.default_rng(1)
    z, times = random.normal(-2, 1.2, 6000), np.repeat([1.0, 2.0], 3000)
    y = random.random(6000) < sigmoid(z + 0.3)
    order = np.lexsort([~y, times])
    assert_allclose(wealth(z[order], y[order], times, cut=4000), wealth(z, y, times), rtol=1e-8)
