"""Everything that the theory says about one loss for two classes."""

from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any, Literal

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.errors import InputError
from oddsmith.losses import Loss
from oddsmith.losses.grid import boundary
from oddsmith.theory import bounds
from oddsmith.theory.checks import cost_threshold, eta_and_score, plain, positive, within
from oddsmith.theory.conjugate import conjugate
from oddsmith.theory.minimizers import Minimizers, find_minimizers
from oddsmith.theory.risk import mix, require_lower_bound, risk_slope, risks_of
from oddsmith.theory.verdict import judge

Route = Literal["threshold", "weighted"]


class Analysis:
    """The theory of one loss for two classes, as `analyze` gives it.

    `eta` is P(y = +1) for a row and `t` is its score. Methods take numbers or arrays, and broadcast.

    Parameters
    ----------
    loss : Loss

    Examples
    --------
    >>> from oddsmith.theory import analyze
    >>> analyze("hinge").best_risk(0.75)
    0.5
    """

    def __init__(self, loss: Loss) -> None:
        self.loss = loss
        self._risks = risks_of(loss)

    def __repr__(self) -> str:
        return f"{self.loss.name} is {'' if self.calibrated else 'not '}calibrated. {self.reason}"

    def __reduce__(self) -> tuple:
        return Analysis, (self.loss,)

    @property
    def calibrated(self) -> bool:
        """Whether minimising the loss always leads to the likelier class."""
        return judge(self.loss).calibrated

    @property
    def proved(self) -> bool:
        """Whether the verdict has a symbolic argument. If not, it is numerical evidence."""
        return judge(self.loss).proved

    @property
    def reason(self) -> str:
        return judge(self.loss).reason

    @property
    def witness(self) -> float | None:
        """For a loss that fails, an eta at which a score of the wrong sign, or 0, is optimal."""
        return judge(self.loss).witness

    @property
    def threshold(self) -> float | None:
        """The eta at which the best score changes sign: one half, unless the loss is not calibrated."""
        return 0.5 if self.calibrated else None

    @property
    def slope_at_zero(self) -> float | None:
        """None if the loss is not differentiable at 0."""
        if 0 in self.loss.kinks + self.loss.jumps:
            return None
        return float(self.loss.limits_at_zero()[1][0]) + 0.0

    def conditional_risk(self, eta: Any, t: Any) -> Any:
        """C(eta, t) = eta * loss(t) + (1 - eta) * loss(-t)."""
        eta, t = eta_and_score(eta, t)
        return plain(mix(eta, self.loss.value(t), self.loss.value(-t)))

    def conditional_risk_slope(self, eta: Any, t: Any) -> Any:
        return plain(risk_slope(self.loss, *eta_and_score(eta, t)))

    def best_risk(self, eta: Any) -> Any:
        """H(eta), the infimum of the conditional risk over all scores."""
        return plain(self._risks.best(within("eta", eta, 0, 1)))

    def wrong_sign_risk(self, eta: Any) -> Any:
        """The infimum over the scores of the wrong sign, among which 0 counts for both classes."""
        return plain(self._risks.wrong_sign(within("eta", eta, 0, 1)))

    def gap(self, eta: Any) -> Any:
        """The least that a score of the wrong sign costs over the best score."""
        return plain(self._risks.gap(np.abs(2 * within("eta", eta, 0, 1) - 1)))

    def excess(self, eta: Any, t: Any) -> Any:
        """What the score costs over the best score. Its mean over rows is the excess risk."""
        require_lower_bound(self.loss)
        return plain(np.maximum(self.conditional_risk(eta, t) - self.best_risk(eta), 0.0))

    def minimizers(self, eta: float) -> Minimizers:
        """The best scores, as a list of closed intervals (low, high), which is empty if none is best."""
        if np.ndim(eta):
            raise InputError("minimizers takes one eta at a time, since each gives a set of scores.")
        return find_minimizers(self.loss, float(within("eta", eta, 0, 1)))

    def probability(self, t: Any) -> Any:
        """The eta for which `t` is the best score. It refuses a loss that has no link."""
        return plain(self.loss.probability(within("t", t)))

    def link(self, eta: Any) -> Any:
        """The best score for `eta`, and the inverse of `probability`."""
        eta = within("eta", eta, 0, 1)
        rarer, scores = np.minimum(eta, 1 - eta), self.loss.margins[self.loss.margins <= 0]
        rising = np.maximum.accumulate(self.loss.probability(scores))
        above = np.searchsorted(rising, rarer, side="right").clip(1, len(scores) - 1)
        found = boundary(lambda t: self.loss.probability(t) <= rarer, scores[above - 1], scores[above])[0]
        if (rarer == 0).any():
            found = np.where(
                rarer == 0, max((high for _, high in self.minimizers(0)), default=-np.inf), found
            )
        return plain(np.where(eta == 0.5, 0.0, np.where(eta > 0.5, -found, found)))

    def conjugate(self, v: Any) -> Any:
        """The supremum over u of u * v - loss(u), for a convex loss."""
        return plain(conjugate(self.loss, within("v", v, -1e100, 1e100)))

    def calibration_function(self, theta: Any) -> Any:
        """The least gap over all eta with |2 eta - 1| >= theta."""
        theta = within("theta", theta, 0, 1)
        return plain(self._least_gap_beyond(theta))

    def psi(self, theta: Any) -> Any:
        """The least excess risk at which the error rate can be `theta` above the best possible."""
        return plain(self._equal_costs.psi(within("theta", theta, 0, 1)))

    def psi_inverse(self, excess: Any) -> Any:
        """The largest theta in [0, 1] with psi(theta) <= excess."""
        return self.regret_bound(excess)

    def least_excess(
        self, regret: Any, *, cost_miss: float = 1, cost_false_alarm: float = 1, route: Route = "threshold"
    ) -> Any:
        """psi for any costs: the least excess risk at which a regret, per row in cost units, is possible."""
        transform, regret_unit, excess_unit = self._transform(cost_miss, cost_false_alarm, route)
        stake = within("regret", regret, 0, transform.largest * regret_unit) / regret_unit
        return plain(excess_unit * transform.psi(np.minimum(stake, transform.largest)))

    def regret_bound(
        self,
        excess: Any,
        *,
        cost_miss: float = 1,
        cost_false_alarm: float = 1,
        route: Route = "threshold",
        massart: float | None = None,
        tsybakov: tuple[float, float] | None = None,
    ) -> Any:
        """The most that decisions can cost over the best possible ones, per row in the units of the costs.

        `excess` is the mean loss less the least that any function of the features could reach.

        On the "threshold" route the loss is unweighted, and a row is flagged when its probability reaches
        c = cost_false_alarm / (cost_false_alarm + cost_miss). On the "weighted" route the loss of a positive
        is multiplied by `cost_miss` and that of a negative by `cost_false_alarm`, in training and in
        `excess`, and a row is flagged when its score reaches 0.

        Noise conditions are your assertions about z = 2 |eta - c|. `massart=h` says that z >= h for every
        row, and `tsybakov=(A, beta)` that P(0 < z <= s) <= A * s**beta for every s > 0.
        """
        transform, regret_unit, excess_unit = self._transform(cost_miss, cost_false_alarm, route)
        excess = within("excess", excess, 0) / excess_unit
        stake = transform.inverse(excess)
        if (excess == 0).any() and self.calibrated:  # exactly 0, where rounding in psi would leave a trace
            stake = np.where(excess == 0, 0.0, stake)
        if massart is not None:
            least_stake = float(within("massart", positive("massart", massart), 0, transform.largest))
            stake = np.minimum(stake, transform.under_massart(excess, least_stake))
        if tsybakov is not None:
            if np.shape(tsybakov) != (2,):
                raise InputError("tsybakov must be a pair (A, beta).")
            scale, exponent = positive("A", tsybakov[0]), float(within("beta", tsybakov[1], 0, 1e6))
            stake = np.minimum(stake, transform.under_tsybakov(excess, scale, exponent))
        return plain(regret_unit * stake)

    def comparator_bound(self, excess: Any, *, approximation: Any, **options: Any) -> Any:
        """`regret_bound` from the excess over a comparator, such as the best linear model.

        `approximation` is the comparator's own excess risk. Without it nothing can be said.
        """
        total = within("excess", excess) + within("approximation", approximation, 0)
        return self.regret_bound(within("excess + approximation", total, 0), **options)

    @cached_property
    def _equal_costs(self) -> bounds.PsiTransform:
        require_lower_bound(self.loss)
        return bounds.equal_costs(self._risks)

    @cached_property
    def _least_gap_beyond(self) -> Callable[[Floats], Floats]:
        return bounds.least_gap_beyond(self._risks)

    def _transform(
        self, cost_miss: float, cost_false_alarm: float, route: Route
    ) -> tuple[bounds.PsiTransform, float, float]:
        """The guarantee for these costs, and what a unit of its stake and of its excess are worth."""
        require_lower_bound(self.loss)
        threshold, total = cost_threshold(cost_miss, cost_false_alarm)
        if route == "weighted":
            return bounds.weighted(self._equal_costs, threshold), total / 2, total
        if route != "threshold":
            raise InputError(f"route must be 'threshold' or 'weighted', not {route!r}.")
        return self._equal_costs if threshold == 0.5 else _thresholded(self, threshold), total / 2, 1.0


@lru_cache(maxsize=256)
def _thresholded(analysis: Analysis, threshold: float) -> bounds.PsiTransform:
    if not analysis.loss.has_link:
        raise InputError(
            f"Scores trained with {analysis.loss.name} do not determine probabilities, so no threshold "
            "guarantees anything for unequal costs. Weight the classes by the costs, with route='weighted'."
        )
    loss, risks = analysis.loss, risks_of(analysis.loss)
    single_dip = bool(risks.closed_form or loss.convex)
    return bounds.thresholded(loss, risks.best, threshold, analysis.link(threshold), single_dip)
