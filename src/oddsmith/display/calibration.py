"""A calibration's evidence in words, for the terminal and the report."""

import math
from collections.abc import Sequence
from typing import Any

from oddsmith import views
from oddsmith.calibrators.comparison import HoldOutScheme, LossReduction, MethodComparison
from oddsmith.calibrators.cross_validation import SCORES
from oddsmith.calibrators.evidence import Recalibration, SubgroupGain
from oddsmith.calibrators.identity import Identity
from oddsmith.data.labels import listing
from oddsmith.display import policy
from oddsmith.display.wording import counted, listed, name, number, quoted
from oddsmith.workflow.calibrate import Calibration
from oddsmith.workflow.calibrate.context import DecisionChanges

TITLES = dict(zip(SCORES, ("Log loss", "Brier score"), strict=True))


@views.register(Calibration)
class CalibrationView(views.View[Calibration]):
    def headline(self) -> str:
        evidence = self.result.evidence
        return self.text() if evidence is None else headline(evidence)

    def lines(self) -> list[tuple[str, str]]:
        fix, record = self.result, self.result.record
        found = [*(lines(fix.evidence) if fix.evidence else []), ("Equation", fix.equation)]
        if changes := fix.decision_changes:
            found += [("Decision", policy.decision(fix.policy, fix.classes)), ("Changes", changed(changes))]
        if record.rest:
            found.append(("Outcome", f"{fix.classes[1]!r} against the rest ({listing(record.rest)})"))
        return found + policy.base_rate(fix.policy) + [("Note", note) for note in fix.notes]

    def text(self) -> str:
        fix = self.result
        return f"<Calibration by {fix.method} on {fix.record.rows:,} rows: {fix.equation}>"

    def to_dict(self) -> dict[str, Any]:
        fix = self.result
        found = {
            "method": fix.method,
            "equation": fix.equation,
            "rows": fix.record.rows,
            "classes": fix.classes,
            "base_rate": fix.policy.base_rate or fix.policy.shares,
            "notes": fix.notes,
            "map": fix.map,
        }
        if fix.evidence is not None:
            comparison = fix.evidence.comparison
            found |= {
                "comparison": comparison.candidates,
                "gain": comparison.gain,
                "held_out": {"rows": comparison.rows, "how": held_out(comparison.scheme)},
                "subgroups": fix.evidence.subgroups,
                "decisions": fix.decision_changes,
            }
        return views.to_builtins(found)

    def page(self, command: str | None = None) -> str:
        return self.result.audit.to_html(command=command)

    def notebook(self) -> None:
        return None


@views.register(MethodComparison)
class MethodComparisonView(views.View[MethodComparison]):
    def text(self) -> str:
        rows = [f"{name:<18}{own['log_loss']:>9.4f}{own['brier']:>9.4f}" for name, own in self.result.items()]
        return "\n".join([f"{'method':<18}{'log loss':>9}{'Brier':>9}", *rows])


def changed(changes: DecisionChanges) -> str:
    if not changes.changed:
        return f"none of {counted(changes.rows, 'decision')}"
    moves = [f"{move.rows:,} from {quoted(move.before)} to {quoted(move.after)}" for move in changes.moves]
    shown = ", ".join(moves[:3]) + ", and others" * (len(moves) > 3)
    return f"{changes.changed:,} of {counted(changes.rows, 'decision')}: {shown}"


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
    fall = f"; estimated fall {relative(gain)}" if math.isfinite(gain.before) else ""
    return f"{number(gain.before, 4)} before, {number(gain.after, 4)} after{fall}"


def fall(gain: LossReduction) -> str:
    """With no level: a page gives the model one log loss, and a trial may use only some of its rows."""
    return f"An estimated fall of {relative(gain)}" if math.isfinite(gain.before) else "No longer infinite"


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
