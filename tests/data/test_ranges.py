import numpy as np

from oddsmith.data.ranges import training_range

AMOUNTS = np.random.default_rng(0).uniform(50, 150, 1000)


def test_the_range_holds_every_ordinary_value_and_is_none_of_them():
    assert training_range(AMOUNTS) == (50, 150)
    assert training_range(np.append(AMOUNTS, 160)) == (50, 170)


def test_a_value_that_many_rows_share_is_its_own_edge():
    assert training_range(np.repeat([0.0, 1.0, 7.0], 5)) == (0, 7)


def test_one_mistyped_cell_stays_outside_and_a_cluster_does_not():
    assert training_range(np.append(AMOUNTS, 1e9))[1] == 150
    assert training_range(np.append(AMOUNTS, np.linspace(20_000, 49_500, 30)))[1] == 50_000


def test_without_a_fence_nothing_is_outside():
    assert training_range(np.append(AMOUNTS, 1e9), fence=np.inf)[1] > 1e9
