"""`TableClassifier` and `BoostedClassifier`: scikit-learn's protocol, and that each is what `fit` does."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import oddsmith
from oddsmith import BoostedClassifier, InputError, TableClassifier
from oddsmith.arrays import sigmoid
from tests.learners.tables import LOG_ODDS, table

EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": "a weight is not a count, which has its own keyword"
}


@parametrize_with_checks(
    [TableClassifier("linear", C=1.0), BoostedClassifier()],
    expected_failed_checks=lambda _: EXPECTED_FAILURES,
)
def test_estimator_checks(estimator, check, monkeypatch):
    monkeypatch.setattr("oddsmith.learners.trees.growing.MOST_ROUNDS", 10)
    check(estimator)


def test_the_table_classifier_is_fit_with_its_classes_sorted():
    frame = table("straight").assign(y=lambda f: np.where(f.y, "10", np.where(f.b > 0, "9", "low")))
    estimator = TableClassifier("linear", drop="d").fit(frame.drop(columns="y"), frame.y[::-1])
    model = oddsmith.fit(frame, "y", model="linear", drop="d", report=False)
    assert estimator.classes_.tolist() == ["10", "9", "low"]
    order = [list(map(str, model.classes)).index(label) for label in estimator.classes_]
    assert_allclose(estimator.predict_proba(frame.iloc[:, ::-1]), model.predict_proba(frame)[:, order])


def test_a_raw_frame_is_cross_validated():
    frame = table("straight")
    scores = cross_val_score(
        TableClassifier("linear"), frame.drop(columns="y"), frame.y.map({True: "bad", False: "good"}), cv=2
    )
    assert scores.min() > 0.65


def test_outcomes_that_were_left_in_the_frame_and_named_roles_are_no_inputs():
    frame = table("straight").assign(person=np.arange(400) // 4)
    assert sorted(TableClassifier("linear").fit(frame, frame.y, groups="person").model_.inputs) == [
        *"abcd",
        "kind",
    ]


@pytest.mark.parametrize("loss", ["logistic", "exponential"])
def test_the_trees_find_steps_and_what_an_empty_cell_says(loss):
    def rows(seed):
        frame = table("stepped", 1500, seed)
        return frame[list("abcd")].to_numpy(), sigmoid(
            (LOG_ODDS["stepped"](frame) + 3 * frame.c.isna()).values
        )

    (x, risk), (new, truth) = rows(0), rows(1)
    model = BoostedClassifier(loss).fit(x, np.random.default_rng(2).random(len(x)) < risk)
    errors = model.predict_proba(new)[:, 1] - truth
    assert np.abs(errors).mean() < 0.08
    assert abs(errors[np.isnan(new[:, 2])].mean()) < 0.1


def test_groups_keep_the_trees_from_learning_copies_by_heart():
    random, person = np.random.default_rng(0), np.arange(150).repeat(6)
    x, y, new = (
        random.normal(size=(150, 3))[person],
        random.integers(2, size=150)[person],
        random.normal(size=(300, 3)),
    )
    plain, grouped = (
        BoostedClassifier().fit(x, y, groups=one).decision_function(new) for one in (None, person)
    )
    assert grouped.std() < plain.std() / 3


def test_time_stops_the_trees_where_the_past_misleads():
    x = np.random.default_rng(0).normal(size=(1200, 2))
    y = (x[:, 0] > 0) ^ (np.arange(1200) >= 720)
    plain, timed = (
        BoostedClassifier().fit(x, y, time=one).decision_function(x) for one in (None, range(1200))
    )
    assert timed.std() < plain.std() / 3


def test_a_loss_with_a_kink_is_refused():
    with pytest.raises(InputError, match="smooth loss"):
        BoostedClassifier("hinge").fit([[0], [1]] * 10, [0, 1] * 10)
