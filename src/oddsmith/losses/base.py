"""What a margin loss is: a function of u = y * score, its derivatives, and a few declared facts."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from oddsmith.arrays import Array, Floats, as_floats, is_tensor, namespace
from oddsmith.errors import InputError
from oddsmith.losses.boosting import BoostingObjective
from oddsmith.losses.grid import LossScale, find_scale, resolve

if TYPE_CHECKING:
    from oddsmith.losses.pytorch import LossModule


class BinaryLoss(ABC):
    """A loss of one score and one of two labels: all that another framework needs to train with it."""

    name: str
    convex: bool = True
    decreasing: bool = True  # whether a larger margin never costs more
    kinks: tuple[float, ...] = ()  # margins at which the slope jumps
    jumps: tuple[float, ...] = ()  # margins at which the value jumps
    has_link: bool = False  # whether the best score determines the probability
    score_is_log_odds: bool = False  # the logistic loss alone: it is a likelihood, and softmax extends it

    @property
    @abstractmethod
    def by_class(self) -> "tuple[Loss, Loss]":
        """The loss of a positive row's margin, and that of a negative row's."""

    @abstractmethod
    def mapped(self, change: "Callable[[Loss], Loss]") -> "BinaryLoss":
        """With `change` applied to each class's loss."""

    @abstractmethod
    def _probability(self, xp: Any, score: Array) -> Array: ...

    def probability(self, score: Any) -> Array:
        """The P(y = +1) at which `score` is the best score. It refuses a loss that has no link."""
        self.require_link()
        return self._probability(namespace(score), as_floats(score))

    def probabilities(self, score: Array) -> Array:
        """P(y = -1) and P(y = +1), in two columns."""
        positive = self.probability(score)
        return namespace(score).stack([1 - positive, positive], axis=1)

    def require_link(self) -> None:
        if not self.has_link:
            raise InputError(
                f"Scores trained with {self.name} do not determine probabilities. "
                "Calibrate them on held-out rows, or train with the logistic loss."
            )

    def torch(self, reduction: Literal["mean", "sum", "none"] = "mean") -> "LossModule":
        """This loss as a PyTorch module, called as `BCEWithLogitsLoss` is.

        Parameters
        ----------
        reduction : how the rows' losses are combined.

        Returns
        -------
        A module of `(scores, labels)`, whose `probability(scores)` is the link.

        Examples
        --------
        >>> import torch
        >>> from oddsmith import losses
        >>> losses.get("hinge").torch()(torch.tensor([2.0, 0.5]), torch.tensor([1, 0]))
        tensor(0.7500)
        """
        from oddsmith.losses.pytorch import LossModule  # PyTorch is optional

        return LossModule(self, reduction)

    def lightgbm(self) -> BoostingObjective:
        """This loss as the `objective` of `lightgbm.train` or `LGBMClassifier`.

        Returns
        -------
        A callable, whose `probability(raw_scores)` is the link.

        Examples
        --------
        >>> from oddsmith import losses
        >>> losses.get("logistic").lightgbm()([1, 0], [0.0, 0.0])
        (array([-0.5,  0.5]), array([0.25, 0.25]))
        """
        return BoostingObjective(self)

    def xgboost(self) -> BoostingObjective:
        """This loss as the `obj` of `xgboost.train` or the `objective` of `XGBClassifier`.

        Returns
        -------
        A callable, whose `probability(margins)` is the link. Predict with `output_margin=True`.

        Examples
        --------
        >>> from oddsmith import losses
        >>> losses.get("squared").xgboost().probability([0.5])
        array([0.75])
        """
        return BoostingObjective(self)

    def __repr__(self) -> str:
        return self.name


class Loss(BinaryLoss):
    """The same loss of the margin for both classes, so P(y = -1) is `probability(-score)`.

    A subclass writes its formulas in `xp`, the array module of `u`, so they also run on a GPU. Its `name`
    is what `losses.get` takes to give it back.

    Examples
    --------
    >>> from oddsmith import losses
    >>> float(losses.get("hinge").value(-1.0))
    2.0
    """

    formula: str
    lower_bound: float = 0.0  # no value is below it; minus infinity if the loss falls without limit

    @property
    def by_class(self) -> "tuple[Loss, Loss]":
        return self, self

    def mapped(self, change: "Callable[[Loss], Loss]") -> "Loss":
        return change(self)

    def value(self, u: Any) -> Array:
        """The loss. On a tensor, autograd is given `slope` as its derivative."""
        if _tracks_gradients(u):
            from oddsmith.losses.pytorch import with_derivative

            return with_derivative(self.value, self.slope, u)
        return self._value(namespace(u), as_floats(u))

    def slope(self, u: Any) -> Array:
        """The derivative; at a kink, a value between the two one-sided slopes."""
        if _tracks_gradients(u):
            from oddsmith.losses.pytorch import with_derivative

            return with_derivative(self.slope, self.curvature, u)
        return self._slope(namespace(u), as_floats(u))

    def value_and_slope(self, u: Array) -> tuple[Array, Array]:
        """Both at once for a solver, from a float64 array or tensor, as new arrays that it may overwrite."""
        return self.value(u), self.slope(u)

    def curvature(self, u: Any) -> Array:
        """The second derivative; where two pieces meet, that of either."""
        return self._curvature(namespace(u), as_floats(u))

    def probabilities(self, score: Array) -> Array:
        return self.probability(namespace(score).stack([-score, score], axis=1))

    def limits_at_zero(self) -> tuple[tuple[float, float], tuple[float, float]]:
        """The value just left and just right of a margin of 0, and likewise the slope."""
        nearby = [-1e-300, 1e-300]
        values = self.value(nearby if 0 in self.jumps else [0.0, 0.0])
        slopes = self.slope(nearby if 0 in self.kinks else [0.0, 0.0])
        return (values[0], values[1]), (slopes[0], slopes[1])

    @property
    def breakpoints(self) -> tuple[float, ...]:
        """Margins where something may happen abruptly: at least the kinks and the jumps."""
        return tuple(sorted({*self.kinks, *self.jumps}))

    @cached_property
    def scale(self) -> LossScale:
        return find_scale(self.value)

    @cached_property
    def margins(self) -> Floats:
        """Sorted margins, symmetric about 0, that show the whole shape of the loss."""
        return resolve(self.value, self.scale, self.breakpoints)

    @abstractmethod
    def _value(self, xp: Any, u: Array) -> Array: ...

    @abstractmethod
    def _slope(self, xp: Any, u: Array) -> Array: ...

    @abstractmethod
    def _curvature(self, xp: Any, u: Array) -> Array: ...

    def _probability(self, xp: Any, score: Array) -> Array:
        against = self.slope(-score)
        return against / (self.slope(score) + against)

    def __getstate__(self) -> dict[str, Any]:
        bulky = ("margins", "_finite_samples", "_link")
        return {key: item for key, item in vars(self).items() if key not in bulky}


def _tracks_gradients(u: Any) -> bool:
    return is_tensor(u) and u.requires_grad
