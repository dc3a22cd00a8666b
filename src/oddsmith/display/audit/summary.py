"""The few labelled lines that a terminal shows of an audit."""

import math
from collections import Counter
from collections.abc import Sequence

from oddsmith.display import wording
from oddsmith.display.audit import sentences
from oddsmith.display.wording import counted, listed, percent, quoted
from oddsmith.workflow.audit import Audit
from oddsmith.workflow.audit.acting import Decision
from oddsmith.workflow.audit.sample import Sample
from oddsmith.workflow.audit.subgroups import Subgroup, failing
from oddsmith.workflow.audit.verdict import Verdict, too_few_events

_CHECKS = {
    "level": "the average",
    "spread": "the slope",
    "shape": "the typical gap",
    "certainty": "the 0s and 1s",
}


def lines(audit: Audit) -> list[tuple[str, str]]:
    found = [
        ("Checked on", _checked(audit.sample)),
        ("Decision", rule(audit.decision)),
        ("Probabilities", _probabilities(audit)),
        ("Classes", _parts(audit.per_class)),
        ("Subgroups", _parts(audit.subgroups)),
        ("Scores", _scores(audit)),
        *(("Regret", regret) for regret in sentences.regrets(audit)),
        *(("Note", note) for note in notes(audit)),
    ]
    return [(label, text) for label, text in found if text]


def rule(decision: Decision) -> str:
    """What is done, at what costs, and to how many."""
    if decision.flagged is None:
        if decision.pricing == "equal":
            return "the likeliest class (no costs given, so every error costs 1)"
        commonest = sorted(decision.actions.items(), key=lambda item: -item[1])
        shares = [f"{quoted(action)} {percent(share)}" for action, share in commonest]
        return f"the cheapest action under the cost matrix: {listed(shares)}"
    cut = decision.threshold
    where = "each row's own threshold" if cut is None else f"risk >= {wording.threshold(cut)}"
    caught = "" if decision.caught is None else f", catches {percent(decision.caught)}"
    return f"flag at {where} ({sentences.prices(decision)}): flags {percent(decision.flagged)}{caught}"


def notes(audit: Audit) -> list[str]:
    """What a reader must know to take the figures rightly."""
    sample, found = audit.sample, list(audit.sample.held_out.notes)
    if sample.rest:
        others = listed([quoted(label) for label in sample.rest])
        found.append(f"{quoted(sample.classes[1])} is set against the rest: {others}.")
    if sample.sampling:
        found.append(f"Every figure is weighted back to the population: {sample.sampling}.")
    if sample.sampling and sample.binary and audit.checks["level"].verdict is Verdict.PROBLEM:
        found.append(
            "A model fitted on down-sampled rows needs its probabilities shifted to the true base rate."
        )
    for certain, value in ((sample.zeros, 0), (sample.ones, 1)):
        if certain.rows:
            note = f"{counted(certain.rows, 'row')} got a probability of exactly {value}"
            if certain.wrong:
                infinite = math.isinf(audit.metrics["log_loss"].value)
                note += f", {certain.wrong:,} wrongly" + ", so log loss is infinite" * infinite
            found.append(f"{note}.")
    return found


def _checked(sample: Sample) -> str:
    rows = counted(sample.rows, "unseen row" if sample.held_out.how else "row")
    detail = (
        f"{sample.events:,} {quoted(sample.classes[1])}"
        if sample.binary
        else f"{len(sample.classes):,} classes"
    )
    remarks = [remark for remark in (sample.held_out.how, "weighted" * sample.weighted) if remark]
    return f"{rows}, {detail}" + (f" ({'; '.join(remarks)})" if remarks else "")


def _probabilities(audit: Audit) -> str:
    predicted, observed = percent(audit.predicted), percent(audit.checks["level"].figure.value)
    words = ("predicted", "observed") if audit.sample.binary else ("confidence", "accuracy")
    text = f"{words[0]} {predicted}, {words[1]} {observed}"
    if math.isfinite(audit.metrics["slope"].value):
        text += f"; slope {wording.with_span(audit.metrics['slope'], wording.decimals)}"
    if too_few_events(audit.sample):
        text = f"{sentences.scarce(audit.sample)}; {text}"
    elif audit.verdict is Verdict.PROBLEM:
        text = f"{listed(sentences.faults(audit)) or 'off for some groups'}; {text}"
    elif audit.verdict is Verdict.TOO_FEW:
        undecided = [
            _CHECKS[name] for name, check in audit.checks.items() if check.verdict is Verdict.TOO_FEW
        ]
        text += f"; undecided: {listed(undecided)}"
    return f"{audit.verdict.shown}: {text}"


def _parts(groups: Sequence[Subgroup]) -> str:
    tally = Counter(group.check.verdict for group in groups)
    text = ", ".join(f"{tally[verdict]:,} {verdict.shown}" for verdict in Verdict if tally[verdict])
    for worst in failing(groups)[:1]:
        rates = f"predicted {percent(worst.predicted)}, observed {percent(worst.check.figure.value)}"
        text += f"; worst {sentences.group_name(worst)}: {rates}"
    return text


def _scores(audit: Audit) -> str:
    titles = {"auc": "AUC", "log_loss": "log loss", "brier": "Brier", "ece": "ECE"}
    shown = {title: audit.metrics[name].value for name, title in titles.items() if name in audit.metrics}
    return ", ".join(
        f"{title} {wording.number(value)}" for title, value in shown.items() if not math.isnan(value)
    )
