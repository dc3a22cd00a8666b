"""The primitives as SQL expressions. A matrix is a list of terms, and every number is a double."""

import string as letters
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial, reduce
from itertools import count
from typing import Any, Literal

import numpy as np
from sqlglot import exp

from oddsmith.arrays import Floats
from oddsmith.export.backend import Backend, Elementwise, Piecewise, Values
from oddsmith.export.sql.dialects import Database, Sql, call, cast, string, whole
from oddsmith.export.sql.query import PREVIOUS, Constants, SqlTerm
from oddsmith.export.trees import BinaryTree, Split, binary_search

# PostgreSQL raises an error if EXP or a product overflows or underflows. Within this, not even two EXPs do.
_WIDEST_EXPONENT = 300
# Of one sum or call. SQLite and DuckDB nest expressions 1,000 deep and PostgreSQL passes 100 arguments, but
# DuckDB plans 1,800 trees a quarter sooner in groups of 8 than of 50.
_MOST_OPERANDS = 8
_MOST_BRANCHES = 40  # of a CASE that looks a value up, which tries each in turn; a longer one becomes a join
_BEYOND_ALL = 1e308  # stands for an empty number in a tree
_ASCII_LOWER = str.maketrans(letters.ascii_uppercase, letters.ascii_lowercase)

_OPERATORS = {
    Elementwise.ADD: exp.Add,
    Elementwise.SUBTRACT: exp.Sub,
    Elementwise.MULTIPLY: exp.Mul,
    Elementwise.DIVIDE: partial(exp.Div, typed=True),
    Elementwise.LESS: exp.LT,
    Elementwise.AT_MOST: exp.LTE,
    Elementwise.EQUAL: exp.EQ,
    Elementwise.AND: exp.And,
    Elementwise.OR: exp.Or,
}
_IDENTITIES = {Elementwise.ADD: 0, Elementwise.SUBTRACT: 0, Elementwise.MULTIPLY: 1, Elementwise.DIVIDE: 1}
_FUNCTIONS = {Elementwise.ABS: "ABS", Elementwise.LOG: "LN", Elementwise.FLOOR: "FLOOR"}


