"""The kernels. To add one, write its class and name it in `Saved`."""

import math
from collections.abc import Callable
from typing import Any, Self, get_args

import numpy as np

from oddsmith.arrays import Array, Floats, is_sparse, namespace, to_device_of
from oddsmith.errors import InputError
from oddsmith.kernels.base import Expansion, Gamma, Kernel, is_worth_looping
from oddsmith.kernels.distances import minus_absolute, minus_squared, products

NEGLIGIBLE = -60.0  # an exponent; lower ones make subnormal numbers, on which BLAS crawls


def _per_column(gamma: Any, centers: Any) -> Floats:
    columns = centers.shape[1]
    gammas = np.asarray(gamma if np.asarray(gamma).dtype.kind in "fiu" else np.nan, dtype=np.float64)
    if gammas.shape not in ((), (columns,)) or not (np.isfinite(gammas) & (gammas >= 0)).all():
        raise InputError(
            f"gamma must be a finite number, zero or more, or {columns} of them, not {str(gamma)[:60]}."
        )
    return np.broadcast_to(gammas, columns).copy()


def _exp(exponents: Array) -> Array:
    """In place."""
    if is_worth_looping(exponents, math.prod(exponents.shape)):
        from oddsmith.kernels import loops

        loops.exponentiate((exponents := np.ascontiguousarray(exponents)).ravel(), NEGLIGIBLE)
        return exponents
    exponents[exponents < NEGLIGIBLE] = -math.inf
    return namespace(exponents).exp(exponents, out=exponents)


class RBF(Kernel, frozen=True):
    """exp(-sum(gamma * (x - c)**2)). A column's length scale is 1 / sqrt(2 gamma).

    Parameters
    ----------
    gamma : float or list, optional
        One number, or one for each column. If it is not given, the estimator's own `gamma` applies.

    Examples
    --------
    >>> import numpy as np
    >>> RBF(gamma=1.0)(np.array([[1.0, 2.0]]), np.array([[2.0, 2.0]])).round(3).tolist()
    [[0.368]]
    """

    gamma: Gamma | None = None

    def against(self, centers: Any, single: bool = False) -> Expansion:
        exponents = minus_squared(centers, _per_column(self.gamma, centers), single)
        return lambda x: _exp(exponents(x))


class Laplace(Kernel, frozen=True):
    """exp(-sum(gamma * |x - c|)). A column's length scale is 1 / gamma.

    Parameters
    ----------
    gamma : float or list, optional
        One number, or one for each column. If it is not given, the estimator's own `gamma` applies.

    Examples
    --------
    >>> import numpy as np
    >>> Laplace(gamma=2.0)(np.array([[1.0, 2.0]]), np.array([[2.0, 2.0]])).round(3).tolist()
    [[0.135]]
    """

    gamma: Gamma | None = None

    def against(self, centers: Any, single: bool = False) -> Expansion:
        exponents = minus_absolute(centers, _per_column(self.gamma, centers), single)
        return lambda x: _exp(exponents(x))

    def typical_gamma(self, variances: Floats) -> float:
        return 1 / (float(np.sqrt(variances).sum()) or 1.0)


class Matern(Kernel, frozen=True):
    """Rougher than RBF as `nu` falls through 2.5, 1.5 and 0.5. Its length scales are those of RBF.

    Parameters
    ----------
    gamma : float or list, optional
        One number, or one for each column. If it is not given, the estimator's own `gamma` applies.
    nu : {0.5, 1.5, 2.5}, default 1.5

    Examples
    --------
    >>> import numpy as np
    >>> Matern(gamma=0.5, nu=0.5)(np.array([[1.0, 2.0]]), np.array([[2.0, 2.0]])).round(3).tolist()
    [[0.368]]
    """

    gamma: Gamma | None = None
    nu: float = 1.5

    def __post_init__(self) -> None:
        if self.nu not in (0.5, 1.5, 2.5):
            raise InputError(f"A Matern kernel's nu must be 0.5, 1.5 or 2.5, not {self.nu!r}.")

    def against(self, centers: Any, single: bool = False) -> Expansion:
        gamma = 4 * self.nu * _per_column(self.gamma, centers)
        squares = minus_squared(centers, gamma, single and self.nu > 1)
        return lambda x: self.of_squares(squares(x))

    def of_squares(self, squares: Array) -> Array:
        """Its values at these squared distances of either sign, weighted by 4 nu gamma. They are used up."""
        if is_worth_looping(squares, math.prod(squares.shape)):
            from oddsmith.kernels import loops

            squares = np.ascontiguousarray(squares)
            loops.matern(squares.ravel(), float(self.nu > 1), (self.nu > 2) / 3, NEGLIGIBLE)
            return squares
        xp = namespace(squares)
        reach = xp.sqrt(xp.abs(squares, out=squares), out=squares)
        values = _exp(-reach)
        if self.nu > 1:
            reach += 1 if self.nu == 1.5 else 1 + reach**2 / 3
            values *= reach
        return values


