"""Which two-class problems an estimator solves for three or more classes, and how their scores are joined."""

import warnings
from itertools import combinations
from typing import Literal, TypeAlias, get_args

from oddsmith import theory
from oddsmith.arrays import Array, namespace
from oddsmith.errors import InputError
from oddsmith.losses import BinaryLoss, Loss

FormName: TypeAlias = Literal["auto", "one_vs_rest", "one_vs_one"]


def trains_pairs(form: FormName, loss: BinaryLoss, classes: int) -> bool:
    """Whether each pair of classes gets a problem of its own, which is calibrated for any loss.

    Each class against the rest is calibrated only for a loss with a link, so "auto" uses it only for those.
    """
    if form not in get_args(FormName):
        raise InputError(f"form must be 'auto', 'one_vs_rest' or 'one_vs_one', not {form!r}.")
    if classes == 2:
        return False
    if not isinstance(loss, Loss):
        raise InputError(f"A loss for each class is for two classes, and y has {classes}. Give one loss.")
    if form != "auto" and loss.score_is_log_odds:
        raise InputError(
            "The logistic loss trains all classes together, by softmax. Use form='auto', or wrap the "
            "estimator in scikit-learn's OneVsRestClassifier or OneVsOneClassifier."
        )
    if form == "one_vs_rest" and not loss.has_link:
        analysis = theory.analyze(loss, classes=3, form=form)
        if not analysis.calibrated:
            warnings.warn(
                f"{loss.name} is not calibrated with each class against the rest, so however many rows there "
                f"are it can pick the wrong class. {analysis.reason} form='auto' has no such fault.",
                stacklevel=4,
            )
    return form == "one_vs_one" or (form == "auto" and not loss.has_link)


def class_scores(pair_scores: Array, classes: int) -> Array:
    """Each class's score in its worst pair. Only a class that wins every pair has a positive one."""
    xp = namespace(pair_scores)
    contests: list[list[Array]] = [[] for _ in range(classes)]
    for column, (first, second) in enumerate(combinations(range(classes), 2)):
        contests[first].append(pair_scores[:, column])
        contests[second].append(-pair_scores[:, column])
    return xp.stack([xp.min(xp.stack(own), axis=0) for own in contests], axis=1)
