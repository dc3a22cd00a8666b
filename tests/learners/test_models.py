import json
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import oddsmith
from oddsmith import InputError
from oddsmith.arrays import sigmoid
from oddsmith.learners import choose
from oddsmith.learners.candidate import map_for
from oddsmith.learners.leaks import copies
from oddsmith.learners.refit import in_memory, refit
from oddsmith.tables import read

fit = partial(oddsmith.fit, target="y", report=False)
KINDS = ["additive", "kernel"]
RICHEST = Path(__file__).with_name("blend_v1.json")
LOG_ODDS = {
    "straight": lambda f: f.a - f.b / 2 + (f.kind == "p"),
    "curved": lambda f: 2 * np.cos(2 * f.a) + (f.kind == "p"),
    "stepped": lambda f: 2.5 * (f.a.abs() < 0.7) - 2 * (f.b > 0.3) + 1.5 * (f.d.abs() > 1) - 1,
    "crossed": lambda f: 3 * f.a * f.b,
}


def table(shape, rows=400, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 4)), columns=list("abcd"))
    frame["kind"] = random.choice(list("pqr"), rows)
    frame.loc[random.random(rows) < 0.1, "c"] = np.nan
    return frame.assign(y=random.logistic(size=rows) < LOG_ODDS[shape](frame))


def error(model, shape):
    new = table(shape, 1000, seed=1)
    return np.abs(model.predict_proba(new)[:, 1] - sigmoid(LOG_ODDS[shape](new).to_numpy())).mean()


@cache
def fitted(kind):
    return fit(table("curved"), model=kind)


@pytest.mark.parametrize(
    ("shape", "name"), [("straight", "linear"), ("stepped", "additive"), ("crossed", "kernel")]
)
def test_auto_finds_the_form_of_the_true_log_odds(shape, name):
    model = fit(table(shape, 2500))
    assert max(model.record.predictor.components, key=lambda one: one.share).name.endswith(name)
    assert error(model, shape) < 0.07


def test_noise_earns_no_curves_or_centres():
    frame = table("straight").assign(y=np.arange(400) % 2)
    assert fit(frame).description.startswith("linear,")


def assert_is_the_optimum(record, frame, atol):
    component = record.predictor.components[0]
    alone = type(record.predictor)("logistic", record.predictor.basis, [component])
    features = record.encoder.encode(read(frame))
    x = map_for(alone.basis, component.terms, single=False)(features) / np.sqrt(component.penalty)
    peer = LogisticRegression(C=component.C, solver="newton-cholesky", tol=1e-12).fit(x, frame.y)
    np.testing.assert_allclose(
        alone.log_odds(features) / component.share, peer.decision_function(x), atol=atol
    )


@pytest.mark.parametrize("kind", KINDS)
def test_coefficients_agree_with_an_independent_solver(kind):
    assert_is_the_optimum(fitted(kind).record, table("curved"), atol=5e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_a_prediction_depends_on_no_batch_run_or_file(kind, tmp_path):
    model, new = fitted(kind), table("curved", 9000, seed=1)
    together = model.predict_proba(new)
    np.testing.assert_allclose(model.predict_proba(new.iloc[-1]), together[-1:], rtol=1e-9)
    assert model.predict_proba(new[:0]).shape == (0, 2)
    assert fit(table("curved"), model=kind).record == model.record
    model.save(tmp_path / "model.json")
    assert np.array_equal(oddsmith.load(tmp_path / "model.json").predict_proba(new), together)


@pytest.mark.parametrize("kind", KINDS)
def test_a_wild_value_gives_no_certainty(kind):
    rows = {"a": [1e300, -1e300], "b": [0, 1e9], "c": [0, np.nan], "d": [0, 0], "kind": ["p", "new"]}
    assert fitted(kind).predict_proba(rows).min() > 0.01


def test_one_wild_training_value_does_not_excuse_wild_new_ones():
    frame = table("straight")
    frame.loc[0, "a"] = 999_999
    assert fit(frame, model="linear").predict_proba(frame[:1].assign(a=5000)).min() > 0.005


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


@pytest.mark.parametrize("kind", KINDS)
def test_a_refit_past_its_memory_reaches_the_same_optimum(kind):
    frame, record = table("curved"), fitted(kind).record
    features = record.encoder.encode(read(frame))
    again = refit(record.predictor, in_memory(features, frame.y.to_numpy(int), None, memory=0))
    np.testing.assert_allclose(
        again.probabilities(features), record.predictor.probabilities(features), atol=2e-3
    )


def test_a_large_table_is_chosen_on_a_sample_and_fitted_whole(monkeypatch):
    monkeypatch.setattr(choose, "CHOOSING_ROWS", 300)
    frame = table("curved", 3000)
    assert_is_the_optimum(fit(frame, model="additive").record, frame, atol=0.05)


def test_centres_are_disclosed_and_hold_no_id_or_dropped_column(tmp_path):
    frame = table("crossed", 100).assign(id=np.arange(100) + 7654321, secret=np.arange(100) % 7 + 0.25)
    model = fit(frame, model="kernel", drop="secret")
    assert any("training rows as kernel centres" in note for note in model.notes())
    assert {len(one.terms.scales) for one in model.record.predictor.components} == {4 + 1 + 3}
    assert not fitted("additive").notes()


def test_copied_rows_do_not_flatter_the_check():
    noise = table("straight", 60).assign(y=np.arange(60) % 2)
    model = fit(noise.loc[noise.index.repeat(3)], model="kernel", report=True)
    assert model.audit.metrics["auc"].value < 0.7


def test_rows_that_are_alike_by_chance_are_not_copies():
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 4, (500, 3)))
    labels = (frame[0] > 1).to_numpy(int)
    assert (
        copies(fit(frame, target=labels, model="linear").record.encoder.encode(read(frame)), labels) is None
    )


def test_a_column_that_restates_the_outcome_is_named():
    frame = table("straight")
    (note,) = fit(frame.assign(loss=frame.y * np.exp(frame.b)), model="linear").notes()
    assert note.startswith("loss nearly separates")


def test_a_saved_blend_still_predicts():
    """Its rows are positive a quarter of the time where a is 0 or 2, and three quarters where it is 1."""
    prob = oddsmith.load(RICHEST).predict_proba({"a": [0, 1, 2], "kind": ["x", "z", "x"]})
    np.testing.assert_allclose(prob[:, 1], [0.25, 0.75, 0.25], atol=0.02)


def places(node):
    if isinstance(node, dict | list):
        for key in list(node) if isinstance(node, dict) else range(min(len(node), 4)):
            yield node, key
            yield from places(node[key])


def test_any_change_to_a_saved_blend_is_refused_or_gives_probabilities(tmp_path):
    document, path = json.loads(RICHEST.read_text()), tmp_path / "model.json"
    for node, key in places(document["content"]["predictor"]["components"]):
        kept = node[key]
        for node[key] in (None, -1, 0, 7, 10**30, 1e308, [], [[]]):
            path.write_text(json.dumps(document))
            try:
                prob = oddsmith.load(path).predict_proba({"a": [0, 1.5], "kind": ["x", "z"]})
            except InputError:
                continue
            assert 0 < prob.min() <= prob.max() < 1
        node[key] = kept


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
    assert "separate effects: 'b', 'twice'" in notes.replace(" and 'twice'", ", 'twice'")
    assert "limits their effects: 'kind'" in notes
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
