import json
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import oddsmith
from oddsmith import InputError
from oddsmith.learners.kernel import learner as kernel_learner
from oddsmith.tables import read
from tests.learners.tables import error, regression_of, table

fit = partial(oddsmith.fit, target="y", report=False)
KINDS = ["additive", "kernel"]
RICHEST = Path(__file__).parents[1] / "workflow" / "version_1" / "richest.json"


@cache
def fitted(kind):
    return fit(table("curved"), model=kind)


@pytest.mark.parametrize(
    ("shape", "name"),
    [
        ("straight", "linear"),
        ("wavy", "additive"),
        ("stepped", "trees"),
        ("crossed", "trees"),
        ("slanted", "kernel"),
    ],
)
def test_auto_finds_the_form_of_the_true_log_odds(shape, name):
    model = fit(table(shape, 2500))
    assert max(model.record.predictor.members, key=lambda one: one.share).component.name.endswith(name)
    assert error(model, shape) < 0.07


def test_noise_earns_no_curves_or_centres():
    frame = table("straight").assign(y=np.arange(400) % 2)
    assert fit(frame).description.startswith("linear,")


def assert_is_the_optimum(record, frame, atol):
    component, basis = record.predictor.components[0], record.predictor.basis
    features = record.encoder.encode(read(frame))
    x = regression_of(basis, component)[0](features)
    peer = LogisticRegression(C=component.C, solver="newton-cholesky", tol=1e-12).fit(x, frame.y)
    np.testing.assert_allclose(component.score(basis, features)[:, 0], peer.decision_function(x), atol=atol)


@pytest.mark.parametrize("kind", KINDS)
def test_coefficients_agree_with_an_independent_solver(kind):
    assert_is_the_optimum(fitted(kind).record, table("curved"), atol=5e-3)


def test_an_additive_model_ignores_units_and_the_order_of_rows():
    def rescaled(frame):
        return frame.assign(a=1000 * frame.a + 2020)

    new, model = table("curved", 50, seed=1), fit(rescaled(table("curved"))[::-1], model="additive")
    np.testing.assert_allclose(
        model.predict_proba(rescaled(new)), fitted("additive").predict_proba(new), atol=1e-3
    )


@pytest.mark.parametrize("kind", KINDS)
def test_the_order_of_training_columns_and_the_names_of_levels_change_nothing(kind):
    def respelt(frame):
        return frame.replace({"kind": {"p": "z"}}).iloc[:, ::-1]

    new, model = table("curved", 50, seed=1), fit(respelt(table("curved")), model=kind)
    np.testing.assert_allclose(model.predict_proba(respelt(new)), fitted(kind).predict_proba(new), atol=1e-6)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("loss", ["hinge", "log(1 + exp(-2*u))"])
def test_other_losses_follow_a_curve(kind, loss):
    assert error(fit(table("curved"), model=kind, loss=loss), "curved") < 0.12  # a straight line errs by 0.25


def test_three_classes_in_rings():
    frame = table("straight", 300)
    frame["y"] = np.digitize(np.hypot(frame.a, frame.b), [0.9, 1.5])
    rows = frame[:3].assign(a=[0, 0.85, -1.5], b=[0, 0.85, 1.5])
    assert fit(frame).predict_proba(rows).argmax(axis=1).tolist() == [0, 1, 2]


def test_a_large_table_is_chosen_on_a_sample_and_fitted_whole(monkeypatch):
    monkeypatch.setattr(kernel_learner, "TUNING_ROWS", 300)
    frame = table("curved", 3000)
    assert_is_the_optimum(fit(frame, model="kernel").record, frame, atol=5e-3)


def test_centres_hold_no_id_or_dropped_column():
    frame = table("crossed", 100).assign(id=np.arange(100) + 7654321, secret=np.arange(100) % 7 + 0.25)
    model = fit(frame, model="kernel", drop="secret")
    assert {len(one.scales) for one in model.record.predictor.components} == {4 + 1 + 3}


def test_copied_rows_do_not_flatter_the_check():
    noise = table("straight", 60).assign(y=np.arange(60) % 2)
    model = fit(noise.loc[noise.index.repeat(3)], model="kernel", report=True)
    assert model.audit.metrics["auc"].value < 0.7


def test_a_column_that_restates_the_outcome_is_named():
    frame = table("straight")
    (note,) = fit(frame.assign(loss=frame.y * np.exp(frame.b)), model="linear").notes()
    assert note.startswith("loss nearly separates")


