"""Other libraries' linear models, each set to minimise the objective that ours does.

A peer is a list of fits from its default tolerance to a tight one. A fit gives (coef, intercept).
"""

import numpy as np
from scipy import sparse, special
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from oddsmith import losses


def parts(model):
    return np.atleast_2d(model.coef_), np.atleast_1d(model.intercept_)


def objective(x, y, loss="logistic", C=1.0, l1_ratio=0.0):
    def of(fit):
        coef, intercept = fit
        scores = x @ coef.T + intercept
        if len(coef) == 1:
            rows = losses.get(loss).value((2 * y - 1) * scores[:, 0])
        else:
            rows = special.logsumexp(scores, axis=1) - scores[np.arange(len(y)), y]
        return (1 - l1_ratio) * (coef**2).sum() / 2 + l1_ratio * np.abs(coef).sum() + C * rows.sum()

    return of


def _ladder(make, x, y, tolerances):
    return [lambda tol=tol: parts(make(tol).fit(x, y)) for tol in tolerances]


def scikit_learn(x, y, solver, **options):
    def make(tol):
        return LogisticRegression(solver=solver, tol=tol, max_iter=100 if tol >= 1e-4 else 300, **options)

    return _ladder(make, x, y, (1e-4, 1e-5, 1e-6, 1e-8))


def linear_svc(x, y, loss, **options):
    return _ladder(lambda tol: LinearSVC(loss=loss, tol=tol, **options), x, y, (1e-4,))


def liblinear(x, y, solver, tolerances, C=1.0, fit_intercept=True):
    """Like every contestant, it starts from NumPy or SciPy. Its dual solvers penalise the intercept."""
    from liblinear import liblinearutil

    bias = ("-B 1 -R" if solver in (0, 2, 6) else "-B 1") if fit_intercept else ""

    def fit(tol):
        problem = liblinearutil.problem(2.0 * y - 1, sparse.csr_matrix(x))
        model = liblinearutil.train(problem, f"-s {solver} -c {C} -e {tol} {bias} -q")
        w = model.get_labels()[0] * np.ctypeslib.as_array(model.w, (x.shape[1] + fit_intercept,))
        return w[None, : x.shape[1]], w[x.shape[1] :].sum(keepdims=True)

    return [lambda tol=tol: fit(tol) for tol in tolerances]


def glum(x, y, C=1.0, l1_ratio=0.0):
    from glum import GeneralizedLinearRegressor

    def make(tol):
        return GeneralizedLinearRegressor(
            family="binomial", alpha=1 / (C * len(y)), l1_ratio=l1_ratio, gradient_tol=tol
        )

    return _ladder(make, x, y, (1e-4, 1e-5, 1e-6, 1e-8))


def skglm(x, y, C=1.0, l1_ratio=0.0):
    from skglm import SparseLogisticRegression

    def make(tol):
        return SparseLogisticRegression(alpha=1 / (C * len(y)), l1_ratio=l1_ratio, tol=tol)

    make(1e-2).fit(x[:200], y[:200])  # compiles it, which is left out of its time
    return _ladder(make, x, y, (1e-4, 1e-5, 1e-6, 1e-7, 1e-8))


def rehline(x, y, C=1.0):
    """It has no free intercept, so it gets a column of ones."""
    from rehline import plqERM_Ridge

    def fit(limit):
        model = plqERM_Ridge(loss={"name": "svm"}, C=C, max_iter=limit).fit(
            np.c_[x, np.ones(len(x))], 2.0 * y - 1
        )
        return model.coef_[None, :-1], model.coef_[-1:]

    return [lambda limit=limit: fit(limit) for limit in (1000, 10_000)]
