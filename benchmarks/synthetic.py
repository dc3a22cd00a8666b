"""Seeded tables whose labels come from a known model."""

import numpy as np
from scipy import sparse


def dense(rows, columns, kind="independent", classes=2, used=1.0):
    """`used` is the share of columns that matter."""
    random = np.random.default_rng(0)
    x = random.standard_normal((rows, columns))
    if kind == "correlated":  # neighbouring columns at 0.95
        for column in range(1, columns):
            x[:, column] = 0.95 * x[:, column - 1] + np.sqrt(1 - 0.95**2) * x[:, column]
    if kind == "rare":
        half = columns // 2
        x[:, :half] = random.random((rows, half)) < np.geomspace(2e-4, 2e-2, half)
    y = _labels(x, classes, used, random, 0.01 if kind == "rare" else None)
    if kind == "unscaled":
        x *= np.geomspace(1e-2, 1e3, columns)
    return x, y


def text(rows, columns, words=40, used=1.0):
    """Rows of unit length, whose columns are as unevenly common as words are."""
    random = np.random.default_rng(0)
    frequency = 1 / (np.arange(columns) + 10.0)
    cells = random.choice(columns, rows * words, p=frequency / frequency.sum()).astype(np.int32)
    x = sparse.csr_matrix((np.ones(len(cells)), cells, np.arange(rows + 1) * words), (rows, columns))
    x.sum_duplicates()
    x.data /= np.sqrt(np.add.reduceat(x.data**2, x.indptr[:-1])).repeat(np.diff(x.indptr))
    return x, _labels(x, 2, used, random, None)


def curved(rows, columns=10):
    """A boundary that no linear model can follow."""
    random = np.random.default_rng(0)
    x = random.standard_normal((rows, columns))
    score = 2 * np.sin(1.5 * x[:, 0]) + 1.5 * x[:, 1] * x[:, 2] + x[:, 3] ** 2 - 1 + x[:, 4]
    return x, (score + random.logistic(size=rows) > 0).astype(int)


def wavy(rows, columns=10):
    """A boundary with several bends in each of six columns, and little noise to hide them."""
    random = np.random.default_rng(0)
    x = random.standard_normal((rows, columns))
    score = np.sin(2 * x[:, 0]) + np.cos(2 * x[:, 1]) + x[:, 2] * x[:, 3] / 2 + np.sin(x[:, 4] + x[:, 5])
    return x, (score + 0.3 * random.standard_normal(rows) > 0).astype(int)


def _labels(x, classes, used, random, prevalence):
    coef = random.standard_normal((x.shape[1], classes)) * (random.random((x.shape[1], 1)) < used)
    scores = x @ coef
    scores = 1.5 * (scores - scores.mean(axis=0)) / scores.std() + random.gumbel(size=scores.shape)
    if prevalence:
        lead = scores[:, 1] - scores[:, 0]
        return (lead > np.quantile(lead, 1 - prevalence)).astype(int)
    return scores.argmax(axis=1)
