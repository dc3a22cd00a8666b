"""Exact signs of SymPy expressions in u on an interval, by steps that each take bounded time.

SymPy can be made to multiply out enormous integers or polynomials in one uninterruptible call. `apply`
and `_factor` refuse such work beforehand, and `bounded_effort` stops everything else.
"""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import reduce
from inspect import CO_GENERATOR
from itertools import count
from math import comb, prod
from types import FrameType
from typing import Any, NamedTuple, TypeAlias, TypeVar

import sympy
from sympy.core.evalf import PrecisionExhausted

Expr: TypeAlias = Any
Finding = TypeVar("Finding")

U = sympy.Symbol("u")
MAX_SECONDS = 1.5
MAX_DEGREE = 64
MAX_TERMS = 2000


class Undecided(Exception):
    """The question is beyond these methods."""


class OutOfEffort(BaseException):
    """Not an Exception, so that no handler inside SymPy swallows it."""


class _RootInside(Exception):
    """An expression vanishes at `args[0]`, inside the interval."""


class Interval(NamedTuple):
    """Open at both ends."""

    low: Expr
    high: Expr


@contextmanager
def bounded_effort() -> Iterator[None]:
    """Limit this thread's processor time. Unlike a signal, a trace function works in any thread."""
    calls, deadline = count(), time.thread_time() + MAX_SECONDS

    def on_call(frame: FrameType, *_: object) -> None:
        if next(calls) % 251 or time.thread_time() < deadline:
            return
        # Python ignores an exception in a finaliser or a closing generator, and then stops tracing.
        in_sympy = frame.f_globals.get("__name__", "").startswith("sympy.")
        if in_sympy and not frame.f_code.co_flags & CO_GENERATOR:
            raise OutOfEffort

    previous = sys.gettrace()
    sys.settrace(on_call)
    try:
        yield
    finally:
        sys.settrace(previous)


def _digits(number: Expr) -> int:
    return max(abs(number.p), number.q)


def apply(function: Callable[..., Expr], *arguments: Expr) -> Expr:
    """function(*arguments), unless that would start a huge exact computation or is not a real number."""
    if function is sympy.exp:
        (exponent,) = arguments
        # SymPy rewrites exp(k * log(x)) as x**k.
        hides_power = exponent.has(sympy.log) and any(
            _digits(k) > MAX_DEGREE for k in exponent.atoms(sympy.Rational)
        )
        if hides_power or (exponent.is_number and abs(exponent.evalf()) > 10_000):
            raise Undecided
    result = function(*arguments) if function is not sympy.Pow or _modest(*arguments) else sympy.nan
    if result.has(sympy.nan, sympy.zoo, sympy.oo, -sympy.oo, sympy.I):
        raise Undecided
    if not all(_modest(*power.args) for power in result.atoms(sympy.Pow)):
        raise Undecided
    return result


def _modest(base: Expr, exponent: Expr) -> bool:
    small_base = all(_digits(number).bit_length() < 2000 for number in base.atoms(sympy.Rational))
    small_exponent = exponent.is_Rational and _digits(exponent) <= MAX_DEGREE
    return small_base and small_exponent and _terms(sympy.Pow(base, exponent, evaluate=False)) <= MAX_TERMS


def _terms(expression: Expr) -> int:
    """How many terms multiplying out would write."""
    if expression.is_Pow:
        times = int(abs(expression.exp))
        return comb(_terms(expression.base) + times - 1, times)
    if expression.is_Add or expression.is_Mul:
        return (sum if expression.is_Add else prod)(map(_terms, expression.args))
    return 1


def value_at(expression: Expr, point: Expr) -> Expr:
    if not expression.has(U):
        return expression
    return (
        point if expression == U else apply(expression.func, *(value_at(x, point) for x in expression.args))
    )


def constant_sign(number: Expr) -> int:
    try:
        estimate = number.evalf(30, strict=True)
    except PrecisionExhausted:
        estimate = sympy.expand(number)
    if not estimate.is_Number or estimate is sympy.nan:
        raise Undecided
    return int(sympy.sign(estimate))