def places(node):
    if isinstance(node, dict | list):
        for key in list(node) if isinstance(node, dict) else range(min(len(node), 2)):
            yield node, key
            yield from places(node[key])


def assert_survives_damage(document, part, rows, path):
    for node, key in places(part):
        kept = node[key]
        for node[key] in (None, -1, 0, 7, 10**30, 1e308, [], [[]]):
            path.write_text(json.dumps(document))
            try:
                prob = oddsmith.load(path).predict_proba(rows)
            except InputError:
                continue
            assert 0 < prob.min() <= prob.max() < 1
        node[key] = kept


def test_any_change_to_a_saved_blend_is_refused_or_gives_probabilities(tmp_path):
    document, rows = json.loads(RICHEST.read_text()), {"a": [0, 1.5], "kind": ["x", "z"]}
    assert_survives_damage(
        document, document["content"]["predictor"]["components"], rows, tmp_path / "model.json"
    )


def test_any_change_to_saved_trees_is_refused_or_gives_probabilities(tmp_path):
    frame = table("straight", 80).assign(kind=list("pqrst") * 16, y=np.arange(80) % 5 < 2)[["c", "kind", "y"]]
    model = fit(frame, model="trees")
    assert model.record.predictor.components[0].inputs.statistics is not None
    model.save(path := tmp_path / "model.json")
    document = json.loads(path.read_text())
    assert_survives_damage(document, document["content"]["predictor"]["members"], frame[:5], path)


def test_odds_ratios_and_intervals_agree_with_statsmodels():
    from statsmodels.api import Logit

    frame = table("straight")[["a", "kind", "y"]].assign(a=lambda f: 3000 * f.a)
    base = frame.kind.mode()[0]
    x = pd.get_dummies(frame.kind, dtype=float).drop(columns=base).assign(a=frame.a / 1000, one=1)
    peer = Logit(frame.y, x).fit(disp=0)
    expected = np.exp(peer.conf_int().assign(ratio=peer.params))
    names = {"per 1,000": "a"} | {f"{level} against {base}": level for level in x.columns[:2]}
    effects = [one for driver in fit(frame, C=np.inf).summary(frame).columns for one in driver.effects]
    assert len(effects) == 3
    for one in effects:
        np.testing.assert_allclose(
            [one.low, one.high, one.odds_ratio], expected.loc[names[one.term]], rtol=1e-4
        )


def test_the_summary_names_collinear_and_separating_columns():
    frame = table("straight").assign(twice=lambda f: 2 * f.b + 1)
    frame.loc[frame.index[frame.y][:20], "kind"] = "sure"
    notes = "\n".join(fit(frame, model="linear", report=True).summary().notes)
    assert "separate effects: b, twice" in notes
    assert "limits their effects: kind" in notes
    assert "approximate" in notes


@pytest.mark.parametrize("kind", KINDS)
def test_the_summary_draws_the_true_curve(kind):
    curve = fitted(kind).summary(table("curved")).columns[0].curve
    assert curve.column == "a"
    assert oddsmith.plots.effect_curve(curve).lines[-1].get_ydata().tolist() == curve.odds_ratios[0]
    assert np.corrcoef(np.log(curve.odds_ratios[0]), np.cos(2 * np.array(curve.values)))[0, 1] > 0.9


def test_the_command_shows_the_comparison_everywhere(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, seed in (("train.csv", 0), ("test.csv", 1)):
        table("curved", 200, seed).to_csv(name, index=False)
    command = "fit", "train.csv", "--target", "y", "--test", "test.csv"
    assert "rough kernel" in run(*command).out
    assert all(text in Path("model.html").read_text() for text in ("Which model", "odds change with a"))
    summary = json.loads(run(*command, "--json").out)
    assert summary["comparison"]["entries"][0]["model"] == "linear"
    assert summary["drivers"]["columns"][0]["column"] == "a"


def test_a_very_wide_linear_model_is_the_optimum_in_its_own_columns():
    from sklearn.linear_model import LogisticRegression

    x = np.random.default_rng(0).normal(size=(60, 400))
    y = x[:, :100].sum(axis=1) > 0
    model = oddsmith.fit(x, y, model="linear", report=False)
    (linear,) = model.record.predictor.components
    scalings = model.record.predictor.basis.scalings
    scaled = (x - [one.center for one in scalings]) / [one.scale for one in scalings]
    reference = LogisticRegression(C=linear.C, tol=1e-10, max_iter=10_000).fit(scaled, y)
    np.testing.assert_allclose(linear.coef, reference.coef_, atol=1e-3 * np.abs(reference.coef_).max())
