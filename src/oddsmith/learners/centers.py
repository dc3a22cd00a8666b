"""The kernel's part of a model: a row is scored by the centres near it, which are training rows."""

from functools import cached_property
from typing import Annotated, Literal

import msgspec
import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.data.features import Features
from oddsmith.kernels import Expansion, Laplace, Matern
from oddsmith.learners.basis import Basis, Count, dense_columns
from oddsmith.learners.curves import Ruler

# The first suits boundaries that curve in any direction; the second, thresholds and rules in single columns.
KERNELS = {"smooth": Matern(gamma=0.5, nu=1.5), "rough": Laplace(gamma=1.0)}
RANK_SPAN = 3**0.5  # gives even ranks the spread of a standardised number

Texture = Literal["smooth", "rough"]
Coordinates = Annotated[list[Annotated[float, msgspec.Meta(ge=-1e9, le=1e9)]], msgspec.Meta(min_length=1)]


class Inputs(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Some columns of the basis. Each number is drawn half way to its rank, which tames a long tail."""

    columns: list[Count]  # rising
    ruler: Ruler

    def matrix(self, basis: Basis, features: Features, dense: Floats) -> Floats:
        x = dense_columns(
            dense if self.columns[-1] < dense.shape[1] else basis.matrix(features), self.columns
        )
        ranked = np.searchsorted(self.columns, self.ruler.columns)
        x[:, ranked] = (x[:, ranked] + RANK_SPAN * self.ruler.ranks(dense)) / 2
        return x

    def only(self, places: Ints) -> "Inputs":
        columns = np.array(self.columns)[places]
        return Inputs(columns.tolist(), self.ruler.only(np.flatnonzero(np.isin(self.ruler.columns, columns))))

    def suits(self, basis: Basis) -> bool:
        return (
            0 <= max(self.columns, default=-1) < basis.width
            and self.columns == sorted({*self.columns, *self.ruler.columns})
            and self.ruler.suits(len(basis.scalings))
        )


class Centers(msgspec.Struct, tag="centers", frozen=True, dict=True, forbid_unknown_fields=True):
    texture: Texture
    inputs: Inputs
    scales: Coordinates  # by which each input is multiplied: the reciprocal of its length scale
    points: list[Coordinates]  # the inputs of some training rows

    @cached_property
    def placed(self) -> Floats:
        return np.array(self.points) * self.scales

    def place(self, basis: Basis, features: Features, dense: Floats) -> Floats:
        return self.inputs.matrix(basis, features, dense) * self.scales

    def expansion(self, single: bool = False) -> Expansion:
        """From placed rows to their kernel values with each centre."""
        return KERNELS[self.texture].against(self.placed, single)

    def between(self) -> Floats:
        """The kernel among the centres."""
        return self.expansion()(self.placed)

    def suits(self, basis: Basis) -> bool:
        lengths = {len(self.inputs.columns), len(self.scales), *map(len, self.points)}
        return self.inputs.suits(basis) and len(lengths) == 1 and bool(self.points)
