"""What training asks of a loss. It is refused with the theory's reason."""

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
