"""A fit to tensors is the fit to the same arrays, and its answers are tensors."""

import numpy as np
import pytest
from sklearn.base import clone

import oddsmith
from oddsmith import KernelClassifier, LinearClassifier, metrics

torch = pytest.importorskip("torch")

ESTIMATORS = [
    LinearClassifier(),
    LinearClassifier(C=np.inf),
    LinearClassifier(C="auto"),
    LinearClassifier(l1_ratio=0.5),
    LinearClassifier(loss="hinge"),
    LinearClassifier(loss="squared_hinge", C="auto"),
    LinearClassifier(loss="log(1 + exp(-2 * u))", fit_intercept=False),
    KernelClassifier(n_centers=40),
    KernelClassifier(n_centers=40, kernel="laplace", memory=200_000),
    KernelClassifier(n_centers=40, kernel="matern+polynomial", loss="hinge"),
]


class Remote(torch.Tensor):
    """Behaves as a GPU's tensor does: it mixes with no host data, and NumPy sees it only after `.cpu()`."""

    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        name = function.__name__
        if name == "cpu":
            return args[0].as_subclass(torch.Tensor)
        if name in ("__array__", "numpy"):
            raise TypeError("NumPy was given a tensor that is on the device")
        operands = args[::2] if name in ("__getitem__", "__setitem__") else args
        if name != "new_tensor" and any(isinstance(one, np.ndarray) and one.ndim for one in operands):
            raise TypeError(f"{name} mixes an array with a tensor that is on the device")
        return super().__torch_function__(function, types, args, kwargs)


@pytest.fixture
def on_device(device):
    if device == "cpu":
        return lambda values: torch.as_tensor(values).as_subclass(Remote)
    return lambda values: torch.as_tensor(values, device=device)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda estimator: "".join(repr(estimator).split()))
def test_tensors_reach_the_optimum_of_arrays(rows, estimator, classes, on_device):
    x, y, weight = rows[0][:1500], rows[classes - 1][:1500], rows[3][:1500]
    expected = clone(estimator).fit(x, y, weight)
    fitted = clone(estimator).fit(on_device(x), on_device(y), on_device(weight))
    assert fitted.solution_.objective == pytest.approx(expected.solution_.objective, rel=1e-6)
    scores = fitted.decision_function(on_device(x))
    assert (type(scores), scores.device) == (type(given := on_device(x)), given.device)
    np.testing.assert_allclose(scores.cpu(), expected.decision_function(x), atol=2e-2)


@pytest.mark.parametrize("classes", [2, 3])
def test_many_float32_rows_with_an_offset(classes, on_device):
    random = np.random.default_rng(1)
    x = random.normal(size=(60_000, 30)).astype(np.float32)
    y = np.digitize(x[:, 0] + random.logistic(size=len(x)), [0, 1][: classes - 1])
    x[:, 1] += 1000
    expected = LinearClassifier().fit(x, y)
    fitted = LinearClassifier().fit(on_device(x).requires_grad_(), y)
    assert fitted.solution_.objective == pytest.approx(expected.solution_.objective, rel=1e-6)
    np.testing.assert_allclose(fitted.predict_proba(on_device(x)).cpu(), expected.predict_proba(x), atol=3e-3)


@pytest.mark.parametrize("method", ["temperature", "bias_temperature", "vector", "matrix", "auto"])
def test_calibration_of_tensors_is_that_of_arrays(method, on_device):
    random = np.random.default_rng(2)
    logits = 3 * random.normal(size=(1000, 4))
    y = (logits / 2 + random.gumbel(size=logits.shape)).argmax(axis=1)
    expected = oddsmith.calibrate(y=y, logits=logits, method=method).predict(logits=logits)
    fix = oddsmith.calibrate(y=on_device(y), logits=on_device(logits), method=method)
    np.testing.assert_allclose(fix.predict(logits=on_device(logits)).cpu(), expected, atol=1e-5)


def test_many_float32_rows_of_a_kernel_model(on_device):
    random = np.random.default_rng(3)
    x = random.normal(size=(14_000, 6)).astype(np.float32)
    y = x[:, 0] * x[:, 1] + random.logistic(size=len(x)) > 0
    expected = KernelClassifier(n_centers=400).fit(x, y)
    fitted = KernelClassifier(n_centers=400).fit(on_device(x), on_device(y))
    assert fitted.solution_.objective == pytest.approx(expected.solution_.objective, rel=1e-5)


@pytest.mark.parametrize("classes", [2, 4])
def test_metrics_and_audits_of_tensors_are_those_of_arrays(classes, on_device):
    random = np.random.default_rng(4)
    prob, weight = random.dirichlet(np.ones(classes), 400), random.uniform(1, 2, 400)
    y = (np.log(prob) + random.gumbel(size=prob.shape)).argmax(axis=1)
    tensors = on_device(y), on_device(prob).requires_grad_()
    binary = [metrics.auc, metrics.smooth_ece] if classes == 2 else []
    for metric in (metrics.brier, metrics.ece, metrics.log_loss, *binary):
        assert metric(*tensors, weight=on_device(weight)) == pytest.approx(metric(y, prob, weight=weight))
    found, expected = (oddsmith.audit(y=labels, prob=own) for labels, own in (tensors, (y, prob)))
    assert found.metrics["log_loss"].value == pytest.approx(expected.metrics["log_loss"].value)
