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
class Node:
    """Equal expressions are one object, so a repeated part is computed once."""

    kind: str
    inputs: tuple["Node", ...]
    numbers: tuple[float, ...]  # a sum's constant and then its weights, or a power's exponent

    @property
    def constant(self) -> float | None:
        return self.numbers[0] if self.kind == "sum" and not self.inputs else None


_NODES: WeakValueDictionary[tuple, Node] = WeakValueDictionary()


def _node(kind: str, *inputs: Node, numbers: tuple[float, ...] = ()) -> Node:
    if not all(map(math.isfinite, numbers)):
        raise OverflowError
    return _NODES.setdefault((kind, inputs, numbers), Node(kind, inputs, numbers))


def number(value: float) -> Node:
    return _node("sum", numbers=(value + 0.0,))


U, ZERO, ONE = _node("u"), number(0), number(1)


def _terms(x: Node) -> tuple[float, dict[Node, float]]:
    return (x.numbers[0], dict(zip(x.inputs, x.numbers[1:], strict=True))) if x.kind == "sum" else (0, {x: 1})


def _single(x: Node) -> tuple[float, float, Node]:
    """x as constant + weight * term."""
    constant, terms = _terms(x)
    if len(terms) != 1:
        return 0, 1, x
    term, weight = terms.popitem()
    return constant, weight, term


def _factor(x: Node) -> tuple[float, Node]:
    """x as weight * term."""
    if x.constant is not None:
        return x.constant, ONE
    constant, weight, term = _single(x)
    return (1, x) if constant else (weight, term)


def weighted(*parts: tuple[float, Node], plus: float = 0.0) -> Node:
    """plus + the sum of weight * part."""
    terms: dict[Node, float] = {}
    for weight, part in parts:
        constant, inner = _terms(part)
        plus += weight * constant
        for term, share in inner.items():
            terms[term] = terms.get(term, 0.0) + weight * share
    terms = {term: weight for term, weight in terms.items() if weight}
    if not plus and list(terms.values()) == [1]:
        return next(iter(terms))
    return _without_cancellation(plus, terms) or _node("sum", *terms, numbers=(plus + 0.0, *terms.values()))


def _without_cancellation(constant: float, terms: dict[Node, float]) -> Node | None:
    """1 - sigmoid(x), 1 +- tanh(x) and softplus(x) - x, in forms that keep their small values."""
    for term, weight in terms.items():
        rest = [(share, other) for other, share in terms.items() if other is not term]
        if term.kind == "sigmoid" and weight == -constant:
            return weighted((constant, _node("sigmoid", negative(*term.inputs))), *rest)
        if term.kind == "tanh" and abs(weight) == abs(constant):
            doubled = weighted((2 * weight / constant, term.inputs[0]))
            return weighted((2 * constant, _node("sigmoid", doubled)), *rest)
        if term.kind == "softplus" and len(rest) == 1:
            shift, share, inner = _single(term.inputs[0])
            if rest[0] == (-weight * share, inner):
                flipped = _node("softplus", negative(*term.inputs))
                return weighted((weight, flipped), plus=constant + weight * shift)
    return None


def negative(x: Node) -> Node:
    return weighted((-1, x))


def subtract(x: Node, y: Node) -> Node:
    return weighted((1, x), (-1, y))


def multiply(x: Node, y: Node) -> Node:
    (a, x), (b, y) = _factor(x), _factor(y)
    if ONE in (x, y):
        return weighted((a * b, y if x is ONE else x))
    for first, second in ((x, y), (y, x)):
        if (first.kind, second.kind) == ("exp", "sigmoid") and negative(*first.inputs) is second.inputs[0]:
            return weighted((a * b, _node("sigmoid", *first.inputs)))
    return weighted((a * b, _node("multiply", x, y)))


def _as_one_plus_exp(x: Node) -> tuple[float, Node] | None:
    """c and y such that x = c * (1 + exp(y)), with c positive."""
    constant, weight, term = _single(x)
    if term.kind != "exp" or constant <= 0 or weight <= 0:
        return None
    return constant, weighted((1, term.inputs[0]), plus=math.log(weight) - math.log(constant))


def raised(x: Node, exponent: float) -> Node:
    if x.constant is not None:
        return number(math.pow(x.constant, exponent))
    if exponent in (0, 1):
        return x if exponent else ONE
    if exponent < 0 and (found := _as_one_plus_exp(x)):
        return weighted((found[0] ** exponent, raised(_node("sigmoid", negative(found[1])), -exponent)))
    if x.kind == "power" and x.numbers[0] % 1 == exponent % 1 == 0:
        return raised(x.inputs[0], x.numbers[0] * exponent)
    return _node("power", x, numbers=(exponent,))


