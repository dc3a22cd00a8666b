"""Expressions in u, kept in a form that is cheap and stable to evaluate, and their derivatives.

Each constructor folds constants and rewrites the patterns that overflow or cancel, such as
log(1 + exp(x)) and 1 - tanh(x), in terms of softplus and the sigmoid. Evaluating a saved formula
therefore needs no computer algebra system.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from weakref import WeakValueDictionary

MAX_EXPONENT = 100


@dataclass(frozen=True, eq=False, repr=False)
class Expression:
    """Equal expressions are one object, so a repeated part is computed once."""

    kind: str
    inputs: tuple["Expression", ...]
    numbers: tuple[float, ...]  # a sum's constant and then its weights, or a power's exponent

    @property
    def constant(self) -> float | None:
        return self.numbers[0] if self.kind == "sum" and not self.inputs else None


_NODES: WeakValueDictionary[tuple, Expression] = WeakValueDictionary()


def _node(kind: str, *inputs: Expression, numbers: tuple[float, ...] = ()) -> Expression:
    if not all(map(math.isfinite, numbers)):
        raise OverflowError
    return _NODES.setdefault((kind, inputs, numbers), Expression(kind, inputs, numbers))


def number(value: float) -> Expression:
    return _node("sum", numbers=(value + 0.0,))


U, ZERO, ONE = _node("u"), number(0), number(1)


def _terms(x: Expression) -> tuple[float, dict[Expression, float]]:
    return (x.numbers[0], dict(zip(x.inputs, x.numbers[1:], strict=True))) if x.kind == "sum" else (0, {x: 1})


def _single(x: Expression) -> tuple[float, float, Expression]:
    """x as constant + weight * term."""
    constant, terms = _terms(x)
    if len(terms) != 1:
        return 0, 1, x
    term, weight = terms.popitem()
    return constant, weight, term


def _factor(x: Expression) -> tuple[float, Expression]:
    """x as weight * term."""
    if x.constant is not None:
        return x.constant, ONE
    constant, weight, term = _single(x)
    return (1, x) if constant else (weight, term)


def weighted(*parts: tuple[float, Expression], plus: float = 0.0) -> Expression:
    """plus + the sum of weight * part."""
    terms: dict[Expression, float] = {}
    for weight, part in parts:
        constant, inner = _terms(part)
        plus += weight * constant
        for term, share in inner.items():
            terms[term] = terms.get(term, 0.0) + weight * share
    terms = {term: weight for term, weight in terms.items() if weight}
    if not plus and list(terms.values()) == [1]:
        return next(iter(terms))
    return _without_cancellation(plus, terms) or _node("sum", *terms, numbers=(plus + 0.0, *terms.values()))


def _without_cancellation(constant: float, terms: dict[Expression, float]) -> Expression | None:
    """1 - sigmoid(x), 1 - ndtr(x), 1 +- tanh(x) and softplus(x) - x, in forms that keep small values."""
    for term, weight in terms.items():
        rest = [(share, other) for other, share in terms.items() if other is not term]
        if term.kind in ("sigmoid", "ndtr") and weight == -constant:
            return weighted((constant, _node(term.kind, negative(*term.inputs))), *rest)
        if term.kind == "tanh" and abs(weight) == abs(constant):
            doubled = weighted((2 * weight / constant, term.inputs[0]))
            return weighted((2 * constant, _node("sigmoid", doubled)), *rest)
        if term.kind == "softplus" and len(rest) == 1:
            shift, share, inner = _single(term.inputs[0])
            if rest[0] == (-weight * share, inner):
                flipped = _node("softplus", negative(*term.inputs))
                return weighted((weight, flipped), plus=constant + weight * shift)
    return None


def negative(x: Expression) -> Expression:
    return weighted((-1, x))


def subtract(x: Expression, y: Expression) -> Expression:
    return weighted((1, x), (-1, y))


def multiply(x: Expression, y: Expression) -> Expression:
    (a, x), (b, y) = _factor(x), _factor(y)
    if ONE in (x, y):
        return weighted((a * b, y if x is ONE else x))
    for first, second in ((x, y), (y, x)):
        if (first.kind, second.kind) == ("exp", "sigmoid") and negative(*first.inputs) is second.inputs[0]:
            return weighted((a * b, _node("sigmoid", *first.inputs)))
    return weighted((a * b, _node("multiply", x, y)))


def _as_one_plus_exp(x: Expression) -> tuple[float, Expression] | None:
    """c and y such that x = c * (1 + exp(y)), with c positive."""
    constant, weight, term = _single(x)
    if term.kind != "exp" or constant <= 0 or weight <= 0:
        return None
    return constant, weighted((1, term.inputs[0]), plus=math.log(weight) - math.log(constant))


def raised(x: Expression, exponent: float) -> Expression:
    if x.constant is not None:
        return number(math.pow(x.constant, exponent))
    if exponent in (0, 1):
        return x if exponent else ONE
    if exponent < 0 and (found := _as_one_plus_exp(x)):
        return weighted((found[0] ** exponent, raised(_node("sigmoid", negative(found[1])), -exponent)))
    if x.kind == "power" and x.numbers[0] % 1 == exponent % 1 == 0:
        return raised(x.inputs[0], x.numbers[0] * exponent)
    return _node("power", x, numbers=(exponent,))


def power(x: Expression, exponent: Expression) -> Expression:
    if exponent.constant is None:
        return exp(multiply(exponent, log(x)))
    if abs(exponent.constant) > MAX_EXPONENT:
        raise OverflowError
    return raised(x, exponent.constant)


def _function(kind: str, of_number: Callable[[float], float]) -> Callable[[Expression], Expression]:
    return lambda x: _node(kind, x) if x.constant is None else number(of_number(x.constant))


exp, tanh, absolute = _function("exp", math.exp), _function("tanh", math.tanh), _function("abs", abs)
positive = _function("positive", lambda value: value > 0)  # 1 where x > 0, and 0 elsewhere
atan = _function("atan", math.atan)
sigmoid = _function("sigmoid", lambda value: math.exp(min(value, 0)) / (1 + math.exp(-abs(value))))
softplus = _function("softplus", lambda value: max(value, 0) + math.log1p(math.exp(-abs(value))))
ndtr = _function("ndtr", lambda value: math.erfc(-value / math.sqrt(2)) / 2)  # the standard normal CDF


def log(x: Expression) -> Expression:
    if x.constant is not None:
        return number(math.log(x.constant))
    if x.kind == "exp":
        return x.inputs[0]
    if x.kind == "power" and (x.numbers[0] % 2 or x.inputs[0].kind == "sigmoid"):
        return weighted((x.numbers[0], log(x.inputs[0])))
    if x.kind == "sigmoid":
        return negative(_node("softplus", negative(*x.inputs)))
    weight, term = _factor(x)
    if term.kind == "ndtr" and weight > 0:
        return weighted((1, _node("log_ndtr", *term.inputs)), plus=math.log(weight))
    if found := _as_one_plus_exp(x):
        return weighted((1, _node("softplus", found[1])), plus=math.log(found[0]))
    return _node("log1p", subtract(x, ONE)) if _terms(x)[0] == 1 else _node("log", x)


def log1p(x: Expression) -> Expression:
    return log(weighted((1, x), plus=1)) if x.constant is None else number(math.log1p(x.constant))


def choose(condition: Expression, then: Expression, otherwise: Expression) -> Expression:
    if condition.constant is not None or then is otherwise:
        return then if condition.constant else otherwise
    if otherwise is ZERO and then.constant is not None:  # a product is several times faster than a choice
        return weighted((then.constant, condition))
    return _node("choose", condition, then, otherwise)


def _extreme(kind: str) -> Callable[[Expression, Expression], Expression]:
    def build(x: Expression, y: Expression) -> Expression:
        lead = subtract(x, y).constant
        if lead is not None:
            return x if (lead > 0) == (kind == "max") else y
        return _node(kind, y, x) if x.constant is not None else _node(kind, x, y)

    return build


OPERATIONS: dict[str, Callable[..., Expression]] = {
    "u": lambda: U,
    "pi": lambda: number(math.pi),
    "add": lambda x, y: weighted((1, x), (1, y)),
    "subtract": subtract,
    "multiply": multiply,
    "divide": lambda x, y: multiply(x, raised(y, -1)),
    "power": power,
    "less": lambda x, y: positive(subtract(y, x)),
    "if": choose,
    "max": _extreme("max"),
    "min": _extreme("min"),
    "abs": absolute,
    "exp": exp,
    "log": log,
    "sqrt": lambda x: raised(x, 0.5),
    "tanh": tanh,
    "log1p": log1p,
    "cosh": lambda x: weighted((0.5, exp(x)), (0.5, exp(negative(x)))),
    "atan": atan,
    "erfc": lambda x: weighted((2, ndtr(weighted((-math.sqrt(2), x))))),
    "sigmoid": sigmoid,
    "softplus": softplus,
}


def in_order(*roots: Expression) -> list[Expression]:
    """Every node under the roots once, each after its inputs."""
    done: dict[Expression, None] = {}
    stack = list(roots)
    while stack:
        if waiting := [x for x in stack[-1].inputs if x not in done]:
            stack += waiting
        else:
            done[stack.pop()] = None
    return list(done)


def derivatives(root: Expression) -> dict[Expression, Expression]:
    """The derivative of the root and of every node under it."""
    found: dict[Expression, Expression] = {}
    for node in in_order(root):
        found[node] = _derivative(node, [found[x] for x in node.inputs])
    return found


def right_derivative(root: Expression) -> Expression:
    """The derivative, with every branch taken as it is just to the right of u.

    Where two parts switch together, as in max(0, -u) + log1p(exp(-abs(u))) at 0, a slope that took one from
    the left and one from the right would belong to neither side.
    """
    slope = derivatives(root)[root]
    rebuilt: dict[Expression, Expression] = {}
    for node in in_order(slope):
        inputs = [rebuilt[x] for x in node.inputs]
        trend = derivatives(*inputs)[inputs[0]] if node.kind == "positive" else ZERO
        if trend.constant is None or trend.constant > 0:
            rebuilt[node] = _node("positive_after", *inputs, trend)
        else:
            rebuilt[node] = _node(node.kind, *inputs, numbers=node.numbers)
    return rebuilt[slope]


def _derivative(node: Expression, slopes: list[Expression]) -> Expression:
    match node.kind, node.inputs:
        case "u", _:
            return ONE
        case "positive" | "positive_after", _:
            return ZERO
        case "sum", _:
            return weighted(*zip(node.numbers[1:], slopes, strict=True))
        case "multiply", (x, y):
            return weighted((1, multiply(slopes[0], y)), (1, multiply(x, slopes[1])))
        case "choose", (condition, _, _):
            return choose(condition, *slopes[1:])
        case "max", (x, y):
            return choose(positive(subtract(x, y)), *slopes)
        case "min", (x, y):
            return choose(positive(subtract(x, y)), slopes[1], slopes[0])
        case "power", (x,):
            return _power_derivative(x, node.numbers[0], slopes[0])
    return multiply(_OUTER_DERIVATIVES[node.kind](node.inputs[0]), slopes[0])


def _power_derivative(x: Expression, exponent: float, slope: Expression) -> Expression:
    outer = weighted((exponent, raised(x, exponent - 1)))
    if x.kind != "max" or x.inputs[1] is not ZERO:
        return multiply(outer, slope)
    # A power of max(y, 0) is flat where y < 0: either `outer` is 0 there already, or it is infinite.
    y = x.inputs[0]
    chained = multiply(outer, derivatives(y)[y] if y.kind == "sum" and y.inputs == (U,) else slope)
    return chained if exponent > 1 else choose(positive(y), chained, ZERO)


def _sigmoid_slope(x: Expression) -> Expression:
    return multiply(_node("sigmoid", x), _node("sigmoid", negative(x)))


def _inverse_mills_slope(x: Expression) -> Expression:
    """The inverse Mills ratio is the normal density over its CDF, both of which underflow long before it."""
    ratio = _node("inverse_mills", x)
    return multiply(ratio, weighted((-1, x), (-1, ratio)))


_OUTER_DERIVATIVES: dict[str, Callable[[Expression], Expression]] = {
    "abs": lambda x: weighted((2, positive(x)), plus=-1),
    "exp": exp,
    "log": lambda x: raised(x, -1),
    "log1p": lambda x: raised(weighted((1, x), plus=1), -1),
    "softplus": lambda x: _node("sigmoid", x),
    "sigmoid": _sigmoid_slope,
    "atan": lambda x: raised(weighted((1, raised(x, 2)), plus=1), -1),
    "ndtr": lambda x: weighted((1 / math.sqrt(2 * math.pi), exp(weighted((-0.5, raised(x, 2)))))),
    "log_ndtr": lambda x: _node("inverse_mills", x),
    "inverse_mills": _inverse_mills_slope,
    "tanh": lambda x: weighted((4, _sigmoid_slope(weighted((2, x))))),
}
