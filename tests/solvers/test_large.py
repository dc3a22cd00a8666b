"""The sampled path on awkward data, against Newton's method with the exact Hessian written out here."""

import numpy as np
import pytest
from scipy import sparse, special

from oddsmith import losses
from oddsmith.design import ArrayDesign
from oddsmith.solvers import Margin, Penalty, Problem, newton, solve
from tests.solvers.oracle import table

ROWS, COLUMNS = 120_000, 24
LOGISTIC = Margin(losses.get("logistic"))


def least_objective(x, y, weight):
    rows, ridge = np.c_[x - x.mean(axis=0), np.ones(len(x))], np.r_[np.ones(x.shape[1]), 0]

    def objective(coef):
        return weight @ np.logaddexp(0, (1 - 2 * y) * (rows @ coef)) + ridge @ coef**2 / 2

    coef = np.zeros(rows.shape[1])
    for _ in range(14):
        p = special.expit(rows @ coef)
        hessian = rows.T * (weight * p * (1 - p)) @ rows + np.diag(ridge)
        step = np.linalg.solve(hessian, rows.T @ (weight * (y - p)) - ridge * coef)
        coef = min((coef + step, coef + step / 4), key=objective)
    return objective(coef)


def awkward(kind):
    random = np.random.default_rng(0)
    x, weight = random.standard_normal((ROWS, COLUMNS)), np.ones(ROWS)
    if kind == "rare":
        x[:, ::2] = random.random((ROWS, COLUMNS // 2)) < np.geomspace(5e-5, 1e-2, COLUMNS // 2)
    if kind == "heavy_tails":
        x, weight = np.exp(1.5 * x) / 5, random.lognormal(0, 2, ROWS)
    y = x @ random.standard_normal(COLUMNS) / 3 + random.logistic(size=ROWS) > (5 if kind == "rare" else 0)
    if kind == "sorted_and_unscaled":
        x, y = x[np.argsort(y)] * np.geomspace(1e-3, 1e5, COLUMNS) + 300, np.sort(y)
    return x.astype(np.float32), y.astype(int), weight


@pytest.mark.parametrize("kind", ["plain", "rare", "heavy_tails", "sorted_and_unscaled"])
def test_the_optimum_is_reached_in_either_precision(kind):
    x, y, weight = awkward(kind)
    best = least_objective(x.astype(float), y, weight)
    for stored in (x, x.astype(float), np.asfortranarray(x)):
        solution = solve(Problem(ArrayDesign(stored, y, weight), LOGISTIC, Penalty(1.0)))
        assert solution.converged
        assert solution.objective == pytest.approx(best, rel=5e-7)


@pytest.mark.parametrize("stored", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("block_rows", [1, 7, 1000])
def test_block_size_changes_nothing(block_rows, stored):
    x, y, weight = table(0, rows=40)
    whole, split = (
        solve(Problem(ArrayDesign(stored(x), y, weight, block_rows=size), LOGISTIC))
        for size in (None, block_rows)
    )
    assert split.coef == pytest.approx(whole.coef, abs=1e-9)


def test_a_sample_stands_for_all_rows_and_keeps_a_rare_class():
    labels = (np.arange(100_000) % 1000 == 0).astype(int)
    sample = ArrayDesign(np.arange(100_000.0)[:, None] % 2, labels).sample(2000)
    assert sample.labels.sum() == 100
    assert sample.weight.sum() == pytest.approx(100_000, rel=0.01)
    assert sample.weight @ sample.x[:, 0] == pytest.approx(50_000, rel=0.1)


def test_running_out_of_steps_is_not_called_converged():
    problem = Problem(ArrayDesign(*table(0)), LOGISTIC)
    solution = newton(problem, np.zeros(problem.shape), limit=1)
    assert solution.status == "iteration_limit"
    assert not solution.converged


def test_a_coefficient_that_may_not_be_negative_stays_at_zero():
    x, y, _ = table(0, columns=2)
    x = x * np.sign(solve(Problem(ArrayDesign(x, y), LOGISTIC)).coef[:2]) * [1, -1]
    held = solve(Problem(ArrayDesign(x, y), LOGISTIC, Penalty(signs=np.array([0, 1]))))
    without = solve(Problem(ArrayDesign(x[:, :1], y), LOGISTIC))
    assert held.coef == pytest.approx(np.insert(without.coef, 1, 0), abs=1e-9)


@pytest.mark.parametrize("wild", [1e7, 1e11])
@pytest.mark.parametrize(
    ("rows", "columns", "l1"), [(100, 2, 0), (30_000, 20, 1), (600_000, 20, 0), (3000, 600, 0)]
)
def test_wild_cells_that_dwarf_the_hessian_do_not_end_the_fit_early(rows, columns, l1, wild):
    random = np.random.default_rng(0)
    x = random.standard_normal((rows, columns))
    y = (x[:, 0] + x[:, 1] + random.logistic(size=rows) > 0).astype(int)
    tame = np.ones(rows)
    tame[np.flatnonzero(y)[::5000]] = 0
    x[tame == 0, 0] = wild  # so far on their own side that the optimum is the same without them
    x = sparse.csr_array(x) if columns == 600 else x
    whole, without = (
        solve(Problem(ArrayDesign(x, y, weight), LOGISTIC, Penalty(1.0, l1))) for weight in (None, tame)
    )
    assert whole.converged
    assert whole.objective == pytest.approx(without.objective, rel=1e-6)
