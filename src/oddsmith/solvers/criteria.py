"""How a row's scores and label become its loss, and that loss's derivatives in the scores."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from oddsmith.arrays import Array, Floats, namespace
from oddsmith.design import Block
from oddsmith.losses import BinaryLoss, Loss
from oddsmith.losses.shifted import non_negative


class Criterion(Protocol):
    """Every result but `losses` has the rows' weights in it."""

    @property
    def shape(self) -> tuple[int, ...]:
        """Of one row's scores."""

    def losses(self, scores: Array, labels: Array) -> Array: ...

    def value_and_slopes(self, block: Block, scores: Array) -> tuple[float, Array]: ...

    def curvatures(self, block: Block, scores: Array) -> Array:
        """The second derivative in each score alone; never negative."""

    def curvature_map(self, block: Block, scores: Array) -> Callable[[Array], Array]:
        """From a change in the scores to the change in their slopes."""

    def hessian(self, block: Block, scores: Array, single: bool = False) -> Floats: ...


def signs(labels: Array) -> Array:
    sign = namespace(labels).astype(labels, namespace(labels).float64)
    sign *= 2
    sign -= 1
    return sign


@dataclass(frozen=True)
class Margin:
    """Two classes: a loss of the score for label 1, and of its negative for label 0."""

    loss: BinaryLoss
    shape: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "loss", self.loss.mapped(non_negative))

    def of_each_row(self, ask: Callable[[Any, Array], Array], scores: Array, labels: Array) -> Array:
        """`ask(loss, margins)`, where each row has its own class's loss."""
        margins, (positive, negative) = signs(labels) * scores, self.loss.by_class
        found = ask(positive, margins)
        return (
            found
            if negative is positive
            else namespace(found).where(labels > 0, found, ask(negative, margins))
        )

    def losses(self, scores: Array, labels: Array) -> Array:
        return self.of_each_row(Loss.value, scores, labels)

    def value_and_slopes(self, block: Block, scores: Array) -> tuple[float, Array]:
        sign = signs(block.labels)
        if isinstance(self.loss, Loss):
            values, slopes = self.loss.value_and_slope(sign * scores)
        else:
            values, slopes = (self.of_each_row(ask, scores, block.labels) for ask in (Loss.value, Loss.slope))
        slopes *= block.weighted(sign)
        return float(block.weighted(values).sum()), slopes

    def curvatures(self, block: Block, scores: Array) -> Array:
        curvatures = self.of_each_row(Loss.curvature, scores, block.labels)
        return block.weighted(curvatures.clip(min=0.0))

    def curvature_map(self, block: Block, scores: Array) -> Callable[[Array], Array]:
        curvatures = self.curvatures(block, scores)
        return lambda change: curvatures * change

    def hessian(self, block: Block, scores: Array, single: bool = False) -> Floats:
        return block.gram(self.curvatures(block, scores), single)


@dataclass(frozen=True)
class Softmax:
    """The multinomial logistic loss, with one score a class."""

    classes: int

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.classes,)

    def losses(self, scores: Array, labels: Array) -> Array:
        return _probabilities(scores)[1] - scores[_own(labels)]

    def value_and_slopes(self, block: Block, scores: Array) -> tuple[float, Array]:
        slopes, log_total = _probabilities(scores)
        own = _own(block.labels)
        slopes[own] -= 1
        return float(block.weighted(log_total - scores[own]).sum()), block.weighted(slopes)

    def curvatures(self, block: Block, scores: Array) -> Array:
        prob, _ = _probabilities(scores)
        return block.weighted(prob * (1 - prob))

    def curvature_map(self, block: Block, scores: Array) -> Callable[[Array], Array]:
        prob, _ = _probabilities(scores)
        weighted = block.weighted(prob)
        return lambda change: weighted * (change - (prob * change).sum(0))

    def hessian(self, block: Block, scores: Array, single: bool = False) -> Floats:
        if not scores.any():  # every fit starts here, where one Gram matrix serves each pair of classes
            gram = block.gram(block.weighted(scores[0] + 1 / self.classes), single)
            return np.kron(np.eye(self.classes) - 1 / self.classes, gram)
        prob, _ = _probabilities(scores)
        hessian = -block.joint_gram(prob if block.weight is None else prob * block.weight**0.5, single)
        width = len(hessian) // self.classes
        pairs = hessian.reshape(self.classes, width, self.classes, width)
        # Probabilities sum to one, so a class's own block is minus the sum of its blocks with the others.
        own = np.arange(self.classes)
        pairs[own, :, own] = 0
        pairs[own, :, own] = -pairs.sum(axis=2)
        return pairs.reshape(hessian.shape)


def _own(labels: Array) -> tuple[Array, Array]:
    xp = namespace(labels)
    return xp.astype(labels, xp.int64), xp.arange(labels.shape[0], device=labels.device)


def _probabilities(scores: Array) -> tuple[Array, Array]:
    """The softmax over the first axis, and the logarithm of its denominator."""
    xp = namespace(scores)
    highest = xp.max(scores, axis=0)
    prob = scores - highest
    xp.exp(prob, out=prob)
    total = prob.sum(0)
    prob /= total
    return prob, xp.log(total) + highest
