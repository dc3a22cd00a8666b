"""Read a formula into a list of arithmetic steps.

Formulas arrive inside model files, so the text is only ever parsed, never evaluated: each node of
Python's syntax tree is either on the short list below or an error that points at it.
"""

import ast
import math
import re
import warnings
from dataclasses import dataclass
from difflib import get_close_matches
from functools import reduce
from itertools import pairwise

from oddsmith.errors import InputError

MAX_CHARACTERS = 1000
MAX_OPERATIONS = 200
FUNCTIONS = (
    "max",
    "min",
    "abs",
    "exp",
    "log",
    "log1p",
    "sqrt",
    "tanh",
    "cosh",
    "atan",
    "erfc",
    "sigmoid",
    "softplus",
)

_OPERATORS = {ast.Add: "add", ast.Sub: "subtract", ast.Mult: "multiply", ast.Div: "divide", ast.Pow: "power"}
_ALLOWED = f"Use u, numbers, + - * / **, {', '.join(FUNCTIONS)} and 'a if u < 0 else b'."


@dataclass(frozen=True)
class FormulaStep:
    """One operation on the results of earlier steps. The last step is the whole formula."""

    operation: str  # "u", "pi", "number", "less" (0 or 1), "if", an operator or a function
    inputs: tuple[int, ...]
    column: int
    number: float = 0.0


def mistake(text: str, column: int, problem: str) -> InputError:
    """An error that shows the formula with a caret under `column`."""
    start = max(0, column - 60)
    shown = re.sub(r"[^ -~]", "?", text[start : column + 30])
    return InputError(f"Cannot use the loss: {problem}\n  {shown}\n  {' ' * (column - start)}^")


def parse(text: str) -> list[FormulaStep]:
    reader = _FormulaReader(text)
    reader.read(_syntax_tree(text))
    return reader.steps


def _syntax_tree(text: str) -> ast.expr:
    if len(text) > MAX_CHARACTERS:
        problem = f"it has {len(text):,} characters and the limit is {MAX_CHARACTERS:,}. Shorten it."
        raise mistake(text, MAX_CHARACTERS, problem)
    if stray := re.search(r"[^ -~]|[#\\^]", text):
        remedy = "Write ** for a power." if stray[0] == "^" else _ALLOWED
        raise mistake(text, stray.start(), f"{stray[0]!r} has no meaning in a formula. {remedy}")
    too_long = mistake(text, 0, f"it has more than the limit of {MAX_OPERATIONS} operations. Simplify it.")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text, mode="eval").body
    except SyntaxError as error:
        column = error.offset - 1 if error.offset else len(text)
        raise mistake(text, column, f"{error.msg}. A formula looks like max(0, 1 - 2*u)**2.") from None
    except (RecursionError, MemoryError):  # how Python's parser reports deep nesting
        raise too_long from None
    leaves = ast.Name | ast.Constant
    if (
        sum(isinstance(node, ast.expr) and not isinstance(node, leaves) for node in ast.walk(tree))
        > MAX_OPERATIONS
    ):
        raise too_long
    return tree


class _FormulaReader:
    """Each method appends steps and returns the position of the one that holds its result."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.steps: list[FormulaStep] = []

    def read(self, node: ast.expr) -> int:
        match node:
            case ast.Name(id="u" | "pi" as name):
                return self._emit(node, name)
            case ast.Name(id="e"):
                return self._emit(node, "exp", self._number(node, 1))
            case ast.Name(id=name):
                raise self._refuse(node, f"{name!r} is unknown. The only variable is u, the margin.")
            case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
                return self._number(node, number)
            case ast.UnaryOp(op=ast.UAdd()):
                return self.read(node.operand)
            case ast.UnaryOp(op=ast.USub()):
                return self._emit(node, "subtract", self._number(node, 0), self.read(node.operand))
            case ast.BinOp(op=ast.Pow(), right=ast.BinOp(op=ast.Pow(), right=ast.BinOp(op=ast.Pow()))):
                raise self._refuse(node.right, "this is a tower of powers. Stack no more than two.")
            case ast.BinOp(op=operator) if type(operator) in _OPERATORS:
                left, right = self.read(node.left), self.read(node.right)
                return self._emit(node, _OPERATORS[type(operator)], left, right)
            case ast.Call(func=ast.Name(id=name), keywords=[]):
                return self._call(node, name)
            case ast.IfExp():
                condition = self._condition(node.test)
                return self._emit(node, "if", condition, self.read(node.body), self.read(node.orelse))
            case ast.Compare():
                return self._condition(node)
        raise self._refuse(node, f"this is not part of a formula. {_ALLOWED}")

    def _call(self, node: ast.Call, name: str) -> int:
        if name not in FUNCTIONS:
            choices = get_close_matches(name.lower(), FUNCTIONS, n=1, cutoff=0.8) or FUNCTIONS
            raise self._refuse(node, f"there is no function {name!r}. Use {', '.join(choices)}.")
        takes_several = name in ("max", "min")
        if not node.args or takes_several != (len(node.args) > 1):
            wanted = "two or more arguments" if takes_several else "one argument"
            raise self._refuse(node, f"{name} takes {wanted}.")
        arguments = [self.read(argument) for argument in node.args]
        return self._chain(node, name, arguments) if takes_several else self._emit(node, name, *arguments)

    def _condition(self, node: ast.expr) -> int:
        """A condition is 1 where it holds and 0 elsewhere, so `and` is a product."""
        match node:
            case ast.Compare():
                sides = pairwise([self.read(side) for side in (node.left, *node.comparators)])
                parts = [self._compare(node, sign, *pair) for sign, pair in zip(node.ops, sides, strict=True)]
                return self._chain(node, "multiply", parts)
            case ast.BoolOp():
                parts = [self._condition(part) for part in node.values]
                return self._chain(node, "multiply" if isinstance(node.op, ast.And) else "max", parts)
            case ast.UnaryOp(op=ast.Not()):
                return self._negate(node, self._condition(node.operand))
        raise self._refuse(node, "a condition must be a comparison, such as u < 0.")

    def _compare(self, node: ast.expr, sign: ast.cmpop, left: int, right: int) -> int:
        if not isinstance(sign, ast.Lt | ast.LtE | ast.Gt | ast.GtE):
            raise self._refuse(node, "compare with <, <=, > or >=.")
        sides = (left, right) if isinstance(sign, ast.Lt | ast.GtE) else (right, left)
        less = self._emit(node, "less", *sides)
        return less if isinstance(sign, ast.Lt | ast.Gt) else self._negate(node, less)

    def _negate(self, node: ast.expr, condition: int) -> int:
        return self._emit(node, "subtract", self._number(node, 1), condition)

    def _chain(self, node: ast.expr, operation: str, parts: list[int]) -> int:
        return reduce(lambda left, right: self._emit(node, operation, left, right), parts)

    def _number(self, node: ast.expr, number: float) -> int:
        if number > 1e300 or not math.isfinite(number):
            raise self._refuse(node, "this number is too large. Rescale the loss.")
        return self._emit(node, "number", number=float(number))

    def _emit(self, node: ast.expr, operation: str, *inputs: int, number: float = 0.0) -> int:
        self.steps.append(FormulaStep(operation, inputs, node.col_offset, number))
        return len(self.steps) - 1

    def _refuse(self, node: ast.expr, problem: str) -> InputError:
        return mistake(self.text, node.col_offset, problem)
