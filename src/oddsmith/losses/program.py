"""Evaluate an expression on an array of margins, whatever the size of its intermediate values.

Ordinary floats come first. The few margins at which a step overflowed are then done again on signs
and logarithms, where exp(800) is an ordinary number.
"""

import math
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from oddsmith.arrays import Array, Floats, is_tensor, sigmoid
from oddsmith.losses.expression import Expression, in_order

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


def _special(x: Array) -> Any:
    """SciPy takes long to import, and only a formula with erfc needs it."""
    return import_module("torch.special" if is_tensor(x) else "scipy.special")


def _inverse_mills(x: Array) -> Array:
    return math.sqrt(2 / math.pi) / _special(x).erfcx(x * -math.sqrt(0.5))


def _ordinary(xp: Any, as_float: Callable[[Array], Array]) -> Arithmetic:
    """Floating point in NumPy or PyTorch, which agree on these names."""
    return {
        "sum": _sum,
        "power": _power,
        "multiply": _plain(xp.multiply),
        "max": _plain(xp.maximum),
        "min": _plain(xp.minimum),
        "abs": _plain(xp.abs),
        "exp": _plain(xp.exp),
        "log": _plain(xp.log),
        "log1p": _plain(xp.log1p),
        "tanh": _plain(xp.tanh),
        "atan": _plain(xp.atan),
        "sigmoid": _plain(sigmoid),
        "softplus": lambda _, x: xp.log1p(xp.exp(-xp.abs(x))) + x.clip(0.0),
        "ndtr": lambda _, x: _special(x).ndtr(x),
        "log_ndtr": lambda _, x: _special(x).log_ndtr(x),
        "inverse_mills": _plain(_inverse_mills),
        "positive": lambda _, x: as_float(x > 0),
        "positive_after": lambda _, x, trend: as_float((x > 0) | ((x == 0) & (trend > 0))),
        "choose": lambda _, condition, x, y: xp.where(condition > 0, x, y),
    }


FLOATS = _ordinary(np, lambda holds: np.asarray(holds, np.float64))


class SignedLog(NamedTuple):
    """The number sign * exp(size)."""

    sign: Array
    size: Array


def _widen(x: Array) -> SignedLog:
    return SignedLog(np.sign(x), np.log(np.abs(x)))


def _narrow(x: SignedLog) -> Floats:
    return x.sign * np.exp(x.size)


def _wide_sum(numbers: tuple[float, ...], *terms: SignedLog) -> SignedLog:
    total = _widen(numbers[0])
    for weight, term in zip(numbers[1:], terms, strict=True):
        size = term.size + np.log(abs(weight))
        largest = np.nan_to_num(np.maximum(total.size, size))
        scaled = _widen(
            total.sign * np.exp(total.size - largest) + np.sign(weight) * term.sign * np.exp(size - largest)
        )
        total = SignedLog(scaled.sign, scaled.size + largest)
    return total


def _wide_choice(condition: Array, x: SignedLog, y: SignedLog) -> SignedLog:
    return SignedLog(np.where(condition, x.sign, y.sign), np.where(condition, x.size, y.size))


def _wide_extreme(direction: float) -> Callable[..., SignedLog]:
    def extreme(_: tuple, x: SignedLog, y: SignedLog) -> SignedLog:
        lead = _wide_sum((0, direction, -direction), x, y).sign
        return _wide_choice((lead > 0) | np.isnan(x.sign + x.size), x, y)

    return extreme


def _wide_log(_: tuple, x: SignedLog) -> SignedLog:
    return _widen(np.where(x.sign < 0, np.nan, x.size))


def _wide_log1p(_: tuple, x: SignedLog) -> SignedLog:
    return _wide_choice(x.size < -36, x, _wide_log((), _wide_sum((1, 1), x)))


def _wide_exp(_: tuple, x: SignedLog) -> SignedLog:
    return SignedLog(1.0, _narrow(x))


def _in_floats(kind: str) -> Callable[..., SignedLog]:
    return lambda _, x: _widen(FLOATS[kind]((), _narrow(x)))


WIDE: Arithmetic = {
    "sum": _wide_sum,
    "power": lambda numbers, x: SignedLog(
        np.where(x.sign == 0, 1.0, x.sign) ** numbers[0], x.size * numbers[0]
    ),
    "multiply": lambda _, x, y: SignedLog(x.sign * y.sign, x.size + y.size),
    "max": _wide_extreme(1),
    "min": _wide_extreme(-1),
    "abs": lambda _, x: SignedLog(np.abs(x.sign), x.size),
    "exp": _wide_exp,
    "log": _wide_log,
    "log1p": _wide_log1p,
    "tanh": _in_floats("tanh"),
    "atan": _in_floats("atan"),
    "ndtr": lambda _, x: SignedLog(1.0, FLOATS["log_ndtr"]((), _narrow(x))),
    "log_ndtr": _in_floats("log_ndtr"),
    "inverse_mills": _in_floats("inverse_mills"),
    "sigmoid": lambda _, x: SignedLog(1.0, -np.logaddexp(0, -_narrow(x))),
    "softplus": lambda _, x: _wide_choice(_narrow(x) > 36, x, _wide_log1p((), _wide_exp((), x))),
    "positive": lambda _, x: _widen(1.0 * (x.sign > 0)),
    "positive_after": lambda _, x, trend: _widen(FLOATS["positive_after"]((), x.sign, trend.sign)),
    "choose": lambda _, condition, x, y: _wide_choice(condition.sign > 0, x, y),
}


class Program:
    """The steps that compute some expressions, sharing what they have in common."""

    def __init__(self, *roots: Expression) -> None:
        self.roots = roots
        self.nodes = in_order(*roots)
        self._last_user = {x: node for node in self.nodes for x in node.inputs if x not in roots}

    def run(self, u: Array, arithmetic: Arithmetic = FLOATS, *, keep: bool = True) -> dict[Expression, Array]:
        """The value of every node. Freeing each one after its last use instead is several times faster."""
        values: dict[Expression, Array] = {}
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

    def on_device(self, u: Array) -> Array | None:
        """The first root on a tensor's own device, or None if a step overflowed and needs repair."""
        torch = import_module("torch")
        arithmetic = {
            **_ordinary(torch, lambda holds: holds.to(u.dtype)),
            "sum": lambda numbers, *terms: _sum(numbers, *terms) if terms else u.new_full((), numbers[0]),
        }
        values = self.run(u, arithmetic)
        result = values[self.roots[0]] + torch.zeros_like(u)
        overflows = [value.isinf().any() for value in values.values()]
        return None if torch.stack([*overflows, result.isnan().any()]).any() else result

    def _repair(self, results: list[Floats], u: Floats, *, overflowed: bool) -> None:
        affected = np.zeros(u.shape, dtype=bool)
        # After an overflow a finite result can be wrong too, as in u / sqrt(1 + u**2).
        for value in self.run(u).values() if overflowed else ():
            affected |= np.isinf(value)
        affected |= ~np.isfinite(results).all(axis=0)
        if affected.any():
            redone = self.run(_widen(u[affected]), WIDE, keep=False)
            for root, result in zip(self.roots, results, strict=True):
                result[affected] = _narrow(redone[root])
