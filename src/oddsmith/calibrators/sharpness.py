"""The best single factor for a matrix of logits, in about two passes and with no copy of them.

The loss of a row is log(sum(exp(slope * z))) - slope * z[label]. Its derivatives in the slope are the mean
and the variance of z under the softmax, so one exponential gives all three.
"""

import math
from typing import Any

import numpy as np

from oddsmith.arrays import Array, Floats, beside, is_tensor, namespace
from oddsmith.calibrators.base import SEPARATED
from oddsmith.calibrators.rows import Rows
from oddsmith.solvers import Objective, Point, Walls, newton
from oddsmith.solvers.newton import ACCEPTED, PRECISE
from oddsmith.threads import parallel_map, row_blocks

MOST_PRECISE = 2_000_000  # cells, up to which a fit is in float64 and to machine precision
_FEW_CLASSES = 32
_LOWEST_EXPONENT = -60.0  # lower ones add nothing, and are slow where they underflow


def fit_sharpness(rows: Rows) -> tuple[float, str]:
    """The slope and a remark. The other maps for many classes start from it, so it is kept with the rows."""
    if "sharpness" not in rows.shared:
        rows.shared["sharpness"] = _fit(rows)
    return rows.shared["sharpness"]


def blocks_of(rows: Rows) -> list[slice]:
    """Small enough to stay in a processor's cache, or large enough to keep an accelerator busy."""
    on_accelerator = is_tensor(rows.values) and rows.values.device.type != "cpu"
    return row_blocks(len(rows), (1 << 25 if on_accelerator else 1 << 17) // rows.classes)


def map_blocks(function: Any, blocks: list[Any], rows: Rows) -> list[Any]:
    """PyTorch has threads of its own."""
    return list(map(function, blocks)) if is_tensor(rows.values) else parallel_map(function, blocks)


def is_large(rows: Rows) -> bool:
    return len(rows) * rows.classes > MOST_PRECISE


def smoothing(rows: Rows) -> float:
    """The share of each label to spread over all classes, as if one more case were of no known class."""
    return 1 / (float(rows.class_totals.sum()) + 1)


def _fit(rows: Rows) -> tuple[float, str]:
    sample = rows.thinned(max(2000, len(rows) // 16)) if is_large(rows) else rows
    start = _first_guess(rows) if sample is rows else _fit(sample)[0]
    objective = _Sharpness(rows)
    objective.evaluate(np.array([start]))
    if objective.is_separated:
        objective = _Sharpness(rows, smoothing(rows))
    tolerance = ACCEPTED / 10 if is_large(rows) else PRECISE
    slope = newton(objective, np.array([start]), tolerance=tolerance).coef[0]
    return float(slope), SEPARATED if objective.smoothed else ""


def _first_guess(rows: Rows) -> float:
    """A slope that leaves the typical class neither level with the first nor out of sight."""
    depth = -float(rows.source.log_odds(rows.thinned(200).values).mean())
    return 2 * math.log(rows.classes) / depth if depth > 1e-90 else 1.0


class _Sharpness(Objective):
    walls = Walls(np.array([np.inf]), np.zeros(1))

    def __init__(self, rows: Rows, smoothed: float = 0.0) -> None:
        self.rows, self.smoothed = rows, smoothed
        self.rounding = 1e-7 if is_large(rows) else 1e-14
        self.passes: dict[float, Floats] = {}

    @property
    def is_separated(self) -> bool:
        """Whether every row's label has its highest logit, and not because all logits are level."""
        _, slope, _, shortfall = next(iter(self.passes.values()))
        return bool(shortfall == 0 and slope != 0)

    def evaluate(self, coef: Floats) -> Point:
        sums = self._sums(float(coef[0]))
        return Point(float(sums[0]), sums[1:2])

    def hessian(self, coef: Floats) -> Floats:
        return np.maximum(self._sums(float(coef[0]))[2:3, None], 0)

    def _sums(self, slope: float) -> Floats:
        if slope not in self.passes:
            parts = map_blocks(lambda block: self._block_sums(block, slope), blocks_of(self.rows), self.rows)
            self.passes[slope] = np.sum(parts, axis=0)
        return self.passes[slope]

    def _block_sums(self, block: slice, slope: float) -> list[float]:
        """The loss, its two derivatives, and how far the labels' logits fall short of the highest."""
        rows, xp = self.rows.take(block), namespace(self.rows.values)
        unit = slope or 1.0  # the logits are scaled once, and the sums scaled back
        scaled, own = self._scaled(rows, unit)
        odds = xp.exp(scaled) if slope else xp.ones_like(scaled)
        total = xp.astype(odds.sum(1), xp.float64)
        odds *= scaled
        mean, square = odds.sum(1) / total, _row_products(odds, scaled) / total
        terms = [xp.log(total) - slope * own, mean / unit - own, (square - mean**2) / unit**2, own]
        weight = 1.0 if rows.weight is None else beside(own, rows.weight)
        return [float((term * weight).sum()) for term in terms]

    def _scaled(self, rows: Rows, unit: float) -> tuple[Array, Array]:
        """Each logit's distance below the row's highest, times `unit`; and that of the label, unscaled."""
        xp, values = namespace(rows.values), rows.values
        if xp is np and rows.classes <= _FEW_CLASSES:
            values = np.asfortranarray(values)  # NumPy is slow to sum along short rows
        logits = rows.source.log_odds(values)
        own = logits[xp.arange(len(rows), device=logits.device), beside(logits, rows.labels, xp.int64)]
        if self.smoothed:
            own = own + self.smoothed * (xp.mean(logits, axis=1) - own)
        logits *= unit
        return logits, own


def _row_products(left: Array, right: Array) -> Array:
    return np.einsum("ij,ij->i", left, right) if isinstance(left, np.ndarray) else (left * right).sum(1)
