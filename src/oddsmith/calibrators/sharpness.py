"""The best single factor for a matrix of logits, in one or two passes and with no copy of them.

The loss of a row is log(sum(exp(slope * z))) - slope * z[label]. Its derivatives in the slope are the
cumulants of z under the softmax, so one exponential gives them all.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from oddsmith.arrays import Array, Floats, at_labels, is_tensor, namespace, to_device_of
from oddsmith.calibrators.base import SEPARATED
from oddsmith.calibrators.data import CalibrationData
from oddsmith.calibrators.source import unbounded_log_odds
from oddsmith.solvers import L1Bounds, Objective, Point, newton
from oddsmith.solvers.newton import PRECISE
from oddsmith.threads import parallel_map, row_blocks

MOST_PRECISE = 2_000_000  # cells, up to which a fit is in float64 and to machine precision
_NEAR = 1e-3  # a relative gap that one third-order step closes to about its cube
_FEW_CLASSES = 32
_LOWEST_EXPONENT = -60.0  # lower ones add nothing, and are slow where they underflow


def fit_sharpness(data: CalibrationData) -> tuple[float, str]:
    """The slope and a remark. The other maps for many classes start from it, so it is kept with the rows."""
    if "sharpness" not in data.shared_fits:
        data.shared_fits["sharpness"] = _fit(data, large=len(data) * data.classes > MOST_PRECISE)
    return data.shared_fits["sharpness"]


def blocks_of(data: CalibrationData, cells: int = 1 << 19) -> list[slice]:
    """Small enough to stay in a processor's cache, or large enough to keep an accelerator busy."""
    on_accelerator = is_tensor(data.features) and data.features.device.type != "cpu"
    return row_blocks(len(data), (1 << 25 if on_accelerator else cells) // data.classes)


def map_blocks(function: Any, blocks: list[Any], data: CalibrationData) -> list[Any]:
    """PyTorch has threads of its own."""
    return list(map(function, blocks)) if is_tensor(data.features) else parallel_map(function, blocks)


def _fit(data: CalibrationData, *, large: bool) -> tuple[float, str]:
    sample = data.preview(max(250, len(data) // 12)) if large else data
    start = _first_guess(data) if sample is data else _fit(sample, large=True)[0]
    objective = _Sharpness(data, large)
    if objective.sums(start).is_separated:
        # As if one more case were of no known class.
        objective = _Sharpness(data, large, smoothed=1 / (float(data.class_evidence.sum()) + 1))
    slope = float(newton(objective, np.array([start]), tolerance=_NEAR if large else PRECISE).coef[0])
    return _finished(objective, slope) if large and slope else slope, SEPARATED * bool(objective.smoothed)


def _finished(objective: "_Sharpness", slope: float) -> float:
    """Halley's last step, from sums that are already known. Where it would be long, Newton goes on."""
    sums = objective.sums(slope)
    step = -sums.first / sums.second if sums.second > 0 else math.inf
    correction = step * sums.third / (2 * sums.second) if abs(step) < slope / 30 else math.inf
    if abs(correction) < 0.03:
        return slope + step / (1 + correction)
    return float(newton(objective, np.array([slope]), tolerance=1e-9).coef[0])


def _first_guess(data: CalibrationData) -> float:
    """A slope that leaves the typical class neither level with the first nor out of sight."""
    depth = -float(data.source.log_odds(data.preview(50).features).mean())
    return 1.5 * math.log(data.classes) / depth if depth > 1e-90 else 1.0


class _Sums(NamedTuple):
    """The loss, its derivatives, and how far the labels' logits fall short of their rows' highest."""

    loss: float
    first: float
    second: float
    third: float
    shortfall: float

    @property
    def is_separated(self) -> bool:
        """Whether every row's label has its highest logit, and not because all logits are level."""
        return self.shortfall == 0 and (self.first != 0 or self.loss == 0)


class _Sharpness(Objective):
    bounds = L1Bounds(np.array([np.inf]), np.zeros(1))

    def __init__(self, data: CalibrationData, large: bool, smoothed: float = 0.0) -> None:
        """`smoothed` is the share of each label that is spread over all classes."""
        self.data, self.large, self.smoothed = data, large, smoothed
        self.rounding = 1e-7 if large else 1e-14
        self._passes: dict[float, _Sums] = {}

    def evaluate(self, coef: Floats) -> Point:
        sums = self.sums(float(coef[0]))
        return Point(sums.loss, np.array([sums.first]))

    def hessian(self, coef: Floats) -> Floats:
        return np.array([[max(self.sums(float(coef[0])).second, 0.0)]])

    def sums(self, slope: float) -> _Sums:
        if slope not in self._passes:
            parts = map_blocks(lambda block: self._block_sums(block, slope), blocks_of(self.data), self.data)
            self._passes[slope] = _Sums(*np.sum(parts, axis=0).tolist())
        return self._passes[slope]

    def _block_sums(self, block: slice, slope: float) -> list[float]:
        data, xp = self.data.take(block), namespace(self.data.features)
        logits = self._below_the_highest(data)
        own = xp.clip(xp.astype(at_labels(logits, data.labels), xp.float64), data.source.low, None)
        if self.smoothed:
            own += self.smoothed * (xp.mean(data.source.log_odds(data.features), axis=1) - own)
        log_total, mean, *higher = self._cumulants(logits, slope) if slope else _level_cumulants(data)
        terms = xp.stack([log_total - slope * own, mean - own, *higher, own])
        weight = self.data.case_weights
        return (terms.sum(1) if weight is None else terms @ to_device_of(own, weight[block])).tolist()

    def _below_the_highest(self, data: CalibrationData) -> Array:
        xp, values = namespace(data.features), data.features
        if xp is np and data.classes <= _FEW_CLASSES:
            values = np.asfortranarray(values)  # NumPy is slow to sum along short rows
        values = values if self.large else xp.astype(values, xp.float64, copy=False)
        return unbounded_log_odds(data.source.oriented(values), data.source.kind)

    def _cumulants(self, logits: Array, slope: float) -> list[Array]:
        """Overwrites `logits`. Once scaled they lie between -60 and 0, where float32 does for many rows."""
        xp = namespace(logits)
        with np.errstate(over="ignore"):
            logits *= slope
            scaled = xp.astype(logits, xp.float32, copy=False) if self.large else logits
        xp.clip(scaled, max(slope * self.data.source.low, _LOWEST_EXPONENT), 0.0, out=scaled)
        odds = xp.exp(scaled)
        total = xp.astype(_row_products(odds, xp.ones_like(odds[:1])), xp.float64)
        mean = _row_products(odds, scaled) / total
        odds *= scaled
        variance = _row_products(odds, scaled) / total - mean**2
        odds *= scaled
        skew = _row_products(odds, scaled) / total - mean * (3 * variance + mean**2)
        with np.errstate(over="ignore"):
            return [xp.log(total), mean / slope, variance / slope / slope, skew / slope / slope / slope]


def _level_cumulants(data: CalibrationData) -> list[Array]:
    """At a slope of zero. No last step is taken from there, so the third is not needed."""
    xp, logits = namespace(data.features), data.source.log_odds(data.features)
    mean = xp.mean(logits, axis=1)
    return [xp.full_like(mean, math.log(data.classes)), mean, xp.var(logits, axis=1), xp.zeros_like(mean)]


def _row_products(left: Array, right: Array) -> Array:
    is_by_rows = isinstance(left, np.ndarray) and left.flags.c_contiguous
    return np.vecdot(left, right) if is_by_rows else (left * right).sum(1)
