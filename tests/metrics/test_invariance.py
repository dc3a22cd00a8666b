"""Laws that every metric obeys. A metric added to the catalogue inherits them."""

from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oddsmith import metrics
from oddsmith.metrics.catalogue import measure
from oddsmith.metrics.decomposition import decomposition_of
from oddsmith.metrics.predictions import predictions
from oddsmith.metrics.reliability_curve import reliability_of
from oddsmith.metrics.scores import PENALTIES


@st.composite
def tables(draw):
    """Outcomes, probabilities with ties and perhaps exact zeros and ones, and weights that may be zero."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    rows, classes = draw(st.integers(1, 60)), draw(st.sampled_from([2, 2, 3, 5]))
    prob = rng.dirichlet(np.ones(classes), 12)
    prob[0] = np.eye(classes)[1] if draw(st.booleans()) else prob[0]
    prob, weight = prob[rng.integers(12, size=rows)], rng.integers(4, size=rows)
    weight[0] = 1
    return rng.integers(classes, size=rows), prob[:, 1] if classes == 2 else prob, weight


def everything(y, prob, **options):
    """A row for each figure: its value and its interval."""
    rows = predictions(y, prob, classes=range(2 if prob.ndim == 1 else prob.shape[1]), **options)
    figures = list(measure(rows).values())
    for score in PENALTIES if rows.binary else ():
        figures += decomposition_of(rows, score).intervals.values()
    curve = reliability_of(rows)
    return np.vstack(
        [[astuple(f)[:3] for f in figures], np.transpose([curve.observed, curve.low, curve.high])]
    )


def assert_same(one, other):
    np.testing.assert_allclose(one, other, rtol=1e-6, atol=1e-8)


@given(tables())
def test_row_order_does_not_matter(table):
    y, prob, weight = table
    order = np.random.default_rng(0).permutation(len(y))
    assert_same(everything(y, prob), everything(y[order], prob[order]))
    assert_same(everything(y, prob, weight=weight), everything(y[order], prob[order], weight=weight[order]))


@given(tables())
def test_integer_weights_and_counts_equal_repeated_rows(table):
    y, prob, weight = table
    repeated = everything(y.repeat(weight), prob.repeat(weight, axis=0))
    assert_same(everything(y, prob, weight=weight)[:, 0], repeated[:, 0])
    assert_same(everything(y, prob, count=weight), repeated)


@given(tables())
def test_a_zero_weight_equals_no_row(table):
    y, prob, weight = table
    kept = weight > 0
    assert_same(everything(y, prob, weight=weight), everything(y[kept], prob[kept], weight=weight[kept]))


@given(tables(), st.sampled_from([1e-200, 0.3, 1e200]))
def test_the_unit_of_the_weights_changes_no_figure_and_no_interval(table, unit):
    y, prob, weight = table
    assert_same(everything(y, prob, weight=unit * weight), everything(y, prob, weight=weight))
    assert_same(everything(y, prob, weight=np.full(len(y), unit)), everything(y, prob))


@given(tables())
def test_intervals_hold_their_values_and_inputs_are_untouched(table):
    for array in table:
        array.setflags(write=False)
    value, low, high = everything(*table[:2], weight=table[2]).T
    assert np.all(np.isnan(value) | ((low <= value + 1e-12) & (value <= high + 1e-12)))


@pytest.mark.parametrize("metric", [metrics.log_loss, metrics.brier, metrics.ece, metrics.smooth_ece])
def test_the_order_of_named_columns_does_not_matter(metric):
    rng, names = np.random.default_rng(0), np.array(["a", "b", "c"])
    y, prob = rng.choice(names, 80), rng.dirichlet(np.ones(3), 80)
    assert metric(y, prob[:, ::-1], classes=names[::-1]) == pytest.approx(metric(y, prob, classes=names))


def test_shifting_or_rescaling_a_score_leaves_auc_alone():
    rng = np.random.default_rng(0)
    y, score = rng.integers(2, size=200), rng.integers(-9, 9, 200)
    assert metrics.auc(y, 1e6 * score - 3e5) == metrics.auc(y, score) == metrics.auc(y, (score + 9) / 18)
