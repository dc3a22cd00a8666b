"""LinearClassifier as scikit-learn and its users expect it."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from oddsmith import InputError, LinearClassifier, losses
from tests.solvers.oracle import table

G = np.repeat([0.0, 1.0], 4)
G_LABELS = np.array([0, 0, 0, 1, 0, 1, 1, 1])
H = np.arange(-2.0, 4.0)[:, None]
H_LABELS = np.array([0, 0, 1, 0, 1, 1])
H_WEIGHTS = np.array([1.0, 3, 1, 2, 1, 7])
APART = np.array([[-2.0], [-1], [1], [2]]), np.array([0, 0, 1, 1])


@parametrize_with_checks([LinearClassifier(), LinearClassifier("hinge"), LinearClassifier(l1_ratio=0.5)])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_pipeline_in_a_grid_search():
    x, y, _ = table(0, rows=300)
    grid = {"linearclassifier__C": [1e-6, 1.0], "linearclassifier__loss": ["logistic", "exponential"]}
    search = GridSearchCV(make_pipeline(StandardScaler(), LinearClassifier()), grid, scoring="neg_log_loss")
    assert search.fit(x, y).best_params_["linearclassifier__C"] == 1.0


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("repeats", [1, 150_000], ids=["few_rows", "many_rows"])
@pytest.mark.parametrize(
    "x", [G, 2020 + G, 1.7e9 + 86400 * G, 1e-4 * G, 1e9 * G, np.c_[G, 1 - G]], ids=range(6)
)
def test_units_offsets_and_collinear_columns_do_not_change_the_probabilities(x, repeats, dtype):
    x = x.reshape(8, -1).astype(dtype)
    model = LinearClassifier(C=np.inf).fit(np.tile(x, (repeats, 1)), np.tile(G_LABELS, repeats))
    assert model.predict_proba(x)[:, 1] == pytest.approx(0.25 + G / 2, abs=1e-6 if repeats == 1 else 3e-4)


def test_sparse_column_with_a_large_offset():
    x = sparse.csr_array((1.7e9 + G)[:, None])
    assert LinearClassifier(C=np.inf).fit(x, G_LABELS).predict_proba(x)[:, 1] == pytest.approx(
        0.25 + G / 2, abs=1e-6
    )


def test_the_intercept_is_never_penalised():
    model = LinearClassifier(C=0.01).fit(np.zeros((10, 1)), [1] + [0] * 9)
    assert model.predict_proba([[0.0]])[0, 1] == pytest.approx(0.1, abs=1e-9)
    for loss, slope in {"squared_hinge": 0.8, "hinge": 1.0}.items():
        model = LinearClassifier(loss).fit([[99], [101]], [0, 1])
        assert (model.coef_[0, 0], model.intercept_[0]) == pytest.approx((slope, -100 * slope), abs=1e-6)


def test_weights_equal_repeated_rows():
    model = LinearClassifier("squared_hinge").fit(H, H_LABELS, H_WEIGHTS)
    assert (model.coef_[0, 0], model.intercept_[0]) == pytest.approx((0.4670433, -0.4482109), abs=1e-6)


@pytest.mark.parametrize("loss", [name for name, loss in losses.CATALOGUE.items() if loss.has_link])
def test_probabilities_come_from_the_link_of_the_loss(loss):
    model = LinearClassifier(loss, C=1e12).fit(G[:, None], G_LABELS)
    assert model.predict_proba(G[:, None])[:, 1] == pytest.approx(0.25 + G / 2, abs=1e-5)


def test_hinge_has_no_probabilities():
    assert not hasattr(LinearClassifier("hinge"), "predict_proba")


def test_hinge_on_large_features():
    model = LinearClassifier("hinge").fit(H * 1e4, H_LABELS)
    assert model.coef_[0, 0] == pytest.approx(2 / 3 * 1e-4, rel=1e-5)
    assert (model.intercept_[0], model.solution_.objective) == pytest.approx((-1 / 3, 8 / 3), abs=1e-6)


def test_a_tiny_C_gives_the_constant_that_is_its_true_optimum():
    model = LinearClassifier("hinge", C=1e-4).fit(*APART, [1, 1, 1, 1.001])
    assert (model.coef_[0, 0], model.intercept_[0]) == pytest.approx((6e-4, 0.9988), abs=1e-6)
    assert "same class" in str(model.summary())


def test_tiny_probabilities_keep_their_digits():
    model = LinearClassifier(fit_intercept=False).fit(*APART)
    far = [[40 / model.coef_[0, 0]]]
    assert model.predict_proba(far)[0, 0] == pytest.approx(4.248354e-18, rel=1e-6, abs=0)
    assert model.predict_log_proba(far)[0, 0] == pytest.approx(-40)


@pytest.mark.parametrize(("loss", "scale"), [("logistic", 1), ("exponential", 2), ("log(1 + exp(-u))", 1)])
def test_scores_far_below_zero_still_rank_three_classes(loss, scale):
    model = LinearClassifier(loss).fit([[0.0], [1], [2]], [0, 1, 2])
    model.coef_, model.intercept_ = np.zeros((3, 1)), np.array([-1000.0, -1001, -1002]) / scale
    assert model.predict_proba([[0.0]])[0] == pytest.approx([0.6652410, 0.2447285, 0.0900306], abs=1e-6)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_columns_are_matched_by_name(frame):
    model = LinearClassifier(C=np.inf).fit(frame({"k": np.ones(8), "a": G}), G_LABELS)
    assert model.predict_proba(frame({"a": G, "k": np.ones(8)}))[:, 1] == pytest.approx(
        0.25 + G / 2, abs=1e-6
    )


@pytest.mark.parametrize("order", [1, -1])
def test_row_order_does_not_choose_the_positive_class(order):
    model = LinearClassifier(fit_intercept=False).fit(APART[0][::order], APART[1][::order])
    assert model.coef_[0, 0] == pytest.approx(1.00659431487, abs=1e-9)
    assert model.predict_proba([[2.0]])[0, 1] == pytest.approx(0.88217486)


@pytest.mark.parametrize("columns", [1, 600])
def test_read_only_inputs(columns):
    dense = np.c_[H, np.zeros((6, columns - 1))]
    expected = LinearClassifier().fit(H, H_LABELS, H_WEIGHTS).solution_.objective
    csr, y, weight = sparse.csr_array(dense), H_LABELS.copy(), H_WEIGHTS.copy()
    for array in (dense, y, weight, csr.data, csr.indices, csr.indptr):
        array.setflags(write=False)
    for x in (dense, csr):
        assert LinearClassifier().fit(x, y, weight).solution_.objective == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_large_array_is_not_copied(dtype):
    random = np.random.default_rng(0)
    x = random.standard_normal((600_000, 50), dtype)
    y = x[:, 0] + random.logistic(size=len(x)) > 0
    tracemalloc.start()
    model = LinearClassifier().fit(x, y)
    model.predict(x)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < x.nbytes / 2
    assert len(pickle.dumps(model)) < 50_000


@pytest.mark.parametrize("loss", ["sigmoid", "ramp", "savage"])
def test_a_loss_that_is_not_convex_reaches_a_local_optimum_and_says_so(loss):
    x, y, _ = table(1, rows=400)
    model = LinearClassifier(loss).fit(x, y)

    def objective(coef):
        return (
            coef[:-1] @ coef[:-1] / 2 + losses.get(loss).value((2 * y - 1) * (x @ coef[:-1] + coef[-1])).sum()
        )

    nearby = model.solution_.coef + 1e-4 * np.random.default_rng(0).standard_normal((200, 7))
    assert model.solution_.status == "local_optimum"
    assert model.solution_.objective == pytest.approx(objective(model.solution_.coef))
    assert min(map(objective, nearby)) > model.solution_.objective


@pytest.mark.parametrize("loss", ["logistic", "hinge", "modified_huber"])
def test_a_formula_trains_as_its_catalogue_twin(loss):
    x, y, weight = table(2)
    named, typed = (LinearClassifier(each).fit(x, y, weight) for each in (loss, losses.get(loss).formula))
    assert typed.coef_ == pytest.approx(named.coef_, abs=1e-7)


def test_other_losses_train_each_class_against_the_rest():
    x, y, _ = table(3, classes=3)
    together = LinearClassifier("squared_hinge").fit(x, y)
    apart = [LinearClassifier("squared_hinge").fit(x, y == label).coef_[0] for label in range(3)]
    assert together.coef_ == pytest.approx(np.array(apart))
    assert together.predict_proba(100 * x).sum(axis=1) == pytest.approx(1)
    assert (together.predict_proba(100 * x).argmax(axis=1) == together.predict(100 * x)).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": "perceptron"}, "kink"),
        ({"loss": "u**2"}, "not .*calibrated"),
        ({"C": 0}, "C must be"),
        ({"C": "best"}, "C must be"),
        ({"l1_ratio": 2}, "l1_ratio"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        LinearClassifier(**options).fit(H, H_LABELS)


@pytest.mark.parametrize("cell", [np.nan, np.inf])
@pytest.mark.parametrize("options", [{}, {"loss": "hinge"}, {"l1_ratio": 1}, {"C": "auto"}], ids=str)
@pytest.mark.parametrize(("rows", "columns"), [(50, 4), (100_000, 10), (50, 1200)])
def test_a_cell_that_is_not_finite_is_found(rows, columns, options, cell):
    x, y, _ = table(0, rows, columns)
    x[rows - 2, 3] = cell
    with pytest.raises(InputError, match="Column 3"):
        LinearClassifier(**options).fit(x, y)


def test_bad_weights():
    with pytest.raises(ValueError, match="Negative"):
        LinearClassifier().fit(H, H_LABELS, -H_WEIGHTS)
    with pytest.raises(InputError, match="class 0 has zero weight"):
        LinearClassifier().fit(H, H_LABELS, H_LABELS)
