"""A loss as a custom objective for LightGBM or XGBoost. Neither library is imported."""

from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from oddsmith.arrays import Bools, Floats
from oddsmith.errors import InputError
from oddsmith.losses.grid import boundary

if TYPE_CHECKING:
    from oddsmith.losses.base import BinaryLoss, Loss

LARGEST = 1e30  # both libraries hold gradients in float32, and add them up


class BoostingObjective:
    """Gradients and Hessians for two classes, with labels 0 and 1 (or -1 and 1).

    The boosters' own probabilities assume the logistic loss. Give their raw scores to `probability`.
    """

    def __init__(self, loss: "BinaryLoss") -> None:
        self.loss = loss

    def __call__(self, first: Any, second: Any, sample_weight: Any = None) -> tuple[Floats, Floats]:
        """`train` passes the scores and a data set; an estimator passes labels, scores and weights."""
        if not hasattr(second, "get_label"):
            return self.gradients(second, first, sample_weight)
        weight = second.get_weight()  # None from LightGBM, and empty from XGBoost, if there are no weights
        return self.gradients(first, second.get_label(), weight if np.size(weight) else None)

    def gradients(self, scores: Any, labels: Any, weight: Any = None) -> tuple[Floats, Floats]:
        """Each row's weighted gradient in its score, and the Hessian for a booster's Newton step."""
        is_positive, scores = _is_positive(labels), np.asarray(scores, dtype=np.float64)
        if scores.shape != is_positive.shape:
            raise InputError(
                f"The objective takes one score a row, but got shape {scores.shape} for "
                f"{len(is_positive):,} labels. Train one model for each class against the rest."
            )
        sign = 2.0 * is_positive - 1
        margins, (positive, negative) = sign * scores, self.loss.by_class
        slope, hessian = _slope_and_hessian(positive, margins)
        if negative is not positive:
            slope[~is_positive], hessian[~is_positive] = _slope_and_hessian(negative, margins[~is_positive])
        weight = 1.0 if weight is None else np.asarray(weight, dtype=np.float64)
        return weight * sign * slope, weight * hessian

    def init_score(self, labels: Any, weight: Any = None) -> float:
        """The best constant score, from which a built-in objective starts. It is 0 for a loss with no link.

        Without a link that score may be infinite, or sit where the slope of the commoner class vanishes.
        """
        rate = np.average(_is_positive(labels), weights=weight)
        if not 0 < rate < 1:
            raise InputError("The labels are all of one class. Give rows of both.")
        if not self.loss.has_link:
            return 0.0
        reach = self.loss.by_class[0].margins[-1]
        return float(boundary(lambda score: self.probability(score) < rate, -reach, reach)[1])

    def probability(self, scores: Any) -> Floats:
        """P(positive) from raw scores, through the loss's link."""
        return self.loss.probability(scores)

    def __repr__(self) -> str:
        return f"<{self.loss.name} as a boosting objective>"


def _is_positive(labels: Any) -> Bools:
    labels = np.asarray(labels)
    is_positive = labels == 1
    if not (is_positive | (labels == 0) | (labels == -1)).all():
        raise InputError(
            "The objective takes labels 0 and 1. Train one model for each class against the rest."
        )
    return is_positive


def _slope_and_hessian(loss: "Loss", margins: Floats) -> tuple[Floats, Floats]:
    """Where a loss is straight or bends down, Newton's step is infinite or uphill.

    Such a loss is given at least the Hessian that keeps each row's step within the loss's own width. With
    a kink every row is given it, or else the few on the steep side would push a leaf to and fro across.
    """
    slope, hessian = loss.slope(margins), loss.curvature(margins)
    if loss.kinks or not _has_curvature_where_it_slopes(loss):
        steepness = np.maximum(np.abs(slope), abs(loss.slope(0.0)) if loss.kinks else 0.0)
        hessian = np.maximum(hessian, steepness / loss.scale.width)
    return slope.clip(-LARGEST, LARGEST), hessian.clip(0.0, LARGEST)


@lru_cache(maxsize=64)
def _has_curvature_where_it_slopes(loss: "Loss") -> bool:
    margins = loss.scale.width * np.linspace(-10, 10, 400)
    return loss.convex and bool(((loss.curvature(margins) > 0) | (loss.slope(margins) == 0)).all())
