"""A calibrator as a PyTorch module, so that it can end a network, be trained through and be exported.

Most maps are written for any array library, and run as they are. Those that look values up in a table, or
whose NumPy form has no gradient at some point, are written again here. A test holds each to its original.
"""

from collections.abc import Sequence
from functools import singledispatch

import torch

from oddsmith.arrays import Array
from oddsmith.calibrators.base import Calibrator
from oddsmith.calibrators.beta import Beta
from oddsmith.calibrators.isotonic import Isotonic
from oddsmith.calibrators.spline import Spline
from oddsmith.calibrators.venn_abers import VennAbers
from oddsmith.errors import InputError


class CalibratorModule(torch.nn.Module):
    """Made by `Calibration.to_torch`. It has no parameters, so it suits any device and any floating type.

    `width` is the number of outputs that the map was fitted to. If they are more than the map reads,
    `positive_column` is set against the rest. The `later` maps follow, in order.
    """

    def __init__(
        self,
        calibrator: Calibrator,
        width: int,
        positive_column: int | None,
        later: Sequence[Calibrator] = (),
    ) -> None:
        super().__init__()
        self.calibrator, self.width, self.positive_column = calibrator, width, positive_column
        self.later = later

    def forward(self, outputs: Array) -> Array:
        """Probabilities from outputs with the classes on their last axis, in the same type."""
        if not outputs.is_floating_point():
            raise InputError(f"The outputs have the type {outputs.dtype}. Give floating-point numbers.")
        if (outputs.ndim > 1 and outputs.shape[-1] != self.width) or (outputs.ndim < 2 and self.width > 1):
            raise InputError(
                f"The outputs have shape {tuple(outputs.shape)}, but the calibrator was fitted on "
                f"{self.width} a row. Give the same outputs, on the last axis."
            )
        values = outputs.double()
        if self.calibrator.source.kind == "prob":  # the logarithm of a certainty has no gradient to pass back
            values = torch.where((values > 0) & (values < 1), values, values.detach())
        prob = self._calibrated(values.reshape(-1, self.width))
        prob = prob.reshape(outputs.shape if self.width == 1 else (*outputs.shape[:-1], prob.shape[-1]))
        if self.calibrator.floor:  # a narrower type would round the floor away
            limits = torch.finfo(outputs.dtype)
            prob = prob.clamp(limits.tiny, 1 - limits.eps / 2)
        return prob.to(outputs.dtype)

    def _calibrated(self, rows: Array) -> Array:
        if self.positive_column is None:
            return self._mapped(rows[:, 0] if self.width == 1 else rows)
        column, kind = self.positive_column, self.calibrator.source.kind
        own = rows[:, column]
        if kind == "logits" or (kind == "scores" and self.width == 2):
            own = own - torch.cat([rows[:, :column], rows[:, column + 1 :]], dim=1).logsumexp(dim=1)
        prob = self._mapped(own)
        return torch.stack([prob, 1 - prob] if (self.width, column) == (2, 0) else [1 - prob, prob], dim=1)

    def _mapped(self, values: Array) -> Array:
        for calibrator in (self.calibrator, *self.later):
            values = calibrator.finished(_apply(calibrator, values), values)
        return values

    def extra_repr(self) -> str:
        return f"from {self.calibrator.source.kind}: {self.calibrator}"


@singledispatch
def _apply(calibrator: Calibrator, values: Array) -> Array:
    return calibrator.apply(values)


@_apply.register
def _beta(beta: Beta, values: Array) -> Array:
    x = (beta.source.log_odds(values) - beta.centre) / beta.spread
    log_sigmoid = torch.nn.functional.logsigmoid
    return torch.sigmoid(beta.a * log_sigmoid(x) - beta.b * log_sigmoid(-x) + beta.c)


@_apply.register
def _spline(spline: Spline, values: Array) -> Array:
    x = spline.source.log_odds(values)
    knots, slopes = values.new_tensor(spline.knots), values.new_tensor(spline.slopes)
    # Each stretch between two knots adds the area under the slope, as far as x has come along it.
    widths, beyond = knots.diff(), x[:, None] - knots
    runs = torch.where(beyond[:, 1:] < 0, beyond[:, :-1].clamp(min=0), widths)
    areas = runs * (slopes[:-1] + slopes.diff() * runs / widths / 2)
    before = slopes[0] * torch.where(beyond[:, 0] < 0, beyond[:, 0], 0.0)
    return torch.sigmoid(spline.start + before + areas.sum(dim=1) + slopes[-1] * beyond[:, -1].clamp(min=0))


@_apply.register
def _isotonic(isotonic: Isotonic, values: Array) -> Array:
    inputs, outputs = values.new_tensor(isotonic.inputs), values.new_tensor(isotonic.outputs)
    x = _on_own_scale(isotonic, values).clamp(isotonic.inputs[0], isotonic.inputs[-1])
    left = torch.bucketize(x, inputs, right=True) - 1
    right = (left + 1).clamp(max=len(isotonic.inputs) - 1)
    width = torch.where(right > left, inputs[right] - inputs[left], 1.0)
    return torch.lerp(outputs[left], outputs[right], (x - inputs[left]) / width)


@_apply.register
def _venn_abers(steps: VennAbers, values: Array) -> Array:
    x, table = _on_own_scale(steps, values), values.new_tensor
    lower = table((0.0, *steps.lower))[torch.bucketize(x, table(steps.lower_from), right=True)]
    upper = table((*steps.upper, 1.0))[torch.bucketize(x, table(steps.upper_to))]
    return upper / (1 - lower + upper) + 0 * x  # steps have a gradient of 0, and the graph stays whole


def _on_own_scale(calibrator: Calibrator, values: Array) -> Array:
    source = calibrator.source
    return (values if source.kind == "prob" else source.log_odds(values)).contiguous()
