import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import make_classification
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut, RepeatedKFold, TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from oddsmith import CalibratedClassifier, InputError, calibrate
from oddsmith.calibrators import methods_for

pytestmark = pytest.mark.filterwarnings("ignore:The scores point the wrong way")


def exact():
    return LogisticRegression(solver="newton-cholesky", tol=1e-12)


@parametrize_with_checks(
    [CalibratedClassifier(RidgeClassifier(solver="cholesky"), cv=2), CalibratedClassifier(exact(), cv=2)],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": "count repeats a row, and a weight has no unit"
        for kind in ("dense", "sparse")
    },
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def table(rows=300, classes=2):
    return make_classification(rows, 12, n_informative=4, n_redundant=8, n_classes=classes, random_state=0)


class Spy(ClassifierMixin, BaseEstimator):
    """Scores by the first column. The second numbers the rows, so that it can tell what each model saw."""

    scored = []  # noqa: RUF012

    def fit(self, X, y):
        self.classes_, self.seen_ = np.unique(y), set(X[:, 1])
        return self

    def decision_function(self, X):
        Spy.scored.append((self.seen_, set(X[:, 1])))
        return X[:, 0]


@pytest.fixture
def numbered():
    Spy.scored.clear()
    return np.column_stack([np.tile([-1.0, 1.0], 12), np.arange(24)]), np.tile([0, 1], 12)


@pytest.mark.parametrize("classes", [2, 3])
def test_naive_bayes_is_repaired(classes):
    X, y = table(4000, classes)
    raw, fixed = (
        model.fit(X[:2000], y[:2000]) for model in (GaussianNB(), CalibratedClassifier(GaussianNB()))
    )
    assert log_loss(y[2000:], fixed.predict_proba(X[2000:])) < 0.9 * log_loss(
        y[2000:], raw.predict_proba(X[2000:])
    )


def test_predict_never_contradicts_predict_proba_and_a_negative_slope_is_reported():
    X, y = np.arange(6.0)[:, None], [0, 0, 1, 0, 1, 1]
    with pytest.warns(UserWarning, match="negative slope"):
        model = CalibratedClassifier(SVC(gamma=1.0), method="platt").fit(X, y)
    assert model.calibrator_.slope == 0
    assert_array_equal(model.predict(X), model.predict_proba(X).argmax(axis=1))


@pytest.mark.parametrize("method", ["platt", "auto"])
def test_a_class_missing_from_a_fold_is_named_and_plain_folds_are_stratified(method):
    X, y = np.array([0.0, 1, 2, 10, 11, 12, 20, 21, 22])[:, None], np.repeat([0, 1, 2], 3)
    with pytest.raises(InputError, match="Fold 1 has no training row of class 0"):
        CalibratedClassifier(exact(), method, cv=KFold(3)).fit(X, y)
    assert_array_equal(
        CalibratedClassifier(exact(), method, cv=3).fit(X, y).predict([[1], [11], [21]]), [0, 1, 2]
    )


@pytest.mark.parametrize(
    ("cv", "time", "first"), [(TimeSeriesSplit(3), None, 6), (3, np.arange(24), 6), (LeaveOneOut(), None, 0)]
)
@pytest.mark.parametrize("method", ["isotonic", "auto"])
def test_forward_and_leave_one_out_splits_share_one_calibrator(numbered, cv, time, first, method):
    model = CalibratedClassifier(Spy(), method, cv).fit(*numbered, time=time)
    assert_array_equal(model.calibration_rows_, np.arange(first, 24))
    assert all(max(seen) < min(scored) if first else not seen & scored for seen, scored in Spy.scored)
    assert_allclose(
        model.predict_proba(numbered[0][:2])[:, 1], [0, 1], atol=0 if method == "isotonic" else 0.1
    )


