"""What holds for every learner. One that is added to the registry inherits all of it."""

import json
import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_limits

import oddsmith
from oddsmith.learners.registry import LEARNERS
from tests.learners.tables import table

pytestmark = pytest.mark.parametrize("model", [*LEARNERS, "auto"])
NEW = table("curved", 50, seed=1)


def fit(frame, model, **options):
    return oddsmith.fit(frame, "y", model=model, **{"report": False} | options)


@cache
def fitted(model):
    return fit(table("curved"), model)


def test_the_unit_of_the_weights_changes_nothing(model):
    frame, weight = table("curved", 200), np.arange(200) % 9 + 1
    plain, scaled = (fit(frame, model, weight=weight * unit).predict_proba(NEW) for unit in (1, 0.003))
    assert_allclose(scaled, plain, atol=1e-9)


def test_equal_weights_are_no_weights(model):
    doubled = fit(table("curved"), model, weight=np.full(400, 2))
    assert_allclose(doubled.predict_proba(NEW), fitted(model).predict_proba(NEW), atol=1e-9)


def test_a_count_equals_repeated_rows(model):
    frame, count = table("curved", 120), np.arange(120) % 4
    repeated = fit(frame.loc[frame.index.repeat(count)], model)
    assert_allclose(fit(frame, model, count=count).predict_proba(NEW), repeated.predict_proba(NEW), atol=1e-9)


def test_a_table_of_counts_gives_its_own_rates(model):
    counts = {"x": list("aabb"), "y": [0, 1, 0, 1], "n": [900, 100, 600, 400]}
    assert_allclose(
        fit(counts, model, count="n").predict_proba({"x": ["a", "b"]})[:, 1], [0.1, 0.4], atol=0.01
    )


def test_a_prediction_depends_on_no_batch_thread_or_file(model, tmp_path):
    new = table("curved", 9000, seed=1)
    together = fitted(model).predict_proba(new)
    assert_allclose(fitted(model).predict_proba(new.iloc[-1]), together[-1:], rtol=1e-9)
    assert fitted(model).predict_proba(new[:0]).shape == (0, 2)
    with threadpool_limits(1):
        assert_allclose(fit(table("curved"), model).predict_proba(new), together, atol=1e-6)
    fitted(model).save(tmp_path / "model.json")
    assert np.array_equal(oddsmith.load(tmp_path / "model.json").predict_proba(new), together)


@pytest.mark.parametrize("side", [-1, 1])
def test_past_the_training_range_a_prediction_settles_with_no_jump(model, side):
    last = (side * table("curved").a).max()
    sweep = side * np.concatenate([np.linspace(last, last + 3, 3000), np.geomspace(10, 1e300, 50)])
    risk = fitted(model).predict_proba(NEW.iloc[[0] * len(sweep)].assign(a=sweep))[:, 1]
    assert np.abs(np.diff(risk)).max() < 1e-3
    assert np.ptp(risk[np.abs(sweep) > 1.2 * last]) < 1e-12
    assert np.ptp(risk) < 0.05


def test_a_real_cluster_of_large_values_is_learnt(model):
    random = np.random.default_rng(0)
    large = np.arange(2000) % 33 == 0
    amount = np.where(large, random.uniform(20_000, 50_000, 2000), random.normal(100, 20, 2000))
    fraud = random.random(2000) < np.where(large, 0.9, 0.02)
    risk = fit({"amount": amount, "y": fraud}, model).predict_proba({"amount": amount})[:, 1]
    assert risk[large].mean() == pytest.approx(0.9, abs=0.08)


def test_one_mistyped_cell_wrecks_nothing_and_is_named(model):
    frame = table("curved")
    frame.loc[0, "a"] = 1e9
    mistyped = fit(frame, model)
    assert np.abs(mistyped.predict_proba(NEW) - fitted(model).predict_proba(NEW)).mean() < 0.05
    assert any("'a', 1 value lay far outside" in note for note in mistyped.notes())


def test_the_file_gives_away_no_value_of_any_row(model, tmp_path):
    """Not as it was written, and not once it has been standardised."""
    frame = table("curved")
    fitted(model).save(tmp_path / "model.json")
    saved = np.array(re.findall(r"-?\d+\.\d+(?:e-?\d+)?", (tmp_path / "model.json").read_text()), float)
    scaling = json.loads((tmp_path / "model.json").read_text())["content"]["predictor"]["basis"]["scalings"][
        0
    ]
    for values in (frame.a, (frame.a - scaling["center"]) / scaling["scale"]):
        assert (
            np.isin(values.round(7), saved.clip(-1e9, 1e9).round(7)).sum() <= 1
        )  # a coincidence in seven digits


def test_outcomes_are_matched_to_rows_by_their_index(model):
    frame = table("curved")
    reversed_outcomes = oddsmith.fit(frame.drop(columns="y"), frame.y[::-1], model=model, report=False)
    assert_allclose(reversed_outcomes.predict_proba(NEW), fitted(model).predict_proba(NEW), atol=1e-9)
    with pytest.raises(oddsmith.InputError, match="different indexes"):
        oddsmith.fit(frame.drop(columns="y"), pd.Series(frame.y.to_numpy(), frame.index + 1), model=model)
