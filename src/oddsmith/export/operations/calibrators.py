"""Every calibrator's map. Of two classes it reads one column, and of more it reads one a class."""

from functools import singledispatch

import numpy as np

from oddsmith.calibrators import Calibrator
from oddsmith.calibrators.beta import Beta
from oddsmith.calibrators.bias_temperature import BiasTemperature
from oddsmith.calibrators.identity import Identity
from oddsmith.calibrators.isotonic import Isotonic
from oddsmith.calibrators.logistic import Intercept, Logistic
from oddsmith.calibrators.source import LARGEST, OutputSource
from oddsmith.calibrators.spline import Spline
from oddsmith.calibrators.structured import DEEPEST, Vector
from oddsmith.calibrators.temperature import Temperature
from oddsmith.calibrators.venn_abers import VennAbers
from oddsmith.data.inputs import SUM_TOLERANCE
from oddsmith.export.backend import (
    Backend,
    Piecewise,
    Values,
    log_sum_exp,
    normalized,
    sigmoid,
    softmax,
    where,
)
from oddsmith.export.operations.columns import required_numbers
from oddsmith.export.operations.lowering import lower, unknown
from oddsmith.scoring import Calibrate
from oddsmith.scoring.outputs import ReadOutputs


@lower.register
def _read_outputs(operation: ReadOutputs, backend: Backend) -> Values:
    kind, column = operation.kind, operation.positive_column
    low, high = {"prob": (0.0, 1.0), "logits": (-np.inf, np.inf), "scores": (-LARGEST, LARGEST)}[kind]
    values = required_numbers(backend, operation.columns, low, high)
    if kind == "prob" and values.width > 1:
        backend.refuse(abs(values.sum() - 1) > SUM_TOLERANCE)
    if column is None:
        return values
    if kind == "prob" or (kind == "scores" and values.width > 2):
        return values[column]
    return values[column] - log_sum_exp(values[np.arange(values.width) != column])


@lower.register
def _calibrate(operation: Calibrate, values: Values) -> Values:
    calibrator, values = operation.calibrator, values if values.width > 2 else values[-1]
    prob = mapped(calibrator, values)
    if calibrator.halfway:
        prob = (prob + _own_probabilities(calibrator.source, values)) / 2
    if calibrator.floor:
        prob = prob.clip(calibrator.floor, 1 - calibrator.floor)
    if prob.width == 1:
        return prob.backend.join([1 - prob, prob])
    return normalized(prob) if calibrator.floor else prob


def _log(prob: Values) -> Values:
    """A database raises an error at the log of zero, even in a branch that is not taken."""
    return where(prob > 0, prob.at_least(np.finfo(float).tiny).log(), -LARGEST)


def _log_odds(source: OutputSource, values: Values) -> Values:
    values = -values if source.falling else values
    if source.kind == "prob":
        values = _log(values) - _log(1 - values) if values.width == 1 else _log(values)
    return (values if values.width == 1 else values - values.max()).clip(source.low, source.high)


def _on_own_scale(source: OutputSource, values: Values) -> Values:
    return values if source.kind == "prob" else _log_odds(source, values)


def _own_probabilities(source: OutputSource, values: Values) -> Values:
    if source.kind == "prob":
        return values
    return sigmoid(values) if values.width == 1 else softmax(_log_odds(source, values))


@singledispatch
def mapped(calibrator: Calibrator, values: Values) -> Values:
    """As `calibrator.apply`."""
    raise unknown(calibrator)


@mapped.register
def _identity(calibrator: Identity, values: Values) -> Values:
    return _own_probabilities(calibrator.source, values)


@mapped.register
def _temperature(calibrator: Temperature, values: Values) -> Values:
    scaled = _log_odds(calibrator.source, values) * calibrator.slope
    return sigmoid(scaled) if values.width == 1 else softmax(scaled)


@mapped.register
def _intercept(calibrator: Intercept, values: Values) -> Values:
    return sigmoid(_log_odds(calibrator.source, values) + calibrator.intercept)


@mapped.register
def _logistic(calibrator: Logistic, values: Values) -> Values:
    return sigmoid(_log_odds(calibrator.source, values) * calibrator.slope + calibrator.intercept)


@mapped.register
def _beta(calibrator: Beta, values: Values) -> Values:
    x = (_log_odds(calibrator.source, values) - calibrator.centre) / calibrator.spread
    softplus = ((-abs(x)).exp() + 1).log()
    lower_tail, upper_tail = x.at_most(0) - softplus, x.at_least(0) + softplus
    return sigmoid(lower_tail * calibrator.a + upper_tail * calibrator.b + calibrator.c)


@mapped.register
def _spline(calibrator: Spline, values: Values) -> Values:
    knots, slopes = np.array(calibrator.knots), np.array(calibrator.slopes)
    heights = calibrator.start + np.cumsum([0, *(slopes[:-1] + slopes[1:]) / 2 * np.diff(knots)])
    starts = np.append(0, np.arange(len(knots)))  # the knot from which each piece is measured
    squares = np.pad(np.diff(slopes) / np.diff(knots) / 2, 1)
    curve = Piecewise(0, knots, knots[starts], np.column_stack([heights[starts], slopes[starts], squares]))
    return sigmoid(values.backend.piecewise(_log_odds(calibrator.source, values), [curve]))


@mapped.register
def _isotonic(calibrator: Isotonic, values: Values) -> Values:
    line = Piecewise.line(0, calibrator.inputs, calibrator.outputs)
    return values.backend.piecewise(_on_own_scale(calibrator.source, values), [line]).clip(0, 1)


@mapped.register
def _venn_abers(calibrator: VennAbers, values: Values) -> Values:
    # p0 steps up at each of its edges, where p1 steps up just past them. So p0 is read from the right.
    below = Piecewise.steps(0, np.negative(calibrator.lower_from[::-1]), (*calibrator.lower[::-1], 0.0))
    above = Piecewise.steps(1, calibrator.upper_to, (*calibrator.upper, 1.0))
    both = values.backend.piecewise(_on_own_scale(calibrator.source, values) * [-1, 1], [below, above])
    return both[1] / (1 - both[0] + both[1])


@mapped.register
def _bias_temperature(calibrator: BiasTemperature, values: Values) -> Values:
    return softmax(_log_odds(calibrator.source, values) * calibrator.slope + calibrator.biases)


@mapped.register
def _structured(calibrator: Vector, values: Values) -> Values:
    scaled = _log_odds(calibrator.source, values) * calibrator.slope
    logs = scaled - log_sum_exp(scaled)
    biases, scales, *mixing = calibrator.coefficients()
    held = logs.at_least(DEEPEST)
    return softmax(logs + (held @ (np.diag(scales) + mixing) if mixing else held * scales) + biases)
