from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from sklearn.linear_model import LogisticRegression

import oddsmith
from oddsmith import InputError
from oddsmith.data.dataset import Dataset
from oddsmith.learners.basis import learn_basis
from oddsmith.learners.regression import LinearTerms
from oddsmith.tables import read

fit = partial(oddsmith.fit, model="linear", report=False)
G = {"k": [1] * 8, "a": [0, 0, 0, 0, 1, 1, 1, 1], "y": [0, 0, 0, 1, 0, 1, 1, 1]}


def test_unpenalised_probabilities_agree_with_an_independent_solver(loans):
    frame = loans(400)
    columns = (
        pd.get_dummies(frame.drop(columns="risk"), drop_first=True).assign(gap=frame.age.isna()).fillna(0)
    )
    peer = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12).fit(columns, frame.risk == "bad")
    ours = fit(frame, "risk", positive="bad", C=np.inf)
    np.testing.assert_allclose(ours.predict_proba(frame), peer.predict_proba(columns), atol=1e-7)


def test_saved_coefficients_agree_with_an_independent_solver(model, loans):
    frame, predictor = loans(400), model.record.predictor
    matrix = predictor.basis.matrix(model.record.encoder.encode(read(frame)))
    peer = LogisticRegression(C=predictor.components[0].C, solver="newton-cholesky", tol=1e-12).fit(
        matrix, frame.risk == "bad"
    )
    np.testing.assert_allclose(predictor.components[0].coef, peer.coef_, atol=1e-6)
    np.testing.assert_allclose(model.predict_proba(frame), peer.predict_proba(matrix), atol=1e-6)


@pytest.mark.parametrize(("offset", "step"), [(0, 1), (2020, 1), (1.7e9, 86400), (0, 1e-4), (0, 1e9)])
def test_columns_are_matched_by_name_whatever_their_units(offset, step):
    model = fit(pd.DataFrame(G).assign(a=lambda frame: offset + step * frame.a), "y", C=np.inf)
    prob = model.predict_proba(pd.DataFrame({"a": [offset, offset + step], "k": [1, 1]}))
    np.testing.assert_allclose(prob, [[0.75, 0.25], [0.25, 0.75]], atol=1e-6)


def test_the_order_of_rows_and_columns_and_a_change_of_units_do_not_matter(model, loans):
    new = loans(50, seed=1)
    changed = fit(
        loans(400).iloc[::-1, ::-1].assign(amount=lambda f: f.amount * 100 + 5), "risk", positive="bad"
    )
    prob = changed.predict_proba(new.assign(amount=new.amount * 100 + 5))
    np.testing.assert_allclose(prob, model.predict_proba(new), atol=1e-6)


def test_counts_are_repeated_rows_and_a_count_of_zero_is_no_row(loans):
    frame = loans(200).assign(count=np.arange(200) % 4)
    frame.loc[0, ["purpose", "risk", "amount"]] = "boat", "unknown", 1e12
    weighted = fit(frame, "risk", positive="bad", count="count", C=1.0)
    repeated = fit(frame.loc[frame.index.repeat(frame["count"])], "risk", positive="bad", drop="count", C=1.0)
    assert weighted.classes == repeated.classes == ["good", "bad"]
    np.testing.assert_allclose(weighted.predict_proba(frame), repeated.predict_proba(frame), atol=1e-7)


def test_a_row_is_predicted_alike_alone_in_a_batch_and_from_any_container(model, loans):
    new = loans(50, seed=1)
    before, together = new.copy(), model.predict_proba(new)
    np.testing.assert_allclose(model.predict_proba(new.iloc[0]), together[:1], rtol=1e-12)
    assert model.predict_proba(new[:0]).shape == (0, 2)
    alone = np.vstack([model.predict_proba(row) for row in new.to_dict("records")])
    for prob in (alone, model.predict_proba(pl.from_pandas(new)), model.predict_proba(new.to_numpy()[:, :3])):
        np.testing.assert_allclose(prob, together, rtol=1e-12)
    pd.testing.assert_frame_equal(new, before)


def test_arrays_lists_and_sparse_matrices():
    random = np.random.default_rng(0)
    x = random.normal(size=(200, 3))
    y = x[:, 0] + random.logistic(size=200) > 0
    x.setflags(write=False)
    prob = fit(x, y, C=np.inf).predict_proba(x)
    for other in (x.tolist(), pd.DataFrame(x), scipy.sparse.csc_array(x)):
        np.testing.assert_allclose(fit(other, y, C=np.inf).predict_proba(other), prob, atol=1e-4)
    with pytest.raises(InputError, match="2 unnamed columns"):
        fit(x, y).predict_proba(x[:, :2])
    with pytest.raises(InputError, match=r"Row 1 of column 'column2'.*infinite"):
        fit(x, y).predict_proba(np.array([[0, np.inf, 0]]))


def test_an_extreme_value_is_held_at_the_edge_with_a_warning(model):
    rows = {"amount": [1200, 1e5, 1e300], "age": [40, -1e3, -1e300], "purpose": ["car"] * 3}
    _, far, farther = model.predict_proba(rows)
    assert far.tolist() == farther.tolist()
    usual, _, extreme = model.warnings(rows)
    assert usual == ""
    assert extreme.count("out of range") == 2


