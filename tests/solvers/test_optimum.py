"""Every loss, penalty and storage reaches the objective that an independent solver does."""

import numpy as np
import pytest
from scipy import sparse

from oddsmith import losses
from tests.solvers.oracle import LOSSES, fit_linear, optimum, table

PENALTIES = {"ridge": 0.0, "net": 0.5, "lasso": 1.0}


def objective(fit, x, y, weight, loss, C, l1_ratio):
    scores = x @ fit.coef + fit.intercept
    if scores.ndim == 1:
        rows = losses.get(loss).value((2 * y - 1) * scores)
    else:
        rows = np.logaddexp.reduce(scores, axis=1) - scores[np.arange(len(y)), y]
    return (1 - l1_ratio) * (fit.coef**2).sum() / 2 + l1_ratio * np.abs(fit.coef).sum() + C * weight @ rows


def check(x, y, weight, loss, C, l1_ratio, tolerance, intercept=True):
    best = optimum(x, y, weight, loss, C, l1_ratio, intercept)
    for stored in (x, sparse.csr_array(x)):
        fit = fit_linear(stored, y, weight, loss=loss, C=C, l1_ratio=l1_ratio, fit_intercept=intercept)
        reached = objective(fit, x, y, weight, loss, C, l1_ratio)
        assert fit.solution.status == "converged"
        assert reached == pytest.approx(best, rel=tolerance)
        assert fit.solution.objective == pytest.approx(reached, rel=1e-9)
        assert reached - best <= 3 * fit.solution.gap + 1e-7 * best


@pytest.mark.parametrize("spread", [0, 6], ids=["even", "badly_scaled"])
@pytest.mark.parametrize("l1_ratio", PENALTIES.values(), ids=PENALTIES)
@pytest.mark.parametrize("loss", LOSSES)
def test_few_columns(loss, l1_ratio, spread):
    check(*table(len(loss), density=0.6, spread=spread), loss, 2.0, l1_ratio, 2e-7)


@pytest.mark.parametrize("l1_ratio", PENALTIES.values(), ids=PENALTIES)
@pytest.mark.parametrize("loss", LOSSES)
def test_more_columns_than_rows(loss, l1_ratio):
    tolerance = 1e-5 if losses.get(loss).kinks else 1e-6
    check(*table(len(loss), rows=80, columns=1100, density=0.02), loss, 0.7, l1_ratio, tolerance)


@pytest.mark.parametrize("loss", ["logistic", "hinge", "squared_hinge"])
def test_wide_and_badly_scaled(loss):
    check(
        *table(3, rows=80, columns=600, density=0.03, spread=3),
        loss,
        1.0,
        0.0,
        1e-5 if loss == "hinge" else 1e-6,
    )


@pytest.mark.parametrize("columns", [5, 600])
@pytest.mark.parametrize("loss", ["logistic", "hinge"])
def test_without_an_intercept(loss, columns):
    check(
        *table(4, 60, columns, density=0.3),
        loss,
        1.0,
        0.0,
        1e-5 if loss == "hinge" else 1e-6,
        intercept=False,
    )


@pytest.mark.parametrize(
    ("columns", "density", "spread"), [(5, 1.0, 0), (5, 1.0, 5), (200, 0.1, 0), (600, 0.02, 0)]
)
@pytest.mark.parametrize("l1_ratio", PENALTIES.values(), ids=PENALTIES)
def test_multinomial(l1_ratio, columns, density, spread):
    check(*table(5, 100, columns, classes=4, density=density, spread=spread), "logistic", 1.5, l1_ratio, 1e-6)


@pytest.mark.parametrize("l1_ratio", PENALTIES.values(), ids=PENALTIES)
@pytest.mark.parametrize(
    ("rows", "columns", "C"), [(20, 3, 1e4), (20, 1100, 1e-4), (6, 700, 1e4), (60, 100, 100)]
)
def test_hinge_when_no_row_is_near_the_kink(rows, columns, C, l1_ratio):
    x, _, weight = table(6, rows, columns, density=min(1, 14 / columns))
    check(x, (x.sum(axis=1) > 0).astype(int), weight + 0.1, "hinge", C, l1_ratio, 2e-5)
