"""From a model's scores to one probability a class."""

import numpy as np

from oddsmith.arrays import Array, log_softmax, namespace
from oddsmith.losses import Loss


def log_probabilities(scores: Array, loss: Loss) -> Array:
    """(rows, classes) from scores of shape (rows,) for two classes, or (rows, classes) for more."""
    xp = namespace(scores)
    if scores.ndim == 1:
        both = xp.stack([-scores, scores], axis=1)
        return -loss.value(both) if loss.score_is_log_odds else _log(loss.probability(both))
    if loss.score_is_log_odds:
        return log_softmax(scores)
    # Far enough down, a link gives every class nothing. Their ratios are then those a little higher up.
    best = xp.max(scores, axis=1, keepdims=True)
    depths = -np.geomspace(1e-3, 1e3, 400)
    lowest = float(depths[loss.probability(depths) > 1e-100].min(initial=0.0))
    logs = _log(loss.probability(scores + xp.clip(lowest - best, 0.0, None)))
    # Far enough up it gives several classes certainty, and the best score must still come first.
    return log_softmax(logs + 1e-12 * xp.astype(scores == best, xp.float64))


def probabilities(scores: Array, loss: Loss) -> Array:
    xp = namespace(scores)
    if scores.ndim == 1:
        return loss.probability(xp.stack([-scores, scores], axis=1))
    return xp.exp(log_probabilities(scores, loss))


def _log(prob: Array) -> Array:
    with np.errstate(divide="ignore"):
        return namespace(prob).log(prob)
