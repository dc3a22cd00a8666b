"""The ways of making a loss for many classes out of a margin loss, and what is proved about each.

The theorems are from Zhang, "Statistical analysis of some multi-category large margin classification
methods" (2004), and Tewari and Bartlett, "On the consistency of multiclass classification methods" (2007).
"""

from abc import ABC, abstractmethod
from itertools import combinations, product

import numpy as np

from oddsmith.arrays import Floats, log_softmax
from oddsmith.errors import InputError
from oddsmith.losses import Loss
from oddsmith.losses.catalogue import HingeLoss
from oddsmith.theory.risk import bounded_value
from oddsmith.theory.shape import is_declared
from oddsmith.theory.verdict import LossVerdict, shape_of


class MulticlassForm(ABC):
    """Scores have the classes on their last axis."""

    name: str
    formula: str  # the loss of a row of class y
    most_classes: int = 10  # for a search, whose work grows with the cube of the classes or faster
    ignores_absent_classes: bool = True  # whether a class of probability 0 leaves the others' scores alone

    @abstractmethod
    def class_losses(self, loss: Loss, scores: Floats) -> Floats:
        """What these scores cost if the row is of each class."""

    @abstractmethod
    def theorem(self, loss: Loss) -> LossVerdict | None:
        """The verdict for any number of classes, of a loss that is calibrated for two, if one is known."""

    def has_one_dip(self, loss: Loss) -> bool:
        """Whether a search for the best scores may trust its first start."""
        return loss.convex

    def normalized(self, scores: Floats) -> Floats:
        """The nearest scores that the form allows."""
        return scores

    def moves(self, classes: int) -> Floats:
        """Directions such that a convex risk is least if none lowers it, while class 0 is kept on top.

        The other classes are in falling order of probability, so those that tie with it come first.
        """
        blocks = np.unique(np.vstack([np.eye(classes), np.tri(classes)]), axis=0)
        return np.vstack([blocks, -blocks])


class OneVsRestForm(MulticlassForm):
    name = "one_vs_rest"
    formula = "loss(t_y) + the sum over k != y of loss(-t_k)"

    def class_losses(self, loss: Loss, scores: Floats) -> Floats:
        return bounded_value(loss, scores) + _sum_of_others(bounded_value(loss, -scores))

    def theorem(self, loss: Loss) -> LossVerdict | None:
        if type(loss) is HingeLoss:
            reason = (
                "Every class with a probability below 1/2 has the best score -1, so with no majority all tie."
            )
            return LossVerdict(False, True, reason)
        if not loss.has_link:
            return None
        reason = (
            "Each class's best score rises strictly with its own probability, so the likeliest is on top."
        )
        # A formula's link and kinks are found on a grid, so only the catalogue's are proof.
        return LossVerdict(True, is_declared(loss), reason)

    def has_one_dip(self, loss: Loss) -> bool:
        return loss.convex or loss.has_link


class PairwiseForm(MulticlassForm):
    """Weston and Watkins (1999)."""

    name = "pairwise"
    formula = "the sum over k != y of loss(t_y - t_k)"
    most_classes = 6

    def class_losses(self, loss: Loss, scores: Floats) -> Floats:
        classes = scores.shape[-1]
        rivals = (np.arange(classes)[:, None] + np.arange(1, classes)) % classes
        return bounded_value(loss, scores[..., None] - scores[..., rivals]) @ np.ones(classes - 1)

    def theorem(self, loss: Loss) -> LossVerdict | None:
        if type(loss) is HingeLoss:
            reason = "With no majority, the two likeliest classes can share the best score (Liu, 2007)."
            return LossVerdict(False, True, reason)
        if not (loss.convex and loss.decreasing) or loss.kinks:
            return None
        reason = "It is convex, differentiable and never rises, so the best scores keep the classes' order."
        return LossVerdict(True, is_declared(loss), reason)

    def moves(self, classes: int) -> Floats:
        """A kink can bind any two scores together, so any set of them may have to move as one."""
        return np.array(list(product((0.0, 1.0), repeat=classes)))[1:-1]


class MaxForm(MulticlassForm):
    """Crammer and Singer (2001)."""

    name = "max"
    formula = "loss(t_y - the largest other t_k)"

    def class_losses(self, loss: Loss, scores: Floats) -> Floats:
        ordered = np.sort(scores, axis=-1)
        second, first = ordered[..., -2:-1], ordered[..., -1:]
        return bounded_value(loss, scores - np.where(scores == first, second, first))

    def theorem(self, loss: Loss) -> LossVerdict | None:
        if not loss.convex:
            return None
        reason = "It is convex, so where no class has a majority, equal scores for all are as good as any."
        return LossVerdict(False, shape_of(loss).proved, reason)


class ConstrainedForm(MulticlassForm):
    """Lee, Lin and Wahba (2004)."""

    name = "constrained"
    formula = "the sum over k != y of loss(-t_k), with scores that sum to 0"
    ignores_absent_classes = False

    def class_losses(self, loss: Loss, scores: Floats) -> Floats:
        return _sum_of_others(bounded_value(loss, -scores))

    def theorem(self, loss: Loss) -> LossVerdict | None:
        if not loss.convex or any(at <= 0 for at in loss.kinks):
            return None
        reason = (
            "It is convex and differentiable at every margin up to 0, so two classes share the top score "
            "only if they are equally likely."
        )
        return LossVerdict(True, is_declared(loss), reason)

    def normalized(self, scores: Floats) -> Floats:
        return scores - scores.mean(axis=-1, keepdims=True)

    def moves(self, classes: int) -> Floats:
        """One class, or those tied on top, trade score with one other."""
        single, tied = np.eye(classes), np.tri(classes) / np.arange(1, classes + 1)[:, None]
        trades = [single[one] - single[other] for one, other in combinations(range(classes), 2)]
        trades += [tied[last] - single[other] for last, other in combinations(range(classes), 2) if last]
        return np.vstack([trades, np.negative(trades)])


class SoftmaxForm(MulticlassForm):
    name = "softmax"
    formula = "-log(softmax(t)_y)"
    most_classes = 3000  # its closed form fills a square matrix

    def class_losses(self, loss: Loss, scores: Floats) -> Floats:
        return -log_softmax(scores)

    def theorem(self, loss: Loss) -> LossVerdict | None:
        return LossVerdict(True, True, "The softmax of the best scores is the distribution itself.")


FORMS: dict[str, MulticlassForm] = {
    form.name: form for form in (OneVsRestForm(), PairwiseForm(), MaxForm(), ConstrainedForm(), SoftmaxForm())
}


def form_for(loss: Loss, name: str | None) -> MulticlassForm:
    """The form of this name. With no name it is the usual one: softmax if it applies, else one_vs_rest."""
    if name is None:
        return FORMS["softmax" if loss.score_is_log_odds else "one_vs_rest"]
    form = FORMS.get(str(name).lower().replace("-", "_"))
    if form is None:
        raise InputError(f"No form is called {str(name)[:40]!r}. Use {', '.join(FORMS)}.")
    if isinstance(form, SoftmaxForm) and not loss.score_is_log_odds:
        raise InputError(f"softmax is a form of the logistic loss alone. For {loss.name}, use one_vs_rest.")
    return form


def _sum_of_others(values: Floats) -> Floats:
    """A product, since taking each from the total would lose the small ones beside a huge one."""
    return values @ (1 - np.eye(values.shape[-1]))
