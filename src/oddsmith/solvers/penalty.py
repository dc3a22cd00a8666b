"""What coefficients cost. The intercept never costs anything."""

from dataclasses import dataclass, replace

import numpy as np

from oddsmith.arrays import Floats, Ints


@dataclass(frozen=True)
class L1Bounds:
    """The cost per unit of each coefficient's distance below zero and above it. Infinity forbids a side."""

    below: Floats
    above: Floats

    def value(self, coef: Floats) -> float:
        return float(np.vdot(self._side(coef, 0.0), coef))

    def rise(self, coef: Floats, step: Floats) -> float:
        return self.value(coef + step) - self.value(coef)

    def slope(self, coef: Floats, step: Floats) -> float:
        """The derivative along `step`, on arriving at `coef`."""
        return float(np.vdot(self._side(coef, np.where(step < 0, self.above, 0.0)), step))

    def violation(self, coef: Floats, gradient: Floats) -> Floats:
        """The subgradient of least size: zero wherever a coefficient is content."""
        return gradient + self._side(coef, np.clip(-gradient, -self.below, self.above))

    def _side(self, coef: Floats, at_zero: Floats | float) -> Floats:
        return np.where(coef > 0, self.above, np.where(coef < 0, -self.below, at_zero))

    def part(self, index: object) -> "L1Bounds":
        return L1Bounds(self.below[index], self.above[index])  # type: ignore[call-overload]


@dataclass(frozen=True)
class Penalty:
    """w' l2 w / 2 + l1 |w|, where `l2` is a number, one number a column, or a matrix."""

    l2: float | Floats = 0.0
    l1: float = 0.0
    signs: Ints | None = None  # of each column's coefficient: 1 if never negative, -1 if never positive, or 0

    def __bool__(self) -> bool:
        return bool(self.l1 or np.count_nonzero(self.l2))

    @property
    def is_coupled(self) -> bool:
        """Whether `l2` is a matrix, as a kernel's is."""
        return getattr(self.l2, "ndim", 0) == 2

    def times(self, factor: float) -> "Penalty":
        return replace(self, l2=self.l2 * factor, l1=self.l1 * factor)

    def gradient(self, coef: Floats, columns: int) -> Floats:
        """Of the quadratic part, which is also its Hessian times `coef`."""
        gradient, w = np.zeros(coef.shape), coef[..., :columns]
        gradient[..., :columns] = w @ self.l2 if self.is_coupled else w * self.l2
        return gradient

    def diagonal(self, columns: int, width: int) -> Floats:
        diagonal = np.zeros(width)
        diagonal[:columns] = np.diagonal(self.l2) if self.is_coupled else self.l2
        return diagonal

    def add_to(self, hessian: Floats, columns: int, width: int) -> Floats:
        """Add the quadratic part in place, once for each class that `hessian` covers."""
        for start in range(0, len(hessian), width):
            own = hessian[start : start + columns, start : start + columns]
            if self.is_coupled:
                own += self.l2
            else:
                np.einsum("ii->i", own)[:] += self.l2
        return hessian

    def bounds(self, shape: tuple[int, ...], columns: int) -> L1Bounds | None:
        if not self.l1 and self.signs is None:
            return None
        above = np.zeros(shape)
        above[..., :columns] = self.l1
        below = above.copy()
        if self.signs is not None:
            below[..., np.flatnonzero(self.signs > 0)] = np.inf
            above[..., np.flatnonzero(self.signs < 0)] = np.inf
        return L1Bounds(below, above)
