"""Large blocks go through compiled loops, which must agree with SciPy's distances and with small blocks."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from oddsmith.kernels import RBF, Laplace, Matern, expand, loops
from oddsmith.kernels.base import LOOPED_CELLS


def matern(nu):
    def of_squares(squares):
        reach = np.sqrt(4 * nu * squares)
        return np.exp(-reach) * {0.5: 1, 1.5: 1 + reach, 2.5: 1 + reach + reach**2 / 3}[nu]

    return lambda gamma: Matern(gamma, nu), "sqeuclidean", of_squares


KERNELS = {
    "rbf": (RBF, "sqeuclidean", lambda squares: np.exp(-squares)),
    "laplace": (Laplace, "cityblock", lambda distances: np.exp(-distances)),
} | {f"matern {nu}": matern(nu) for nu in (0.5, 1.5, 2.5)}


@pytest.mark.parametrize("levels", [2, 30])
@pytest.mark.parametrize(("single", "tolerance"), [(False, 1e-12), (True, 1e-5)])
@pytest.mark.parametrize("name", KERNELS)
def test_a_large_block_has_the_values_of_the_definition(name, single, tolerance, levels):
    kind, metric, profile = KERNELS[name]
    random, rows = np.random.default_rng(0), LOOPED_CELLS // 401 + 1
    numbers = random.normal(size=(rows + 401, 3)) + np.array([0, 1e6, -3])
    x, centers = np.split(
        np.hstack([numbers, np.eye(levels)[random.integers(levels, size=len(numbers))]]), [rows]
    )
    gamma = random.random(x.shape[1])
    expansion = kind(gamma.tolist()).against(centers, single)
    expected = profile(cdist(x, centers, metric, w=gamma))
    assert_allclose(expand(expansion, x), expected, rtol=0, atol=tolerance)
    for few in (1, 100):
        assert_allclose(expansion(x[:few]), expected[:few], rtol=0, atol=tolerance)


def test_the_exponential_keeps_its_digits_down_to_the_floor():
    cells = np.append(np.linspace(-60, 1, 10_001), [-60.1, -1e300, -np.inf])
    expected = np.where(cells < -60, 0, np.exp(cells))
    loops.exponentiate(cells, -60.0)
    assert_allclose(cells, expected, rtol=1e-14)
