"""What a linear fit says of each column: its effect, how sure that is, and what spoils it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from statistics import NormalDist
from typing import Any

import numpy as np

from oddsmith.arrays import Bools, Floats, Ints
from oddsmith.learners.link import is_logistic
from oddsmith.solvers import Margin, Problem, Solution
from oddsmith.solvers.factor import Factor
from oddsmith.solvers.smooth import hessian_near, is_small
from oddsmith.solvers.solve import centred, move_origin

MOST_COEFFICIENTS = 1000  # past this, a fit does not carry its Hessian around for intervals' sake
DRIFT = 5e-3  # a Hessian from this near the optimum, in objective, gives standard errors to a few per cent
COLLINEAR = {
    True: 1e-10,
    False: 1e-6,
}  # eigenvalues that are rounding, in an exact Hessian and in a rough one


@dataclass(frozen=True)
class Inference:
    """Little enough to keep with a model. The work is done only if someone asks."""

    hessian: Floats | None = field(repr=False)  # of minus the log posterior, about `origin`
    origin: Floats
    ridge: Floats  # the penalty's part of the Hessian's diagonal
    separating: Bools
    log_odds: bool
    penalised: bool
    one_sided: bool  # whether a loss with no link, which is good only for its signs, gave them all one sign
    exact: bool  # whether the Hessian is of all rows, at the optimum

    def covariance(self, coef: Floats) -> Floats | None:
        """Of the flattened coefficients, intercepts included; of their differences from the classes' mean."""
        if self.hessian is None:
            return None
        root = Factor(self.hessian).whitener().reshape(*coef.shape, -1)
        root[..., -1, :] -= self.origin @ root[..., : len(self.origin), :]
        if coef.ndim == 2:
            root -= root.mean(axis=0)
        root = root.reshape(coef.size, -1)
        return root @ root.T

    def collinear(self) -> Ints:
        """Columns that are a combination of others, or constant, so that no data can fix their effects."""
        if self.hessian is None:
            return np.arange(0)
        width = len(self.ridge)
        gram = self.hessian[:width, :width] - np.diag(self.ridge)
        scale = np.sqrt(np.maximum(gram.diagonal(), 1e-5 * self.ridge + 1e-300))
        values, vectors = np.linalg.eigh(gram / scale / scale[:, None])
        involved = (vectors[:, values < COLLINEAR[self.exact]] ** 2).sum(axis=1)[: len(self.origin)] > 1e-8
        return np.flatnonzero(involved & ~self.separating)


def infer(problem: Problem, solution: Solution, separating: Bools) -> Inference:
    design, criterion = problem.design, problem.criterion
    log_odds = not isinstance(criterion, Margin) or is_logistic(criterion.loss)
    hessian, origin = None, np.zeros(design.columns)
    if log_odds and solution.coef.size <= MOST_COEFFICIENTS:
        moved, origin = centred(problem)
        hessian = hessian_near(moved, replace(solution, coef=move_origin(solution.coef, origin)), DRIFT)
    return Inference(
        hessian,
        origin,
        problem.penalty.diagonal(design.columns, design.width),
        separating,
        log_odds,
        penalised=bool(problem.penalty),
        one_sided=isinstance(criterion, Margin)
        and not criterion.loss.has_link
        and _one_sided(problem, solution),
        exact=is_small(problem) or not problem.penalty,
    )


def _one_sided(problem: Problem, solution: Solution) -> bool:
    scores = problem.design.probe.scores(solution.coef)
    return bool((scores >= 0).all() or (scores < 0).all())


@dataclass(frozen=True)
class Effect:
    """What one more unit of a column adds to the score. Unknown figures are NaN."""

    name: str
    label: Any  # whose score it is
    coefficient: float
    standard_error: float
    odds_ratio: float
    low: float
    high: float


@dataclass(frozen=True)
class Summary:
    effects: list[Effect]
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
) -> Summary:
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
    reach = NormalDist().inv_cdf(0.5 + confidence / 2) * errors
    with np.errstate(over="ignore"):
        ratios = np.exp([coef, coef - reach, coef + reach]) * (1 if inference.log_odds else np.nan)
    figures = np.stack([coef, errors, *ratios], axis=-1).tolist()
    effects = [
        Effect(name, label, *own)
        for label, of_class in zip(classes[-len(coef) :], figures, strict=True)
        for name, own in zip([*names, "(intercept)"], of_class, strict=False)
    ]
    return Summary(effects, _notes(solution, inference, names, collinear), confidence)


def _notes(solution: Solution, inference: Inference, names: Sequence[str], collinear: Ints) -> list[str]:
    has_intervals = inference.hessian is not None
    notes = {
        trouble(solution, inference, names): not solution.converged,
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


def trouble(solution: Solution, inference: Inference, names: Sequence[str]) -> str:
    """Why a fit did not converge, with the columns at fault."""
    blamed = np.flatnonzero(inference.separating)
    return solution.advice + (
        f" The separation is along {_listed(names, blamed)}." if len(blamed) and names else ""
    )


def _listed(names: Sequence[str], columns: Ints, most: int = 12) -> str:
    listed = ", ".join(names[column] for column in columns[:most])
    return listed if len(columns) <= most else f"{listed} and {len(columns) - most} more"
