"""For any margin loss: is it calibrated, and what regret does an excess risk guarantee?"""

from functools import lru_cache
from numbers import Integral
from typing import overload

from oddsmith import losses
from oddsmith.errors import InputError
from oddsmith.losses import Loss, LossLike
from oddsmith.theory import logistic
from oddsmith.theory.analysis import Analysis
from oddsmith.theory.forms import FORMS, MulticlassForm, form_for
from oddsmith.theory.minimizers import Minimizers
from oddsmith.theory.multiclass import MulticlassAnalysis, SoftmaxAnalysis
from oddsmith.theory.per_class import PerClassAnalysis
from oddsmith.theory.requirements import require_calibrated

__all__ = [
    "FORMS",
    "Analysis",
    "Minimizers",
    "MulticlassAnalysis",
    "PerClassAnalysis",
    "analyze",
    "logistic",
    "require_calibrated",
]


@overload
def analyze(loss: LossLike) -> Analysis: ...
@overload
def analyze(loss: LossLike, *, negative: LossLike) -> PerClassAnalysis: ...
@overload
def analyze(loss: LossLike, *, classes: int, form: str | None = None) -> MulticlassAnalysis: ...
def analyze(
    loss: LossLike, *, negative: LossLike | None = None, classes: int = 2, form: str | None = None
) -> Analysis | PerClassAnalysis | MulticlassAnalysis:
    """The theory of a loss.

    Parameters
    ----------
    loss : a catalogue name, a formula in the margin `u`, or a function.
    negative : another loss for the margins of negative rows. `loss` is then that of positive rows.
    classes : how many there are.
    form : for three or more classes, how a score for each becomes a loss: "one_vs_rest", "pairwise", "max",
        "constrained" or "softmax". The default is softmax for the logistic loss, and otherwise one_vs_rest.

    Returns
    -------
    An `Analysis`; with `negative`, a `PerClassAnalysis`; with more classes, a `MulticlassAnalysis`.

    Examples
    --------
    >>> analyze("hinge").calibrated, analyze("hinge", classes=3).witness
    (True, (0.4, 0.35, 0.25))
    >>> analyze("hinge", negative="3*max(0, 1 - u)").threshold
    0.75
    """
    if not isinstance(classes, Integral) or classes < 2:
        raise InputError(f"classes must be a whole number, 2 or more, not {classes!r}.")
    loss = losses.get(loss)
    if classes > 2:
        if negative is not None:
            raise InputError("A loss for each class is for two classes. Leave out negative or classes.")
        return _multiclass(loss, int(classes), form_for(loss, form))
    if form is not None:
        raise InputError("A form is for three or more classes. Give classes (--classes) as well.")
    return _two_classes(loss, None if negative is None else losses.get(negative))


@lru_cache(maxsize=64)
def _two_classes(loss: Loss, negative: Loss | None) -> Analysis | PerClassAnalysis:
    return Analysis(loss) if negative is None else PerClassAnalysis(losses.per_class(loss, negative))


@lru_cache(maxsize=64)
def _multiclass(loss: Loss, classes: int, form: MulticlassForm) -> MulticlassAnalysis:
    return (SoftmaxAnalysis if form is FORMS["softmax"] else MulticlassAnalysis)(loss, classes, form)