def test_groups_are_held_out_whole(numbered):
    CalibratedClassifier(Spy()).fit(*numbered, groups=np.arange(24) // 4)
    assert len(Spy.scored) == 5
    assert not any({row // 4 for row in seen} & {row // 4 for row in scored} for seen, scored in Spy.scored)


def test_a_held_out_share_keeps_the_model_that_was_calibrated():
    X, y = np.column_stack([np.arange(10) / 100, np.arange(10)]), np.arange(10) % 2
    Spy.scored.clear()
    model = CalibratedClassifier(Spy(), cv=0.4, random_state=np.random.RandomState(0)).fit(X, y)
    ((seen, scored),) = Spy.scored
    assert (len(seen), len(scored), seen & scored) == (6, 4, set())
    assert model.estimator_.seen_ == seen


@pytest.mark.parametrize(
    "keep",
    [lambda model: {"estimator": FrozenEstimator(model)}, lambda model: {"estimator": model, "cv": "prefit"}],
)
def test_a_fitted_classifier_is_kept_and_calibrated_on_the_new_rows(keep):
    X, y = table(600)
    y = np.array(["no", "yes"])[y]
    fitted = GaussianNB().fit(X[:300], y[:300])
    prob = fitted.predict_proba(X[300:])
    model = CalibratedClassifier(**keep(fitted), method="beta").fit(X[300:], y[300:])
    expected = calibrate(y=y[300:], prob=prob, classes=["no", "yes"], method="beta").predict(prob=prob)
    assert_allclose(model.predict_proba(X[300:]), expected, atol=1e-9)
    with pytest.raises(InputError, match="label 'maybe'"):
        model.fit(X[:2], ["maybe", "no"])


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("method", sorted({*methods_for(2), *methods_for(3), "auto"}))
def test_a_count_is_repeated_rows_and_the_unit_of_the_weights_is_nothing(classes, method):
    classes = classes if method in (*methods_for(2), "auto") else 3
    X, y = table(150, classes)
    count = np.random.default_rng(0).integers(0, 3, 150)

    def predicted(rows=slice(None), **given):
        return CalibratedClassifier(GaussianNB(), method, 3).fit(X[rows], y[rows], **given).predict_proba(X)

    assert_allclose(predicted(count=count), predicted(np.arange(150).repeat(count)), atol=1e-6)
    assert_allclose(predicted(sample_weight=count), predicted(sample_weight=count * 4), atol=1e-6)


class Recorder(ClassifierMixin, BaseEstimator):
    given = []  # noqa: RUF012

    def fit(self, X, y, cat_features=None, offset=None, sample_weight=None):
        Recorder.given.append((X[:, 1], cat_features, offset, sample_weight))
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, X):
        return X[:, 0]


def test_fit_parameters_reach_the_estimator_cut_to_its_rows(numbered):
    Recorder.given.clear()
    CalibratedClassifier(Recorder(), "platt").fit(*numbered, cat_features=[0], offset=np.arange(24))
    assert len(Recorder.given) == 6
    assert all(names == [0] and list(offset) == list(rows) for rows, names, offset, _ in Recorder.given)


def test_metadata_goes_where_it_is_requested(numbered):
    Recorder.given.clear()
    with config_context(enable_metadata_routing=True):
        inner = make_pipeline(Recorder().set_fit_request(offset="shift", sample_weight=True))
        model = CalibratedClassifier(inner, "platt", GroupKFold(3))
        model.fit(
            *numbered, sample_weight=np.arange(24.0) + 1, groups=np.arange(24) // 8, shift=np.arange(24)
        )
        with pytest.raises(UnsetMetadataPassedError):
            CalibratedClassifier(Recorder()).fit(*numbered, sample_weight=np.ones(24))
    assert [len(set(rows // 8)) for rows, *_ in Recorder.given] == [3, 2, 2, 2]
    assert all(list(rows) == list(offset) == list(weight - 1) for rows, _, offset, weight in Recorder.given)


def test_outcomes_are_matched_to_a_frame_by_their_index():
    X, y = table()
    one, other = (
        CalibratedClassifier(GaussianNB(), "platt").fit(pd.DataFrame(X), pd.Series(y)[::step])
        for step in (1, -1)
    )
    assert one.calibrator_ == other.calibrator_


def test_the_same_seed_gives_the_same_model_and_frames_keep_their_names():
    X, y = table()
    frame = pd.DataFrame(X).add_prefix("x")
    one, other = (CalibratedClassifier(GaussianNB()).fit(frame, y) for _ in range(2))
    assert one.calibrator_ == other.calibrator_
    assert list(one.feature_names_in_) == list(frame)


def test_repeated_folds_and_precomputed_kernels_work():
    X, y = table(120)
    cv = RepeatedKFold(n_splits=3, n_repeats=2, random_state=0)
    linear = CalibratedClassifier(SVC(kernel="linear"), cv=cv).fit(X, y)
    precomputed = CalibratedClassifier(SVC(kernel="precomputed"), cv=cv).fit(X @ X.T, y)
    assert_allclose(precomputed.predict_proba(X @ X.T), linear.predict_proba(X), atol=1e-3)


def test_weights_that_the_classifier_cannot_take_are_not_dropped_silently():
    with pytest.warns(UserWarning, match="only the calibrator is weighted"):
        CalibratedClassifier(KNeighborsClassifier()).fit(*table(), sample_weight=np.ones(300))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (CalibratedClassifier(SVC(decision_function_shape="ovo")), "one score a class"),
        (CalibratedClassifier(GaussianNB(), cv=1), "cv is 1"),
        (CalibratedClassifier(GaussianNB(), "sigmoid"), "No method is called"),
    ],
)
def test_wrong_settings_are_refused(model, message):
    with pytest.raises(InputError, match=message):
        model.fit(*table(classes=3))


@pytest.mark.parametrize("stay", [40, 400, 2000])
def test_a_share_with_groups_and_time_holds_back_that_share_and_fits_none_of_its_groups(stay):
    """Each person's rows lie within `stay` rows of one another."""
    random, time = np.random.default_rng(0), np.arange(2000)
    person = time // stay * 1000 + random.integers(stay // 4, size=len(time))
    fitted = []

    class Remembering(LogisticRegression):
        def fit(self, X, y):
            fitted.extend(X[:, 0].astype(int))
            return super().fit(X / len(time), y)

    y = random.random(len(time)) < 0.5
    model = CalibratedClassifier(Remembering(), "platt", cv=0.3).fit(
        time[:, None], y, groups=person, time=time
    )
    held = model.calibration_rows_
    assert len(held) == pytest.approx(600, abs=40) and len(fitted) >= 700
    assert not set(person[fitted]) & set(person[held])
    assert stay == 2000 or max(fitted) < held.min()
