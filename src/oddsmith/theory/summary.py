"""The findings about one loss, as plain data for the terminal and for JSON."""

from dataclasses import dataclass
from typing import Any

from oddsmith.theory.analysis import Analysis
from oddsmith.theory.checks import cost_threshold, within
from oddsmith.theory.forms import FORMS, SoftmaxForm
from oddsmith.theory.minimizers import Minimizers
from oddsmith.theory.multiclass import MulticlassAnalysis
from oddsmith.theory.per_class import PerClassAnalysis
from oddsmith.theory.risk import has_lower_bound

THETAS = (0.1, 0.25, 0.5, 1.0)


@dataclass(frozen=True)
class RisksAtEta:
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
    psi: dict[float, float] | None  # None for a loss with no lower bound, which has no regret bound either
    threshold: float
    at_eta: RisksAtEta
    bounds: RegretBounds | None

    def to_dict(self) -> dict[str, Any]:
        """One flat mapping."""
        own = {key: value for key, value in vars(self).items() if key not in ("at_eta", "bounds")}
        return own | vars(self.at_eta) | (vars(self.bounds) if self.bounds else {})


@dataclass(frozen=True)
class PerClassSummary:
    name: str
    negative: str
    calibrated: bool
    proved: bool
    reason: str
    witness: float | None
    threshold: float | None
    has_link: bool
    cost_miss: float
    cost_false_alarm: float
    excess: float | None
    regret_bound: float | None

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


@dataclass(frozen=True)
class MulticlassSummary:
    """The figures that need a search are None past the number of classes that can be searched."""

    name: str
    classes: int
    form: str
    formula: str
    calibrated: bool
    proved: bool
    reason: str
    witness: tuple[float, ...] | None
    calibrated_forms: list[str]  # to turn to, if this one fails
    excess: float | None
    p: tuple[float, ...] | None = None
    best_scores: tuple[float, ...] | None = None
    best_risk: float | None = None
    gap: float | None = None
    psi: dict[float, float] | None = None
    regret_bound: float | None = None

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


def summarize(
    analysis: Analysis,
    *,
    eta: float | None = None,
    excess: float | None = None,
    cost_miss: float = 1,
    cost_false_alarm: float = 1,
    massart: float | None = None,
    tsybakov: tuple[float, float] | None = None,
) -> LossSummary:
    """Without an `eta`, the example is the witness of a loss that fails, and otherwise 0.8."""
    loss, bounded = analysis.loss, has_lower_bound(analysis.loss)
    threshold, _ = cost_threshold(cost_miss, cost_false_alarm)
    eta = (analysis.witness or 0.8) if eta is None else eta
    best = analysis.minimizers(eta)
    at_eta = RisksAtEta(
        eta, analysis.best_risk(eta), analysis.wrong_sign_risk(eta), analysis.gap(eta), best, best.approached
    )
    bounds = None if excess is None else RegretBounds(float(within("excess", excess, 0)), None, None)
    if excess is not None and bounded:
        options: dict[str, Any] = {"cost_miss": cost_miss, "cost_false_alarm": cost_false_alarm}
        options |= {"massart": massart, "tsybakov": tsybakov}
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
        psi=_psi(analysis) if bounded else None,
        threshold=threshold,
        at_eta=at_eta,
        bounds=bounds,
    )


def summarize_per_class(
    analysis: PerClassAnalysis,
    *,
    excess: float | None = None,
    cost_miss: float | None = None,
    cost_false_alarm: float | None = None,
) -> PerClassSummary:
    miss, false_alarm = analysis.costs(cost_miss, cost_false_alarm)
    bound = None
    if excess is not None and has_lower_bound(analysis.loss):
        bound = analysis.regret_bound(excess, cost_miss=miss, cost_false_alarm=false_alarm)
    return PerClassSummary(
        name=analysis.loss.positive.name,
        negative=analysis.loss.negative.name,
        calibrated=analysis.calibrated,
        proved=analysis.proved,
        reason=analysis.reason,
        witness=analysis.witness,
        threshold=analysis.threshold,
        has_link=analysis.loss.has_link,
        cost_miss=miss,
        cost_false_alarm=false_alarm,
        excess=excess,
        regret_bound=bound,
    )


def summarize_multiclass(analysis: MulticlassAnalysis, *, excess: float | None = None) -> MulticlassSummary:
    """The example is the witness of a loss that fails, and otherwise a distribution with no majority."""
    figures: dict[str, Any] = {}
    if analysis.searchable or excess is not None:
        others = analysis.classes - 2
        p = analysis.witness or (0.4, 0.35, *[0.25 / others] * others)
        figures = {
            "p": p,
            "best_scores": tuple(analysis.best_scores(p).tolist()),
            "best_risk": analysis.best_risk(p),
            "gap": analysis.gap(p),
            "psi": _psi(analysis),
            "regret_bound": None if excess is None else analysis.regret_bound(excess),
        }
    return MulticlassSummary(
        name=analysis.loss.name,
        classes=analysis.classes,
        form=analysis.form,
        formula=analysis.formula,
        calibrated=analysis.calibrated,
        proved=analysis.proved,
        reason=analysis.reason,
        witness=analysis.witness,
        calibrated_forms=[] if analysis.calibrated else _calibrated_forms(analysis),
        excess=excess,
        **figures,
    )


def _calibrated_forms(analysis: MulticlassAnalysis) -> list[str]:
    loss = analysis.loss
    forms = [form for form in FORMS.values() if loss.score_is_log_odds or not isinstance(form, SoftmaxForm)]
    others = [MulticlassAnalysis(loss, analysis.classes, form) for form in forms]
    return [other.form for other in others if other.is_decidable and other.calibrated]


def _psi(analysis: Analysis | MulticlassAnalysis) -> dict[float, float]:
    return dict(zip(THETAS, analysis.psi(THETAS).tolist(), strict=True))
