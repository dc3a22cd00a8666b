"""A loss that declares no facts about itself: they are found by looking at it, when first asked for."""

from abc import abstractmethod
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from oddsmith.arrays import Array, Floats, is_tensor, to_numpy
from oddsmith.errors import InputError
from oddsmith.losses.base import Loss
from oddsmith.losses.link import SlopeLink


class OneSidedLimits(NamedTuple):
    """The value and the slope as some margins are approached: a row from the left, a row from the right."""

    values: Floats
    slopes: Floats


class Discontinuities(NamedTuple):
    """How far the value and the slope jump at each breakpoint, or 0 where they do not."""

    values: Floats
    slopes: Floats


class InferredLoss(Loss):
    steps: tuple[float, float]  # how far from a breakpoint to look, in widths: near, and less near
    precision: float  # the least relative change of slope that is not rounding error
    slope_noise: float  # the error in any slope, as a share of the slope at 0

    @abstractmethod
    def _derivative(self, order: int, u: Floats) -> Floats:
        """The value, slope or curvature on a flat NumPy array."""

    @abstractmethod
    def _limits(self, at: Floats, step: Floats) -> OneSidedLimits: ...

    @abstractmethod
    def _overflows(self, u: float) -> bool:
        """Whether the value at `u` is missing only for lack of floating-point range."""

    def _evaluate(self, order: int, u: Array) -> Array:
        margins = np.asarray(to_numpy(u), dtype=np.float64)
        result = self._derivative(order, margins.ravel()).reshape(margins.shape)
        return u.new_tensor(result) if is_tensor(u) else result[()]

    def _value(self, xp: Any, u: Array) -> Array:
        return self._evaluate(0, u)

    def _slope(self, xp: Any, u: Array) -> Array:
        return self._evaluate(1, u)

    def _curvature(self, xp: Any, u: Array) -> Array:
        return self._evaluate(2, u)

    def _probability(self, xp: Any, score: Array) -> Array:
        return self._link.probability(score)

    def check(self) -> None:
        """Refuse a loss that is undefined at some margin, or about which no theorem speaks."""
        if 1e100 < abs(self.value(0.0)) < np.inf or self.scale.height > 1e100:
            raise InputError(f"The loss {self.name} exceeds 1e100 near u = 0. Divide it by a constant.")
        u = self.margins
        values = self.value(u)
        inwards = np.where(u > 0, np.roll(values, 1), np.roll(values, -1))
        # Follow the loss outwards from 0: where it first goes missing, has it merely grown too large?
        lost = ~np.isfinite(values) & ((np.abs(inwards) < 1e100) | (u == 0))
        undefined = [at for at in u[lost] if at == 0 or not self._overflows(at)] + self._poles()
        if undefined:
            raise InputError(
                f"The loss {self.name} is undefined or infinite at u = {min(undefined, key=abs):.6g}. "
                "A loss needs a finite value at every margin."
            )
        if self.lower_bound == -np.inf and not self.convex:
            raise InputError(
                f"The loss {self.name} falls without limit and is not convex, so no test of calibration "
                "applies. Give it a floor, with max(0, ...)."
            )

    def _poles(self) -> list[float]:
        """Breakpoints at which the value soars, although no float lands on the pole itself."""
        at = np.array(self.breakpoints)
        near, nearer = (self.value(at + np.outer([-step, step], self._widths(at))) for step in (1e-7, 1e-14))
        return at[(np.abs(nearer) / 1e3 > np.abs(near) + self.scale.height).any(axis=0)].tolist()

    def _widths(self, at: Floats) -> Floats:
        return np.maximum(np.abs(at), self.scale.width)

    def _rounding(self, u: Floats, values: Array) -> Floats:
        """Generous rounding error in values, given that terms as large as the margin may have cancelled."""
        return 1e-13 * (np.abs(values) + self.scale.height * (1 + np.abs(u) / self.scale.width))

    @cached_property
    def _discontinuities(self) -> Discontinuities:
        at = np.array(self.breakpoints)
        widths = self._widths(at)
        with np.errstate(all="ignore"):
            near, far = (self._limits(at, step * widths) for step in self.steps)
            values = self.value(at)
            size = np.abs(values) + self.scale.height
            steepness = np.abs(near.slopes).sum(axis=0)
            jump, wider_jump = (np.ptp([*limits.values, values], axis=0) for limits in (near, far))
            kink, wider_kink = (limits.slopes[1] - limits.slopes[0] for limits in (near, far))
            # Unlike a steep stretch, a real break does not shrink when it is looked at more closely.
            jumps = jump > np.maximum(0.9 * wider_jump, self.precision * size)
            rounding = self.precision * (steepness + size / widths)
            kinks = abs(kink) > np.maximum(0.9 * abs(wider_kink), rounding)
        return Discontinuities(np.where(jumps, jump, 0.0), np.where(kinks, kink, 0.0))

    def limits_at_zero(self) -> tuple[tuple[float, float], tuple[float, float]]:
        zero = np.zeros(1)
        with np.errstate(all="ignore"):
            values, slopes = (side[:, 0] for side in self._limits(zero, self.steps[0] * self._widths(zero)))
        slopes[np.abs(slopes) < self.precision * self.scale.height / self.scale.width] = 0.0
        if 0 not in self.jumps:
            values[:] = self.value(0.0)
        if 0 not in self.kinks:
            slopes[:] = slopes[0] if np.isinf(slopes).any() else slopes.mean()
        return (values[0], values[1]), (slopes[0], slopes[1])

    @cached_property
    def kinks(self) -> tuple[float, ...]:  # type: ignore[override]
        return tuple(compress(self.breakpoints, self._discontinuities.slopes))

    @cached_property
    def jumps(self) -> tuple[float, ...]:  # type: ignore[override]
        return tuple(compress(self.breakpoints, self._discontinuities.values))

    @cached_property
    def _finite_samples(self) -> tuple[Floats, Floats]:
        values = self.value(self.margins)
        finite = np.abs(values) < 1e300
        return self.margins[finite], values[finite]

    @cached_property
    def convex(self) -> bool:  # type: ignore[override]
        if self.jumps or (self._discontinuities.slopes < 0).any():
            return False
        for stride in (1, 8, 64):  # a faint bulge shows only against a long chord
            u, values = (samples[::stride] for samples in self._finite_samples)
            share = (u[1:-1] - u[:-2]) / (u[2:] - u[:-2])
            chords = (1 - share) * values[:-2] + share * values[2:]
            if (values[1:-1] > chords + self._rounding(u[1:-1], abs(values[:-2]) + abs(values[2:]))).any():
                return False
        return True

    @cached_property
    def decreasing(self) -> bool:  # type: ignore[override]
        u, values = self._finite_samples
        return bool((values <= np.minimum.accumulate(values) + self._rounding(u, values)).all())

    @cached_property
    def lower_bound(self) -> float:  # type: ignore[override]
        u, values = self._finite_samples
        negative = values < -self._rounding(u, 0.0)
        if not negative.any():
            return 0.0
        # A tail that levels off falls less over each thousandfold stretch; even a logarithm falls no less.
        near, far, farthest = self.value(np.outer([1e-6, 1e-3, 1], self.margins[[0, -1]])).clip(-1e300, 1e300)
        falling = (far - farthest > 1e-3 * self.scale.height) & (far - farthest > 0.99 * (near - far))
        if (falling | (farthest == -1e300)).any():
            return -np.inf
        return 1.01 * float(values[negative].min())  # with room for a dip between two margins

    @cached_property
    def _link(self) -> SlopeLink:
        return SlopeLink(self, self, self.slope_noise)

    @cached_property
    def has_link(self) -> bool:  # type: ignore[override]
        return self._link.exists
