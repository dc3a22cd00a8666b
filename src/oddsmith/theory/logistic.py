"""What is special about the logistic loss: its excess is a divergence, and it is strongly convex near 0."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from oddsmith.arrays import logit
from oddsmith.errors import InputError
from oddsmith.losses import CATALOGUE
from oddsmith.theory.checks import eta_and_score, plain, positive, within
from oddsmith.theory.risk import mix

_LOSS = CATALOGUE["logistic"]


def log_ratios(eta: Any, score: Any) -> tuple[Any, Any]:
    """log(eta / p) and log((1 - eta) / (1 - p)), where p = sigmoid(score)."""
    eta, score = eta_and_score(eta, score)
    with np.errstate(divide="ignore", invalid="ignore"):
        return plain(np.log(eta) + _LOSS.value(score)), plain(np.log1p(-eta) + _LOSS.value(-score))


def divergence(eta: Any, score: Any) -> Any:
    """KL(eta, sigmoid(score)), which is the excess risk of the score. It can be large at no regret."""
    return plain(np.maximum(mix(within("eta", eta, 0, 1), *log_ratios(eta, score)), 0.0))


def square_root_bound(excess: Any) -> Any:
    """Regret is at most sqrt(2 * excess), by Pinsker's inequality. The exact bound is tighter."""
    return plain(np.sqrt(2 * within("excess", excess, 0)))


def least_curvature(limit: float) -> float:
    """The least second derivative of the risk for scores within +-limit. It vanishes as the limit grows."""
    return float(_LOSS.curvature(positive("limit", limit)))


def curvature_bound(eta: Any, score: Any, limit: float) -> Any:
    """A floor under the excess, least_curvature * (score - logit(eta))**2 / 2. It does not bound regret."""
    curvature, score, best = least_curvature(limit), within("score", score), logit(within("eta", eta, 0, 1))
    for name, values in (("the score", score), ("the best score, logit(eta),", best)):
        if (farthest := np.abs(values).max(initial=0)) > limit * (1 + 1e-15):
            raise InputError(
                f"The curvature bound does not apply: {name} is {farthest:.4g} from 0, outside "
                f"[-{limit:g}, {limit:g}]. Widen the limit to hold both the score and the best score."
            )
    return plain(curvature * (score - best) ** 2 / 2)


@dataclass(frozen=True)
class Clipping:
    """Scores clipped to +-limit. That caps the loss, but can raise it, and sharpens no regret bound."""

    limit: float

    def __post_init__(self) -> None:
        positive("limit", self.limit)

    def __call__(self, score: Any) -> Any:
        return plain(within("score", score).clip(-self.limit, self.limit))

    @property
    def largest_loss(self) -> float:
        return float(_LOSS.value(-self.limit))

    @property
    def probability_range(self) -> tuple[float, float]:
        return float(_LOSS.probability(-self.limit)), float(_LOSS.probability(self.limit))

    def keeps_decisions(self, threshold: float = 0.0) -> bool:
        """Whether `score >= threshold` is the same before and after, for every score."""
        return -self.limit < threshold <= self.limit

    def loss_change(self, margin: Any) -> Any:
        """Positive for a confident right answer, and negative for a confident wrong one."""
        return plain(_LOSS.value(self(margin)) - _LOSS.value(margin))
