"""From a model's scores to one probability a class."""

import numpy as np

from oddsmith.arrays import Array, log_softmax, namespace
from oddsmith.losses import BinaryLoss

TIE_BREAK = 1e-12


def log_probabilities(scores: Array, loss: BinaryLoss) -> Array:
    """(rows, classes) from scores of shape (rows,) for two classes, or (rows, classes) for more."""
    xp = namespace(scores)
    if scores.ndim == 1:
        if loss.score_is_log_odds:
            return -loss.by_class[0].value(xp.stack([-scores, scores], axis=1))
        return _log(loss.probabilities(scores))
    if loss.score_is_log_odds:
        return log_softmax(scores)
    # Far enough down, a link gives every class nothing. Their ratios are then those a little higher up.
    best = xp.max(scores, axis=1, keepdims=True)
    logs = _log(loss.probability(scores + xp.clip(lowest_score(loss) - best, 0.0, None)))
    # Far enough up it gives several classes certainty, and the best score must still come first.
    return log_softmax(logs + TIE_BREAK * xp.astype(scores == best, xp.float64))


def lowest_score(loss: BinaryLoss) -> float:
    """About the lowest to which the link still gives some probability."""
    depths = -np.geomspace(1e-3, 1e3, 400)
    return float(depths[loss.probability(depths) > 1e-100].min(initial=0.0))


def probabilities(scores: Array, loss: BinaryLoss) -> Array:
    xp = namespace(scores)
    if scores.ndim == 1:
        return loss.probabilities(scores)
    return xp.exp(log_probabilities(scores, loss))


def _log(prob: Array) -> Array:
    with np.errstate(divide="ignore"):
        return namespace(prob).log(prob)
