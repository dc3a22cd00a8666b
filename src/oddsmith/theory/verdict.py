"""Whether minimising a loss leads to the right decision, and why.

A loss is classification-calibrated if, whenever eta is not 1/2, every score of the wrong sign (0
included) is worse than the best score by a fixed gap: Bartlett, Jordan and McAuliffe, "Convexity,
classification, and risk bounds" (2006).
"""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from oddsmith.losses import Loss
from oddsmith.losses.formula import FormulaLoss
from oddsmith.losses.grid import simplest
from oddsmith.theory.risk import risks_of
from oddsmith.theory.shape import LossShape, Number, is_declared, observed_shape

NO_PROOF = "This is numerical evidence: no proof was found."


@dataclass(frozen=True)
class LossVerdict:
    calibrated: bool
    proved: bool  # by a symbolic argument; a search on a grid is only evidence
    reason: str
    witness: float | None = None  # an eta at which a score of the wrong sign is as good as any


@lru_cache(maxsize=64)
def shape_of(loss: Loss) -> LossShape:
    """The proved shape if there is one, and otherwise what a grid shows."""
    if isinstance(loss, FormulaLoss) and not is_declared(loss):
        from oddsmith.theory.proof import proved_shape  # SymPy takes longer to import than all the rest

        return proved_shape(loss) or observed_shape(loss)
    return observed_shape(loss)


@lru_cache(maxsize=64)
def judge(loss: Loss) -> LossVerdict:
    verdict = _argue(shape_of(loss)) or observed_verdict(loss)
    return verdict if verdict.proved else replace(verdict, reason=f"{verdict.reason} {NO_PROOF}")


@lru_cache(maxsize=64)
def observed_verdict(loss: Loss) -> LossVerdict:
    shape = observed_shape(loss)
    return _argue(shape) or _search(loss, shape)


def _argue(shape: LossShape) -> LossVerdict | None:
    """The verdict of the first theorem whose hypotheses the shape meets."""
    left, right = shape.slopes
    if shape.never_rewards:
        reason = "A margin u > 0 never costs less than -u, so the wrong sign is always as good as the right."
        return LossVerdict(False, shape.proved, reason, 0.75)
    if shape.convex:
        return _derivative_test(right, shape.proved) if left == right else _kink_at_zero(shape)
    return _decreasing_loss(shape) if shape.decreasing else None


def _derivative_test(slope: Number, proved: bool) -> LossVerdict:
    """The risk is convex in the score, and its slope at 0 is (2 eta - 1) times the loss's."""
    facts = f"It is convex and differentiable at 0, with slope {float(slope) + 0.0:.4g} there"
    if slope < 0:
        return LossVerdict(True, proved, f"{facts}, so the risk always falls towards the likelier class.")
    outcome = "a score of 0 is always best" if slope == 0 else "the risk falls towards the less likely class"
    return LossVerdict(False, proved, f"{facts}, so {outcome}.", 0.75)


def _stuck_at_zero(left: Number, right: Number) -> float:
    """With these one-sided slopes, 0 is a local minimum of the risk while |2 eta - 1| is at most this."""
    return float((left - right) / (left + right)) if right < 0 else 1.0  # type: ignore[operator]


def _kink_at_zero(shape: LossShape) -> LossVerdict:
    reach = _stuck_at_zero(*shape.slopes)
    digits = max(4, 2 - int(np.log10(reach)))
    etas = (
        f"eta from {(1 - reach) / 2:.{digits}g} to {(1 + reach) / 2:.{digits}g}" if reach < 1 else "every eta"
    )
    slopes = " and ".join(f"{float(slope) + 0.0:.{digits}g}" for slope in shape.slopes)
    reason = f"It is convex with a kink at 0 (slopes {slopes}), so for {etas} the right sign cannot beat 0."
    return LossVerdict(False, shape.proved, reason, simplest(0.5 + reach / 4, reach / 8))


def _decreasing_loss(shape: LossShape) -> LossVerdict | None:
    """Flipping a wrong score t gains |2 eta - 1| * (loss(-|t|) - loss(|t|)), which only grows with |t|.

    That leaves the scores next to 0, which lose to a small score of the right sign if the loss drops
    there, or falls at least as steeply after 0 as before it.
    """
    (before, after), (left, right) = shape.values, shape.slopes
    if before == after and right < 0 and right <= left:
        how = "falls just after 0 at least as steeply as just before"
    elif before > after and before - shape.at_zero <= shape.at_zero - after:  # type: ignore[operator]
        how = "drops at 0, where it is no less than the middle of the drop"
    else:
        return None
    reason = (
        f"It is not convex, but it never rises and it {how}, so the right sign always beats the wrong one."
    )
    return LossVerdict(True, shape.proved, reason)


def _search(loss: Loss, shape: LossShape) -> LossVerdict:
    """Compare the best risks of the two signs directly."""
    left, right = shape.slopes
    z = np.union1d(np.geomspace(1e-3, 0.01, 10), np.arange(1, 201) / 200)
    if left < right < 0:
        z = np.append(z, _stuck_at_zero(left, right) / 2)
    failing = z[risks_of(loss).gap(z) == 0]
    if not len(failing):
        reason = (
            f"It is not convex, and the right sign beat the wrong one at all {len(z)} values of eta searched."
        )
        return LossVerdict(True, False, reason)
    witness = float(1 + failing[len(failing) // 2]) / 2
    reason = (
        f"It is not convex, and at eta = {witness:.7g} no score of the right sign beats the best wrong one."
    )
    return LossVerdict(False, False, reason, witness)
