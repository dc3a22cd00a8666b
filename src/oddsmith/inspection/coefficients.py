"""A linear fit as a table of odds ratios, with notes on whatever spoils them."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from oddsmith.arrays import Bools, Ints
from oddsmith.inspection.inference import Inference
from oddsmith.solvers import Solution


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


@dataclass(frozen=True)
class CoefficientTable:
    effects: list[CoefficientEffect]
    notes: list[str]
    confidence: float

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __repr__(self) -> str:
        by_class = len({effect.label for effect in self.effects}) > 1
        names = [f"{each.label}: {each.name}" if by_class else each.name for each in self.effects]
        width = max(map(len, names))
        titles = "coefficient", "std error", "odds ratio", f"{self.confidence:.0%} low", "high"
        lines = [" " * width + "".join(f"{title:>13}" for title in titles)]
        for name, each in zip(names, self.effects, strict=True):
            figures = each.coefficient, each.standard_error, each.odds_ratio, each.low, each.high
            cells = ("-" if np.isnan(figure) else f"{figure:.5g}" for figure in figures)
            lines.append(f"{name:<{width}}" + "".join(f"{cell:>13}" for cell in cells))
        return "\n".join(lines + self.notes)


def summarise(
    solution: Solution, inference: Inference, names: Sequence[str], classes: Sequence[Any], confidence: float
) -> CoefficientTable:
    coef = np.atleast_2d(solution.coef)
    covariance, collinear = inference.covariance(solution.coef), inference.collinear()
    errors = (
        np.full(coef.shape, np.nan)
        if covariance is None
        else np.sqrt(covariance.diagonal()).reshape(coef.shape)
    )
    errors[:, np.flatnonzero(inference.separating)] = np.nan
    if not inference.penalised:
        errors[:, collinear] = np.nan
        errors[:, len(names) :] *= np.nan if len(collinear) else 1
    reach = inference.quantile(confidence) * errors
    with np.errstate(over="ignore"):
        ratios = np.exp([coef, coef - reach, coef + reach]) * (1 if inference.log_odds else np.nan)
    figures = np.stack([coef, errors, *ratios], axis=-1).tolist()
    effects = [
        CoefficientEffect(name, label, *own)
        for label, of_class in zip(classes[-len(coef) :], figures, strict=True)
        for name, own in zip([*names, "(intercept)"], of_class, strict=False)
    ]
    return CoefficientTable(effects, _notes(solution, inference, names, collinear), confidence)


def _notes(solution: Solution, inference: Inference, names: Sequence[str], collinear: Ints) -> list[str]:
    has_intervals = inference.hessian is not None
    notes = {
        trouble(solution, inference.separating, names): not solution.converged,
        f"Collinear, so the data do not fix their separate effects: {_listed(names, collinear)}.": len(
            collinear
        ),
        "This loss does not give log odds, so there are no odds ratios.": not inference.log_odds,
        "The optimum gives the training rows the same class. Try a larger C or the logistic loss.": (
            inference.one_sided and solution.coef.ndim == 1
        ),
        "There are too many coefficients for intervals.": inference.log_odds and not has_intervals,
        "The penalty pulls effects towards none, so intervals are approximate; C=inf removes it.": (
            has_intervals and inference.penalised
        ),
        "Standard errors may come from a sample of the rows.": has_intervals and not inference.exact,
        "Each class's odds are against the geometric mean of all the classes.": (
            solution.coef.ndim == 2 and inference.log_odds
        ),
    }
    return [note for note, applies in notes.items() if applies]


def trouble(solution: Solution, separating: Bools, names: Sequence[str]) -> str:
    """Why a fit did not converge, with the columns at fault."""
    blamed = np.flatnonzero(separating)
    return solution.advice + (
        f" The separation is along {_listed(names, blamed)}." if len(blamed) and names else ""
    )


def _listed(names: Sequence[str], columns: Ints, most: int = 12) -> str:
    listed = ", ".join(names[column] for column in columns[:most])
    return listed if len(columns) <= most else f"{listed} and {len(columns) - most} more"