def power(x: Node, exponent: Node) -> Node:
    if exponent.constant is None:
        return exp(multiply(exponent, log(x)))
    if abs(exponent.constant) > MAX_EXPONENT:
        raise OverflowError
    return raised(x, exponent.constant)


def _function(kind: str, of_number: Callable[[float], float]) -> Callable[[Node], Node]:
    return lambda x: _node(kind, x) if x.constant is None else number(of_number(x.constant))


exp, tanh, absolute = _function("exp", math.exp), _function("tanh", math.tanh), _function("abs", abs)
positive = _function("positive", lambda value: value > 0)  # 1 where x > 0, and 0 elsewhere


def log(x: Node) -> Node:
    if x.constant is not None:
        return number(math.log(x.constant))
    if x.kind == "exp":
        return x.inputs[0]
    if x.kind == "power" and (x.numbers[0] % 2 or x.inputs[0].kind == "sigmoid"):
        return weighted((x.numbers[0], log(x.inputs[0])))
    if x.kind == "sigmoid":
        return negative(_node("softplus", negative(*x.inputs)))
    if found := _as_one_plus_exp(x):
        return weighted((1, _node("softplus", found[1])), plus=math.log(found[0]))
    return _node("log1p", subtract(x, ONE)) if _terms(x)[0] == 1 else _node("log", x)


def choose(condition: Node, then: Node, otherwise: Node) -> Node:
    if condition.constant is not None or then is otherwise:
        return then if condition.constant else otherwise
    if otherwise is ZERO and then.constant is not None:  # a product is several times faster than a choice
        return weighted((then.constant, condition))
    return _node("choose", condition, then, otherwise)


def _extreme(kind: str) -> Callable[[Node, Node], Node]:
    def build(x: Node, y: Node) -> Node:
        lead = subtract(x, y).constant
        if lead is not None:
            return x if (lead > 0) == (kind == "max") else y
        return _node(kind, y, x) if x.constant is not None else _node(kind, x, y)

    return build


OPERATIONS: dict[str, Callable[..., Node]] = {
    "u": lambda: U,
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
}


def in_order(*roots: Node) -> list[Node]:
    """Every node under the roots once, each after its inputs."""
    done: dict[Node, None] = {}
    stack = list(roots)
    while stack:
        if waiting := [x for x in stack[-1].inputs if x not in done]:
            stack += waiting
        else:
            done[stack.pop()] = None
    return list(done)


def derivatives(root: Node) -> dict[Node, Node]:
    """The derivative of the root and of every node under it."""
    found: dict[Node, Node] = {}
    for node in in_order(root):
        found[node] = _derivative(node, [found[x] for x in node.inputs])
    return found


def _derivative(node: Node, slopes: list[Node]) -> Node:
    match node.kind, node.inputs:
        case "u", _:
            return ONE
        case "positive", _:
            return ZERO
        case "sum", _:
            return weighted(*zip(node.numbers[1:], slopes, strict=True))
        case "multiply", (x, y):
            return weighted((1, multiply(slopes[0], y)), (1, multiply(x, slopes[1])))
        case "choose", (condition, _, _):
            return choose(condition, *slopes[1:])
        case "max", (x, y):
            return choose(positive(subtract(x, y)), *slopes)
        case "min", (x, y):  # on reaching a cap the slope still counts, so training can leave it
            return choose(positive(subtract(x, y)), slopes[1], slopes[0])
        case "power", (x,):
            return _power_derivative(x, node.numbers[0], slopes[0])
    return multiply(_OUTER_DERIVATIVES[node.kind](node.inputs[0]), slopes[0])


def _power_derivative(x: Node, exponent: float, slope: Node) -> Node:
    outer = weighted((exponent, raised(x, exponent - 1)))
    if x.kind != "max" or x.inputs[1] is not ZERO:
        return multiply(outer, slope)
    # A power of max(y, 0) is flat where y < 0: either `outer` is 0 there already, or it is infinite.
    y = x.inputs[0]
    chained = multiply(outer, derivatives(y)[y] if y.kind == "sum" and y.inputs == (U,) else slope)
    return chained if exponent > 1 else choose(positive(y), chained, ZERO)


def _sigmoid_slope(x: Node) -> Node:
    return multiply(_node("sigmoid", x), _node("sigmoid", negative(x)))


_OUTER_DERIVATIVES: dict[str, Callable[[Node], Node]] = {
    "abs": lambda x: weighted((2, positive(x)), plus=-1),
    "exp": exp,
    "log": lambda x: raised(x, -1),
    "log1p": lambda x: raised(weighted((1, x), plus=1), -1),
    "softplus": lambda x: _node("sigmoid", x),
    "sigmoid": _sigmoid_slope,
    "tanh": lambda x: weighted((4, _sigmoid_slope(weighted((2, x))))),
}
