"""The set of scores that minimise the conditional risk: points, intervals, rays, or none at all.

In floating point, exp(-t) reaches 0 just as max(0, 1 - t) does. What tells them apart is how the set of
nearly best scores moves as "nearly" is tightened: its edge closes in on a real boundary, but keeps
receding where the infimum is only approached.
"""

from collections.abc import Iterable
from numbers import Real

import numpy as np

from oddsmith.arrays import Bools, Floats
from oddsmith.losses import Loss
from oddsmith.losses.grid import boundary, mirrored, simplest
from oddsmith.theory.risk import bounded_risk, has_lower_bound, polish, risk_slope

_TOLERANCES = np.array([1e-14, 1e-11, 1e-8])


class Minimizers(list[tuple[float, float]]):
    """Closed intervals (low, high): a point has low == high, and a ray has an infinite end.

    The list is empty if no score attains the infimum. `approached` holds the places, such as infinity,
    towards which the risk tends to its infimum without reaching it.
    """

    def __init__(
        self, intervals: Iterable[tuple[float, float]] = (), approached: Iterable[float] = ()
    ) -> None:
        super().__init__(intervals)
        self.approached = tuple(approached)

    def __contains__(self, score: object) -> bool:
        """Whether a score is a minimiser, or an interval is one of those listed."""
        if isinstance(score, Real):
            return any(low <= float(score) <= high for low, high in self)
        return super().__contains__(score)

    def __repr__(self) -> str:
        return super().__repr__() if self else f"[] ({self})"

    def __str__(self) -> str:
        if not self:
            return "approached but never reached, at t = " + " and ".join(
                f"{t:+.4g}" for t in self.approached
            )
        return " or ".join(_describe(low, high) for low, high in self)


def _describe(low: float, high: float) -> str:
    if low == high:
        return f"t = {low:.4g}"
    if low == -np.inf:
        return "every t" if high == np.inf else f"t <= {high:.4g}"
    return f"t >= {low:.4g}" if high == np.inf else f"{low:.4g} <= t <= {high:.4g}"


def find_minimizers(loss: Loss, eta: float) -> Minimizers:
    if not has_lower_bound(loss):
        return _where_level(loss, eta)
    scores, risks = _with_polished_dips(loss, eta)
    height = max(risks.min() - loss.lower_bound, (min(eta, 1 - eta) or 1) * loss.scale.height)
    nearly_best = np.flatnonzero(risks <= risks.min() + _TOLERANCES[-1] * height)
    intervals, approached = [], []
    for run in np.split(nearly_best, np.flatnonzero(np.diff(nearly_best) > 1) + 1):
        if risks[run].min() > risks.min() + 1e-12 * height:
            continue
        ceilings = risks[run].min() + _TOLERANCES * height
        lows, highs = _edges(
            loss, eta, scores, [run[risks[run] <= ceiling] for ceiling in ceilings], ceilings
        )
        cheapest = _cheapest_breakpoints(loss, eta, risks[run].min(), lows[0], highs[0])
        low, high = _end(loss, lows, cheapest[:1]), _end(loss, highs, cheapest[-1:])
        wide = highs[0] - lows[0] >= max(0.6 * (highs[1] - lows[1]), 1e-7 * loss.scale.width)
        beyond_reach = max(lows[0], -highs[0]) > loss.margins[-1] / 1e3
        if beyond_reach or (None in (low, high) and np.isinf([lows[0], highs[0]]).any()):
            approached.append(np.copysign(np.inf, lows[0] + highs[0]).item())
        elif wide and low is not None and high is not None:
            intervals.append((low, high))
        else:
            point = _lowest_point(loss, eta, lows[0], highs[0])
            if abs(point) in np.abs(loss.jumps) and bounded_risk(loss, eta, point) > ceilings[-1]:
                approached.append(point)
            else:
                intervals.append((point, point))
    return Minimizers(intervals, dict.fromkeys(approached))


