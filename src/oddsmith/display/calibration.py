"""A calibration's evidence in words, for the terminal and the report."""

import math

from oddsmith.calibrators.comparison import Gain
from oddsmith.calibrators.trial import SCORES
from oddsmith.display.wording import counted, listed, name, number
from oddsmith.workflow.calibrate.evidence import Effect, Evidence

TITLES = dict(zip(SCORES, ("Log loss", "Brier score"), strict=True))


def headline(evidence: Evidence) -> str:
    """What the evidence says, in one sentence that claims no more than the interval does."""
    fitted, gains = evidence.map, evidence.comparison.gain
    if fitted.method == "none":
        if evidence.contest.method == "none":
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


def relative(gain: Gain) -> str:
    return f"{_share(gain.value, gain)} ({_share(gain.low, gain)} to {_share(gain.high, gain)})"


def change(gain: Gain) -> str:
    fall = f"; estimated fall {relative(gain)}" if math.isfinite(gain.before) else ""
    return f"{number(gain.before, 4)} before, {number(gain.after, 4)} after{fall}"


def harm(effects: list[Effect]) -> str:
    harmed = sorted((effect for effect in effects if effect.harmed), key=lambda effect: effect.brier.value)
    if not harmed:
        return f"None of the {counted(len(effects), 'subgroup')} is shown to be harmed."
    names = [
        f"{name(own.column)} = {name(own.name)} (Brier score up {_share(-own.brier.value, own.brier)})"
        for own in harmed
    ]
    return f"It harms {listed(names)}."


def lines(evidence: Evidence) -> list[tuple[str, str]]:
    comparison, chosen = evidence.comparison, evidence.map.method
    found = [("Checked on", f"{counted(comparison.rows, 'held-out row')} ({comparison.held_out})")]
    found += [(title, change(comparison.gain[score])) for score, title in TITLES.items()]
    if evidence.subgroups:
        found.append(("Subgroups", harm(evidence.subgroups)))
    header, *table = repr(comparison).splitlines()
    marked = [
        line + "  <- chosen" * (method == chosen) for method, line in zip(comparison, table, strict=True)
    ]
    return [*found, ("Compared", header), *(("", line) for line in marked)]


def _share(amount: float, gain: Gain) -> str:
    return f"{100 * amount / gain.before:z.1f}%" if gain.before > 1e-9 else number(amount, 2)