class SqlBackend(Backend):
    def __init__(self, dialect: Database) -> None:
        super().__init__()
        self.dialect, self._literal, self._serial = dialect, dialect.literal, count(1)
        self._columns: dict[str, SqlTerm] = {}
        self._cells: dict[SqlTerm, SqlTerm] = {}  # the column that each text is made from

    def column(self, name: str) -> SqlTerm:
        """With its table's name, since SQLite takes an unknown name that stands alone for a string."""
        read = partial(exp.column, exp.Identifier(this=name, quoted=True), PREVIOUS)
        return self._columns.setdefault(name, SqlTerm(read, hint=name, is_column=True))

    def refuse(self, condition: Values) -> None:
        (term,) = condition.data
        term.as_column().hint = f"unreadable {term.hint}"
        super().refuse(condition)

    def cell(self, column: str) -> SqlTerm:
        def tidied(cell: Sql) -> Sql:
            return call("TRIM", self.dialect.single_spaced(call("COALESCE", cast(cell, "text"), string(""))))

        self._cells[text := _term(tidied, self.column(column))] = self.column(column)
        return text

    def stored_as_text(self, column: str) -> Values:
        def build(cell: Sql) -> Sql:
            kind = cast(call(self.dialect.type_of, cell), "text")
            return _among(kind, list(map(string, self.dialect.text_types)))

        return self._matrix([_term(build, self.column(column))])

    def number(self, text: SqlTerm) -> Values:
        """From the cell itself, if this is one: SQLite keeps only 15 digits of a number as text."""
        return self._matrix([_term(self.dialect.number, self._cells.get(text, text).as_column())])

    def look_up_text(
        self, text: SqlTerm, values: Mapping[str, float], default: float, any_case: bool
    ) -> Values:
        if any_case:  # SQLite, and PostgreSQL in the C locale, lower only the letters of ASCII
            text = _term(partial(call, "LOWER"), text)
            values = {
                key: own for one, own in values.items() for key in (one.translate(_ASCII_LOWER), one.lower())
            }
        rows = np.array(list(values.values()), float).reshape(-1, 1)
        return self._look_up(text, list(map(string, values)), rows, default)

    def look_up(self, key: Values, keys: Any, rows: Floats) -> Values:
        return self._look_up(key.data[0], list(map(self._literal, keys)), rows, 0.0)

    def _look_up(self, key: SqlTerm, keys: list[Sql], rows: Floats, default: float) -> Values:
        if len(keys) <= _MOST_BRANCHES or len(np.unique(rows, axis=0)) <= _MOST_BRANCHES // 2:
            return self._matrix([self._branches(key, keys, values, default) for values in rows.T])
        table = self._constants("levels", ["level", *_numbered("output", rows.shape[1])], rows, keys)

        def found(place: int, key: Sql) -> Sql:
            return call("COALESCE", table.column(place + 1), self._literal(default))

        inputs = [key.as_column()]
        places = range(rows.shape[1])
        return self._matrix(
            [SqlTerm(partial(found, one), inputs, key.hint, True, table, True) for one in places]
        )

    def _branches(self, key: SqlTerm, keys: list[Sql], values: Floats, default: float) -> SqlTerm:
        groups = defaultdict(list)
        for own, value in zip(keys, values.tolist(), strict=True):
            if value != default:
                groups[value].append(own)

        def build(key: Sql) -> Sql:
            branches = [(_among(key, own), self._literal(value)) for value, own in groups.items()]
            return self._case(branches, self._literal(default))

        return _term(build, key.as_column() if len(groups) > 1 else key)

    def _constants(self, kind: str, columns: list[str], rows: Floats, keys: Sequence[Sql] = ()) -> Constants:
        def written() -> list[list[Sql]]:
            cells = [list(map(self._literal, row)) for row in rows.tolist()]
            cells[0] = list(map(self.dialect.as_double, cells[0]))
            return [[key, *row] for key, row in zip(keys, cells, strict=True)] if keys else cells

        return Constants(f"oddsmith_{kind}_{next(self._serial)}", columns, written)

    def contains(self, text: SqlTerm, characters: str) -> Values:
        return self._matrix([_term(lambda text: self.dialect.contains(_operand(text), characters), text)])

    def partition(self, text: SqlTerm, separator: str) -> tuple[SqlTerm, SqlTerm]:
        def position(text: Sql) -> Sql:
            return call(
                self.dialect.position, exp.DPipe(this=text, expression=string(separator)), string(separator)
            )

        def before(text: Sql) -> Sql:
            return call("SUBSTR", text, whole(1), exp.Sub(this=position(text), expression=whole(1)))

        def after(text: Sql) -> Sql:
            return call("SUBSTR", text, exp.Add(this=position(text), expression=whole(len(separator))))

        return _term(before, text.as_column()), _term(after, text)

    def append(self, text: SqlTerm, more: SqlTerm) -> SqlTerm:
        return _term(partial(_binary, exp.DPipe), text, more)

    def zeros(self, width: int) -> Values:
        return self._matrix([SqlTerm(lambda: self.dialect.as_double(self._literal(0)))] * width)

    def elementwise(self, operation: Elementwise, operands: Sequence[Values | Floats], width: int) -> Any:
        def term(*own: Any) -> SqlTerm:
            if not isinstance(own[-1], SqlTerm) and own[-1] == _IDENTITIES.get(operation):
                return own[0]
            inputs = (
                one if isinstance(one, SqlTerm) else SqlTerm(partial(self._literal, one)) for one in own
            )
            return _term(partial(self._applied, operation), *inputs)

        columns = [one.data if isinstance(one, Values) else one.tolist() for one in operands]
        return [term(*(own[place % len(own)] for own in columns)) for place in range(width)]

    def _applied(self, operation: Elementwise, *operands: Sql) -> Sql:
        match operation:
            case Elementwise.MINIMUM:
                return call(self.dialect.least, *operands)
            case Elementwise.MAXIMUM:
                return call(self.dialect.greatest, *operands)
            case Elementwise.EXP:
                held = call(self.dialect.greatest, *operands, self._literal(-_WIDEST_EXPONENT))
                return call("EXP", call(self.dialect.least, held, self._literal(_WIDEST_EXPONENT)))
            case Elementwise.IS_EMPTY:
                return _binary(exp.Is, operands[0], exp.Null())
            case Elementwise.WHERE:
                return self._case([(operands[0], operands[1])], operands[2])
        if operation in _FUNCTIONS:
            return call(_FUNCTIONS[operation], *operands)
        return reduce(partial(_binary, _OPERATORS[operation]), operands)

    def _case(self, branches: Sequence[tuple[Sql, Sql]], default: Sql) -> Sql:
        ifs = [exp.If(this=condition, true=value) for condition, value in branches]
        if isinstance(default, exp.Case):  # SQLite's parser has a stack of 100, and each CASE takes about 5
            return exp.Case(ifs=ifs + default.args["ifs"], default=default.args.get("default"))
        if isinstance(default, exp.Literal | exp.Null):
            default = self.dialect.as_double(default)
        return exp.Case(ifs=ifs, default=default) if ifs else default

    def concatenate(self, parts: Sequence[Values]) -> Any:
        return [term for part in parts for term in part.data]

    def take(self, values: Values, columns: Sequence[int]) -> Values:
        return self._matrix([values.data[place] for place in columns])

    def reduce(self, operation: Elementwise, values: Values) -> Values:
        total = SqlTerm(partial(self._combined, operation), values.data, operation.name.replace("ADD", "sum"))
        return self._matrix([total.as_column()])

    def _combined(self, operation: Elementwise, *operands: Sql) -> Sql:
        if len(operands) <= _MOST_OPERANDS:
            return self._applied(operation, *operands) if len(operands) > 1 else operands[0]
        groups = (
            operands[start : start + _MOST_OPERANDS] for start in range(0, len(operands), _MOST_OPERANDS)
        )
        return self._combined(operation, *(self._combined(operation, *group) for group in groups))

    def product(self, values: Values, matrix: Floats) -> Values:
        used = [(np.flatnonzero(weights), weights) for weights in matrix.T]
        return self.join(
            [(values[own] * all_[own]).sum() if len(own) else self.zeros(1) for own, all_ in used]
        )

    def piecewise(self, values: Values, functions: Sequence[Piecewise]) -> Values:
        def build(function: Piecewise, x: Sql) -> Sql:
            def piece(place: float) -> Sql:
                *lower, highest = np.trim_zeros(function.coef[int(place)], "b").tolist() or [0.0]
                run, value = (
                    _binary(exp.Sub, x, self._literal(function.origins[int(place)])),
                    self._literal(highest),
                )
                for coef in reversed(lower):
                    value = _binary(exp.Add, self._literal(coef), _binary(exp.Mul, value, run))
                return value

            return self._tree(binary_search(0, function.edges.tolist()), lambda split: x, piece)

        return self._matrix(
            [_term(partial(build, one), values.data[one.column].as_column()) for one in functions]
        )

    def trees(self, inputs: Values, trees: Sequence[BinaryTree], width: int) -> Values:
        @cache
        def filled(column: int, missing_left: bool) -> SqlTerm:
            far = self._literal(-_BEYOND_ALL if missing_left else _BEYOND_ALL)
            return _term(lambda x: call("COALESCE", x, far), inputs.data[column]).as_column()

        def term(root: Split | float) -> SqlTerm:
            used = list(dict.fromkeys(_inputs_of(root)))

            def build(*columns: Sql) -> Sql:
                read = dict(zip(used, columns, strict=True))
                return self._tree(root, lambda split: read[split.column, split.missing_left], self._literal)

            return SqlTerm(build, [filled(*one) for one in used], "tree")

        terms = [[term(tree.root) for tree in trees if tree.output == output] for output in range(width)]
        return self.join([self._matrix(own).sum() if own else self.zeros(1) for own in terms])

    def _tree(self, node: Split | float, read: Callable[[Split], Sql], leaf: Callable[[float], Sql]) -> Sql:
        """The larger side carries on the same CASE, so that 64 leaves nest at most six deep."""
        branches = []
        while isinstance(node, Split):
            goes_left = 2 * (node.left.leaves if isinstance(node.left, Split) else 1) <= node.leaves
            threshold = self._literal(min(max(node.threshold, -_BEYOND_ALL / 2), _BEYOND_ALL / 2))
            test = (exp.LTE if goes_left else exp.GT)(this=read(node), expression=threshold)
            smaller, node = (node.left, node.right) if goes_left else (node.right, node.left)
            value = self._tree(smaller, read, leaf) if isinstance(smaller, Split) else leaf(smaller)
            branches.append((test, value))
        return self._case(branches, leaf(node))

    def radial_sum(
        self,
        points: Values,
        centers: Floats,
        norm: Literal[1, 2],
        profile: Callable[[Values], Values],
        coef: Floats,
    ) -> Values:
        """A subquery over the table of centres, for each output."""
        if norm == 2:  # the squared distance as one product, which is under half the work
            points = self.join([points, (points * points).sum(), self.zeros(1) + 1])
            centers = np.column_stack([-2 * centers, np.ones(len(centers)), (centers**2).sum(axis=1)])
        columns = _numbered("center", points.width) + _numbered("weight", coef.shape[1])
        table = self._constants("centers", columns, np.hstack([centers, coef]))
        (value,) = profile(self._matrix([SqlTerm(partial(exp.column, "distance"))])).data

        def distance(point: Sequence[Sql]) -> Sql:
            pairs = [(own, table.column(place)) for place, own in enumerate(point)]
            if norm == 1:
                return self._combined(
                    Elementwise.ADD, *(call("ABS", _binary(exp.Sub, *two)) for two in pairs)
                )
            square = self._combined(Elementwise.ADD, *(_binary(exp.Mul, *two) for two in pairs))
            return call("SQRT", call("ABS", square))

        def build(output: int, *point: Sql) -> Sql:
            weight = table.column(points.width + output).as_("weight")
            near = exp.Select(expressions=[weight, distance(point).as_("distance", copy=False)])
            source = self.dialect.fenced(near.from_(table.name, copy=False)).subquery("distances", copy=False)
            weighted = call("SUM", _binary(exp.Mul, exp.column("weight"), _inline(value)))
            return exp.Subquery(this=exp.Select(expressions=[weighted]).from_(source, copy=False))

        inputs = [term.as_column() for term in points.data]
        outputs = range(coef.shape[1])
        return self._matrix([SqlTerm(partial(build, one), inputs, "kernel", True, table) for one in outputs])

    def _matrix(self, terms: list[SqlTerm]) -> Values:
        return Values(self, terms, len(terms))


