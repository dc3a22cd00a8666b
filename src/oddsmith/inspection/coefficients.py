"""A linear fit as a table of coefficients and odds ratios: an estimator's, or that of a table's model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from oddsmith import views
from oddsmith.arrays import Floats
from oddsmith.files import FilePath
from oddsmith.inspection.caveats import Caveats
from oddsmith.inspection.inference import Inference
from oddsmith.solvers import Solution

INTERCEPT = "(intercept)"


@dataclass(frozen=True)
class CoefficientEffect:
    """What one more unit of a column adds to the score. Unknown figures are NaN."""

    name: str
    label: Any  # whose score it is
    coefficient: float
    standard_error: float
    odds_ratio: float
    low: float
    high: float


@dataclass(frozen=True, repr=False)
class CoefficientTable(views.Displayed):
    """Every term and last the intercept, for each score. It prints as a table.

    Attributes
    ----------
    effects : list of CoefficientEffect
        `low` and `high` bound the odds ratio.
    confidence : float
        Of those intervals.
    notes : list of str
        Whatever spoils the figures.
    """

    effects: list[CoefficientEffect]
    caveats: Caveats
    confidence: float

    @classmethod
    def of(
        cls,
        names: Sequence[str],
        labels: Sequence[Any],
        coef: Floats,
        errors: Floats,
        quantile: float,
        caveats: Caveats,
        confidence: float,
    ) -> "CoefficientTable":
        """From coefficients and their standard errors, as (labels, names)."""
        with np.errstate(over="ignore"):
            ratios = np.exp([coef, coef - quantile * errors, coef + quantile * errors])
        figures = np.stack([coef, errors, *ratios * (np.nan if caveats.not_log_odds else 1)], axis=-1)
        effects = [
            CoefficientEffect(name, label, *own)
            for label, of_class in zip(labels, figures.tolist(), strict=True)
            for name, own in zip(names, of_class, strict=False)
        ]
        return cls(effects, caveats, confidence)

    @property
    def notes(self) -> list[str]:
        return [text for _, text in self.lines()]

    def to_table(self, path: FilePath | None = None) -> list[dict[str, Any]]:
        """A row for every term, also written to `path`: CSV, Parquet or xlsx."""
        return views.view(self).to_table(path)


def summarise(
    solution: Solution, inference: Inference, names: Sequence[str], classes: Sequence[Any], confidence: float
) -> CoefficientTable:
    """The table of an estimator, whose terms are its columns."""
    coef = np.atleast_2d(solution.coef)
    covariance, collinear = inference.covariance(solution.coef), inference.collinear()
    errors = np.full(coef.shape, np.nan)
    if covariance is not None:
        errors = np.sqrt(covariance.diagonal()).reshape(coef.shape)
    errors[:, np.flatnonzero(inference.separating)] = np.nan
    if not inference.penalised:
        errors[:, collinear] = np.nan
        errors[:, len(names) :] *= np.nan if len(collinear) else 1
    caveats = Caveats(
        status=None if solution.converged else solution.status,
        separating=np.compress(inference.separating, names).tolist(),
        collinear=[names[column] for column in collinear],
        not_log_odds=not inference.log_odds,
        one_sided=inference.one_sided and solution.coef.ndim == 1,
        too_many=inference.log_odds and covariance is None,
        penalized=covariance is not None and inference.penalised,
        sampled=covariance is not None and not inference.exact,
        many_classes=solution.coef.ndim == 2 and inference.log_odds,
    )
    quantile, labels = inference.quantile(confidence), classes[-len(coef) :]
    return CoefficientTable.of([*names, INTERCEPT], labels, coef, errors, quantile, caveats, confidence)
