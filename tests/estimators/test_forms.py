"""Many classes in a calibrated form, and a loss for each class."""

import pickle

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import expit
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.svm import SVC

import oddsmith
from oddsmith import InputError, KernelClassifier, LinearClassifier, losses

ESTIMATORS = [LinearClassifier, KernelClassifier]
GROUPS = np.repeat([[0.0], [1.0]], 100, axis=0)
NO_MAJORITY = np.repeat([0, 1, 2, 0, 1, 2], [25, 30, 45, 45, 30, 25])


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("loss", ["hinge", "sigmoid", "ramp", "squared_hinge", "focal(2)", "logistic"])
def test_the_likeliest_class_is_found_where_none_has_a_majority(estimator, loss):
    assert estimator(loss).fit(GROUPS, NO_MAJORITY).predict([[0], [1]]).tolist() == [2, 0]


def test_a_form_that_is_not_calibrated_is_said_to_be_so():
    with pytest.warns(UserWarning, match="not calibrated with each class against the rest"):
        model = LinearClassifier("hinge", form="one_vs_rest").fit(GROUPS, NO_MAJORITY)
    np.testing.assert_allclose(model.decision_function([[0], [1]]), -1, atol=1e-6)


@pytest.mark.parametrize("held", [np.asarray, csr_array])
def test_pairs_of_hinges_are_libsvms(held):
    x, y = load_iris(return_X_y=True)
    y = np.where(np.arange(150) % 10 == 0, 3, y)
    weight = np.random.default_rng(0).uniform(0.5, 2, 150)
    ours = LinearClassifier("hinge").fit(held(x), y, weight)
    np.testing.assert_allclose(ours.coef_, SVC(kernel="linear", tol=1e-8).fit(x, y, weight).coef_, atol=2e-3)
    assert ours.decision_function(x).shape == (150, 4)
    assert "2 against 3" in str(ours.summary())


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_pairs_share_one_tuned_penalty_and_give_no_probabilities(estimator):
    x, y = load_iris(return_X_y=True)
    model = estimator("squared_hinge", C="auto", form="one_vs_one").fit(x[::2], y[::2])
    assert model.score(x[1::2], y[1::2]) > 0.93
    assert not hasattr(model, "predict_proba")


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_loss_for_each_class_decides_at_its_threshold_and_gives_true_probabilities(estimator):
    x, risks = np.repeat([[0.0], [1.0]], 200, axis=0), np.array([0.15, 0.25])
    y = (np.arange(200) < 200 * risks[:, None]).ravel()
    smooth = clone(estimator(losses.per_class("2*softplus(-2*u)", "logistic"), C=1e4)).fit(x, y)  # at 1/5
    kinked = estimator(losses.per_class("4*max(0, 1 - u)", "hinge"), C=100).fit(x, y)
    assert smooth.predict([[0], [1]]).tolist() == kinked.predict([[0], [1]]).tolist() == [False, True]
    prob = pickle.loads(pickle.dumps(smooth)).predict_proba([[0], [1]])
    np.testing.assert_allclose(prob, np.column_stack([1 - risks, risks]), atol=1e-4)


def test_a_weighted_pair_is_tuned_and_fitted_as_weights_are():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 3))
    y = rng.random(400) < expit(x[:, 0] - 1)
    pair = LinearClassifier(losses.per_class("3*softplus(-u)", "logistic"), C="auto").fit(x, y)
    weighted = LinearClassifier(C=pair.C_).fit(x, y, 1 + 2 * y)
    np.testing.assert_allclose(pair.coef_, weighted.coef_, atol=1e-6)


@pytest.mark.parametrize(
    ("options", "labels", "message"),
    [
        ({"form": "ovo"}, NO_MAJORITY, "form must be"),
        ({"form": "one_vs_rest"}, NO_MAJORITY, "softmax"),
        ({"loss": losses.per_class("hinge", "logistic")}, NO_MAJORITY, "for two classes"),
        ({"loss": losses.per_class("hinge", "perceptron")}, NO_MAJORITY > 0, "kink at 0"),
    ],
)
def test_what_cannot_be_trained_is_refused(options, labels, message):
    with pytest.raises(InputError, match=message):
        LinearClassifier(**options).fit(GROUPS, labels)


def test_fit_takes_one_loss():
    with pytest.raises(InputError, match="LinearClassifier"):
        oddsmith.fit(
            {"x": GROUPS[:, 0], "y": NO_MAJORITY > 0}, "y", loss=losses.per_class("hinge", "logistic")
        )
