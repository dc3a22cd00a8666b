"""Between scores, log odds and probabilities."""

from collections.abc import Callable

from oddsmith.errors import InputError
from oddsmith.export.backend import Values, indicator, normalized, sigmoid, softmax, where
from oddsmith.export.operations.lowering import lower
from oddsmith.losses import BinaryLoss, catalogue, families
from oddsmith.scoring import ClipProbabilities, Link, LogOdds, Probabilities
from oddsmith.scoring.link import TIE_BREAK, lowest_score


@lower.register
def _probabilities(operation: Probabilities, log_odds: Values) -> Values:
    return sigmoid(log_odds * [-1, 1]) if log_odds.width == 1 else softmax(log_odds)


@lower.register
def _log_odds(operation: LogOdds, prob: Values) -> Values:
    logs = prob.at_least(operation.floor).log()
    return logs[1] - logs[0] if prob.width == 2 else logs


@lower.register
def _clip(operation: ClipProbabilities, prob: Values) -> Values:
    return prob.clip(operation.floor, 1 - operation.floor)


@lower.register
def _link(operation: Link, scores: Values) -> Values:
    loss = operation.loss
    if loss.score_is_log_odds:
        return lower(Probabilities(), scores)
    if scores.width == 1:
        return _link_of(loss)(scores * [-1, 1])
    best = scores.max()
    prob = _link_of(loss)(scores + (lowest_score(loss) - best).at_least(0))
    return normalized(prob * (indicator(scores.equals(best)) * TIE_BREAK + 1))


def _link_of(loss: BinaryLoss) -> Callable[[Values], Values]:
    match loss:
        case catalogue.SquaredLoss() | catalogue.SquaredHingeLoss() | catalogue.ModifiedHuberLoss():
            return lambda score: (score.clip(-1, 1) + 1) / 2
        case catalogue.ExponentialLoss() | catalogue.SavageLoss():
            return lambda score: sigmoid(score * 2)
        case catalogue.SmoothedHingeLoss():
            return lambda score: where(score > 0, 1, (score + 1).at_least(0)) / (2 - abs(score).at_most(1))
        case families.GeneralizedCrossEntropyLoss():
            return lambda score: sigmoid(score * (1 - loss.parameters[0]))
        case families.LabelSmoothingLoss():
            (share,) = loss.parameters
            return lambda score: ((sigmoid(score) - share / 2) / (1 - share)).clip(0, 1)
    raise InputError(
        f"The loss {loss.name} turns a score into a probability by a numerical search, which an export "
        "cannot repeat. Fit with the logistic loss, or another that has a name and no parameters."
    )
