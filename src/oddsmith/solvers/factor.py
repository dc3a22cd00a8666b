"""The Cholesky factor of a Hessian, whatever its columns' units and even when they are collinear."""

import numpy as np
from scipy.linalg import lapack

from oddsmith.arrays import Floats

DAMPINGS = 10.0 ** np.arange(-14, 3, 2)


class Factor:
    """H = S R'R S with S diagonal, so that the least damping that keeps R real means the same in any units."""

    def __init__(self, hessian: Floats) -> None:
        diagonal = hessian.diagonal()
        # A coefficient with no curvature gets a long step, which the line search then shortens.
        self.scale = np.sqrt(np.where(diagonal > 0, diagonal, 1e-8 * diagonal.max(initial=0.0) or 1.0))
        for damping in DAMPINGS * len(hessian):
            scaled = hessian / self.scale
            scaled /= self.scale[:, None]
            np.einsum("ii->i", scaled)[:] = 1 + damping
            self.root, failed = lapack.dpotrf(scaled.T, overwrite_a=True)
            if not failed:
                return
        raise FloatingPointError("the Hessian is not finite")

    def solve(self, vector: Floats) -> Floats:
        solved, _ = lapack.dpotrs(self.root, vector.ravel() / self.scale)
        return (solved / self.scale).reshape(vector.shape)

    def whitener(self) -> Floats:
        """W with W W' the inverse Hessian."""
        inverse, _ = lapack.dtrtri(self.root)
        return inverse / self.scale[:, None]
