"""A fit to tensors is the fit to the same arrays, and its answers are tensors."""

import numpy as np
import pytest
from sklearn.base import clone

import oddsmith
from oddsmith import KernelClassifier, LinearClassifier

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


def on_device(values):
    return torch.as_tensor(values).as_subclass(Remote)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda estimator: "".join(repr(estimator).split()))
def test_tensors_reach_the_optimum_of_arrays(rows, estimator, classes):
    x, y, weight = rows[0][:1500], rows[classes - 1][:1500], rows[3][:1500]
    expected = clone(estimator).fit(x, y, weight)
    fitted = clone(estimator).fit(on_device(x), on_device(y), on_device(weight))
    assert fitted.solution_.objective == pytest.approx(expected.solution_.objective, rel=1e-6)
    scores = fitted.decision_function(on_device(x))
    assert isinstance(scores, Remote)
    np.testing.assert_allclose(scores.cpu(), expected.decision_function(x), atol=2e-2)


@pytest.mark.parametrize("classes", [2, 3])
def test_many_float32_rows_with_an_offset(classes):
    random = np.random.default_rng(1)
    x = random.normal(size=(60_000, 30)).astype(np.float32)
    y = np.digitize(x[:, 0] + random.logistic(size=len(x)), [0, 1][: classes - 1])
    x[:, 1] += 1000
    expected = LinearClassifier().fit(x, y)
    fitted = LinearClassifier().fit(on_device(x).requires_grad_(), y)
    assert fitted.solution_.objective == pytest.approx(expected.solution_.objective, rel=1e-6)
    np.testing.assert_allclose(fitted.predict_proba(on_device(x)).cpu(), expected.predict_proba(x), atol=3e-3)


@pytest.mark.parametrize("method", ["temperature", "bias_temperature", "vector", "matrix", "auto"])
def test_calibration_of_tensors_is_that_of_arrays(method):
    random = np.random.default_rng(2)
    logits = 3 * random.normal(size=(1000, 4))
    y = (logits / 2 + random.gumbel(size=logits.shape)).argmax(axis=1)
    expected = oddsmith.calibrate(y=y, logits=logits, method=method).predict(logits=logits)
    fix = oddsmith.calibrate(y=on_device(y), logits=on_device(logits), method=method)
    np.testing.assert_allclose(fix.predict(logits=on_device(logits)).cpu(), expected, atol=1e-5)
