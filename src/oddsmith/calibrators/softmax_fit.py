"""Maximum likelihood for maps that add a linear correction to temperature-scaled log-probabilities."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from oddsmith.arrays import Array, Floats, log_softmax, to_device_of, to_numpy
from oddsmith.calibrators.data import CalibrationData
from oddsmith.calibrators.sharpness import blocks_of, map_blocks
from oddsmith.design import Block
from oddsmith.solvers import Objective, Point, Softmax, newton
from oddsmith.solvers.implicit import HessianProducts, Operator
from oddsmith.solvers.newton import ACCEPTED
from oddsmith.threads import serial_blas

MOST_PRECISE = 5000  # cells, up to which a fit goes on to machine precision


class Form(Protocol):
    """A correction that is linear in its coefficients. Arrays have one row for each class."""

    def features(self, logs: Array) -> Array: ...

    def change(self, features: Array, coef: Array) -> Array: ...

    def sums(self, features: Array, factors: Array) -> list[Array]:
        """The transpose of `change`: for each coefficient, the sum of `factors` times what it multiplies."""


def fit_correction(
    data: CalibrationData, slope: float, form: Form, penalty: Floats, floor: float = 0.0
) -> tuple[Floats, float]:
    """The coefficients and the objective. Each coefficient costs its `penalty` times half its square."""
    objective = _Corrected(data, slope, form, penalty)
    tolerance = 1e-16 if len(data) * data.classes <= MOST_PRECISE else ACCEPTED
    with serial_blas():
        model = _Products(objective, tolerance)
        solution = newton(objective, np.zeros(len(penalty)), model=model, tolerance=tolerance, floor=floor)
    return solution.coef, solution.objective


class _Corrected(Objective):
    def __init__(self, data: CalibrationData, slope: float, form: Form, penalty: Floats) -> None:
        self.data, self.form, self.penalty = data, form, penalty
        self.softmax = Softmax(data.classes)
        self.blocks = map_blocks(lambda rows: self._prepared(rows, slope), blocks_of(data, 1 << 16), data)

    def _prepared(self, rows: slice, slope: float) -> tuple[Block, Array]:
        """The form's features as a block, and the log-probabilities. Both have the classes first."""
        data = self.data
        logs = log_softmax(slope * data.source.log_odds(data.features[rows])).T
        logs = np.ascontiguousarray(logs) if isinstance(logs, np.ndarray) else logs
        weight = None if data.case_weights is None else to_device_of(logs, data.case_weights[rows])
        return Block(self.form.features(logs), to_device_of(logs, data.labels[rows]), weight), logs

    def total(self, function: Callable[[Block, Array], Floats]) -> Floats:
        return np.sum(map_blocks(lambda pair: function(*pair), self.blocks, self.data), axis=0)

    def scores(self, block: Block, logs: Array, coef: Floats) -> Array:
        return logs + self.form.change(block.x, to_device_of(logs, coef))

    def sums(self, features: Array, factors: Array) -> Floats:
        return np.concatenate([to_numpy(part).ravel() for part in self.form.sums(features, factors)])

    def evaluate(self, coef: Floats) -> Point:
        def fused(block: Block, logs: Array) -> Floats:
            with np.errstate(over="ignore", invalid="ignore"):
                value, slopes = self.softmax.value_and_slopes(block, self.scores(block, logs, coef))
                return np.append(self.sums(block.x, slopes), value)

        sums, shrinkage = self.total(fused), self.penalty * coef
        return Point(float(sums[-1] + shrinkage @ coef / 2), sums[:-1] + shrinkage)


class _Products(HessianProducts):
    """Conjugate gradients, since a thousand classes make far more coefficients than a Hessian could hold."""

    hessian: Any = None

    def __init__(self, objective: _Corrected, tolerance: float) -> None:
        self.objective, self.tolerance = objective, tolerance

    def _product(self, coef: Floats) -> Operator:
        objective = self.objective

        def curvature(pair: tuple[Block, Array]) -> tuple[int, Callable[[Array], Array]]:
            return id(pair[0]), objective.softmax.curvature_map(pair[0], objective.scores(*pair, coef))

        maps = dict(map_blocks(curvature, objective.blocks, objective.data))

        def product(block: Block, vector: Floats) -> Floats:
            change = objective.form.change(block.x, to_device_of(block.x, vector))
            return objective.sums(block.x, maps[id(block)](change))

        return lambda vector: (
            objective.total(lambda block, _: product(block, vector)) + objective.penalty * vector
        )

    def _preconditioner(self, coef: Floats) -> Operator:
        objective = self.objective

        def squares(block: Block, logs: Array) -> Floats:
            curvatures = objective.softmax.curvatures(block, objective.scores(block, logs, coef))
            return objective.sums(block.x * block.x, curvatures)

        diagonal = objective.total(squares) + objective.penalty
        diagonal = np.maximum(diagonal, 1e-12 * diagonal.max() or 1.0)
        return lambda vector: vector / diagonal
