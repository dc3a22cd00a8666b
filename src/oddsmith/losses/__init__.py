"""Margin losses. Theory, solvers and links all read the one definition given here."""

from collections.abc import Callable
from difflib import get_close_matches
from typing import Any, TypeAlias

from oddsmith.errors import InputError
from oddsmith.losses.base import Loss
from oddsmith.losses.catalogue import CATALOGUE
from oddsmith.losses.formula import from_formula
from oddsmith.losses.function import from_function

__all__ = ["CATALOGUE", "Loss", "LossLike", "from_function", "get"]

LossLike: TypeAlias = str | Loss | Callable[[Any], Any]


def get(loss: LossLike) -> Loss:
    """The loss with this name, this formula in `u` (the label, +-1, times the score), or these values."""
    if isinstance(loss, Loss):
        return loss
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
    if not text or (text.isidentifier() and text not in ("u", "e")):
        choices = get_close_matches(name[:40], CATALOGUE) or CATALOGUE
        raise InputError(f"No loss is called {text[:40]!r}. Use {', '.join(choices)}, or a formula in u.")
    return from_formula(text)
