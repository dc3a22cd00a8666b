from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from oddsmith.data.dataset import Dataset
from oddsmith.metrics.variance import covariance, mean_and_variance

RNG = np.random.default_rng(0)
VALUES = RNG.normal(size=(60, 3))
WEIGHT, COUNT, GROUP = RNG.lognormal(size=60), RNG.integers(1, 4, 60).astype(float), RNG.integers(9, size=60)


def rows(size=60, **columns):
    return Dataset(None, np.zeros(size, int), 2, **columns)


def fields(found):
    return np.array([found.value, found.degrees_of_freedom, found.design_effect, found.adjusted])


def test_independent_rows_get_the_textbook_standard_error():
    mean, found = mean_and_variance(rows(), VALUES)
    assert_allclose(mean, VALUES.mean(axis=0))
    assert_allclose(found.error, stats.sem(VALUES))
    assert_allclose(covariance(rows(), (VALUES - mean) / 60), np.cov(VALUES.T) / 60)


def test_it_is_the_jackknife_that_leaves_out_one_group_at_a_time():
    data = rows(weight=WEIGHT, count=COUNT, group=GROUP)
    mean, found = mean_and_variance(data, VALUES)
    without = np.array([np.average(VALUES, 0, data.mass * np.not_equal(GROUP, g)) for g in range(9)])
    expected = (without - mean).T @ (without - mean) * 8 / 9
    assert_allclose(found.value, np.diag(expected))
    assert_allclose(covariance(data, (VALUES - mean) / data.mass.sum()), expected)
    assert (found.degrees_of_freedom <= 8).all()


@pytest.mark.parametrize("group", [None, GROUP])
def test_a_count_is_repeated_rows_and_the_unit_of_the_weights_is_nothing(group):
    data = rows(weight=WEIGHT, count=COUNT, group=group)
    again = np.arange(60).repeat(COUNT.astype(int))
    repeated = replace(data, features=VALUES, count=None, weight=7 * WEIGHT).take(again)
    assert_allclose(
        fields(mean_and_variance(data, VALUES)[1]), fields(mean_and_variance(repeated, repeated.features)[1])
    )


def test_groups_of_one_are_no_groups_and_copies_add_nothing():
    plain = mean_and_variance(rows(), VALUES)[1]
    assert_allclose(fields(mean_and_variance(rows(group=np.arange(60)), VALUES)[1]), fields(plain))
    copied = mean_and_variance(rows(600, group=np.arange(600) // 10), VALUES.repeat(10, axis=0))[1]
    assert_allclose(copied.margin(), plain.margin())
    assert_allclose(copied.design_effect, 10, rtol=0.1)


@pytest.mark.parametrize("values", [VALUES, VALUES[:, 0]])
def test_each_part_gets_what_it_would_alone(values):
    data, part = replace(rows(weight=WEIGHT, group=GROUP), features=values), np.arange(60) % 2
    means, found = mean_and_variance(data, values, by=part, parts=3)
    for i in range(2):
        own = data.take(np.flatnonzero(part == i))
        mean, alone = mean_and_variance(own, own.features)
        assert_allclose(means[i], mean)
        assert_allclose(fields(found)[:, i], fields(alone))
    assert np.isnan(means[2]).all()


def test_one_group_shows_nothing():
    assert mean_and_variance(rows(group=np.zeros(60, int)), VALUES[:, 0])[1].margin() == np.inf


@pytest.mark.parametrize("sizes", [[20] * 5, [200, 50, 20, 10, 5, 5, 5, 5], list(range(1, 31))])
def test_few_or_unequal_groups_still_cover(sizes):
    rng, group = np.random.default_rng(1), np.arange(len(sizes)).repeat(sizes)
    values = rng.normal(size=(len(sizes), 2000))[group] + rng.normal(size=(len(group), 2000))
    mean, found = mean_and_variance(rows(len(group), group=group), values)
    assert np.mean(np.abs(mean) <= found.margin()) >= 0.935