def test_a_wild_training_value_does_not_flatten_its_column(model, loans):
    frame, new = loans(400), loans(50, seed=1)
    frame.loc[frame.amount.idxmax(), "amount"] = 1e12
    prob = fit(frame, "risk", positive="bad").predict_proba(new)
    np.testing.assert_allclose(prob, model.predict_proba(new), atol=0.03)


def test_separable_rows_never_give_certainty():
    prob = fit({"x": [-2, -1, 1, 2], "y": [0, 0, 1, 1]}, "y", C=1e15).predict_proba({"x": [-9, 9]})
    assert 0 < prob.min() < prob.max() < 1
    with pytest.raises(InputError, match="separated"):
        fit({"x": [-2, -1, 1, 2], "y": [0, 0, 1, 1]}, "y", C=np.inf)


@pytest.mark.parametrize("rows", [60, 3000])
def test_two_like_rows_do_not_make_their_category_certain(rows):
    random = np.random.default_rng(0)
    x = np.append([0, 0], random.normal(size=rows))
    kind = ["rare"] * 2 + ["usual"] * rows
    y = np.append([True, True], random.logistic(size=rows) < 2 * x[2:] - 1)
    model = oddsmith.fit({"x": x, "kind": kind, "y": y}, "y", keep="kind", report=False)
    # Two hits in two give a 90% lower limit of 0.32, and no reason to be surer than 0.96.
    assert 0.32 < model.predict_proba({"x": 0, "kind": "rare"})[0, 1] < 0.96


def test_a_tiny_table_of_noise_gets_the_linear_model():
    for seed in range(10):
        random = np.random.default_rng(seed)
        model = oddsmith.fit(random.normal(size=(40, 12)), random.random(40) < 0.5, report=False)
        assert model.description.startswith("linear")


def test_decisions_follow_the_costs_and_the_fit_does_not(model, loans):
    new = loans(50, seed=1)
    risk = model.predict_proba(new)[:, 1]
    assert np.array_equal(risk, fit(loans(400), "risk", positive="bad").predict_proba(new)[:, 1])
    assert np.array_equal(model.decide(new) == "bad", risk >= 1 / 6)
    assert np.array_equal(model.decide(new, cost_false_alarm=5) == "bad", risk >= 1 / 2)
    flagged = model.decide(new, cost_miss="amount", cost_false_alarm=750, capacity=5) == "bad"
    saving = risk * new.amount - (1 - risk) * 750
    assert set(np.flatnonzero(flagged)) == set(np.argsort(-saving)[:5])


def test_down_sampling_is_undone_once():
    model = fit(G, "y", C=np.inf, negatives_kept=0.1)
    odds = np.array([1 / 3, 3]) * 0.1
    np.testing.assert_allclose(model.predict_proba({"a": [0, 1]})[:, 1], odds / (1 + odds), atol=1e-6)
    np.testing.assert_allclose(
        model.predict_proba({"a": [0, 1]}, base_rate=0.5)[:, 1], [0.25, 0.75], atol=1e-6
    )
    with pytest.raises(InputError, match="twice"):
        model.policy.with_sampling(negatives_kept=0.1)


def test_three_classes_and_one_against_the_rest():
    rows = {"a": ["x"] * 4 + ["z"] * 4, "y": list("pqrr" + "ppqr")}
    prob = fit(rows, "y", C=np.inf).predict_proba({"a": ["x", "z"]})
    np.testing.assert_allclose(prob, [[0.25, 0.25, 0.5], [0.5, 0.25, 0.25]], atol=1e-6)
    model = fit(rows, "y", positive="R", C=np.inf)
    np.testing.assert_allclose(model.predict_proba({"a": ["x", "z"]})[:, 1], [0.5, 0.25], atol=1e-6)
    assert "'r' against the rest" in model.notes()[0]


def test_many_levels_and_text_stay_sparse_and_are_looked_up_as_they_are_multiplied():
    random = np.random.default_rng(0)
    shop, word = random.integers(0, 400, 2000), random.choice(["win", "hello"], 2000)
    rows = {
        "shop": [f"s{i}" for i in shop],
        "note": [f"{one} there" for one in word],
        "x": random.random(2000),
    }
    model = fit(rows | {"y": word == "win"}, "y", text="note", C=1.0)
    features = model.record.encoder.encode(read(rows | {"shop": ["new", *rows["shop"][1:]]}))
    basis = learn_basis(Dataset(features, np.zeros(2000, int), 2))
    matrix, coef = basis.matrix(features), random.normal(size=(basis.width, 2))
    assert matrix.nnz <= 4 * 2000
    np.testing.assert_allclose(
        LinearTerms(basis, coef)(features, basis.dense(features)), matrix @ coef, atol=1e-12
    )
    assert model.decide({"shop": ["s1", "s1"], "note": ["WIN!", "hello"], "x": [0, 0]}).tolist() == [
        True,
        False,
    ]


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge", "exponential", "log(1 + exp(-2*u))"])
def test_every_loss_gives_probabilities_near_the_true_ones(loans, loss, tmp_path):
    new = loans(500, seed=1)
    fit(loans(3000), "risk", positive="bad", loss=loss).save(tmp_path / "model.json")
    prob = oddsmith.load(tmp_path / "model.json").predict_proba(new)
    true = 1 / (1 + np.exp(1.5 - (new.amount - 1200) / 500 - (new.purpose == "car")))
    assert np.abs(prob[:, 1] - true).mean() < 0.03
    assert prob.min() > 1e-9
