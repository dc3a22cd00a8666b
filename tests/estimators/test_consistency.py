"""The theorem at work: as rows grow, regret stays under the bound from the excess risk, and both shrink."""

import pytest

from benchmarks import known_truth


@pytest.mark.parametrize("loss", known_truth.LOSSES)
def test_regret_stays_under_a_shrinking_bound(loss):
    few, more, many = outcomes = [known_truth.outcome(loss, rows) for rows in (60, 600, 6000)]
    assert all(0 < outcome.regret <= outcome.bound for outcome in outcomes)
    assert few.bound > more.bound > many.bound
    assert few.regret > more.regret > many.regret
    assert many.regret < few.regret / 5
