import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_limits

import oddsmith
from oddsmith import InputError, losses
from oddsmith.arrays import sigmoid
from oddsmith.data.dataset import Dataset
from oddsmith.data.features import Features, Schema
from oddsmith.learners.level_statistics import SMOOTHING, KeyColumn, Keys
from oddsmith.learners.trees.growing import STYLES, BinnedRows, Booster
from tests.learners.tables import debts, error, table, trees_of_a_ratio


@pytest.mark.parametrize("style", STYLES, ids=["greedy", "randomised", "cautious"])
@pytest.mark.parametrize("classes", [2, 3])
def test_saved_trees_score_as_lightgbm_does(style, classes):
    random = np.random.default_rng(0)
    x = random.normal(size=(3000, 4)).round(2)
    labels = (np.abs(3 * x[:, 0] * x[:, 1] + random.normal(size=3000)) + x[:, 2]).astype(int) % classes
    x[(random.random(3000) < 0.2) & (labels == 0), 3] = x[::7, 2] = np.nan
    rows = BinnedRows(Dataset(x, labels, classes), None, losses.get("logistic"), np.zeros(4, int))
    booster = Booster.grown(rows, style, seed=0, rounds=40)
    forest = booster.trees(40, 1.0).forest(np.arange(4), rows.outputs)
    edges = [one for one in forest.thresholds[0] if abs(one) > 1e-30][:50]  # LightGBM reads 1e-35 as zero
    x = np.vstack([x, 1e3 * x[:50], np.tile(edges, (4, 1)).T])
    assert_allclose(forest(x) + rows.intercept, booster.scores(x, 40), atol=1e-6)


def categories(codes):
    return Features(np.empty((len(codes), 0)), np.c_[codes], None, Schema())


def statistics_of(codes, labels, **keys):
    data = Dataset(categories(codes), labels, 2, **keys)
    return Keys([KeyColumn(0, 0, codes.max() + 1)], [(0,)], [5]).learn(data, seed=0)


def test_a_level_has_its_smoothed_rate_and_a_rare_one_is_not_saved():
    codes, labels = np.repeat([0, 1, 2], [20, 16, 4]), np.repeat([1, 0, 0, 1], [15, 5, 15, 5])
    statistics, _ = statistics_of(codes, labels)
    assert statistics.tables[0].cells == [1, 2]
    expected = [[5 / (20 + SMOOTHING), 20], [-7 / (16 + SMOOTHING), 16], [0, 0], [0, 0]]
    assert_allclose(statistics(categories(np.array([0, 1, 2, -1]))), expected, atol=1e-6)


def test_no_row_learns_from_its_own_group_or_from_later_rows():
    codes = np.arange(600) // 20
    assert not statistics_of(codes, codes % 2, group=codes)[1].any()
    assert not statistics_of(codes, codes % 2, time=codes)[1].any()
    labels = np.random.default_rng(0).integers(2, size=6000)
    rates = statistics_of(np.arange(6000) // 10, labels)[1][:, 0]
    assert abs(np.corrcoef(rates, labels)[0, 1]) < 0.04  # with its own outcome it would be 0.3


def test_a_pair_of_categories_that_matter_only_together_is_found():
    random = np.random.default_rng(0)
    effects, codes = 2 * random.choice([-1, 1], (12, 12)), random.integers(12, size=(5000, 4))
    frame = pd.DataFrame(codes, columns=list("abcd")).map("k{}".format)
    truth = sigmoid(effects[codes[:, 0], codes[:, 2]])
    model = oddsmith.fit(frame[:4000], (random.random(5000) < truth)[:4000], model="trees", report=False)
    assert np.abs(model.predict_proba(frame[4000:])[:, 1] - truth[4000:]).mean() < 0.07


@pytest.mark.parametrize("loss", ["logistic", "exponential", "squared_hinge"])
def test_any_smooth_loss_gives_the_true_probabilities(loss):
    assert (
        error(oddsmith.fit(table("stepped", 2500), "y", model="trees", loss=loss, report=False), "stepped")
        < 0.07
    )


def test_a_kinked_loss_is_refused():
    with pytest.raises(InputError, match="need a smooth loss"):
        oddsmith.fit(table("stepped"), "y", model="trees", loss="hinge")


def test_a_ratio_is_found_and_held_at_the_edges_of_its_columns():
    model, (fresh, truth) = trees_of_a_ratio(), debts(seed=1)
    (trees,) = model.record.predictor.components
    assert {term.number for term in trees.inputs.pairs[0].terms} == {0, 1}
    assert np.abs(model.predict_proba(fresh)[:, 1] - truth).mean() < 0.06
    far, farther = (model.predict_proba(fresh.assign(income=size)) for size in (1e6, 1e12))
    assert np.array_equal(far, farther)
    why = model.explain(fresh)
    assert_allclose(why.base + why.contributions.sum(1), why.log_odds)


def test_lightgbm_prints_nothing_from_any_thread(capfd):
    with threadpool_limits(6):
        oddsmith.fit(table("stepped"), "y", model="trees", report=False)
    assert capfd.readouterr().out == ""


def test_a_small_strong_cluster_is_learnt_before_noise_stops_the_trees():
    large, gaps = np.arange(2000) % 33 == 0, []
    for random in map(np.random.default_rng, range(10, 16)):
        amount = np.where(large, random.uniform(20_000, 50_000, 2000), random.normal(100, 20, 2000))
        fraud = random.random(2000) < np.where(large, 0.9, 0.02)
        model = oddsmith.fit({"amount": amount, "y": fraud}, "y", model="trees", report=False)
        gaps.append(model.predict_proba({"amount": amount[large]})[:, 1].mean() - 0.9)
    assert abs(np.mean(gaps)) < 0.06
