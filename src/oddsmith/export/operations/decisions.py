"""From a model's probabilities to the population's, and to a decision."""

from typing import Any

import numpy as np

from oddsmith.export.backend import Backend, Values, first_true, indicator, normalized
from oddsmith.export.operations.columns import required_numbers
from oddsmith.export.operations.lowering import Chosen, lower
from oddsmith.scoring.decisions import (
    Constant,
    CostThreshold,
    Flag,
    LeastExpectedCost,
    ReadAmount,
    ShiftPrior,
)


@lower.register
def _shift_prior(operation: ShiftPrior, prob: Values) -> Values:
    return normalized(prob * operation.factors)


@lower.register
def _constant(operation: Constant) -> Any:
    return operation.value


@lower.register
def _read_amount(operation: ReadAmount, backend: Backend) -> Values:
    return required_numbers(backend, [operation.column], 0, np.finfo(float).max)


@lower.register
def _cost_threshold(operation: CostThreshold, miss: Any, false_alarm: Any) -> Any:
    stakes = miss + false_alarm
    if not isinstance(stakes, Values):
        return operation(miss, false_alarm)
    nothing_at_stake = indicator(stakes.equals(0))
    return (nothing_at_stake + false_alarm) / (nothing_at_stake + stakes)


@lower.register
def _flag(operation: Flag, prob: Values, threshold: Any) -> Chosen:
    return Chosen(operation.actions, indicator(prob[1] >= threshold))


@lower.register
def _least_expected_cost(operation: LeastExpectedCost, prob: Values, *amounts: Values) -> Chosen:
    matrix = operation.matrix
    if matrix.values is None:
        return Chosen(matrix.actions, first_true(prob >= prob.max()))
    expected = prob @ matrix.values
    for (label, action), amount in zip(matrix.by_row, amounts, strict=True):
        expected += prob[label] * amount * np.eye(expected.width)[action]
    return Chosen(matrix.actions, first_true(expected <= expected.min() * (1 + 1e-12)))
