"""A model as an ONNX graph in double precision, with an input for each column.

A matrix is held as (columns, rows), and a single column as (rows,), so that inputs broadcast as they come.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count, groupby
from typing import Any, Literal

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.errors import InputError
from oddsmith.export.backend import PLAIN_NUMBER, Backend, Elementwise, Piecewise, Values, where
from oddsmith.export.operations import lowered
from oddsmith.export.pipeline import Pipeline
from oddsmith.export.trees import BinaryTree, Split, binary_search
from oddsmith.tables.cells import spell

try:
    from onnx import TensorProto, helper, numpy_helper
except ImportError as error:
    raise InputError("An export to ONNX needs the onnx package. Run: pip install 'oddsmith[onnx]'") from error

# The older tree operators give float32 sums. TreeEnsemble, new in version 5 of this domain, gives doubles.
_ML = "ai.onnx.ml"
_OPSETS = {"": 21, _ML: 5}
_OUTPUTS = ("probability", "decision")
_END = "\x1f"  # marks where a text ended; `tidy` leaves none in a label
_OPERATORS = {
    Elementwise.ADD: "Add",
    Elementwise.SUBTRACT: "Sub",
    Elementwise.MULTIPLY: "Mul",
    Elementwise.DIVIDE: "Div",
    Elementwise.MINIMUM: "Min",
    Elementwise.MAXIMUM: "Max",
    Elementwise.ABS: "Abs",
    Elementwise.EXP: "Exp",
    Elementwise.LOG: "Log",
    Elementwise.FLOOR: "Floor",
    Elementwise.LESS: "Less",
    Elementwise.AT_MOST: "LessOrEqual",
    Elementwise.EQUAL: "Equal",
    Elementwise.AND: "And",
    Elementwise.OR: "Or",
    Elementwise.IS_EMPTY: "IsNaN",
    Elementwise.WHERE: "Where",
}
_REDUCTIONS = {
    Elementwise.ADD: "ReduceSum",
    Elementwise.MINIMUM: "ReduceMin",
    Elementwise.MAXIMUM: "ReduceMax",
}
_REFUSAL = "a_row_has_a_cell_that_cannot_be_read"  # the node that the runtime names as it stops


def write(pipeline: Pipeline) -> bytes:
    graph = OnnxBackend()
    prob, (actions, codes), refused = lowered(pipeline, graph)
    alike = len(set(map(type, actions))) == 1 and not isinstance(actions[0], str)
    labels = np.array(actions) if alike else np.array(list(map(spell, actions)), object)
    if refused:  # a graph has no way to raise an error but an index that is out of range
        prob, codes = where(refused, math.nan, prob), where(refused, len(actions), codes)
    graph.node("Gather", labels, graph.integers(codes.data), name=_REFUSAL, output="decision")
    graph.node("Identity" if prob.width == 1 else "Transpose", prob.data, output="probability")
    outputs = [
        _described("probability", TensorProto.DOUBLE, *[prob.width] * (prob.width > 1)),
        _described("decision", helper.np_dtype_to_tensor_dtype(labels.dtype)),
    ]
    opsets = [helper.make_opsetid(*one) for one in _OPSETS.items()]
    model = helper.make_model_gen_version(
        graph.finished(outputs), opset_imports=opsets, producer_name="oddsmith"
    )
    helper.set_model_props(
        model, {f"class {place}": spell(one) for place, one in enumerate(pipeline.classes)}
    )
    return bytes(model.SerializeToString())


class OnnxBackend(Backend):
    def __init__(self) -> None:
        super().__init__()
        self._inputs: dict[str, int] = {}  # the type of each
        self._trimmed: dict[str, str] = {}  # the name of each text input without its outer spaces
        self._nodes: list[Any] = []
        self._constants: dict[str, Any] = {}
        self._serial = count(1)

    def node(self, operator: str, *inputs: Any, output: str = "", outputs: int = 1, **attributes: Any) -> str:
        """The name of its first output. An input is such a name, or an array."""
        names = [one if isinstance(one, str) else self._constant(one) for one in inputs]
        results = [output or self._name() for _ in range(outputs)]
        self._nodes.append(helper.make_node(operator, names, results, **attributes))
        return results[0]

    def finished(self, outputs: list[Any]) -> Any:
        """The graph, without what no output needs."""
        later, self._nodes = self._nodes, []
        if self._trimmed:
            self._trim()
        needed, nodes = set(_OUTPUTS), []
        for node in reversed(self._nodes + later):
            if needed.intersection(node.output):
                needed.update(node.input)
                nodes.append(node)
        inputs = [_described(name, kind) for name, kind in self._inputs.items()]
        constants = [tensor for name, tensor in self._constants.items() if name in needed]
        return helper.make_graph(nodes[::-1], "oddsmith", inputs, outputs, constants)

    def _name(self) -> str:
        return f"oddsmith/{next(self._serial)}"

    def _constant(self, array: Any) -> str:
        name = self._name()
        self._constants[name] = numpy_helper.from_array(np.asarray(array), name)
        return name

    def _input(self, column: str, kind: int) -> str:
        if not column or column in _OUTPUTS or column.startswith("oddsmith/"):
            raise InputError(
                f"An ONNX graph cannot have an input called {column!r}, because each name in it has one "
                "meaning. Rename that column and fit again, or use --to sql."
            )
        self._inputs[column] = kind
        return column

    def integers(self, name: str) -> str:
        return self.node("Cast", name, to=TensorProto.INT64)

    def number_cell(self, column: str) -> Values | None:
        if self._inputs.get(column) == TensorProto.STRING:
            return None
        return Values(self, self._input(column, TensorProto.DOUBLE), 1)

    def cell(self, column: str) -> str:
        return self._trimmed.setdefault(self._input(column, TensorProto.STRING), self._name())

    def _trim(self) -> None:
        """All the text at once. A split at spaces that makes no cut still drops those at each end."""
        columns, last = list(self._trimmed), _text(["not empty, lest the split give no columns"])
        pieces = self.node("StringSplit", self.node("Concat", *columns, last, axis=0), outputs=2, maxsplit=0)
        sizes = self.node("Concat", *[self.node("Shape", columns[0])] * len(columns), [1], axis=0)
        inputs, outputs = [self.node("Reshape", pieces, [-1]), sizes], [*self._trimmed.values(), self._name()]
        self._nodes.append(helper.make_node("Split", inputs, outputs))

    def stored_as_text(self, column: str) -> Values | None:
        return self.zeros(1).equals(0) if self._inputs[column] == TensorProto.STRING else None

    def number(self, text: str) -> Values:
        is_number = self.node("RegexFullMatch", text, pattern=PLAIN_NUMBER)
        sound = self.node("Where", is_number, text, _text("NaN"))
        return Values(self, self.node("Cast", sound, to=TensorProto.DOUBLE), 1)

    def look_up_text(self, text: str, values: Mapping[str, float], default: float, any_case: bool) -> Values:
        table = {spaced: value for key, value in values.items() for spaced in _spacings(key)} | dict(values)
        found = self.node(
            "LabelEncoder",
            text,
            domain=_ML,
            keys_strings=list(table) or [""],
            values_tensor=_doubles(list(table.values()) or [default]),
            default_tensor=_doubles([default]),
        )
        return Values(self, found, 1)

    def contains(self, text: str, characters: str) -> Values:
        return Values(self, self.node("RegexFullMatch", text, pattern=f"(?s).*[{characters}].*"), 1)

    def partition(self, text: str, separator: str) -> tuple[str, str]:
        pieces = self._split(self.append(text, _text(_END)), separator)
        before, after = (self._split(piece, _END)[0] for piece in pieces)
        return before, after

    def _split(self, text: str, separator: str) -> list[str]:
        """Two pieces, since the text is given one more separator."""
        ended = self.append(text, _text(separator))
        pieces = self.node("StringSplit", ended, outputs=2, delimiter=separator, maxsplit=1)
        pieces = self.node("Reshape", pieces, [-1, 2])  # with no rows, there would be no columns
        return [self.node("Gather", pieces, place, axis=1) for place in (0, 1)]

    def append(self, text: str, more: str) -> str:
        return self.node("StringConcat", text, more)

    def zeros(self, width: int) -> Values:
        rows = self.node("Shape", next(iter(self._inputs)))
        return Values(self, self.node("ConstantOfShape", rows, value=_doubles([0])), 1) + np.zeros(width)

    def elementwise(self, operation: Elementwise, operands: Sequence[Values | Floats], width: int) -> Any:
        inputs = [one.data if isinstance(one, Values) else _as_columns(one) for one in operands]
        return self.node(_OPERATORS[operation], *inputs)

    def concatenate(self, parts: Sequence[Values]) -> Any:
        blocks: list[str] = []
        for is_single, group in groupby(parts, lambda part: part.width == 1):
            names = [part.data for part in group]
            blocks += [self.node("Reshape", self._concat(names), [len(names), -1])] if is_single else names
        return self._concat(blocks)

    def _concat(self, names: list[str]) -> str:
        return names[0] if len(names) == 1 else self.node("Concat", *names, axis=0)

    def _matrix(self, values: Values) -> str:
        return values.data if values.width > 1 else self.node("Unsqueeze", values.data, [0])

    def _from_matrix(self, name: str, width: int) -> Values:
        return Values(self, name if width > 1 else self.node("Squeeze", name, [0]), width)

    def take(self, values: Values, columns: Sequence[int]) -> Values:
        places = columns if len(columns) > 1 else columns[0]
        return Values(self, self.node("Gather", self._matrix(values), places), len(columns))

    def reduce(self, operation: Elementwise, values: Values) -> Values:
        return Values(self, self.node(_REDUCTIONS[operation], values.data, [0], keepdims=0), 1)

    def product(self, values: Values, matrix: Floats) -> Values:
        weights = matrix.T if matrix.shape[1] > 1 else matrix[:, 0]
        return Values(self, self.node("MatMul", weights, self._matrix(values)), matrix.shape[1])

    def look_up(self, key: Values, keys: Any, rows: Floats) -> Values:
        if not len(keys):
            return self.zeros(rows.shape[1])
        listed: dict[str, Any] = {"keys_int64s": list(map(int, keys)), "values_int64s": range(len(keys))}
        places = self.node("LabelEncoder", self.integers(key.data), domain=_ML, default_int64=-1, **listed)
        return self._rows_at(places, np.vstack([rows, np.zeros(rows.shape[1])]))

    def _rows_at(self, places: str, table: Floats) -> Values:
        columns = table.T if table.shape[1] > 1 else table[:, 0]
        return Values(self, self.node("Gather", columns, places, axis=-1), table.shape[1])

    def sum_by_code(self, codes: Values, tables: Sequence[Floats]) -> Values:
        """All the tables end to end, each after a row of zeros."""
        table = np.vstack([np.pad(one, ((1, 0), (0, 0))) for one in tables])
        starts = np.cumsum([1, *(len(one) + 1 for one in tables[:-1])])
        found = self._rows_at(self.integers((codes + starts).data), table)
        if codes.width == 1:
            return found
        return Values(
            self, self.node("ReduceSum", found.data, [int(found.width > 1)], keepdims=0), found.width
        )

    def piecewise(self, values: Values, functions: Sequence[Piecewise]) -> Values:
        """A tree finds each function's piece, among those of all the functions end to end."""
        starts = np.cumsum([0, *(len(one.origins) for one in functions)]).tolist()
        searches = [
            BinaryTree(place, binary_search(one.column, one.edges.tolist(), starts[place]))
            for place, one in enumerate(functions)
        ]
        pieces = self.integers(self.trees(values, searches, len(functions)).data)
        table = np.vstack([np.column_stack([one.origins, one.coef]) for one in functions])
        origin, *lower, total = (
            Values(self, self.node("Gather", one, pieces), len(functions)) for one in table.T
        )
        run = values[[one.column for one in functions]] - origin
        for coef in reversed(lower):
            total = total * run + coef
        return total

    def trees(self, inputs: Values, trees: Sequence[BinaryTree], width: int) -> Values:
        splits: list[list[Any]] = []
        leaves: list[tuple[int, float]] = []

        def add(node: Split | float, output: int) -> tuple[int, int]:
            """Its place, and whether that is among the leaves."""
            if not isinstance(node, Split):
                leaves.append((output, node))
                return len(leaves) - 1, 1
            place = len(splits)
            splits.append([node.threshold, node.column, int(node.missing_left)])
            splits[place] += [*add(node.left, output), *add(node.right, output)]
            return place, 0

        roots = [add(root, output)[0] for output, root in trees]
        thresholds, columns, missing_left, left, left_is_leaf, right, right_is_leaf = zip(
            *splits, strict=True
        )
        outputs, weights = zip(*leaves, strict=True)
        sums = self.node(
            "TreeEnsemble",
            self.node("Transpose", self._matrix(inputs)),
            domain=_ML,
            n_targets=width,
            tree_roots=roots,
            nodes_modes=numpy_helper.from_array(np.zeros(len(splits), np.uint8)),  # at most the threshold
            nodes_splits=_doubles(thresholds),
            leaf_targetids=outputs,
            leaf_weights=_doubles(weights),
            nodes_featureids=columns,
            nodes_missing_value_tracks_true=missing_left,
            nodes_truenodeids=left,
            nodes_trueleafs=left_is_leaf,
            nodes_falsenodeids=right,
            nodes_falseleafs=right_is_leaf,
        )
        return self._from_matrix(self.node("Transpose", sums), width)

    def radial_sum(
        self,
        points: Values,
        centers: Floats,
        norm: Literal[1, 2],
        profile: Callable[[Values], Values],
        coef: Floats,
    ) -> Values:
        if norm == 1:
            distances = self._absolute_distances(points, centers)
        else:
            squares = points @ (-2 * centers.T) + (points * points).sum() + (centers**2).sum(axis=1)
            distances = Values(self, self.node("Sqrt", abs(squares).data), len(centers))
        return profile(distances) @ coef

    def _absolute_distances(self, points: Values, centers: Floats) -> Values:
        """A column at a time, so that memory is that of rows times centres."""
        total, point, center, gap, size, summed = (self._name() for _ in range(6))
        steps = [("Sub", [point, center], [gap]), ("Abs", [gap], [size]), ("Add", [total, size], [summed])]
        given, passed_on = [
            [helper.make_tensor_value_info(name, TensorProto.DOUBLE, None) for name in names]
            for names in ((total, point, center), (summed,))
        ]
        body = helper.make_graph([helper.make_node(*step) for step in steps], "distance", given, passed_on)
        columns = np.stack([_as_columns(column) for column in centers.T])
        start = self.zeros(len(centers)).data
        found = self.node("Scan", start, self._matrix(points), columns, body=body, num_scan_inputs=2)
        return Values(self, found, len(centers))


def _described(name: str, kind: int, *columns: int) -> Any:
    return helper.make_tensor_value_info(name, kind, ["rows", *columns])


def _as_columns(constants: Floats) -> Floats:
    return constants[:, None] if len(constants) > 1 else constants


def _doubles(values: Any) -> Any:
    return numpy_helper.from_array(np.array(values, float))


def _text(text: str | list[str]) -> Any:
    return np.array(text, object)


def _spacings(text: str) -> Iterator[str]:
    """ONNX cannot replace within text, so the usual odd spaces between words are listed instead."""
    yield text.replace(" ", "\N{NO-BREAK SPACE}")
    yield from (f"{text[:place]} {text[place:]}" for place, letter in enumerate(text) if letter == " ")
