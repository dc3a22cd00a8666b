"""What must not change a fit, for every margin estimator."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone

from oddsmith import KernelClassifier, LinearClassifier
from tests.solvers.oracle import table

ESTIMATORS = [
    LinearClassifier(),
    LinearClassifier(C="auto"),
    LinearClassifier("squared_hinge", l1_ratio=0.5),
    LinearClassifier("hinge"),
    KernelClassifier(),
    KernelClassifier("modified_huber", "laplace", C="auto"),
    KernelClassifier("hinge", "matern"),
]

pytestmark = pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)


def on_random_tables(test):
    return settings(max_examples=4)(given(seed=st.integers(0, 10_000))(test))


def scores(estimator, fresh, *training, **keywords):
    """Less their mean, since a hinge fit may leave the intercept free within an interval."""
    scores = clone(estimator).fit(*training, **keywords).decision_function(fresh)
    return scores - scores.mean() * (estimator.loss == "hinge")


def same(expected):
    return pytest.approx(expected, abs=2e-4)


@on_random_tables
def test_row_order(estimator, seed):
    x, y, weight = table(seed, 50, 3)
    assert scores(estimator, x, x[::-1], y[::-1], weight[::-1]) == same(scores(estimator, x, x, y, weight))


@on_random_tables
def test_whole_weights_are_repeated_rows_and_zero_is_none(estimator, seed):
    x, y, _ = table(seed, 50, 3)
    counts = np.random.default_rng(seed).integers(0, 4, len(y))
    # Where the penalty is tuned, a weight has no unit, and only a count repeats a row.
    given = {"count" if estimator.C == "auto" else "sample_weight": counts}
    assert scores(estimator, x, x, y, **given) == same(
        scores(estimator, x, x.repeat(counts, 0), y.repeat(counts))
    )


@on_random_tables
def test_shifting_a_column(estimator, seed):
    x, y, _ = table(seed, 50, 3)
    moved = x + np.array([0, 1e6, -30])
    assert scores(estimator, moved, moved, y) == same(scores(estimator, x, x, y))


@on_random_tables
def test_the_rest_of_the_batch_and_repetition(estimator, seed):
    x, y, weight = table(seed, 50, 3, classes=2 + seed % 2)
    for given_array in (x, y, weight):
        given_array.setflags(write=False)
    model, again = (clone(estimator).fit(x, y, weight) for _ in range(2))
    assert model.decision_function(x[:1])[0] == pytest.approx(model.decision_function(x)[0], abs=1e-10)
    assert np.array_equal(model.decision_function(x), again.decision_function(x))