def on_pieces(ask: Callable[[Interval], Finding], within: Interval) -> list[tuple[Interval, Finding]]:
    """Ask on the interval, cutting it wherever a sign that the question needs turns out to change."""
    try:
        return [(within, ask(within))]
    except _RootInside as found:
        (root,) = found.args
    return on_pieces(ask, Interval(within.low, root)) + on_pieces(ask, Interval(root, within.high))


def sign(expression: Expr, within: Interval) -> int:
    """1, -1 or 0 if the expression is positive, negative or zero throughout. Call it under `on_pieces`."""
    if not expression.has(U):
        return constant_sign(expression)
    if expression.is_Mul:
        return prod(sign(factor, within) for factor in expression.args)
    if expression.is_Pow:
        base = sign(expression.base, within)
        if base <= 0 and not (expression.exp.is_Integer and (base or expression.exp > 0)):
            raise Undecided
        return abs(base) if expression.exp.is_even else base
    if isinstance(expression, sympy.exp):
        return 1
    if isinstance(expression, sympy.log):
        return sign(expression.args[0] - 1, within)
    if expression.is_polynomial(U):
        return _polynomial_sign(expression, within)
    return _sum_sign(expression, within)


def _polynomial_sign(expression: Expr, within: Interval) -> int:
    polynomial = sympy.Poly(expression, U, domain="EX")
    if polynomial.degree() < 1:
        return constant_sign(polynomial.as_expr())
    coefficients = polynomial.all_coeffs()
    leading = constant_sign(coefficients[0])
    monic = [sympy.expand(coefficient / coefficients[0]) for coefficient in coefficients]
    if len(monic) == 2:
        roots = [-monic[1]]
    elif len(monic) <= MAX_DEGREE and all(coefficient.is_Rational for coefficient in monic):
        roots = sympy.Poly(monic, U).real_roots()
    else:
        raise Undecided
    ahead = [root for root in roots if within.low == -sympy.oo or constant_sign(root - within.low) > 0]
    for root in ahead:
        if within.high == sympy.oo or constant_sign(within.high - root) > 0:
            raise _RootInside(root)
    return leading * (-1) ** len(ahead)


def _sum_sign(expression: Expr, within: Interval) -> int:
    if not expression.is_Add:
        raise Undecided
    signs = {sign(term, within) for term in expression.args} - {0}
    if len(signs) < 2:
        return sum(signs)
    constant, rest = expression.as_independent(U, as_Add=True)
    weight, term = rest.as_independent(U, as_Add=False)
    if isinstance(term, sympy.exp):
        return constant_sign(weight) * sign(term.args[0] - sympy.log(-constant / weight), within)
    if isinstance(term, sympy.log):
        return constant_sign(weight) * sign(term.args[0] - apply(sympy.exp, -constant / weight), within)
    factored = _factor(expression)
    if factored == expression or (factored.is_Add and sympy.expand(factored - expression) == 0):
        raise Undecided
    return sign(factored, within)


def _factor(expression: Expr) -> Expr:
    """Factor, with exp(2*u) and exp(-u) as powers of one symbol unless the degree would be high."""
    families: dict[Expr, list[Expr]] = {}
    for exponential in expression.atoms(sympy.exp):
        for term in sympy.Add.make_args(exponential.args[0]):
            rate, rest = term.as_coeff_Mul()
            families.setdefault(rest, []).append(abs(rate))
    units = {rest: reduce(sympy.gcd, rates) for rest, rates in families.items()}
    symbols: dict[Expr, Expr] = {}

    def as_power(term: Expr) -> Expr:
        rate, rest = term.as_coeff_Mul()
        unit = units[rest] if max(families[rest]) <= MAX_DEGREE * units[rest] else abs(rate)
        return symbols.setdefault(unit * rest, sympy.Dummy(positive=True)) ** (rate / unit)

    hidden = {x: prod(map(as_power, sympy.Add.make_args(x.args[0]))) for x in expression.atoms(sympy.exp)}
    factored = sympy.factor(expression.xreplace(hidden))
    return factored.xreplace({symbol: sympy.exp(term) for term, symbol in symbols.items()})
