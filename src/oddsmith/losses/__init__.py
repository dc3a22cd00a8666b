"""Margin losses. Theory, solvers, links and other frameworks all read the one definition given here."""

from collections.abc import Callable
from difflib import get_close_matches
from typing import Any, TypeAlias

from oddsmith.errors import InputError
from oddsmith.losses.base import BinaryLoss, Loss
from oddsmith.losses.catalogue import CATALOGUE, catalogue_equivalent
from oddsmith.losses.families import FAMILIES, family_member
from oddsmith.losses.formula import from_formula
from oddsmith.losses.function import from_function
from oddsmith.losses.pair import LossPair

__all__ = [
    "CATALOGUE",
    "FAMILIES",
    "BinaryLoss",
    "Loss",
    "LossLike",
    "LossPair",
    "from_function",
    "get",
    "per_class",
]

LossLike: TypeAlias = str | Loss | Callable[[Any], Any]


def get(loss: LossLike | BinaryLoss) -> Loss:
    """The loss with this name, this formula or these values.

    Parameters
    ----------
    loss : a name in `CATALOGUE`; a member of one of the `FAMILIES`, such as "focal(2)"; a formula in the
        margin `u`, which is the label, +-1, times the score; or a function of the margin.

    Returns
    -------
    The loss. A formula that equals a loss in `CATALOGUE` gives that loss.

    Examples
    --------
    >>> get("softplus(-u)"), get("focal(2)").has_link, float(get("max(0, 2 - u)").value(0.5))
    (logistic, True, 1.5)
    """
    if isinstance(loss, Loss):
        return loss
    if isinstance(loss, BinaryLoss):
        raise InputError(
            "A loss for each class cannot be used here. It trains LinearClassifier, KernelClassifier, "
            "a network or a booster, and theory.analyze takes it as two losses."
        )
    if not isinstance(loss, str):
        return from_function(loss)
    text = " ".join(loss.split())
    name = text.lower().replace("-", "_").replace(" ", "_")
    if name in CATALOGUE:
        return CATALOGUE[name]
    if text.startswith("<function "):
        raise InputError(
            "A loss given as a Python function cannot be saved or loaded. Write it as a formula in u."
        )
    if member := family_member(text):
        return catalogue_equivalent(member)
    if not text or (text.isidentifier() and text not in ("u", "e", "pi")):
        known = [*CATALOGUE, *FAMILIES]
        choices = get_close_matches(name[:40], known) or known
        raise InputError(f"No loss is called {text[:40]!r}. Use {', '.join(choices)}, or a formula in u.")
    return catalogue_equivalent(from_formula(text))


def get_binary(loss: LossLike | BinaryLoss) -> BinaryLoss:
    """As `get`, for a caller that also takes a loss for each class."""
    return loss if isinstance(loss, BinaryLoss) else get(loss)


def per_class(positive: LossLike, negative: LossLike) -> LossPair:
    """A loss for each class.

    Parameters
    ----------
    positive, negative : anything that `get` takes. Each is a loss of its own class's margin.

    Returns
    -------
    The pair, which has `probability`, `torch`, `lightgbm` and `xgboost` as a single loss does. It is also
    a `loss` for `LinearClassifier` and `KernelClassifier`.

    Examples
    --------
    >>> float(per_class("logistic", "3*softplus(-u)").probability(0.0))
    0.75
    """
    return LossPair(get(positive), get(negative))
