"""Tables with a known truth, and the plain regression behind a component."""

from functools import cache, partial

import numpy as np
import pandas as pd

import oddsmith
from oddsmith.arrays import sigmoid
from oddsmith.learners.additive.learner import AdditiveModel, additive_matrix
from oddsmith.learners.kernel.learner import KernelModel

LOG_ODDS = {
    "straight": lambda f: f.a - f.b / 2 + (f.kind == "p"),
    "curved": lambda f: 2 * np.cos(2 * f.a) + (f.kind == "p"),
    "wavy": lambda f: np.cos(3 * f.a) + np.sin(3 * f.b) + np.cos(3 * f.d) + (f.kind == "p"),
    "stepped": lambda f: 2.5 * (f.a.abs() < 0.7) - 2 * (f.b > 0.3) + 1.5 * (f.d.abs() > 1) - 1,
    "crossed": lambda f: 3 * f.a * f.b,
    "slanted": lambda f: 2 * np.cos(f.a + f.b - f.d),
}


def table(shape, rows=400, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 4)), columns=list("abcd"))
    frame["kind"] = random.choice(list("pqr"), rows)
    frame.loc[random.random(rows) < 0.1, "c"] = np.nan
    return frame.assign(y=random.logistic(size=rows) < LOG_ODDS[shape](frame))


def error(model, shape):
    new = table(shape, 1000, seed=1)
    return np.abs(model.predict_proba(new)[:, 1] - sigmoid(LOG_ODDS[shape](new).to_numpy())).mean()


def regression_of(basis, component):
    """Its columns as a function of features, and its coefficients, whose penalty is a sum of squares."""
    (coef,) = np.array(component.coef)
    if isinstance(component, AdditiveModel):
        matrix, root = partial(additive_matrix, basis, component.curves, float), np.sqrt(component.ridge)
        return lambda features: matrix(features) / root, coef * root
    if not isinstance(component, KernelModel):
        return basis.matrix, coef
    kernel, centers = component.kernel(), np.array(component.centers) * component.scales
    root = np.linalg.cholesky(kernel(centers, centers))

    def whitened(features):
        placed = component.inputs.matrix(basis, features, basis.dense(features)) * component.scales
        return np.linalg.solve(root, kernel(placed, centers).T).T

    return whitened, coef @ root


def debts(seed):
    """A table whose risk follows the ratio of two rounded columns with gaps, and each row's true risk."""
    random = np.random.default_rng(seed)
    debt, income = (0.1 + random.lognormal(2, 1.5, (2, 4000))).round(1)
    risk = sigmoid(4 * np.sin(2 * np.log(debt / income)))
    frame = pd.DataFrame({"debt": debt, "income": income, "age": random.uniform(20, 70, 4000)})
    frame.loc[::97, "debt"] = np.nan
    return frame.assign(y=random.random(4000) < risk), risk


@cache
def trees_of_a_ratio():
    return oddsmith.fit(debts(0)[0], "y", model="trees", report=False)
