"""A loss as a PyTorch module. Its gradients are the loss's own slopes, not autograd's view of its steps.

Differentiating the steps of a stable formula goes wrong at their seams: abs(u) has no slope at 0, and an
overflow that the value survives becomes NaN in the gradient.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import torch

from oddsmith.arrays import Array
from oddsmith.errors import InputError

if TYPE_CHECKING:
    from oddsmith.losses.base import BinaryLoss

_REDUCTIONS: dict[str, Callable[[Array], Array]] = {"mean": torch.mean, "sum": torch.sum, "none": torch.clone}


class _KnownDerivative(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, u: Array, function: Callable, derivative: Callable) -> Array:
        context.derivative = derivative
        context.save_for_backward(u)
        return function(_widened(u.detach())).to(u.dtype)

    @staticmethod
    def backward(context: Any, upstream: Array) -> tuple[Array, None, None]:
        (u,) = context.saved_tensors
        # The exponential loss's slope outgrows any float. Held at the largest, it can still be clipped.
        largest = torch.finfo(u.dtype).max
        derivative = context.derivative(_widened(u if torch.is_grad_enabled() else u.detach()))
        return upstream * derivative.clamp(-largest, largest).to(u.dtype), None, None


def _widened(u: Array) -> Array:
    return u.to(torch.promote_types(u.dtype, torch.float32))


def with_derivative(
    function: Callable[[Array], Array], derivative: Callable[[Array], Array], u: Array
) -> Array:
    """`function(u)`, for which autograd uses `derivative(u)`."""
    return _KnownDerivative.apply(u, function, derivative)


class LossModule(torch.nn.Module):
    """Made by `Loss.torch`."""

    def __init__(self, loss: "BinaryLoss", reduction: str = "mean") -> None:
        super().__init__()
        if reduction not in _REDUCTIONS:
            raise InputError(f"reduction must be 'mean', 'sum' or 'none', not {reduction!r}.")
        self.loss, self.reduction = loss, reduction

    def forward(self, scores: Array, labels: Array = None, weight: Array = None) -> Array:
        """Labels are 0 and 1, -1 and 1, or probabilities. Without labels, `scores` are margins.

        For several classes give one-hot labels, which trains each class against the rest. `weight`
        multiplies each loss before the reduction, as it does in `BCEWithLogitsLoss`.
        """
        positive, negative = self.loss.by_class
        if labels is None:
            losses = positive.value(scores)
        else:
            scores, share = _matched(scores, labels)
            losses = _share_of(share, positive.value(scores)) + _share_of(1 - share, negative.value(-scores))
        if weight is not None:
            losses = losses * (weight[..., None] if weight.shape == losses.shape[:-1] else weight)
        return _REDUCTIONS[self.reduction](losses)

    def probability(self, scores: Array) -> Array:
        """P(positive) through the loss's link. For most losses that is not `sigmoid(scores)`."""
        return self.loss.probability(_widened(scores)).to(scores.dtype)

    def extra_repr(self) -> str:
        return f"{self.loss.name}, reduction={self.reduction!r}"


def _matched(scores: Array, labels: Array) -> tuple[Array, Array]:
    """The scores in the labels' shape, and the positive class's share of each row."""
    if scores.squeeze().shape != labels.squeeze().shape:
        raise InputError(
            f"The scores have shape {tuple(scores.shape)} and the labels {tuple(labels.shape)}. Give one "
            "label a score; for several classes use torch.nn.functional.one_hot(labels)."
        )
    share = labels.to(scores.dtype)
    share = torch.where(share == -1, 0.0, share)
    if not ((share >= 0) & (share <= 1)).all():
        raise InputError("Labels must be 0 and 1, -1 and 1, or probabilities.")
    return scores.reshape(labels.shape), share


def _share_of(share: Array, losses: Array) -> Array:
    """A class with no share costs nothing, even if its loss overflowed."""
    return share * torch.where(share > 0, losses, 0.0)