def _term(build: Callable[..., Sql], *inputs: SqlTerm) -> SqlTerm:
    return SqlTerm(build, inputs, next((one.hint for one in inputs if one.hint), ""))


def _inline(term: SqlTerm) -> Sql:
    return term.build(*map(_inline, term.inputs))


def _operand(value: Sql) -> Sql:
    """In brackets if need be. They are a call with no name, as SQLGlot would spread its own over lines."""
    return call("", value) if isinstance(value, exp.Binary | exp.In) else value


def _binary(operator: Any, left: Sql, right: Sql) -> Sql:
    is_sum = operator in (exp.Add, exp.Sub)
    if not (is_sum and isinstance(left, exp.Add | exp.Sub | exp.Mul)):
        left = _operand(left)
    return operator(this=left, expression=right if is_sum and isinstance(right, exp.Mul) else _operand(right))


def _among(key: Sql, keys: list[Sql]) -> Sql:
    return _binary(exp.EQ, key, keys[0]) if len(keys) == 1 else exp.In(this=_operand(key), expressions=keys)


def _numbered(name: str, size: int) -> list[str]:
    return [f"{name}{place + 1}" for place in range(size)]


def _inputs_of(node: Split | float) -> list[tuple[int, bool]]:
    if not isinstance(node, Split):
        return []
    return [(node.column, node.missing_left), *_inputs_of(node.left), *_inputs_of(node.right)]
