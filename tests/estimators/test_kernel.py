"""KernelClassifier against independent solvers, and on awkward input."""

import tracemalloc

import msgspec
import numpy as np
import pytest
from scipy import sparse
from sklearn.gaussian_process.kernels import Matern
from sklearn.metrics import log_loss, pairwise
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from oddsmith import InputError, KernelClassifier, LinearClassifier, kernels
from tests.solvers.oracle import optimum, table

H = np.arange(-2.0, 4.0)[:, None]
H_LABELS = np.array([0, 0, 1, 0, 1, 1])
H_WEIGHTS = np.array([1.0, 3, 1, 2, 1, 7])
GAMMAS = np.array([0.1, 0.5, 0.02, 1.0])

KERNELS = [
    (kernels.RBF(0.3), lambda a, b: pairwise.rbf_kernel(a, b, 0.3)),
    (kernels.RBF(GAMMAS.tolist()), lambda a, b: pairwise.rbf_kernel(a * GAMMAS**0.5, b * GAMMAS**0.5, 1)),
    (kernels.Laplace(GAMMAS.tolist()), lambda a, b: pairwise.laplacian_kernel(a * GAMMAS, b * GAMMAS, 1)),
    *((kernels.Matern(GAMMAS.tolist(), nu), Matern((2 * GAMMAS) ** -0.5, nu=nu)) for nu in (0.5, 1.5, 2.5)),
    (kernels.Polynomial(0.3, 2, 1.5), lambda a, b: pairwise.polynomial_kernel(a, b, 2, 0.3, 1.5)),
    (kernels.RBF(0.3) + kernels.Linear(), lambda a, b: pairwise.rbf_kernel(a, b, 0.3) + a @ b.T),
]


def ring(rows, seed=0):
    random = np.random.default_rng(seed)
    x = random.standard_normal((rows, 3))
    score = 2 * (x[:, 0] ** 2 + x[:, 1] ** 2 - 1.5)
    return x, (score + random.logistic(size=rows) > 0).astype(int), 1 / (1 + np.exp(-score))


@parametrize_with_checks([KernelClassifier(), KernelClassifier("hinge", "laplace")])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("stored", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("kernel", "expected"), KERNELS, ids=range(len(KERNELS)))
def test_kernel_values(kernel, expected, stored):
    x, _, _ = table(0, 100, 4, density=0.7)
    x[:, 1] = x[:, 1].round()
    rows, centers = x[:40], x[40:]
    assert kernel(stored(rows), stored(centers)) == pytest.approx(expected(rows, centers), abs=1e-7)
    assert kernel.against(stored(centers), single=True)(rows) == pytest.approx(
        expected(rows, centers), abs=1e-5
    )
    assert msgspec.json.decode(msgspec.json.encode(kernel), type=kernels.Saved) == kernel


@pytest.mark.parametrize(
    ("loss", "classes"), [("logistic", 2), ("logistic", 3), ("hinge", 2), ("modified_huber", 2)]
)
def test_the_objective_matches_an_independent_solver(loss, classes):
    x, y, weight = table(1, 50, 3, classes)
    values, vectors = np.linalg.eigh(pairwise.rbf_kernel(x, gamma=0.4))
    model = KernelClassifier(loss, gamma=0.4, C=3).fit(x, y, weight)
    assert model.solution_.objective == pytest.approx(
        optimum(vectors * values**0.5, y, weight, loss, 3), rel=1e-7
    )


@pytest.mark.parametrize("rows", [150, 900])
def test_hinge_matches_svc(rows):
    x, y, _ = ring(rows)
    expected = SVC(gamma=0.5, C=2, tol=1e-9).fit(x, y).decision_function(x + 0.1)
    model = KernelClassifier("hinge", gamma=0.5, C=2).fit(x, y)
    assert model.decision_function(x + 0.1) == pytest.approx(expected, abs=1e-4)


def test_the_linear_kernel_is_the_linear_model():
    x, y, weight = table(2)
    expected = LinearClassifier().fit(x, y, weight).decision_function(x)
    assert KernelClassifier(kernel="linear").fit(x, y, weight).decision_function(x) == pytest.approx(expected)


def test_weights_equal_repeated_rows_even_in_choosing_gamma():
    balanced = H_WEIGHTS * H_WEIGHTS.sum() / (2 * np.bincount(H_LABELS, H_WEIGHTS))[H_LABELS]
    fixed = KernelClassifier("hinge", gamma=1).fit(H, H_LABELS, balanced)
    assert fixed.decision_function([[0], [1.5]]) == pytest.approx([-0.2354710, -0.4775808], abs=1e-6)
    scaled = KernelClassifier("hinge").fit(H, H_LABELS, H_WEIGHTS)
    assert scaled.kernel_.gamma == pytest.approx(45 / 148)
    assert scaled.decision_function([[0], [1.5]]) == pytest.approx([-0.9682049, -0.2580556], abs=1e-6)


def test_a_zero_weight_is_no_row_for_a_precomputed_kernel():
    matrix = pairwise.rbf_kernel(H, gamma=1)
    model = KernelClassifier("hinge", "precomputed").fit(matrix, H_LABELS, [0, 1, 1, 1, 1, 1])
    expected = [0.1503129, -0.1503421, 0.7782309, 0.1343200, 1, 1]
    assert model.decision_function(matrix) == pytest.approx(expected, abs=1e-6)
    assert 0 not in model.centers_


def test_a_function_and_a_matrix_serve_as_kernels_in_cross_validation():
    x, y, _ = ring(200)
    ways = ("rbf", x), (pairwise.rbf_kernel, x), ("precomputed", pairwise.rbf_kernel(x).astype(np.float32))
    named, *others = (
        cross_val_score(KernelClassifier(kernel=kernel, gamma=1 / 3), rows, y, scoring="neg_log_loss", cv=3)
        for kernel, rows in ways
    )
    assert others == pytest.approx(np.array([named, named]), abs=1e-4)


