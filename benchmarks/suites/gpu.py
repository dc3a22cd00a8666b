"""Fits to tensors on a GPU, against the same objective minimised there by PyTorch's L-BFGS."""

from functools import partial, wraps
from importlib import import_module
from importlib.util import find_spec

import numpy as np

from benchmarks import synthetic
from benchmarks.harness import race
from benchmarks.linear_peers import parts
from oddsmith import KernelClassifier, LinearClassifier

torch = import_module("torch") if find_spec("torch") else None

TOLERANCES = (1e-3, 1e-4, 3e-5, 1e-5, 3e-6, 1e-6, 1e-7)
GAMMA = 0.1


def _on_cuda(case):
    @wraps(case)
    def if_present():
        if torch is None or not torch.cuda.is_available():
            return print(f"{case.__name__}: skipped, because there is no PyTorch with a CUDA device")
        print(f"\n{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
        return case()

    return if_present


def _tensors(x, y):
    return torch.as_tensor(x.astype(np.float32), device="cuda"), torch.as_tensor(y, device="cuda")


def _total(x, y, coef, intercept):
    """The objective at C = 1, with one row of coefficients for two classes."""
    scores, functional = x @ coef.T + intercept, torch.nn.functional
    if len(coef) > 1:
        return functional.cross_entropy(scores, y, reduction="sum") + coef.square().sum() / 2
    rows = functional.binary_cross_entropy_with_logits(scores[:, 0], y.to(x.dtype), reduction="sum")
    return rows + coef.square().sum() / 2


def _lbfgs(x, y, tolerance):
    classes = int(y.max()) + 1
    coef = x.new_zeros(classes if classes > 2 else 1, x.shape[1] + 1, requires_grad=True)
    optimiser = torch.optim.LBFGS(
        [coef],
        max_iter=1000,
        history_size=10,
        tolerance_grad=tolerance,
        tolerance_change=tolerance**2,
        line_search_fn="strong_wolfe",
    )

    def mean_objective():
        optimiser.zero_grad()
        (value := _total(x, y, coef[:, :-1], coef[:, -1]) / len(x)).backward()
        return value.detach()

    optimiser.step(mean_objective)
    found = coef.detach().cpu().double().numpy()
    return found[:, :-1], found[:, -1]


@_on_cuda
def logistic():
    for rows, columns, classes in ((2_000_000, 100, 2), (2_000_000, 500, 2), (1_000_000, 100, 10)):
        for kind in ("independent", "correlated"):
            x, y = _tensors(*synthetic.dense(rows, columns, kind, classes))
            race(
                f"Logistic, {rows:,} x {columns} in float32, {classes} classes, {kind}",
                lambda x=x, y=y: parts(LinearClassifier().fit(x, y)),
                {"PyTorch L-BFGS": [partial(_lbfgs, x, y, tolerance) for tolerance in TOLERANCES]},
                objective=lambda fit, x=x, y=y: float(
                    _total(x.double(), y, *(torch.as_tensor(part, device="cuda") for part in fit))
                ),
                target=3,
            )


def _rbf(x, centers):
    return torch.cdist(x, centers).square_().mul_(-GAMMA).exp_()


def _nystroem_lbfgs(x, y, centers, tolerance):
    """The kernel's columns are whitened, so that the penalty is a plain ridge."""
    between = _rbf(centers.double(), centers.double())
    identity = torch.eye(len(centers), dtype=between.dtype, device=x.device)
    root = torch.linalg.cholesky(between + 1e-8 * identity)
    whitener = torch.linalg.solve_triangular(root, identity, upper=False).T
    coef, intercept = _lbfgs(_rbf(x, centers.float()) @ whitener.float(), y, tolerance)
    return centers, coef @ whitener.T.cpu().numpy(), intercept


@_on_cuda
def kernel():
    """The peer is given our centres, so that both minimise one objective."""
    for rows in (200_000, 2_000_000):
        x, y = _tensors(*synthetic.curved(rows))

        def ours(x=x, y=y):
            model = KernelClassifier(gamma=GAMMA, n_centers=2000, memory=20 * 10**9).fit(x, y)
            return model.centers_, model.dual_coef_, model.intercept_

        def objective(fit, x=x, y=y):
            centers, coef, intercept = (torch.as_tensor(part, device="cuda") for part in fit)
            scores = torch.cat([_rbf(part.double(), centers) @ coef[0] for part in x.split(100_000)])
            losses = torch.nn.functional.softplus((1 - 2 * y) * (scores + intercept))
            return float(losses.sum() + coef[0] @ _rbf(centers, centers) @ coef[0] / 2)

        peer = partial(_nystroem_lbfgs, x, y, ours()[0])
        race(
            f"Kernel logistic, {rows:,} rows, 2,000 centres",
            ours,
            {"Nystroem + PyTorch L-BFGS": [partial(peer, tolerance) for tolerance in TOLERANCES]},
            objective=objective,
            tolerance=1e-5,
            target=3,
        )