def _where_level(loss: Loss, eta: float) -> Minimizers:
    """A loss with no lower bound is convex, and its slopes keep the precision that its huge values lose."""
    low, high = (_end_of_descent(loss, eta, direction) for direction in (1, -1))
    if low == np.inf or high == -np.inf:
        return Minimizers(approached=[low])
    return Minimizers([(min(low, high), max(low, high))])


def _end_of_descent(loss: Loss, eta: float, direction: int) -> float:
    """The first score at which the risk has stopped falling, going right (1) or left (-1)."""

    def is_falling(score: Floats) -> Bools:
        return direction * risk_slope(loss, eta, score) < 0

    scores = loss.margins[::direction]
    stop = int(np.logical_and.accumulate(is_falling(scores)).sum())
    if stop in (0, len(scores)):
        return direction * (np.inf if stop else -np.inf)
    return simplest(float(boundary(is_falling, scores[stop - 1], scores[stop])[1]), 1e-13 * loss.scale.width)


def _with_polished_dips(loss: Loss, eta: float) -> tuple[Floats, Floats]:
    risks = bounded_risk(loss, eta, loss.margins)
    dips = 1 + np.flatnonzero((risks[1:-1] < risks[:-2]) & (risks[1:-1] <= risks[2:]))
    scores = np.union1d(loss.margins, polish(lambda t: bounded_risk(loss, eta, t), loss.margins, dips)[1])
    return scores, bounded_risk(loss, eta, scores)


def _edges(loss: Loss, eta: float, scores: Floats, runs: list, ceilings: Floats) -> Floats:
    """The lowest and the highest score of a run whose risk is under each ceiling."""
    inside = np.array([[run[0] for run in runs], [run[-1] for run in runs]])
    outside = (inside + np.array([[-1], [1]])).clip(0, len(scores) - 1)
    edges = boundary(lambda t: bounded_risk(loss, eta, t) <= ceilings, scores[inside], scores[outside])[0]
    return np.where(inside == outside, np.copysign(np.inf, scores[inside]), edges)


def _cheapest_breakpoints(loss: Loss, eta: float, least: float, low: float, high: float) -> list[float]:
    breakpoints = np.array(loss.breakpoints)
    at = np.union1d(breakpoints if eta > 0 else [], 0.0 - breakpoints if eta < 1 else [])
    return at[(at >= low) & (at <= high) & (bounded_risk(loss, eta, at) <= least)].tolist()


def _breakpoint_near(loss: Loss, score: float, slack: float = 0.0) -> float | None:
    nearest = float(min(mirrored(np.array(loss.breakpoints)), key=lambda at: abs(at - score)))
    return nearest if abs(nearest - score) <= slack + 1e-9 * max(abs(score), loss.scale.width) else None


def _end(loss: Loss, edges: Floats, outermost_breakpoint: list[float]) -> float | None:
    """Where the edges lead as the tolerance vanishes, or None if they keep receding."""
    if np.isinf(edges[0]):
        return float(edges[0])
    if (point := _breakpoint_near(loss, edges[0])) is not None:
        return point
    if np.isinf(edges).any() or abs(edges[0] - edges[1]) > abs(edges[1] - edges[2]) / 2:
        # A high power closes in too slowly to tell.
        return outermost_breakpoint[0] if outermost_breakpoint else None
    last, before = edges[0] - edges[1], edges[1] - edges[2]
    remaining = last * last / (before - last) if before else 0.0  # the rest of a geometric series
    slack = 0.05 * abs(remaining) + 1e-13 * max(abs(edges[0]), loss.scale.width)
    point = _breakpoint_near(loss, edges[0] + remaining, slack)
    return simplest(float(edges[0] + remaining), slack) if point is None else point


def _lowest_point(loss: Loss, eta: float, low: float, high: float) -> float:
    """Risks are too flat to place a smooth minimum precisely, but their slope changes sign there."""
    point = _breakpoint_near(loss, (low + high) / 2, (high - low) / 2)
    if point is not None:
        return point
    point = float(boundary(lambda t: risk_slope(loss, eta, t) < 0, low, high)[1])
    return simplest(point, 1e-14 * max(abs(point), loss.scale.width))
