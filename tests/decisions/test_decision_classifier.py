import numpy as np
import pytest
from sklearn import clone, config_context
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from oddsmith import DecisionClassifier, InputError, LinearClassifier

rng = np.random.default_rng(0)
X = rng.normal(size=(300, 2))
Y = np.where(X[:, 0] + rng.logistic(size=300) > 1, "bad", "good")


@parametrize_with_checks([DecisionClassifier(LogisticRegression(solver="newton-cg", tol=1e-12))])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_it_predicts_the_cheapest_action_and_costs_change_without_refitting():
    model = DecisionClassifier(LogisticRegression(), cost_miss=5, positive="bad").fit(X, Y)
    risk = model.predict_proba(X)[:, 0]
    assert model.threshold_ == 1 / 6
    assert np.array_equal(model.predict(X) == "bad", risk >= 1 / 6)
    assert np.array_equal(model.set_params(cost_miss=9).predict(X) == "bad", risk >= 0.1)
    assert set(np.flatnonzero(model.predict(X, capacity=7) == "bad")) == set(np.argsort(risk)[-7:])


def test_a_fitted_classifier_can_abstain():
    fitted = LogisticRegression().fit(X, Y)
    costs = {"bad": {"bad": 0, "good": 1, "ask": 0.2}, "good": {"bad": 1, "good": 0, "ask": 0.2}}
    chosen = DecisionClassifier(FrozenEstimator(fitted), costs=costs).fit(X[:9], Y[:9]).predict(X)
    assert np.array_equal(
        chosen, np.where(fitted.predict_proba(X).max(axis=1) < 0.8, "ask", fitted.predict(X))
    )


def test_bad_settings_are_refused_when_fitting():
    with pytest.raises(InputError, match="no probabilities"):
        DecisionClassifier(LinearSVC()).fit(X, Y)
    with pytest.raises(InputError, match="cost_miss"):
        DecisionClassifier(LogisticRegression(), cost_miss=-1).fit(X, Y)


def test_a_cost_file_is_read_once_and_again_only_if_it_is_set(tmp_path):
    paths = tmp_path / "equal.csv", tmp_path / "dear.csv"
    for path, miss in zip(paths, (1, 9), strict=True):
        path.write_text(f"truth,bad,good\nbad,0,{miss}\ngood,1,0\n")
    model = DecisionClassifier(LogisticRegression(), costs=paths[0]).fit(X, Y)
    paths[0].unlink()
    risk = model.predict_proba(X)[:, 0]
    assert np.array_equal(model.predict(X) == "bad", risk > 0.5)
    assert np.array_equal(model.set_params(costs=paths[1]).predict(X) == "bad", risk > 0.1)


@pytest.mark.parametrize("positive", [0, 1])
def test_tensors_are_decided_and_scored_as_arrays_are(positive):
    torch = pytest.importorskip("torch")
    y = (Y == "bad").astype(int)
    x, labels = torch.tensor(X, requires_grad=True), torch.tensor(y)
    model = DecisionClassifier(LinearClassifier(), cost_miss=3, positive=positive)
    expected = clone(model).fit(X, y).predict(X)
    assert np.array_equal(model.fit(x, labels).predict(x), expected)
    assert model.score(x, labels, torch.ones(300)) == pytest.approx(np.mean(expected == y))


def test_metadata_is_routed_to_the_classifier():
    weight = np.where(Y == "bad", 5.0, 1.0)
    with config_context(enable_metadata_routing=True):
        inner = LogisticRegression().set_fit_request(sample_weight="importance")
        model = DecisionClassifier(inner).fit(X, Y, importance=weight)
    assert np.array_equal(model.estimator_.coef_, LogisticRegression().fit(X, Y, weight).coef_)
