"""Whether minimising a loss leads to the right decision, and why."""

from oddsmith import losses
from oddsmith.errors import InputError


def require_calibrated(loss: str | losses.Loss) -> None:
    """Raise InputError, with the reason, unless the loss is classification-calibrated."""
    loss = losses.get(loss)
    if loss.convex and (0 in loss.kinks or loss.slope(0.0) >= 0):
        raise InputError(
            f"The loss {loss.name} is not classification-calibrated: it has no negative slope at 0."
        )