class Polynomial(Kernel, frozen=True):
    """(sum(gamma * x * c) + offset) ** degree.

    Parameters
    ----------
    gamma : float or list, optional
        One number, or one for each column. If it is not given, the estimator's own `gamma` applies.
    degree : int, default 3
    offset : float, default 1

    Examples
    --------
    >>> import numpy as np
    >>> Polynomial(gamma=1.0, degree=2)(np.array([[1.0, 2.0]]), np.array([[2.0, 2.0]])).round(3).tolist()
    [[49.0]]
    """

    gamma: Gamma | None = None
    degree: int = 3
    offset: float = 1.0

    def __post_init__(self) -> None:
        if self.degree not in range(1, 21) or self.offset < 0:
            raise InputError(
                "A polynomial kernel needs a whole degree from 1 to 20 and an offset of 0 or more."
            )

    def against(self, centers: Any, single: bool = False) -> Expansion:
        inner = products(centers, _per_column(self.gamma, centers))
        return lambda x: (inner(x) + self.offset) ** self.degree


class Linear(Kernel, frozen=True):
    """sum(gamma * x * c): with gamma at 1, the model of `LinearClassifier`.

    Parameters
    ----------
    gamma : float or list, default 1
        One number, or one for each column.

    Examples
    --------
    >>> import numpy as np
    >>> Linear()(np.array([[1.0, 2.0]]), np.array([[2.0, 2.0]])).round(3).tolist()
    [[6.0]]
    """

    gamma: Gamma = 1.0

    def against(self, centers: Any, single: bool = False) -> Expansion:
        return products(centers, _per_column(self.gamma, centers))


class Sum(Kernel, frozen=True):
    """A weighted sum of kernels, also written `a + b`.

    Parameters
    ----------
    parts : list of Kernel
    weights : list of float, optional
        By default, 1 for each part.

    Examples
    --------
    >>> import numpy as np
    >>> (RBF(gamma=1.0) + Linear())(np.array([[1.0, 2.0]]), np.array([[2.0, 2.0]])).round(3).tolist()
    [[6.368]]
    """

    parts: "list[Saved]"
    weights: list[float] | None = None

    def __post_init__(self) -> None:
        if not self.parts or (
            self.weights and (len(self.weights) != len(self.parts) or min(self.weights) < 0)
        ):
            raise InputError("A sum of kernels needs some parts, and for each a weight that is not negative.")

    def against(self, centers: Any, single: bool = False) -> Expansion:
        parts = [part.against(centers, single) for part in self.parts]
        weights = self.weights or [1.0] * len(parts)
        return lambda x: sum(weight * part(x) for weight, part in zip(weights, parts, strict=True))

    def completed(self, gamma_for: Callable[[Kernel], Gamma]) -> Self:
        return type(self)([part.completed(gamma_for) for part in self.parts], self.weights)


class Function(Kernel, frozen=True):
    """The user's `function(rows, centers)`, which gives the whole matrix of values."""

    function: Callable[[Any, Any], Any]

    def against(self, centers: Any, single: bool = False) -> Expansion:
        def expansion(x: Any) -> Array:
            values = self.function(x, centers)
            values = (
                to_device_of(x, values.toarray() if is_sparse(values) else values, namespace(x).float64) + 0
            )  # our own copy
            if tuple(values.shape) != (x.shape[0], centers.shape[0]):
                raise InputError(
                    f"The kernel gave {tuple(values.shape)} for {x.shape[0]} rows and {centers.shape[0]} "
                    "centres. It must take two matrices and give a value for each pair of rows."
                )
            return values

        return expansion


class Precomputed(Kernel, frozen=True, eq=False):
    """Values that are known already. A row is then one cell, its position in `matrix`."""

    matrix: Any

    def against(self, centers: Any, single: bool = False) -> Expansion:
        xp = namespace(centers)

        def look_up(x: Any, centers: Any) -> Any:
            return self.matrix[xp.astype(x, xp.int64), xp.astype(centers.T, xp.int64)]

        return Function(look_up).against(centers)


Saved = RBF | Laplace | Matern | Polynomial | Linear | Sum
NAMED = {kind.__name__.lower(): kind for kind in get_args(Saved) if kind is not Sum}
NAMED |= {"laplacian": Laplace, "poly": Polynomial}  # as scikit-learn spells them


def get(kernel: Any) -> Kernel:
    """From a name, names joined by "+", a Kernel, or a function of two matrices."""
    if isinstance(kernel, Kernel):
        return kernel
    if callable(kernel):
        return Function(kernel)
    names = [name.strip().lower() for name in str(kernel).split("+")]
    if not set(names) <= set(NAMED):
        raise InputError(f"No kernel is called {kernel!r}. Choose from {', '.join(NAMED)} and precomputed.")
    parts = [NAMED[name]() for name in names]
    return parts[0] if len(parts) == 1 else Sum(parts)
