"""Wherever the rows are, and however they are cut, the solvers reach the same optimum."""

import numpy as np
import pytest
from scipy import sparse

from oddsmith import kernels
from oddsmith.design import ArrayDesign, Block, Stream, StreamedDesign
from oddsmith.learners.fitting import fit_design
from oddsmith.learners.kernel.fitting import MEMORY, fit_on_centers


def streamed(x, y, weight, size):
    def blocks():
        for start in range(0, len(y), size):
            yield Block(*(values[start : start + size] for values in (x, y, weight)), start=start)

    sample = ArrayDesign(x, y, weight).subset(2000)
    return StreamedDesign(Stream([blocks]), np.bincount(y), sample, lambda block: [block])


@pytest.mark.parametrize("size", [97, 1000, 10_000])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "options", [{}, {"loss": "squared_hinge"}, {"l1_ratio": 1.0, "C": 0.01}, {"C": np.inf}], ids=str
)
def test_a_stream_sorted_by_class_reaches_the_optimum(rows, size, classes, options):
    order = np.argsort(rows[classes - 1])
    x, y, weight = rows[0][order], rows[classes - 1][order], rows[3][order]
    expected = fit_design(ArrayDesign(x, y, weight), **options).solution.objective
    fit = fit_design(streamed(x, y, weight, size), **options)
    assert fit.solution.objective == pytest.approx(expected, rel=1e-6)


def test_hinge_kernels_and_wide_sparse_rows(rows):
    x, y, _, weight = rows
    wide = sparse.hstack([x, sparse.random_array((len(y), 900), density=0.005, rng=0)], format="csr")
    fits = [
        (x, lambda design: fit_design(design, loss="hinge")),
        (
            x,
            lambda design: (
                fit_on_centers(design, kernels.RBF(0.01), x[:30], MEMORY, loss="logistic", C=1.0).linear
            ),
        ),
        (wide, fit_design),
    ]
    for matrix, fit in fits:
        expected = fit(ArrayDesign(matrix, y, weight)).solution.objective
        assert fit(streamed(matrix, y, weight, 1700)).solution.objective == pytest.approx(expected, rel=1e-6)


def test_many_rows_take_few_passes_and_a_column_that_the_sample_missed_is_still_fitted():
    random = np.random.default_rng(0)
    x = random.normal(size=(200_000, 8))
    y = (x[:, 0] + random.logistic(size=len(x)) > 2).astype(np.int8)
    design = streamed(x, y, np.ones(len(y)), 20_000)
    fit_design(design)
    assert next(design.items.passes) - 1 <= 7

    x[:, -1] = 0
    x[-20:, -1] = 1
    design = streamed(x, y, np.ones(len(y)), 20_000)
    assert not design.sample(len(y)).x[:, -1].any()
    expected = fit_design(ArrayDesign(x, y), tolerance=1e-14).solution.objective
    assert fit_design(design).solution.objective == pytest.approx(expected, rel=1e-6)
