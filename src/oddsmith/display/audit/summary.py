"""The few labelled lines that a terminal shows of an audit."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

from oddsmith.display import wording
from oddsmith.display.audit import sentences
from oddsmith.display.wording import counted, listed, percent, quoted
from oddsmith.metrics.intervals import Figure
from oddsmith.workflow.audit import Audit
from oddsmith.workflow.audit.rule import Pricing
from oddsmith.workflow.audit.sample import Sample
from oddsmith.workflow.audit.subgroups import Subgroup, failing
from oddsmith.workflow.audit.verdict import Verdict, too_few_events

_CHECKS = {
    "level": "the average",
    "spread": "the slope",
    "shape": "the typical gap",
    "certainty": "the 0s and 1s",
    "extremes": "the extremes",
    "acted_on": "the rows acted on",
    "periods": "the periods",
}


def lines(audit: Audit) -> list[tuple[str, str]]:
    left = [sentences.alternative(audit.decision), *sentences.regrets(audit)]
    found = [
        ("Checked on", checked(audit.sample)),
        ("Decision", _decision(audit)),
        ("Probabilities", _probabilities(audit)),
        ("Classes", _parts(audit.per_class)),
        ("Subgroups", _parts(audit.subgroups)),
        ("Periods", _parts(audit.periods)),
        ("Protected", sentences.impact(audit.protected) if audit.protected else ""),
        ("Scores", _scores(audit.metrics)),
        ("Challenger", _challenger(audit)),
        *(("Left to gain", text) for text in left),
        *(("Note", note) for note in notes(audit)),
    ]
    return [(label, text) for label, text in found if text]


def notes(audit: Audit) -> list[str]:
    """What a reader must know to take the figures rightly."""
    sample, found = audit.sample, list(audit.sample.held_out.notes)
    if sample.without_outcome:
        found.append(
            f"Left out: {counted(sample.without_outcome, 'row')} with no outcome yet. "
            "If one outcome tends to be known sooner, these rows show too much of it."
        )
    if sample.from_scores:
        direction = f"A higher score is {'safer' if sample.higher_is_safer else 'riskier'}. " * sample.binary
        found.append(
            f"{direction}The probabilities were fitted to the scores by cross-validation, so they show what "
            "oddsmith calibrate would give."
        )
    if sample.logits_within_0_and_1:
        found.append("Every logit is between 0 and 1. If they are probabilities, pass them as prob (--prob).")
    if sample.rest:
        others = listed([quoted(label) for label in sample.rest])
        found.append(f"{quoted(sample.classes[1])} is set against the rest: {others}.")
    if sample.down_sampled:
        found.append(f"Every figure is weighted back to the population: {sentences.sampling(sample)}.")
    if sample.down_sampled and sample.binary and audit.checks["level"].verdict is Verdict.PROBLEM:
        found.append(
            "A model fitted on down-sampled rows needs its probabilities shifted to the true base rate."
        )
    for certain, value in ((sample.zeros, 0), (sample.ones, 1)):
        if certain.rows:
            note = f"{counted(certain.rows, 'row')} got a probability of exactly {value}"
            if certain.wrong:
                infinite = math.isinf(audit.metrics["log_loss"].value)
                note += f", {certain.wrong:,} wrongly" + ", so log loss is infinite" * infinite
            found.append(f"{note}." + " The slope leaves out such rows." * bool(sample.binary or value))
    return found


def checked(sample: Sample) -> str:
    rows = counted(sample.rows, "unseen row" if sample.held_out.how else "row")
    rows += f" in {counted(sample.groups, 'group')}" if sample.groups else ""
    detail = (
        f"{sample.events:,} {quoted(sample.classes[1])}"
        if sample.binary
        else f"{len(sample.classes):,} classes"
    )
    remarks = [remark for remark in (sample.held_out.how, "weighted" * sample.weighted) if remark]
    return f"{rows}, {detail}" + (f" ({'; '.join(remarks)})" if remarks else "")


def _decision(audit: Audit) -> str:
    """What is done, at what costs, and to how many."""
    decision, rule = audit.decision, sentences.rule(audit)
    if decision.flagged is not None:
        caught = "" if decision.caught is None else f", catches {percent(decision.caught)}"
        return f"{rule}: flags {percent(decision.flagged)}{caught}"
    if decision.pricing is Pricing.EQUAL:
        return rule
    commonest = sorted(decision.actions.items(), key=lambda item: -item[1])
    return f"{rule}: {listed([f'{quoted(action)} {percent(share)}' for action, share in commonest])}"


def _probabilities(audit: Audit) -> str:
    predicted, observed = percent(audit.predicted), percent(audit.checks["level"].figure.value)
    words = ("predicted", "observed") if audit.sample.binary else ("confidence", "accuracy")
    text = f"{words[0]} {predicted}, {words[1]} {observed}"
    if math.isfinite(audit.metrics["slope"].value):
        text += f"; slope {wording.with_span(audit.metrics['slope'], wording.decimals)}"
    if too_few_events(audit.sample):
        text = f"{sentences.scarce(audit.sample)}; {text}"
    elif audit.verdict is Verdict.PROBLEM:
        fault = listed(sentences.faults(audit)) or "off for some groups"
        text = f"{fault}; {'overall ' * ('(' in fault)}{text}"
    elif audit.verdict is Verdict.TOO_FEW:
        undecided = [
            _CHECKS[name] for name, check in audit.checks.items() if check.verdict is Verdict.TOO_FEW
        ]
        suspects = [
            sentences.group_name(group) for group in audit.subgroups + audit.per_class if group.check.suspect
        ]
        text += f"; still in doubt: {listed(undecided + suspects, len(undecided) + 3)}"
    return f"{sentences.VERDICTS[audit.verdict]}: {text}"


def _parts(groups: Sequence[Subgroup]) -> str:
    tally = Counter(group.check.verdict for group in groups)
    text = ", ".join(
        f"{tally[verdict]:,} {shown}" for verdict, shown in sentences.VERDICTS.items() if tally[verdict]
    )
    for worst in failing(groups)[:1]:
        text += f"; worst {sentences.group_name(worst)}: {sentences.rates(worst.check)}"
    return text


def _scores(metrics: Mapping[str, Figure]) -> str:
    titles = {"auc": "AUC", "log_loss": "log loss", "brier": "Brier", "ece": "ECE"}
    shown = {title: metrics[name].value for name, title in titles.items() if name in metrics}
    return ", ".join(
        f"{title} {wording.number(value)}" for title, value in shown.items() if not math.isnan(value)
    )


def _challenger(audit: Audit) -> str:
    if audit.challenger is None:
        return ""
    parts = [sentences.difference(audit.challenger.saving, audit.decision), _scores(audit.challenger.metrics)]
    return "; ".join(filter(None, parts))
