"""A loss typed as a formula in u."""

from functools import cached_property, lru_cache

import numpy as np

from oddsmith.arrays import Array, Floats, is_tensor
from oddsmith.losses import expression
from oddsmith.losses.expression import (
    MAX_EXPONENT,
    Expression,
    derivatives,
    in_order,
    right_derivative,
    subtract,
)
from oddsmith.losses.grid import LossScale, boundary, mirrored, simplest, spread
from oddsmith.losses.inferred import InferredLoss, OneSidedLimits
from oddsmith.losses.program import Program
from oddsmith.losses.syntax import mistake, parse

MAX_BREAKPOINTS = 400
_TOO_LARGE = f"this is too large. Keep exponents within {MAX_EXPONENT} and constants within 1e300."


@lru_cache(maxsize=256)
def from_formula(text: str) -> "FormulaLoss":
    try:
        loss = FormulaLoss(text)
        loss.check()
    except OverflowError:  # in a constant that only the derivatives contain
        raise mistake(text, 0, _TOO_LARGE) from None
    return loss


def _build(text: str) -> Expression:
    results: list[Expression] = []
    for step in parse(text):
        try:
            if step.operation == "number":
                results.append(expression.number(step.number))
            else:
                results.append(expression.OPERATIONS[step.operation](*(results[i] for i in step.inputs)))
        except OverflowError:
            raise mistake(text, step.column, _TOO_LARGE) from None
        except ValueError:
            problem = "this is undefined: it divides by 0, or takes a root or logarithm below 0."
            raise mistake(text, step.column, problem) from None
    return results[-1]


class FormulaLoss(InferredLoss):
    steps = (1e-12, 1e-9)
    precision = 1e-12
    slope_noise = 0.0

    def __init__(self, text: str) -> None:
        self.name = self.formula = text
        value = _build(text)
        slope = right_derivative(value)
        self._programs = (Program(value), Program(slope), Program(right_derivative(slope)))
        self._both = Program(value, slope)

    def __reduce__(self) -> tuple:
        return from_formula, (self.formula,)

    def value_and_slope(self, u: Array) -> tuple[Array, Array]:
        if is_tensor(u):
            return super().value_and_slope(u)
        value, slope = self._both(u)
        return value, self._with_limits(1, u, slope)

    def _evaluate(self, order: int, u: Array) -> Array:
        result = self._programs[order].on_device(u) if is_tensor(u) else None
        return super()._evaluate(order, u) if result is None else result

    def _derivative(self, order: int, u: Floats) -> Floats:
        (result,) = self._programs[order](u)
        return self._with_limits(order, u, result) if order else result

    def _with_limits(self, order: int, u: Floats, result: Floats) -> Floats:
        """Replace 0 * inf, as in the slope of sqrt(u**2) at 0, by the limit from the right."""
        if np.isnan(result.min(initial=0.0)):
            gaps = np.isnan(result) & ~np.isnan(u)
            (nearby,) = self._programs[order](u[gaps] + 1e-13 * np.abs(u[gaps]) + 1e-100)
            result[gaps] = np.where(np.isnan(nearby), 0.0, nearby)
        return result

    def _limits(self, at: Floats, step: Floats) -> OneSidedLimits:
        nearby = at + np.stack([-step, step])
        back, slopes = at - nearby, self.slope(nearby)
        return OneSidedLimits(self.value(nearby) + back * slopes, slopes + back * self.curvature(nearby))

    def _overflows(self, u: float) -> bool:
        with np.errstate(all="ignore", over="raise"):
            try:
                self._programs[0].run(np.array([u]))
            except FloatingPointError:
                return bool(np.isinf(self.value(u)))
        return False

    @cached_property
    def breakpoints(self) -> tuple[float, ...]:
        """Where a part of the formula changes sign or turns: every branch, pole and narrow dip has one."""
        sums = _watched_sums(self._programs[0].roots[0])
        found = {0.0}
        for _ in range(4):  # two roots may share a cell of the grid until a breakpoint between them splits it
            margins = np.union1d(spread(self.scale, found), mirrored(np.geomspace(1e3, 1e30, 28)))
            known = len(found)
            for root in _roots(sums, margins, self.scale):
                if all(abs(root - other) > 1e-11 * max(abs(root), self.scale.width) for other in found):
                    found.add(root)
            if len(found) == known or len(found) > MAX_BREAKPOINTS:
                break
        return tuple(sorted(found))


def _watched_sums(root: Expression) -> list[Expression]:
    """Only a sum changes sign, apart from u itself and a logarithm."""
    parts = in_order(root)
    rivals = [subtract(*node.inputs) for node in parts if node.kind in ("max", "min")]
    logs = [subtract(node.inputs[0], expression.ONE) for node in parts if node.kind == "log"]
    inner = [node for node in (*parts[:-1], *rivals, *logs) if node.kind == "sum"]
    slopes = derivatives(expression.Expression("sum", tuple(inner), (0.0,) * (len(inner) + 1)))
    watched = [*inner, *(slopes[node] for node in inner)]
    return [node for node in dict.fromkeys(watched) if node.kind == "sum" and node.inputs]


def _roots(sums: list[Expression], margins: Floats, scale: LossScale) -> list[float]:
    """Where each sum changes sign, ignoring the stretches where it is only rounding error."""
    if not sums:
        return []
    program = Program(*sums)
    with np.errstate(all="ignore"):
        values = program.run(margins)
        brackets = [(node, *bracket) for node in sums for bracket in _sign_changes(node, values, margins)]
        if not brackets:
            return []
        nodes, signs, lows, highs = zip(
            *sorted(brackets, key=lambda b: abs(b[2]))[:MAX_BREAKPOINTS], strict=True
        )

        def unchanged(points: Floats) -> Array:
            values = program.run(points)
            return np.stack([values[node][:, i] for i, node in enumerate(nodes)], axis=1) * signs > 0

        roots = boundary(unchanged, np.array(lows), np.array(highs))[1]
    return [simplest(root, 2e-15 * max(abs(root), scale.width)) for root in roots.tolist()]


def _sign_changes(
    node: Expression, values: dict[Expression, Array], margins: Floats
) -> list[tuple[float, float, float]]:
    """The sign on the left and the two ends, for each stretch over which a sum changes sign."""
    terms = zip(node.numbers[1:], node.inputs, strict=True)
    noise = 1e-14 * sum((np.abs(weight * values[term]) for weight, term in terms), abs(node.numbers[0]))
    clear = np.flatnonzero((np.abs(values[node]) > noise) | np.isinf(values[node]))
    signs = np.sign(values[node][clear])
    changes = np.flatnonzero(signs[:-1] != signs[1:])
    return [(signs[i], margins[clear[i]], margins[clear[i + 1]]) for i in changes]
