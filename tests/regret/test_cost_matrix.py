from itertools import permutations

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy.special import rel_entr

from oddsmith import InputError, regret, theory

REVIEW = np.array([[0, 1, 4], [20, 1, 0]])
ABSTAIN = np.column_stack([1 - np.eye(3), np.full(3, 0.3)])
UNEVEN = np.random.default_rng(0).integers(0, 10, (4, 4))


@pytest.mark.parametrize("miss", [1, 9, 500])
@pytest.mark.parametrize("excess", [0, 1e-7, 0.01, 0.5, 50])
def test_two_actions_give_the_logistic_bound(miss, excess):
    expected = theory.analyze("logistic").regret_bound(excess, cost_miss=miss)
    assert regret.cost_matrix_upper(excess, [[0, 1], [miss, 0]]).value == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("costs", [REVIEW, ABSTAIN, UNEVEN])
def test_the_bound_is_the_most_that_a_mixture_of_rows_can_reach(costs):
    """One row for each pair of actions, with masses p and q that are free. That is a convex problem."""
    pairs = list(permutations(range(costs.shape[1]), 2))
    p, q = (cp.Variable((len(pairs), len(costs)), nonneg=True) for _ in "pq")
    extra = np.array([costs[:, picked] - costs[:, rival] for picked, rival in pairs])
    rules = [cp.sum(p) == 1, cp.sum(p, axis=1) == cp.sum(q, axis=1), cp.sum(cp.rel_entr(p, q)) <= 0.05]
    rules += [q[row] @ (costs[:, [picked]] - costs) <= 0 for row, (picked, _) in enumerate(pairs)]
    most = cp.Problem(cp.Maximize(cp.sum(cp.multiply(p, extra))), rules).solve(solver=cp.CLARABEL)
    bound = regret.cost_matrix_upper(0.05, costs)
    assert bound.value == pytest.approx(most, rel=1e-4)
    assert bound.value <= bound.pinsker == pytest.approx(np.ptp(extra, axis=1).max() * np.sqrt(0.05 / 2))


@pytest.mark.parametrize("costs", [REVIEW, ABSTAIN])
def test_the_bound_holds_on_random_distributions(costs):
    p, other = np.random.default_rng(0).dirichlet(np.ones(len(costs)), (2, 20_000, 2))
    q = p + np.geomspace(0.03, 1, 20_000)[:, None, None] * (other - p)
    incurred = np.take_along_axis(p @ costs, (q @ costs).argmin(axis=-1)[..., None], axis=-1)[..., 0]
    lost, excess = (incurred - (p @ costs).min(axis=-1)).mean(axis=1), rel_entr(p, q).sum(-1).mean(axis=1)
    for limit in (0.01, 0.1, 1):
        assert 0 < lost[excess <= limit].max() <= regret.cost_matrix_upper(limit, costs).value


def test_any_way_of_writing_the_costs_gives_the_same_bound():
    frame = pd.DataFrame(REVIEW, index=["good", "bad"], columns=["pass", "review", "stop"])
    found = [
        regret.cost_matrix_upper(0.01, costs).value
        for costs in (frame, frame.reset_index(), frame.to_dict("index"))
    ]
    assert found == pytest.approx([regret.cost_matrix_upper(0.01, REVIEW).value] * 3)


def test_an_action_that_is_always_cheapest_leaves_no_regret():
    assert regret.cost_matrix_upper(0.3, [[0, 1], [2, 7]]).value == 0


def test_many_actions_get_pinskers_bound_on_request():
    with pytest.raises(InputError, match="sharp=False"):
        regret.cost_matrix_upper(0.02, 1 - np.eye(50))
    assert regret.cost_matrix_upper(0.02, 1 - np.eye(50), sharp=False).value == pytest.approx(0.2)


def test_costs_that_differ_by_row_are_refused():
    with pytest.raises(InputError):
        regret.cost_matrix_upper(0.01, {0: {"a": 0, "b": 1}, 1: {"a": np.array([5.0, 9.0]), "b": 0}})
