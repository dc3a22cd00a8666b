"""The held-out evidence for a calibrator, in words, for a calibration and for an audit."""

import math
from collections.abc import Sequence
from dataclasses import replace

from oddsmith import views
from oddsmith.calibrators.comparison import HoldOutScheme, LossReduction, MethodComparison
from oddsmith.calibrators.cross_validation import SCORES
from oddsmith.calibrators.evidence import Recalibration, SubgroupGain
from oddsmith.calibrators.identity import Identity
from oddsmith.display.wording import counted, listed, name, number

TITLES = dict(zip(SCORES, ("Log loss", "Brier score"), strict=True))


@views.register(MethodComparison)
class MethodComparisonView(views.View[MethodComparison]):
    def text(self) -> str:
        rows = [f"{name:<18}{own['log_loss']:>9.4f}{own['brier']:>9.4f}" for name, own in self.result.items()]
        return "\n".join([f"{'method':<18}{'log loss':>9}{'Brier':>9}", *rows])


def held_out(scheme: HoldOutScheme) -> str:
    if scheme.in_time_order:
        how = f"{counted(scheme.folds, 'period')} in time order, each predicted from earlier rows"
    else:
        how = f"{'nested ' * scheme.nested}{scheme.folds}-fold cross-validation"
        how += " by whole groups" * scheme.grouped
    return f"{how}, on a sample of all {scheme.sampled_from:,}" if scheme.sampled_from else how


def headline(evidence: Recalibration) -> str:
    """What the evidence says, in one sentence that claims no more than the interval does."""
    fitted, gains = evidence.map, evidence.comparison.gain
    if isinstance(fitted, Identity):
        if evidence.requested == fitted.method:
            return "The probabilities are left alone, as asked."
        return "Leave the probabilities alone: no calibrator does clearly better on held-out rows."
    score = "log_loss" if math.isfinite(gains["log_loss"].before) else "brier"
    gain, title = gains[score], "log loss" if score == "log_loss" else "the Brier score"
    how = f"Calibrating by {fitted.method}" + " (half way)" * fitted.halfway
    against = " against the base rate alone" * (fitted.source.kind == "scores")
    if gain.high < 0:
        return f"{how} does harm: it raises {title} by {_share(-gain.value, gain)}{against}."
    if gain.low <= 0:
        return f"{how} may help, but these rows cannot show it: {title} falls by {relative(gain)}{against}."
    return f"{how} helps: {title} falls by {relative(gain)}{against}."


def relative(gain: LossReduction) -> str:
    return f"{_share(gain.value, gain)} ({_share(gain.low, gain)} to {_share(gain.high, gain)})"


def change(gain: LossReduction) -> str:
    if gain.low == gain.high == 0:
        return f"{number(gain.before, 4)}, unchanged"
    fall = f"; estimated fall {relative(gain)}" if math.isfinite(gain.before) else ""
    return f"{number(gain.before, 4)} before, {number(gain.after, 4)} after{fall}"


def fall(gain: LossReduction) -> str:
    """With no level: a page gives the model one log loss, and a trial may use only some of its rows."""
    if not math.isfinite(gain.before):
        return "No longer infinite"
    if gain.value < 0:
        rise = replace(gain, value=-gain.value, low=-gain.high, high=-gain.low)
        return f"An estimated rise of {relative(rise)}"
    return f"An estimated fall of {relative(gain)}"


def relative_to_first(comparison: MethodComparison, method: str, score: str) -> str:
    first, own = next(iter(comparison.values()))[score], comparison[method][score]
    return f"{100 * (own / first - 1):+z.1f}%" if first > 1e-9 else number(own - first, 2)


def harm(effects: Sequence[SubgroupGain]) -> str:
    harmed = sorted((effect for effect in effects if effect.harmed), key=lambda effect: effect.brier.value)
    if not harmed:
        return f"None of the {counted(len(effects), 'subgroup')} is shown to be harmed."
    names = [
        f"{name(own.column)} = {name(own.name)} (Brier score up {_share(-own.brier.value, own.brier)})"
        for own in harmed
    ]
    return f"It harms {listed(names)}."


def lines(evidence: Recalibration) -> list[tuple[str, str]]:
    comparison, chosen = evidence.comparison, evidence.map.method
    found = [("Checked on", f"{counted(comparison.rows, 'held-out row')} ({held_out(comparison.scheme)})")]
    found += [(title, change(comparison.gain[score])) for score, title in TITLES.items()]
    if evidence.subgroups:
        found.append(("Subgroups", harm(evidence.subgroups)))
    header, *table = repr(comparison).splitlines()
    marked = [
        line + "  <- chosen" * (method == chosen) for method, line in zip(comparison, table, strict=True)
    ]
    return [*found, ("Compared", header), *(("", line) for line in marked)]


def _share(amount: float, gain: LossReduction) -> str:
    return f"{100 * amount / gain.before:z.1f}%" if gain.before > 1e-9 else number(amount, 2)
