"""A loss for each class: the threshold at which it is calibrated, and its regret bound (Scott, 2012)."""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.errors import InputError
from oddsmith.losses import LossPair
from oddsmith.losses.grid import boundary, simplest
from oddsmith.theory import bounds
from oddsmith.theory.checks import cost_threshold, eta_and_score, plain, within
from oddsmith.theory.risk import LeastRisk, difference, mix, require_lower_bound
from oddsmith.theory.verdict import NO_PROOF, LossVerdict, shape_of

# Near a smooth threshold the two signs' risks agree to rounding over a sliver of eta. A wider tie is real.
WIDEST_TIE = 1e-3


class PerClassAnalysis:
    """Made by `analyze(loss, negative=other)`. Methods take numbers or arrays, as those of `Analysis` do.

    Parameters
    ----------
    loss : LossPair

    Examples
    --------
    >>> from oddsmith.theory import analyze
    >>> analyze("logistic", negative="3*softplus(-u)").threshold
    0.75
    """

    def __init__(self, loss: LossPair) -> None:
        self.loss = loss

    def __repr__(self) -> str:
        where = f"calibrated at {self.threshold:.5g}" if self.calibrated else "calibrated at no threshold"
        return f"{self.loss.name} is {where}. {self.reason}"

    @property
    def threshold(self) -> float | None:
        """The eta at which the best score changes sign, or None if there is no single one."""
        return self._finding[0]

    @property
    def calibrated(self) -> bool:
        """Whether the best score is positive for every eta above `threshold`, and negative below it."""
        return self._finding[1].calibrated

    @property
    def proved(self) -> bool:
        """Whether the verdict has a symbolic argument. If not, it is numerical evidence."""
        return self._finding[1].proved

    @property
    def reason(self) -> str:
        return self._finding[1].reason

    @property
    def witness(self) -> float | None:
        """For a pair that fails, an eta at which the best score does not take the sign that it should."""
        return self._finding[1].witness

    def conditional_risk(self, eta: Any, t: Any) -> Any:
        """C(eta, t) = eta * positive(t) + (1 - eta) * negative(-t)."""
        eta, t = eta_and_score(eta, t)
        return plain(mix(eta, self.loss.positive.value(t), self.loss.negative.value(-t)))

    def best_risk(self, eta: Any) -> Any:
        """The infimum of the conditional risk over all scores."""
        return plain(np.minimum(*self._risks_by_sign(within("eta", eta, 0, 1))))

    def excess(self, eta: Any, t: Any) -> Any:
        """What the score costs over the best score. Its mean over rows is the excess risk."""
        return plain(np.maximum(self.conditional_risk(eta, t) - self.best_risk(eta), 0.0))

    def gap(self, eta: Any) -> Any:
        """The least that a score on the wrong side of 0 costs, where `threshold` says which side is right."""
        eta = within("eta", eta, 0, 1)
        return plain(
            np.maximum(self._lead_of_positive(eta) * np.sign(eta - (self.threshold or 0.5)), 0.0) + 0.0
        )

    def probability(self, t: Any) -> Any:
        """The eta for which `t` is the best score. It refuses a pair that has no link."""
        return plain(self.loss.probability(within("t", t)))

    def link(self, eta: Any) -> Any:
        """The best score for `eta`, and the inverse of `probability`."""
        eta, reach = within("eta", eta, 0, 1), self.loss.positive.margins[-1]
        return plain(boundary(lambda t: self.loss.probability(t) < eta, np.full_like(eta, -reach), reach)[1])

    def regret_bound(
        self, excess: Any, *, cost_miss: float | None = None, cost_false_alarm: float | None = None
    ) -> Any:
        """The most that decisions can cost over the best possible ones, per row in the units of the costs.

        Parameters
        ----------
        excess : the mean loss less the least that any function of the features could reach.
        cost_miss, cost_false_alarm : with neither, a row is flagged when its score reaches 0, and the costs
            are those for which that is right: 2 (1 - threshold) and 2 threshold, so 1 each at one half.
            Costs in any other ratio need a link, and a row is then flagged by its probability.

        Returns
        -------
        A number, or an array in the shape of `excess`.

        Examples
        --------
        >>> from oddsmith import theory
        >>> weighted = theory.analyze("9*max(0, 1 - u)", negative="hinge")
        >>> round(weighted.threshold, 6), round(weighted.regret_bound(0.01, cost_miss=9), 6)
        (0.1, 0.01)
        """
        require_lower_bound(self.loss)
        excess = within("excess", excess, 0)
        threshold, total = cost_threshold(*self.costs(cost_miss, cost_false_alarm))
        cut = self._cut(threshold) if abs(threshold - (self.threshold or threshold)) > 1e-9 else 0.0
        stake = _transform(self, threshold, cut).inverse(excess)
        return plain(total / 2 * np.where((excess == 0) & self.calibrated, 0.0, stake))

    def costs(
        self, cost_miss: float | None = None, cost_false_alarm: float | None = None
    ) -> tuple[float, float]:
        """The costs of a miss and a false alarm that `regret_bound` uses. If one is given, the other is 1."""
        if cost_miss is None and cost_false_alarm is None:
            threshold = self.threshold or 0.5
            return 2 * (1 - threshold), 2 * threshold
        return 1.0 if cost_miss is None else cost_miss, 1.0 if cost_false_alarm is None else cost_false_alarm

    def _cut(self, threshold: float) -> float:
        if not self.loss.has_link:
            raise InputError(
                f"These losses decide at a risk of {self.threshold:.6g} and give no probabilities, but the "
                f"costs decide at {threshold:.6g}. Give no costs, or scale one of the losses."
            )
        return self.link(threshold)

    @cached_property
    def _by_sign(self) -> tuple[LeastRisk, LeastRisk]:
        return LeastRisk(self.loss, high=0.0), LeastRisk(self.loss, low=0.0)

    def _risks_by_sign(self, eta: Floats) -> tuple[Floats, Floats]:
        not_positive, not_negative = self._by_sign
        return not_positive(eta), not_negative(eta)

    def _lead_of_positive(self, eta: Floats) -> Floats:
        """How much less the best positive score costs than the best negative one."""
        not_positive, not_negative = self._risks_by_sign(eta)
        return difference(self.loss, not_positive, not_negative) - difference(
            self.loss, not_negative, not_positive
        )

    @cached_property
    def _finding(self) -> tuple[float | None, LossVerdict]:
        shapes = [shape_of(loss) for loss in self.loss.by_class]
        if not all(shape.convex for shape in shapes):
            return self._search()
        proved = all(shape.proved for shape in shapes)
        caveat = "" if proved else f" {NO_PROOF}"
        (left, right), (other_left, other_right) = (shape.slopes for shape in shapes)
        if left == right < 0 and other_left == other_right < 0:
            reason = (
                f"Both are convex and differentiable at 0, with slopes {float(left):.4g} and "
                f"{float(other_left):.4g} there, so the risk falls towards the side that they favour.{caveat}"
            )
            return float(other_left) / (float(left) + float(other_left)), LossVerdict(True, proved, reason)
        kinked = left != right or other_left != other_right
        fault = "has a kink at 0, where the best score sticks" if kinked else "does not fall at 0"
        reason = f"Both are convex, but one {fault}.{caveat}"
        return None, LossVerdict(False, proved, reason, self._search()[1].witness)

    def _search(self) -> tuple[float | None, LossVerdict]:
        """Without convexity the slopes at 0 say nothing, so compare the best risks of the two signs."""
        eta = np.linspace(0, 1, 401)
        signs = np.sign(self._lead_of_positive(eta))
        below = int(np.logical_and.accumulate(signs < 0).sum())
        above = len(eta) - int(np.logical_and.accumulate(signs[::-1] > 0).sum())
        low, high = eta[min(below, len(eta) - 1)], eta[max(above - 1, 0)]
        if below and above < len(eta):
            sides = np.array([-1, 1])
            low, high = boundary(
                lambda at: sides * self._lead_of_positive(at) > 0,
                eta[[below - 1, above]],
                np.array([low, high]),
            )[1]
            if high - low <= WIDEST_TIE:
                threshold = simplest(float(low + high) / 2, abs(high - low) / 8 + 1e-13)
                reason = f"The best score changed sign once over {len(eta)} values of eta. {NO_PROOF}"
                return threshold, LossVerdict(True, False, reason)
        reason = f"For eta from {low:.4g} to {high:.4g} the best score's sign does not follow eta. {NO_PROOF}"
        return None, LossVerdict(False, False, reason, float(low + 3 * high) / 4)


@lru_cache(maxsize=64)
def _transform(analysis: PerClassAnalysis, threshold: float, cut: float) -> bounds.PsiTransform:
    return bounds.thresholded(analysis.loss, LeastRisk(analysis.loss), threshold, cut)
