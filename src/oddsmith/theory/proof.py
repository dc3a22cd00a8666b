"""Prove the shape of a formula: cut the line into smooth pieces, and find exact signs on each.

The SymPy expression is built from the parsed steps, one node at a time, with every number as the
fraction that was typed. The text itself never reaches SymPy.
"""

from collections.abc import Callable
from decimal import Decimal
from functools import cache
from itertools import pairwise

import sympy

from oddsmith.losses import Loss
from oddsmith.losses.syntax import FormulaStep, parse
from oddsmith.theory.shape import LossShape
from oddsmith.theory.signs import (
    Expr,
    OpenInterval,
    U,
    Undecided,
    apply,
    bounded_effort,
    constant_sign,
    derivative,
    on_pieces,
    sign,
    value_at,
)

ZERO = sympy.Integer(0)
NEGATIVE, POSITIVE = OpenInterval(-sympy.oo, ZERO), OpenInterval(ZERO, sympy.oo)
Piece = tuple[OpenInterval, Expr]


def proved_shape(loss: Loss) -> LossShape | None:
    """The shape of a formula loss, or None if it cannot be established with bounded effort."""
    steps, convex, decreasing = parse(loss.formula), loss.convex, loss.decreasing
    try:
        with bounded_effort():
            return _prove(steps, convex, decreasing)
    except (Undecided, RecursionError, sympy.polys.BasePolynomialError):
        return None


def _prove(steps: list[FormulaStep], convex: bool, decreasing: bool) -> LossShape | None:
    """Try only the property that the loss was seen to have."""
    if not convex and not decreasing:
        never_rewards = _never_rewards(steps)
        return LossShape(False, False, True, 0, (0, 0), (0, 0), proved=True) if never_rewards else None
    left, right = (
        on_pieces(lambda part: _smooth_form(steps, U, part), half) for half in (NEGATIVE, POSITIVE)
    )
    if not (_is_convex if convex else _is_decreasing)(steps, left + right):
        return None
    nearby = (left[-1][1], right[0][1])
    before, at_zero, after = _digits(
        value_at(nearby[0], ZERO), _value(steps, ZERO), value_at(nearby[1], ZERO)
    )
    slope_before, slope_after = _digits(*(value_at(derivative(form), ZERO) for form in nearby))
    return LossShape(
        convex, not convex, False, at_zero, (before, after), (slope_before, slope_after), proved=True
    )


def _digits(*numbers: Expr) -> list[Decimal]:
    """Decimals that have the same signs and the same order as the exact numbers."""
    decimals = [Decimal(str(number.evalf(60)) if constant_sign(number) else 0) for number in numbers]
    for i in range(1, len(numbers)):
        if not constant_sign(numbers[i] - numbers[i - 1]):
            decimals[i] = decimals[i - 1]
        elif decimals[i] == decimals[i - 1]:
            raise Undecided
    return decimals


def _smooth_form(steps: list[FormulaStep], u: Expr, within: OpenInterval) -> Expr:
    """The formula at `u`, with each max, min, abs and condition settled for the whole interval."""

    def nonzero(x: Expr) -> Expr:
        sign(x, within)  # cuts the interval at any root, where a power or a logarithm is not smooth
        return x

    def power(x: Expr, y: Expr) -> Expr:
        if y.is_Rational:
            return apply(sympy.Pow, x if y.is_Integer and y >= 0 else nonzero(x), y)
        return apply(sympy.exp, y * apply(sympy.log, nonzero(x)))

    operations: dict[str, Callable[..., Expr]] = {
        "u": lambda: u,
        "pi": lambda: sympy.pi,
        "add": lambda x, y: apply(sympy.Add, x, y),
        "subtract": lambda x, y: apply(sympy.Add, x, -y),
        "multiply": lambda x, y: apply(sympy.Mul, x, y),
        "divide": lambda x, y: apply(sympy.Mul, x, power(y, sympy.Integer(-1))),
        "power": power,
        "less": lambda x, y: sympy.Integer(int(sign(y - x, within) > 0)),
        "max": lambda x, y: x if sign(x - y, within) > 0 else y,
        "min": lambda x, y: x if sign(x - y, within) < 0 else y,
        "abs": lambda x: x * sign(x, within),
        "exp": lambda x: apply(sympy.exp, x),
        "log": lambda x: apply(sympy.log, nonzero(x)),
        "sqrt": lambda x: power(x, sympy.Rational(1, 2)),
        "tanh": lambda x: 1 - 2 / (1 + apply(sympy.exp, 2 * x)),
        "log1p": lambda x: apply(sympy.log, nonzero(1 + x)),
        "cosh": lambda x: (apply(sympy.exp, x) + apply(sympy.exp, -x)) / 2,
        "atan": lambda x: apply(sympy.atan, x),
        "erfc": lambda x: apply(sympy.erfc, x),
        "sigmoid": lambda x: 1 / (1 + apply(sympy.exp, -x)),
        "softplus": lambda x: apply(sympy.log, 1 + apply(sympy.exp, x)),
    }

    @cache
    def result(position: int) -> Expr:
        step = steps[position]
        if step.operation == "number":
            return sympy.Rational(*Decimal(repr(step.number)).as_integer_ratio())
        if step.operation == "if":  # the branch not taken may be undefined here
            condition, then, otherwise = step.inputs
            return result(otherwise if result(condition) == 0 else then)
        return operations[step.operation](*map(result, step.inputs))

    return result(len(steps) - 1)


def _value(steps: list[FormulaStep], point: Expr) -> Expr:
    return _smooth_form(steps, point, POSITIVE)  # of a constant, the interval is never consulted


def _signs(form: Expr, within: OpenInterval) -> set[int]:
    return {found for _, found in on_pieces(lambda part: sign(form, part), within)}


def _value_steps(steps: list[FormulaStep], pieces: list[Piece]) -> set[int]:
    """The signs of the changes in value on arriving at each cut and on leaving it."""
    changes = []
    for ((_, cut), before), (_, after) in pairwise(pieces):
        at_cut = _value(steps, cut)
        changes += [at_cut - value_at(before, cut), value_at(after, cut) - at_cut]
    return set(map(constant_sign, changes))


def _is_convex(steps: list[FormulaStep], pieces: list[Piece]) -> bool:
    slope_jumps = (
        value_at(derivative(after), cut) - value_at(derivative(before), cut)
        for ((_, cut), before), (_, after) in pairwise(pieces)
    )
    return (
        _value_steps(steps, pieces) == {0}
        and all(constant_sign(jump) >= 0 for jump in slope_jumps)
        and all(-1 not in _signs(derivative(derivative(form)), part) for part, form in pieces)
    )


def _is_decreasing(steps: list[FormulaStep], pieces: list[Piece]) -> bool:
    return 1 not in _value_steps(steps, pieces) and all(
        1 not in _signs(derivative(form), part) for part, form in pieces
    )


def _never_rewards(steps: list[FormulaStep]) -> bool:
    def penalty_for_being_right(part: OpenInterval) -> int:
        return sign(_smooth_form(steps, U, part) - _smooth_form(steps, -U, part), part)

    pieces = on_pieces(penalty_for_being_right, POSITIVE)
    at_cuts = (constant_sign(_value(steps, cut) - _value(steps, -cut)) for (cut, _), _ in pieces[1:])
    return all(found >= 0 for _, found in pieces) and all(found >= 0 for found in at_cuts)
