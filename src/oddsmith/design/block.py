"""A block of rows, and the few products behind which its storage is hidden."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from oddsmith.arrays import Array, Floats, is_sparse, namespace, to_device_of, to_numpy


@dataclass(frozen=True, slots=True)
class Block:
    """Rows of a dense array, a CSR matrix or a tensor, with a column of ones implied by `intercept`.

    Coefficients are a vector, or one vector a class, with the intercept last. Scores have the rows
    last, so that sums over a few classes run along contiguous memory. Products with `x` keep its
    precision and device; whatever is summed across blocks comes back as NumPy float64.
    """

    x: Any
    labels: Array  # 0 to classes - 1
    weight: Array | None = None
    intercept: bool = True
    start: int = 0  # identifies the block within its design, and seeds whatever is drawn from it

    def __len__(self) -> int:
        return int(self.x.shape[0])

    @property
    def dtype(self) -> Any:
        """Of the products with `x`. SciPy adds one cell after another, which float32 is too short for."""
        return np.dtype(np.float64) if is_sparse(self.x) else self.x.dtype

    def widened(self) -> "Block":
        return (
            self
            if is_sparse(self.x)
            else replace(self, x=to_device_of(self.x, self.x, namespace(self.x).float64))
        )

    def take(self, rows: Any) -> "Block":
        weight = None if self.weight is None else self.weight[rows]
        return replace(self, x=self.x[rows], labels=self.labels[rows], weight=weight)

    def weighted(self, values: Array) -> Array:
        return values if self.weight is None else values * self.weight

    def scores(self, coef: Floats) -> Array:
        x = self.x
        own = to_device_of(x, coef[..., : x.shape[1]], self.dtype)
        scores = to_device_of(x, (x @ own.T).T if is_sparse(x) else own @ x.T, namespace(x).float64)
        if self.intercept:
            scores += to_device_of(x, coef[..., -1:])
        return scores

    def column_sums(self, row_factors: Array, squared: bool = False) -> Floats:
        """The sum over rows of factor * row: the transpose of `scores`. `squared` squares each cell first."""
        x = self.x
        if squared:
            x = x.power(2) if is_sparse(x) else x * x
        sums = np.empty((*row_factors.shape[:-1], x.shape[1] + self.intercept))
        factors = to_device_of(x, row_factors, self.dtype)
        sums[..., : x.shape[1]] = (_transposed(x) @ factors.T).T if is_sparse(x) else to_numpy(factors @ x)
        if self.intercept:
            sums[..., -1] = to_numpy(row_factors.sum(-1))
        return sums

    def variances(self) -> Floats:
        """Of each column, about zero if there is no intercept; zero where rounding would be most of it."""
        weight = self.weighted(to_device_of(self.x, np.ones(len(self))))
        with np.errstate(invalid="ignore", over="ignore"):
            means, squares = (self.column_sums(weight / weight.sum(), squared) for squared in (False, True))
            variances = squares - self.intercept * means**2
        return np.where(variances > 1e-12 * squares, variances, 0.0)[: self.x.shape[1]]

    def typical_squares(self) -> Floats:
        """Of each column's cells that are not zero, by a geometric mean, which wild ones hardly move."""
        x: Any = self.x if is_sparse(self.x) else to_numpy(self.x)
        cells = np.abs(x.data if is_sparse(x) else x, dtype=np.float64)
        parts = np.log(np.where(cells > 0, cells, 1.0)), cells > 0
        logs, counts = (
            np.bincount(x.indices, part, x.shape[1]) if is_sparse(x) else part.sum(axis=0) for part in parts
        )
        with np.errstate(over="ignore", invalid="ignore"):
            return np.where(counts > 0, np.exp(2 * logs / counts), np.inf)

    def scaled(self, row_factors: Array, single: bool = False) -> Any:
        """Each row times its factor, with the intercept's column written out; in float64 unless `single`."""
        x, xp = self.x, namespace(self.x)
        if is_sparse(x):
            from scipy import sparse

            rows = sparse.hstack([x, np.ones((len(self), 1))] if self.intercept else [x], format="csr")
            return sparse.diags_array(row_factors) @ rows
        dtype = xp.float32 if single else xp.float64
        scaled = xp.empty((len(self), x.shape[1] + self.intercept), dtype=dtype, device=x.device)
        scaled[:, : x.shape[1]], scaled[:, x.shape[1] :] = x, 1
        scaled *= to_device_of(x, row_factors[:, None], dtype)
        return scaled

    def gram(self, row_factors: Array, single: bool = False) -> Floats:
        """The sum over rows of factor * outer(row, row), for factors that are not negative."""
        counted = row_factors > 0
        if 4 * int(namespace(counted).count_nonzero(counted)) < 3 * len(self):
            return _gram(self.take(counted).scaled(row_factors[counted] ** 0.5, single))
        return _gram(self.scaled(row_factors**0.5, single))

    def class_grams(self, class_factors: Array) -> Floats:
        """The `gram` of each class's factors, in one product. It suits dense rows with few columns."""
        rows = self.scaled(to_device_of(self.x, np.ones(len(self))))
        outers = (rows[:, :, None] * rows[:, None, :]).reshape(len(self), rows.shape[1] ** 2)
        return to_numpy(class_factors @ outers).reshape(-1, rows.shape[1], rows.shape[1])

    def joint_gram(self, class_factors: Array, single: bool = False) -> Floats:
        """The Gram matrix of the rows repeated side by side, each copy times one class's factors."""
        return _gram(_join([self.scaled(factors, single) for factors in class_factors], axis=1))

    @staticmethod
    def stack(blocks: Sequence["Block"]) -> "Block":
        first = blocks[0]
        if len(blocks) == 1:
            return first
        weight = None if first.weight is None else _join([block.weight for block in blocks])
        x, labels = _join([block.x for block in blocks]), _join([block.labels for block in blocks])
        return Block(x, labels, weight, first.intercept)


def _transposed(x: Any) -> Any:
    """A CSR matrix's own arrays as a CSC one. SciPy's `.T` would copy those that are part of larger ones."""
    from scipy.sparse import csc_array

    if x.format != "csr":
        return x.T
    view = csc_array(x.shape[::-1], dtype=x.dtype)
    view.data, view.indices, view.indptr = x.data, x.indices, x.indptr
    return view


def _gram(rows: Any) -> Floats:
    product = rows.T @ rows
    return product.toarray() if is_sparse(product) else to_numpy(product).astype(np.float64, copy=False)


def _join(parts: list[Any], axis: int = 0) -> Any:
    if not is_sparse(parts[0]):
        return namespace(parts[0]).concat(parts, axis=axis)
    from scipy import sparse

    return (sparse.hstack if axis else sparse.vstack)(parts, format="csr")
