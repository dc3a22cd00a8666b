"""Evaluate an expression on an array of margins, whatever the size of its intermediate values.

Ordinary floats come first. The few margins at which a step overflowed are then done again on signs
and logarithms, where exp(800) is an ordinary number.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Array, Floats, sigmoid
from oddsmith.losses.expression import Node, in_order

Arithmetic = Mapping[str, Callable[..., Array]]  # each takes a node's numbers, then its inputs


def _sum(numbers: tuple[float, ...], *terms: Floats) -> Array:
    total: Array = numbers[0] if numbers[0] or not terms else None
    for weight, term in zip(numbers[1:], terms, strict=True):
        if total is None:
            total = term if weight == 1 else weight * term
        else:
            total = total - term if weight == -1 else total + (term if weight == 1 else weight * term)
    return total


def _power(numbers: tuple[float], x: Floats) -> Floats:
    return x * x * x if numbers[0] == 3 else x ** numbers[0]


def _plain(function: Callable[..., Array]) -> Callable[..., Array]:
    return lambda _, *inputs: function(*inputs)


FLOATS: Arithmetic = {
    "sum": _sum,
    "power": _power,
    "multiply": _plain(np.multiply),
    "max": _plain(np.maximum),
    "min": _plain(np.minimum),
    "abs": _plain(np.abs),
    "exp": _plain(np.exp),
    "log": _plain(np.log),
    "log1p": _plain(np.log1p),
    "tanh": _plain(np.tanh),
    "sigmoid": _plain(sigmoid),
    "softplus": lambda _, x: np.log1p(np.exp(-np.abs(x))) + np.maximum(x, 0.0),
    "positive": lambda _, x: (x > 0).astype(np.float64),
    "choose": lambda _, condition, x, y: np.where(condition > 0, x, y),
}


class Wide(NamedTuple):
    """The number sign * exp(size)."""

    sign: Array
    size: Array


def _widen(x: Array) -> Wide:
    return Wide(np.sign(x), np.log(np.abs(x)))


def _narrow(x: Wide) -> Floats:
    return x.sign * np.exp(x.size)


def _wide_sum(numbers: tuple[float, ...], *terms: Wide) -> Wide:
    total = _widen(numbers[0])
    for weight, term in zip(numbers[1:], terms, strict=True):
        size = term.size + np.log(abs(weight))
        largest = np.nan_to_num(np.maximum(total.size, size))
        scaled = _widen(
            total.sign * np.exp(total.size - largest) + np.sign(weight) * term.sign * np.exp(size - largest)
        )
        total = Wide(scaled.sign, scaled.size + largest)
    return total


def _wide_choice(condition: Array, x: Wide, y: Wide) -> Wide:
    return Wide(np.where(condition, x.sign, y.sign), np.where(condition, x.size, y.size))


def _wide_extreme(direction: float) -> Callable[..., Wide]:
    def extreme(_: tuple, x: Wide, y: Wide) -> Wide:
        lead = _wide_sum((0, direction, -direction), x, y).sign
        return _wide_choice((lead > 0) | np.isnan(x.sign + x.size), x, y)

    return extreme


def _wide_log(_: tuple, x: Wide) -> Wide:
    return _widen(np.where(x.sign < 0, np.nan, x.size))


def _wide_log1p(_: tuple, x: Wide) -> Wide:
    return _wide_choice(x.size < -36, x, _wide_log((), _wide_sum((1, 1), x)))


def _wide_exp(_: tuple, x: Wide) -> Wide:
    return Wide(1.0, _narrow(x))


WIDE: Arithmetic = {
    "sum": _wide_sum,
    "power": lambda numbers, x: Wide(np.where(x.sign == 0, 1.0, x.sign) ** numbers[0], x.size * numbers[0]),
    "multiply": lambda _, x, y: Wide(x.sign * y.sign, x.size + y.size),
    "max": _wide_extreme(1),
    "min": _wide_extreme(-1),
    "abs": lambda _, x: Wide(np.abs(x.sign), x.size),
    "exp": _wide_exp,
    "log": _wide_log,
    "log1p": _wide_log1p,
    "tanh": lambda _, x: _widen(np.tanh(_narrow(x))),
    "sigmoid": lambda _, x: Wide(1.0, -np.logaddexp(0, -_narrow(x))),
    "softplus": lambda _, x: _wide_choice(_narrow(x) > 36, x, _wide_log1p((), _wide_exp((), x))),
    "positive": lambda _, x: _widen(1.0 * (x.sign > 0)),
    "choose": lambda _, condition, x, y: _wide_choice(condition.sign > 0, x, y),
}


class Program:
    """The steps that compute some expressions, sharing what they have in common."""

    def __init__(self, *roots: Node) -> None:
        self.roots = roots
        self.nodes = in_order(*roots)
        self._last_user = {x: node for node in self.nodes for x in node.inputs if x not in roots}

    def run(self, u: Array, arithmetic: Arithmetic = FLOATS, *, keep: bool = True) -> dict[Node, Array]:
        """The value of every node. Freeing each one after its last use instead is several times faster."""
        values: dict[Node, Array] = {}
        for node in self.nodes:
            inputs = [values[x] for x in node.inputs]
            for x in node.inputs:
                if not keep and self._last_user.get(x) is node:
                    values.pop(x, None)
            values[node] = u if node.kind == "u" else arithmetic[node.kind](node.numbers, *inputs)
        return values

    def __call__(self, u: Floats) -> list[Floats]:
        """A new array for each root."""
        faults: list[str] = []
        with np.errstate(all="call", under="ignore", call=lambda fault, _: faults.append(fault)):
            values = self.run(u, keep=False)
        results: list[Floats] = []
        for root in self.roots:
            borrowed = any(values[root] is other for other in (u, *results)) or np.ndim(values[root]) == 0
            results.append(np.full_like(u, values[root]) if borrowed else values[root])
        if faults:
            with np.errstate(all="ignore"):
                self._repair(results, u, overflowed="overflow" in faults)
        return results

    def _repair(self, results: list[Floats], u: Floats, *, overflowed: bool) -> None:
        doubtful = np.zeros(u.shape, dtype=bool)
        # After an overflow a finite result can be wrong too, as in u / sqrt(1 + u**2).
        for value in self.run(u).values() if overflowed else ():
            doubtful |= np.isinf(value)
        doubtful |= ~np.isfinite(results).all(axis=0)
        if doubtful.any():
            redone = self.run(_widen(u[doubtful]), WIDE, keep=False)
            for root, result in zip(self.roots, results, strict=True):
                result[doubtful] = _narrow(redone[root])
