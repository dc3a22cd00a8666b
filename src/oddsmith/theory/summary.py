"""The findings about one loss, as plain data for the terminal and for JSON."""

from dataclasses import dataclass
from typing import Any

from oddsmith.theory.analysis import Analysis
from oddsmith.theory.checks import positive
from oddsmith.theory.minimizers import Minimizers

THETAS = (0.1, 0.25, 0.5, 1.0)


@dataclass(frozen=True)
class AtEta:
    eta: float
    best_risk: float
    wrong_sign_risk: float
    gap: float
    minimizers: Minimizers
    approached: tuple[float, ...]


@dataclass(frozen=True)
class RegretBounds:
    """Per row, in the units of the costs."""

    excess: float
    regret_bound: float | None  # None where scores give no probability to compare with the threshold
    weighted_regret_bound: float | None  # None for equal costs, where the two routes are one


@dataclass(frozen=True)
class LossSummary:
    name: str
    formula: str
    calibrated: bool
    proved: bool
    reason: str
    witness: float | None
    convex: bool
    slope_at_zero: float | None
    kinks: tuple[float, ...]
    jumps: tuple[float, ...]
    has_link: bool
    psi: dict[float, float]
    threshold: float
    at_eta: AtEta
    bounds: RegretBounds | None

    def to_dict(self) -> dict[str, Any]:
        """One flat mapping."""
        own = {key: value for key, value in vars(self).items() if key not in ("at_eta", "bounds")}
        return own | vars(self.at_eta) | (vars(self.bounds) if self.bounds else {})


def summarize(
    analysis: Analysis,
    *,
    eta: float | None = None,
    excess: float | None = None,
    cost_miss: float = 1,
    cost_false_alarm: float = 1,
    **noise: Any,
) -> LossSummary:
    """Without an `eta`, the example is the witness of a loss that fails, and otherwise 0.8."""
    loss = analysis.loss
    threshold = positive("cost_false_alarm", cost_false_alarm) / (
        positive("cost_miss", cost_miss) + cost_false_alarm
    )
    eta = (analysis.witness or 0.8) if eta is None else eta
    best = analysis.minimizers(eta)
    at_eta = AtEta(
        eta, analysis.best_risk(eta), analysis.wrong_sign_risk(eta), analysis.gap(eta), best, best.approached
    )
    bounds = None
    if excess is not None:
        options = {"cost_miss": cost_miss, "cost_false_alarm": cost_false_alarm, **noise}
        unweighted = analysis.regret_bound(excess, **options) if threshold == 0.5 or loss.has_link else None
        weighted = None if threshold == 0.5 else analysis.regret_bound(excess, route="weighted", **options)
        bounds = RegretBounds(excess, unweighted, weighted)
    return LossSummary(
        name=loss.name,
        formula=loss.formula,
        calibrated=analysis.calibrated,
        proved=analysis.proved,
        reason=analysis.reason,
        witness=analysis.witness,
        convex=loss.convex,
        slope_at_zero=analysis.slope_at_zero,
        kinks=loss.kinks,
        jumps=loss.jumps,
        has_link=loss.has_link,
        psi=dict(zip(THETAS, analysis.psi(THETAS).tolist(), strict=True)),
        threshold=threshold,
        at_eta=at_eta,
        bounds=bounds,
    )
