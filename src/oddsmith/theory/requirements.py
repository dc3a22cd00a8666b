"""What training asks of a loss. Each check refuses with the theory's reason."""

from oddsmith import losses
from oddsmith.errors import InputError
from oddsmith.losses import BinaryLoss, Loss, LossLike, LossPair
from oddsmith.theory.per_class import PerClassAnalysis
from oddsmith.theory.verdict import judge, observed_verdict


def require_calibrated(loss: LossLike | BinaryLoss) -> None:
    """Raise InputError, with the reason, unless the loss is classification-calibrated.

    Parameters
    ----------
    loss : anything that `losses.get` takes, or a loss for each class.

    Examples
    --------
    >>> require_calibrated("hinge")
    """
    loss = losses.get_binary(loss)
    if isinstance(loss, Loss) and observed_verdict(loss).calibrated:
        return  # a proof is slow to load, and only a refusal needs its reason
    verdict = PerClassAnalysis(loss) if isinstance(loss, LossPair) else judge(losses.get(loss))
    if not verdict.calibrated:
        raise InputError(
            f"The loss {loss.name} is not classification-calibrated, so training with it can give the wrong "
            f"decision. {verdict.reason} Use a calibrated loss, such as logistic or hinge."
        )


def require_link(loss: LossLike) -> None:
    """Raise InputError, with the reason, unless the loss's best score determines the probability.

    No recalibration makes up for a missing link, since rows of different risk are given one score. A
    calibrated loss with a link is also calibrated for any number of classes, each against the rest.

    Parameters
    ----------
    loss : a catalogue name, a formula in the margin `u`, or a function.

    Examples
    --------
    >>> require_link("squared_hinge")
    """
    loss = losses.get(loss)
    require_calibrated(loss)
    if not loss.has_link:
        raise InputError(
            f"The loss {loss.name} gives rows of different risk the same best score, so its scores determine "
            "neither probabilities nor the cheapest decisions, even once recalibrated. "
            "Use a loss with a link, such as logistic or squared_hinge."
        )
