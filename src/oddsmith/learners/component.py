"""One fitted model within a predictor: a fixed map from features to columns, and their coefficients."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import msgspec
import numpy as np

from oddsmith.arrays import Floats, is_sparse
from oddsmith.calibrators import AnyCalibrator
from oddsmith.data.features import Features
from oddsmith.kernels import Expansion, expand, kernel_scores
from oddsmith.learners.basis import Basis, Positive
from oddsmith.learners.centers import Centers
from oddsmith.learners.curves import Curves, look_up
from oddsmith.losses import Loss
from oddsmith.scoring import link

LARGEST = 1e100  # so that no score overflows

Coefficient = Annotated[float, msgspec.Meta(ge=-LARGEST, le=LARGEST)]
Terms = Curves | Centers | None  # those of an additive model, a kernel model and a linear one


@dataclass(frozen=True, eq=False)
class Map:
    """From features to the matrix that is fitted: the basis and any curves, or else the kernel's values.

    Those are multiplied by any `whitener`, under which the kernel's norm is a plain sum of squares.
    """

    basis: Basis
    terms: Terms = None
    whitener: Floats | None = None
    single: bool = False  # whether float32 will do

    @property
    def width(self) -> int:
        if isinstance(self.terms, Centers):
            return len(self.terms.points)
        return self.basis.width + (self.terms.width if self.terms else 0)

    @property
    def sparse(self) -> bool:
        return self.basis.is_sparse and not isinstance(self.terms, Centers)

    def __call__(self, features: Features) -> Any:
        basis, terms, dtype = self.basis, self.terms, np.float32 if self.single else np.float64
        if terms is None:
            return basis.matrix(features)
        if isinstance(terms, Centers):
            values, placed = terms.expansion(self.single), terms.place(basis, features, basis.dense(features))
            if self.whitener is None:
                return expand(lambda rows: values(rows).astype(dtype, copy=False), placed)
            whitener = self.whitener.astype(dtype)
            return expand(lambda rows: values(rows).astype(dtype, copy=False) @ whitener, placed)
        straight, waves = basis.matrix(features), terms.matrix(basis.dense(features), dtype)
        if not is_sparse(straight):
            return np.concatenate([straight, waves], axis=1, dtype=dtype)
        from scipy.sparse import csr_array, hstack

        return hstack([straight, csr_array(waves)], format="csr")


class Component(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The minimiser of sum(ridge * coef**2) / 2 + C * sum(weight * loss); centres have the kernel's norm."""

    terms: Terms
    C: Positive
    ridge: list[Positive]  # one number, or one a column
    coef: list[list[Coefficient]]  # one list for two classes, and otherwise one for each class
    intercept: list[Coefficient]
    calibrator: AnyCalibrator | None = None  # in place of the loss's link
    share: Annotated[float, msgspec.Meta(gt=0, le=1e6)] = 1.0  # by which its log odds are multiplied

    @property
    def name(self) -> str:
        if isinstance(self.terms, Centers):
            return f"{self.terms.texture} kernel"
        return "additive" if self.terms else "linear"

    @property
    def penalty(self) -> float | Floats:
        return self.ridge[0] if len(self.ridge) == 1 else np.array(self.ridge)

    def suits(self, basis: Basis, classes: int) -> bool:
        return (
            (self.terms is None or self.terms.suits(basis))
            and len(self.coef) == len(self.intercept) == (1 if classes == 2 else classes)
            and set(map(len, self.coef)) == {width := Map(basis, self.terms).width}
            and len(self.ridge) in (1, width)
            and (self.calibrator is None or self.calibrator.suits(classes))
        )


class Scorer:
    """A component's coefficients, laid out so that no row is ever spelt out as a row of its matrix."""

    def __init__(self, component: Component, basis: Basis) -> None:
        self.basis, self.terms = basis, component.terms
        self.coef, self.intercept = np.array(component.coef).T.copy(), np.array(component.intercept)

    @cached_property
    def _expansion(self) -> Expansion:
        assert isinstance(self.terms, Centers)
        return self.terms.expansion()

    @cached_property
    def _heights(self) -> Floats:
        assert isinstance(self.terms, Curves)
        return self.terms.heights(self.coef[self.basis.width :])

    def __call__(self, features: Features, dense: Floats) -> Floats:
        """One score a row for two classes, and one a class for more."""
        basis, terms = self.basis, self.terms
        if isinstance(terms, Centers):
            scores = kernel_scores(self._expansion, terms.place(basis, features, dense), self.coef)
        else:
            scores = basis.times(features, self.coef[: basis.width], dense)
            if terms and terms.waves:
                scores += look_up(self._heights, terms.ruler.places(dense)).sum(axis=0)
        scores += self.intercept
        return scores[:, 0] if len(self.intercept) == 1 else scores


def log_odds(scores: Floats, loss: Loss, calibrator: AnyCalibrator | None) -> Floats:
    """Scores on the one scale on which any model's can be compared and added."""
    if calibrator is None and loss.score_is_log_odds:
        return scores
    prob = link.probabilities(scores, loss) if calibrator is None else by_class(calibrator.predict(scores))
    logs = np.log(np.maximum(prob, 1e-100))
    return logs[:, 1] - logs[:, 0] if scores.ndim == 1 else logs


def by_class(prob: Floats) -> Floats:
    return np.column_stack([1 - prob, prob]) if prob.ndim == 1 else prob