@pytest.mark.parametrize("rows", [300, 12_000])
def test_offsets_units_and_constant_columns_change_nothing(rows):
    x, y, _ = ring(rows)
    moved = np.c_[x * 1000 + [1.7e9, 0, -3e7], np.full(rows, 1e12)]
    expected = KernelClassifier(n_centers=500).fit(x, y).predict_proba(x[:100])
    assert KernelClassifier(n_centers=500).fit(moved, y).predict_proba(moved[:100]) == pytest.approx(
        expected, abs=3e-3
    )


@pytest.mark.parametrize("kernel", ["rbf", "laplace", "matern"])
def test_extreme_gammas_give_their_limits(kernel):
    x, y, _ = ring(60)
    flat = KernelClassifier(kernel=kernel, gamma=1e-30).fit(x, y)
    assert flat.predict_proba(x)[:, 1] == pytest.approx(y.mean())
    spiked = KernelClassifier(kernel=kernel, gamma=1e20).fit(x, y)
    assert spiked.decision_function(x) == pytest.approx(
        LinearClassifier().fit(np.eye(60), y).decision_function(np.eye(60))
    )


def test_sampled_centres_reach_the_objective_of_the_same_features_in_float64():
    x, y, _ = ring(12_000)
    model = KernelClassifier(gamma=0.7, C=5, n_centers=500).fit(x, y)
    values, vectors = np.linalg.eigh(pairwise.rbf_kernel(model.centers_, gamma=0.7))
    features = pairwise.rbf_kernel(x, model.centers_, gamma=0.7) @ (vectors / values**0.5)
    assert model.solution_.converged
    assert model.solution_.objective == pytest.approx(
        LinearClassifier(C=5).fit(features, y).solution_.objective, rel=1e-5
    )


def test_past_the_memory_budget_blocks_are_recomputed():
    x, y, _ = ring(100_000)
    stored = KernelClassifier(gamma=2, n_centers=400).fit(x, y)
    tracemalloc.start()
    recomputed = KernelClassifier(gamma=2, n_centers=400, memory=10**7).fit(x, y)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 100_000 * 400 * 4 / 2
    assert recomputed.solution_.objective == pytest.approx(stored.solution_.objective, rel=1e-5)


def test_automatic_gamma_and_C_come_close_to_the_true_probabilities():
    x, y, eta = ring(4000)
    x = np.c_[x, np.random.default_rng(1).choice([-8, 8], len(x))]  # makes "scale" far too wide
    model = KernelClassifier(gamma="auto", C="auto").fit(x[:800], y[:800])
    assert log_loss(y[800:], model.predict_proba(x[800:])) < 1.1 * log_loss(y[800:], eta[800:])


def test_clipping_keeps_decisions_and_caps_confidence():
    x, y, _ = ring(200)
    free, clipped = (KernelClassifier(C=100, clip=clip).fit(x, y) for clip in (None, 2.0))
    assert (free.predict(x) == clipped.predict(x)).all()
    assert clipped.predict_proba(x).max() == pytest.approx(1 / (1 + np.exp(-2)))


@pytest.mark.parametrize(
    ("options", "x", "message"),
    [
        ({"kernel": "precomputed"}, np.abs(H - H.T), "not positive semi-definite"),
        ({"kernel": "precomputed"}, np.eye(6) + 2 * np.eye(6)[::-1], "not positive semi-definite"),
        ({"kernel": "precomputed"}, np.tri(6), "not symmetric"),
        ({"kernel": "precomputed"}, H, "square"),
        ({"kernel": lambda a, b: 1.0}, H, "two matrices"),
        ({"kernel": "gauss"}, H, "No kernel"),
        ({"gamma": -1}, H, "gamma must"),
        ({"gamma": [1, 2]}, H, "gamma must"),
        ({"n_centers": 0}, H, "n_centers"),
        ({"memory": 100}, H, "memory budget"),
    ],
)
def test_bad_input(options, x, message):
    with pytest.raises(InputError, match=message):
        KernelClassifier(**options).fit(x, H_LABELS)


def test_centres_are_doubled_only_for_a_boundary_that_needs_them():
    random = np.random.default_rng(0)
    x = random.standard_normal((15_000, 10))
    wavy = np.sin(2 * x[:, 0]) + np.cos(2 * x[:, 1]) + np.sin(x[:, 2] + x[:, 3]) > 0
    doubled, fixed = (KernelClassifier(n_centers=n).fit(x[:10_000], wavy[:10_000]) for n in ("auto", 1000))
    assert 1500 < len(doubled.centers_) <= 2000
    assert doubled.score(x[10_000:], wavy[10_000:]) > fixed.score(x[10_000:], wavy[10_000:]) + 0.003
    plain = x[:, 0] + random.logistic(size=len(x)) > 0
    assert len(KernelClassifier().fit(x, plain).centers_) == 1000


def test_a_penalty_chosen_on_one_large_fold_is_about_the_best_for_fresh_rows():
    random = np.random.default_rng(0)
    x = random.normal(size=(33_000, 4))
    y = 3 * np.sin(2 * x[:, 0]) + 2 * x[:, 1] * x[:, 2] + random.logistic(size=len(x)) > 0

    def fresh_loss(C):
        model = KernelClassifier(C=C, n_centers=100).fit(x[:13_000], y[:13_000])
        return -model.predict_log_proba(x[13_000:])[np.arange(20_000), y[13_000:].astype(int)].mean()

    default, *others = (fresh_loss(C) for C in (1.0, 10.0, 100.0, 1000.0))
    assert fresh_loss("auto") < min(1.003 * min(others), default)
