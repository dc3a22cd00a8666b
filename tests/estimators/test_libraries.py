"""Objects of PyTorch, Polars, Dask and scikit-learn behave as those libraries document."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_selection import SelectFromModel
from threadpoolctl import threadpool_limits

import oddsmith
from oddsmith import CalibratedClassifier, DecisionClassifier, KernelClassifier, LinearClassifier, metrics

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(400, 6))
LOG_ODDS = X[:, :4] @ [3, -2, 0.6, 0.5]
Y = (RANDOM.logistic(size=400) < LOG_ODDS).astype(int)
WEIGHT = RANDOM.random(400)
ESTIMATORS = [
    LinearClassifier(),
    KernelClassifier(C=1.0),
    DecisionClassifier(LinearClassifier(), cost_miss=3, positive=0),
    CalibratedClassifier(LinearClassifier(), method="platt"),
]


def name_of(estimator):
    return type(estimator).__name__


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=name_of)
def test_tensors_are_predicted_and_scored_as_arrays_are(torch, estimator, device):
    x, y = torch.tensor(X, device=device, requires_grad=True), torch.tensor(Y, device=device)
    expected = estimator.fit(X, Y).predict(X)
    assert_array_equal(estimator.fit(x, y).predict(x), expected)
    weight = torch.tensor(WEIGHT, device=device, requires_grad=True)
    assert estimator.score(x, y, weight) == pytest.approx(np.average(expected == Y, weights=WEIGHT))


@pytest.mark.parametrize(("l1_ratio", "classes"), [(1.0, 2), (0.5, 2), (1.0, 3)])
def test_a_lasso_on_a_wide_tensor_is_that_on_the_array(torch, l1_ratio, classes, device):
    x = np.random.default_rng(1).normal(size=(2000, 1200) if classes == 2 else (600, 1200))
    y = (2 * x[:, :classes] + np.random.default_rng(2).gumbel(size=(len(x), classes))).argmax(axis=1)
    lasso = LinearClassifier(C=0.02, l1_ratio=l1_ratio)
    expected = lasso.fit(x, y).coef_
    assert_allclose(lasso.fit(torch.tensor(x, device=device), torch.tensor(y)).coef_, expected, atol=1e-4)


@pytest.mark.parametrize("kind", ["bfloat16", "float16", "float8_e4m3fn"])
def test_narrow_floats_are_the_numbers_that_they_hold(torch, kind):
    logits = torch.tensor(LOG_ODDS).to(getattr(torch, kind))
    prob = logits.float().sigmoid().clamp(0.05, 0.9).to(logits.dtype)
    assert metrics.auc(Y, prob) == metrics.auc(Y, prob.double().numpy())
    narrow, wide = (oddsmith.audit(y=Y, logits=one).to_dict() for one in (logits, logits.double().numpy()))
    assert narrow["metrics"]["log_loss"] == pytest.approx(wide["metrics"]["log_loss"])


def test_half_precision_probabilities_need_not_sum_to_one_exactly(torch):
    logits, y = torch.tensor(X).bfloat16(), X.argmax(axis=1)
    expected = metrics.log_loss(y, logits.double().softmax(1))
    assert metrics.log_loss(y, logits.softmax(1)) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("estimator", ESTIMATORS[:3], ids=name_of)
def test_a_dask_frame_is_scored_with_its_own_column_of_outcomes(estimator):
    dd = pytest.importorskip("dask.dataframe")
    frame = pd.DataFrame(X, columns=list("abcdef"))
    lazy = dd.from_pandas(frame.assign(y=Y, w=WEIGHT), npartitions=3).shuffle("a")
    expected = np.average(estimator.fit(frame, Y).predict(frame) == Y, weights=WEIGHT)
    assert estimator.score(lazy[list("abcdef")], lazy.y, lazy.w) == pytest.approx(expected)


def test_score_matches_outcomes_by_their_index():
    frame, y = pd.DataFrame(X), pd.Series(Y)
    fitted = LinearClassifier().fit(frame, y)
    assert fitted.score(frame, y[::-1]) == np.mean(fitted.predict(frame) == Y)


def test_a_polars_frame_is_matched_by_its_names_and_may_have_wide_integers():
    frame = pl.DataFrame(X.round(), schema=list("abcdef")).cast({"a": pl.Int128})
    y = pl.Series(Y, dtype=pl.Int128)
    expected = LinearClassifier().fit(X.round(), Y).predict_proba(X.round())
    assert_allclose(LinearClassifier().fit(frame, y).predict_proba(frame[:, ::-1]), expected)
    assert metrics.auc(y, expected[:, 1]) == metrics.auc(Y, expected[:, 1])


def test_numpy_s_numbers_are_saved_as_python_s_are(tmp_path):
    options = {"C": np.float32(2), "cost_miss": np.int64(3), "seed": np.int8(1), "positive": np.int64(1)}
    model = oddsmith.fit(X, Y, model="linear", report=False, base_rate=np.float32(0.25), **options)
    model.save(tmp_path / "model.json")
    assert_array_equal(oddsmith.load(tmp_path / "model.json").predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("classes", [2, 3])
def test_select_from_model_keeps_every_column_that_a_lasso_uses(classes):
    y = Y if classes == 2 else Y + (X[:, 2] > 1)
    selector = SelectFromModel(LinearClassifier(C=0.08, l1_ratio=1.0)).fit(X, y)
    assert_array_equal(selector.get_support(), selector.estimator_.coef_.any(axis=0))
    assert 2 < selector.get_support().sum() < 6


def test_the_number_of_threads_changes_no_score():
    x = np.random.default_rng(3).normal(size=(10_000, 100)).astype(np.float32)
    y = np.random.default_rng(4).logistic(size=10_000) < x[:, :5].sum(axis=1) / 3
    scores = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            scores.append(LinearClassifier(C="auto").fit(x, y).decision_function(x))
    assert_allclose(*scores, rtol=0, atol=1e-10)
