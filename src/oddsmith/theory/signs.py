"""Exact signs of SymPy expressions in u on an interval, with bounded effort.

SymPy can be made to multiply out enormous integers or polynomials in one call, so each step is refused
beforehand if its input is too large, and is charged by that size. The limits count symbols, never seconds:
a formula that is proved on one machine is proved on all.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import reduce
from itertools import islice
from math import comb, prod
from typing import Any, NamedTuple, TypeAlias, TypeVar

import sympy
from sympy.core.evalf import PrecisionExhausted

Expr: TypeAlias = Any
Finding = TypeVar("Finding")

U = sympy.Symbol("u")
MAX_EFFORT = 30_000  # symbols read in one proof; no formula of the catalogue takes a fifth of it
MAX_SYMBOLS = 600  # in one expression
MAX_DEGREE = 64
MAX_TERMS = 2000
_TERM_EFFORT = 20  # factoring a term takes about as long as reading this many symbols

_effort_left: ContextVar[int] = ContextVar("effort_left")


class Undecided(Exception):
    """The question is beyond these methods."""


class _RootInside(Exception):
    """An expression vanishes at `args[0]`, inside the interval."""


class OpenInterval(NamedTuple):
    """Open at both ends."""

    low: Expr
    high: Expr


@contextmanager
def bounded_effort() -> Iterator[None]:
    """Give what runs inside an allowance of its own, whichever thread it is in."""
    token = _effort_left.set(MAX_EFFORT)
    try:
        yield
    finally:
        _effort_left.reset(token)


def _spend(effort: int) -> None:
    _effort_left.set(_effort_left.get() - effort)
    if _effort_left.get() < 0:
        raise Undecided


def _charged(expression: Expr, passes: int = 1) -> Expr:
    """The expression, once the work of reading it so many times has been paid for."""
    symbols = sum(1 for _ in islice(sympy.preorder_traversal(expression), MAX_SYMBOLS + 1))
    if symbols > MAX_SYMBOLS:
        raise Undecided
    _spend(passes * symbols)
    return expression


def _expandable(expression: Expr) -> Expr:
    """The expression, once the work of multiplying it out over a common denominator has been paid for."""
    for side in _charged(expression).as_numer_denom():
        _spend(_TERM_EFFORT * _terms(side) + 5 * _degree(side) ** 2)
    return expression


def derivative(expression: Expr) -> Expr:
    return _charged(_charged(expression, passes=10).diff(U))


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
    if _charged(result).has(sympy.nan, sympy.zoo, sympy.oo, -sympy.oo, sympy.I):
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
    if expression.is_Pow and expression.exp.is_Rational:
        times = int(abs(expression.exp))
        return comb(_terms(expression.base) + times - 1, times)
    if expression.is_Add or expression.is_Mul:
        return (sum if expression.is_Add else prod)(map(_terms, expression.args))
    return 1


def _degree(expression: Expr) -> int:
    """As a polynomial in u and in whatever functions of it there are."""
    if expression.is_Pow and expression.exp.is_Rational:
        return _degree(expression.base) * abs(expression.exp.p)
    if expression.is_Add or expression.is_Mul:
        return (max if expression.is_Add else sum)(map(_degree, expression.args))
    return int(not expression.is_Number)


def value_at(expression: Expr, point: Expr) -> Expr:
    if not expression.has(U):
        return expression
    return (
        point if expression == U else apply(expression.func, *(value_at(x, point) for x in expression.args))
    )


def constant_sign(number: Expr) -> int:
    try:
        estimate = _charged(number).evalf(30, strict=True)
    except PrecisionExhausted:
        estimate = sympy.expand(_expandable(number))
    if not estimate.is_Number or estimate is sympy.nan:
        raise Undecided
    return int(sympy.sign(estimate))


def on_pieces(
    ask: Callable[[OpenInterval], Finding], within: OpenInterval
) -> list[tuple[OpenInterval, Finding]]:
    """Ask on the interval, cutting it wherever a sign that the question needs turns out to change."""
    try:
        return [(within, ask(within))]
    except _RootInside as found:
        (root,) = found.args
    return on_pieces(ask, OpenInterval(within.low, root)) + on_pieces(ask, OpenInterval(root, within.high))


def sign(expression: Expr, within: OpenInterval) -> int:
    """1, -1 or 0 if the expression is positive, negative or zero throughout. Call it under `on_pieces`."""
    if not _charged(expression).has(U):
        return constant_sign(expression)
    if expression.is_Mul:
        return prod(sign(factor, within) for factor in expression.args)
    if expression.is_Pow:
        base = sign(expression.base, within)
        if base <= 0 and not (expression.exp.is_Integer and (base or expression.exp > 0)):
            raise Undecided
        return abs(base) if expression.exp.is_even else base
    if isinstance(expression, sympy.exp | sympy.erfc):
        return 1
    if isinstance(expression, sympy.atan):
        return sign(expression.args[0], within)
    if isinstance(expression, sympy.log):
        return sign(expression.args[0] - 1, within)
    if expression.is_polynomial(U):
        return _polynomial_sign(expression, within)
    return _sum_sign(expression, within)


def _polynomial_sign(expression: Expr, within: OpenInterval) -> int:
    polynomial = sympy.Poly(_expandable(expression), U, domain="EX")
    if polynomial.degree() < 1:
        return constant_sign(polynomial.as_expr())
    coefficients = polynomial.all_coeffs()
    leading = constant_sign(coefficients[0])
    monic = [sympy.expand(coefficient / coefficients[0]) for coefficient in coefficients]
    if len(monic) == 2:
        roots = [-monic[1]]
    elif len(monic) <= MAX_DEGREE and all(coefficient.is_Rational for coefficient in monic):
        _spend(len(monic) ** 3)
        roots = sympy.Poly(monic, U).real_roots()
    else:
        raise Undecided
    ahead = [root for root in roots if within.low == -sympy.oo or constant_sign(root - within.low) > 0]
    for root in ahead:
        if within.high == sympy.oo or constant_sign(within.high - root) > 0:
            raise _RootInside(root)
    return leading * (-1) ** len(ahead)


def _sum_sign(expression: Expr, within: OpenInterval) -> int:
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
    factored = sympy.factor(_expandable(expression.xreplace(hidden)))
    return factored.xreplace({symbol: sympy.exp(term) for term, symbol in symbols.items()})
