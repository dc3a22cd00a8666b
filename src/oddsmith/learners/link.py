"""From a model's scores to one probability a class."""

import numpy as np

from oddsmith.arrays import Array, log_softmax, namespace
from oddsmith.losses import Loss


def is_logistic(loss: Loss) -> bool:
    """The logistic loss has a multinomial form; any other trains each class against the rest."""
    return loss.name == "logistic"


def log_probabilities(scores: Array, loss: Loss) -> Array:
    """(rows, classes) from scores of shape (rows,) for two classes, or (rows, classes) for more."""
    xp = namespace(scores)
    if scores.ndim == 1:
        both = xp.stack([-scores, scores], axis=1)
        return -loss.value(both) if is_logistic(loss) else _log(loss.probability(both))
    if is_logistic(loss):
        return log_softmax(scores)
    logs = _log(loss.probability(scores))
    # Where the link gives every class nothing, the best score takes all, as it does in the limit.
    unclaimed = xp.all(xp.isinf(logs), axis=1, keepdims=True)
    best = _log(xp.astype(scores == xp.max(scores, axis=1, keepdims=True), xp.float64))
    return log_softmax(xp.where(unclaimed, best, logs))


def probabilities(scores: Array, loss: Loss) -> Array:
    xp = namespace(scores)
    if scores.ndim == 1:
        return loss.probability(xp.stack([-scores, scores], axis=1))
    return xp.exp(log_probabilities(scores, loss))


def _log(prob: Array) -> Array:
    with np.errstate(divide="ignore"):
        return namespace(prob).log(prob)
