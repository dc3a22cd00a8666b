import cvxpy as cp
import numpy as np
import pytest

from oddsmith import losses
from oddsmith.design import ArrayDesign
from oddsmith.solvers import Margin, Penalty, Problem, solve

CONVEX = {
    "logistic": lambda u: cp.logistic(-u),
    "hinge": lambda u: cp.pos(1 - u),
    "max(0, 2 - 3*u)": lambda u: cp.pos(2 - 3 * u),
    "exp(-u/2)": lambda u: cp.exp(-u / 2),
}


@pytest.mark.parametrize(
    ("positive", "negative"), [("logistic", "exp(-u/2)"), ("hinge", "max(0, 2 - 3*u)"), ("logistic", "hinge")]
)
def test_a_loss_for_each_class_reaches_the_optimum_of_a_convex_solver(positive, negative):
    rng = np.random.default_rng(0)
    x, weight = rng.normal(size=(200, 4)), rng.uniform(0.5, 2, 200)
    y = x[:, 0] + rng.normal(size=200) > 0.3
    w, b = cp.Variable(4), cp.Variable()
    rows = weight[y] @ CONVEX[positive](x[y] @ w + b) + weight[~y] @ CONVEX[negative](-(x[~y] @ w + b))
    least = cp.Problem(cp.Minimize(rows + cp.sum_squares(w) / 2)).solve(solver=cp.CLARABEL)
    criterion = Margin(losses.per_class(positive, negative))
    solution = solve(Problem(ArrayDesign(x, y.astype(int), weight), criterion, Penalty(1.0)))
    assert solution.converged and solution.objective == pytest.approx(least, rel=1e-7)
    np.testing.assert_allclose(solution.coef, [*w.value, b.value], atol=1e-3)
