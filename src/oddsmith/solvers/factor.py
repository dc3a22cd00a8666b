"""The Cholesky factor of a Hessian, whatever its columns' units and even when they are collinear."""

from typing import Any

import numpy as np

from oddsmith.arrays import Floats


def _lapack() -> Any:
    """Loaded on first use, so that a model can be scored without SciPy."""
    from scipy.linalg import lapack

    return lapack


def positive(curvatures: Floats) -> Floats:
    """A coefficient with no curvature gets a long step, which the line search then shortens."""
    return np.where(curvatures > 0, curvatures, 1e-8 * curvatures.max(initial=0.0) or 1e-10)


class Factor:
    """H = S R'R S with S diagonal, so that damping R means the same in any units."""

    def __init__(self, hessian: Floats, damping: float = 0.0) -> None:
        """`damping` keeps noise in a gradient from becoming a long step where there is no curvature."""
        self.scale = np.sqrt(positive(hessian.diagonal()))
        for added in max(damping, 1e-14 * len(hessian)) * 100.0 ** np.arange(9):
            scaled = hessian / self.scale
            scaled /= self.scale[:, None]
            np.einsum("ii->i", scaled)[:] = 1 + added
            self.root, failed = _lapack().dpotrf(scaled.T, overwrite_a=True)
            if not failed:
                return
        raise FloatingPointError("the Hessian is not finite")

    @property
    def independence(self) -> float:
        """The least share of any column's curvature that earlier columns do not explain."""
        return float(self.root.diagonal().min(initial=1.0) ** 2)

    def solve(self, vector: Floats) -> Floats:
        solved, _ = _lapack().dpotrs(self.root, vector.ravel() / self.scale)
        return (solved / self.scale).reshape(vector.shape)

    def whitener(self) -> Floats:
        """W with W W' the inverse Hessian."""
        inverse, _ = _lapack().dtrtri(self.root)
        return inverse / self.scale[:, None]
