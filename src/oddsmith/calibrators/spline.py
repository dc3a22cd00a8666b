"""Rising curves in the log-odds: a parabola, and a quadratic spline that is pulled towards a line.

Both store the slope at a few knots. It changes evenly between them, and stays as it is beyond the last.
"""

from typing import ClassVar, Self

import numpy as np

from oddsmith.arrays import Floats, sigmoid
from oddsmith.calibrators.base import Calibrator, check_curve, plus
from oddsmith.calibrators.data import CalibrationData
from oddsmith.calibrators.knots import local_means, outer_edges
from oddsmith.calibrators.source import NonNegative, Number
from oddsmith.metrics.counts import Counts

KNOTS = 4  # quantiles of each class
STIFFNESS = 1.0  # a change of slope that moves the next knot's log-odds by 1 costs half a nat


class Spline(Calibrator, frozen=True, tag="spline"):
    knots: tuple[Number, ...]
    slopes: tuple[NonNegative, ...]
    start: Number  # the log-odds at the first knot

    def __post_init__(self) -> None:
        super().__post_init__()
        check_curve(self.knots, self.slopes, rising=False)

    @classmethod
    def fit(cls, data: CalibrationData) -> Self:
        from oddsmith.calibrators.likelihood import fit_rising

        counts = data.counts
        knots, penalty = cls._layout(counts)
        features = _rise(counts.score, knots, np.eye(len(knots)))
        # Platt's smoothed labels keep a flexible curve from certainty in a tail that has one outcome only.
        curve = fit_rising(counts, features, smooth=penalty is not None, penalty=penalty)
        return cls(
            tuple(knots.tolist()),
            tuple(curve.slopes),
            curve.intercept,
            source=data.source,
            remark=curve.remark,
        )

    @staticmethod
    def _layout(counts: Counts) -> tuple[Floats, Floats | None]:
        """Knots at each class's quantiles, so that a rare class has its share, and the curvature's cost."""
        shares = (np.arange(KNOTS) + 0.5) / KNOTS + 1e-9  # off the exact fractions that whole counts hit
        places = [np.searchsorted(below[1:], shares * below[-1]) for below in counts.below]
        knots = np.unique(local_means(counts.score, np.concatenate(places)))
        differences = np.diff(np.eye(len(knots)), axis=0) * np.diff(knots)[:, None]
        return knots, STIFFNESS * differences.T @ differences

    def apply(self, values: Floats) -> Floats:
        rise = _rise(self.source.log_odds(values), np.array(self.knots), np.array(self.slopes))
        return sigmoid(self.start + rise)

    def equation(self) -> str:
        slopes = ", ".join(f"{s:.3g} at {knot:.3g}" for s, knot in zip(self.slopes, self.knots, strict=True))
        return (
            f"logit(p) = {self.start:.5g} at {self.source.symbol} = {self.knots[0]:.5g}, "
            f"rising smoothly with slope {slopes}"
        )


class Quadratic(Spline, frozen=True, tag="quadratic"):
    fewest_events: ClassVar[int] = 100

    @staticmethod
    def _layout(counts: Counts) -> tuple[Floats, Floats | None]:
        return np.unique(outer_edges(counts)), None

    def equation(self) -> str:
        low, high = self.knots[0], self.knots[-1]
        square = (self.slopes[-1] - self.slopes[0]) / (2 * (high - low) or 1.0)
        slope = self.slopes[0] - 2 * square * low
        constant = self.start - (slope + square * low) * low
        return (
            f"logit(p) = {square:.5g} * x^2 {plus(slope)} * x {plus(constant)} for x = {self.source.symbol} "
            f"from {low:.4g} to {high:.4g}, and straight beyond"
        )


def _rise(at: Floats, knots: Floats, slopes: Floats) -> Floats:
    """The integral, from the first knot, of the slope. `slopes` may hold several curves, one a row."""
    widths = np.diff(knots)
    areas = np.cumsum((slopes[..., :-1] + slopes[..., 1:]) / 2 * widths, axis=-1)
    heights = np.concatenate([np.zeros_like(slopes[..., :1]), areas], axis=-1)
    left = np.maximum(np.searchsorted(knots, at, side="right") - 1, 0)
    right = np.minimum(left + 1, len(knots) - 1)
    run = at - knots[left]
    width = np.append(widths, np.inf)[left]
    halfway = np.maximum(run, 0) / width / 2
    return heights[..., left] + run * (slopes[..., left] * (1 - halfway) + slopes[..., right] * halfway)
