"""Margin losses. Theory, solvers and links all read the one definition given here."""

from oddsmith.errors import InputError
from oddsmith.losses.base import Loss
from oddsmith.losses.catalogue import CATALOGUE

__all__ = ["CATALOGUE", "Loss", "get"]


def get(loss: str | Loss) -> Loss:
    """The catalogue's loss of that name."""
    if isinstance(loss, Loss):
        return loss
    if loss not in CATALOGUE:
        raise InputError(f"No loss is called {loss!r}. Choose from {', '.join(CATALOGUE)}.")
    return CATALOGUE[loss]
