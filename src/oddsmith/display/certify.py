"""A certificate as text, as JSON and as a page."""

from typing import Any

from oddsmith import views
from oddsmith.display import policy, report
from oddsmith.display.wording import counted, listed, name, number, percent, quoted, trimmed
from oddsmith.workflow.certify.result import Certificate, GroupCertificate

FIGURES = {
    "flagged": "Rows flagged",
    "precision": "Precision",
    "recall": "Recall",
    "false_alarm_rate": "False-alarm rate",
    "answered": "Rows answered",
    "error": "Wrong answers",
    "set_size": "Mean set size",
    "coverage": "Coverage",
}
MEANINGS = {
    "flagged": "of these rows",
    "precision": "of flags were right",
    "recall": "of positives were flagged",
    "false_alarm_rate": "of negatives were flagged",
    "answered": "of these rows",
    "error": "of the answers given",
    "set_size": "classes in a set",
    "coverage": "of sets held the true class",
}
MOST_LISTED = 12


def figure(key: str, value: float) -> str:
    return number(value) if key == "set_size" else percent(value)


def cutoff(certificate: Certificate, threshold: float) -> str:
    """With every digit that a reader needs to apply the rule by hand."""
    if certificate.higher_is_safer is None:
        return f">= {policy.exactly(threshold)}"
    return f"{'<=' if certificate.higher_is_safer else '>='} {trimmed(threshold, 12)}"


def promised(certificate: Certificate) -> str:
    within = "class" if certificate.by_class else f"group of {name(certificate.by)}"
    return policy.promise(certificate.promise, f" in each {within}" * (certificate.by is not None))


def rule(certificate: Certificate) -> str:
    if certificate.by is None:
        limit = cutoff(certificate, certificate.threshold)
    else:
        limit = ">= its own threshold" if certificate.by_class else ">= its group's threshold"
    if certificate.promise.coverage is not None:
        return f"keep each class with probability {limit}"
    if certificate.promise.max_error is not None:
        return f"answer with the likeliest class at probability {limit}, and otherwise abstain"
    scale = "risk" if certificate.higher_is_safer is None else "score"
    label = certificate.classes[1]
    positive = quoted(label) if isinstance(label, str) else f"{name(certificate.target)} = {name(label)}"
    return f"flag as {positive} at {scale} {limit}"


def conclusion(certificate: Certificate) -> str:
    if certificate.certified:
        return f"Certified: {promised(certificate)}."
    start = f"Not certified: {counted(certificate.rows, 'row')} cannot show {promised(certificate)}."
    if certificate.rows_needed is None:
        return f"{start} No threshold reaches that even on these rows, so ask for less or improve the model."
    return f"{start} It would take about {_rounded(certificate.rows_needed)} such rows, or more."


def choice(certificate: Certificate) -> str:
    """Why this threshold, of all that are certified."""
    targets = certificate.promise.targets.keys()
    if certificate.is_cheapest:
        return "the certified threshold that cost least on these rows"
    if targets == {"coverage"}:
        return "the threshold with the smallest sets that keep the promise"
    if targets == {"recall"}:
        return "the certified threshold that flags the fewest rows"
    if "recall" in targets:
        return "the certified threshold that made the fewest errors on these rows"
    return f"the certified threshold that {'answers' if 'max_error' in targets else 'flags'} the most rows"


def trade_off(certificate: Certificate) -> str:
    """What a stricter promise would cost."""
    prices = {
        "precision": "a higher precision means flagging fewer rows",
        "recall": "a higher recall means flagging more rows",
        "false_alarm_rate": "fewer false alarms mean more misses",
        "max_error": "fewer wrong answers mean abstaining more often",
        "coverage": "a higher coverage means larger sets",
    }
    return f"As a rule, {listed([prices[target] for target in certificate.promise.targets])}."


def assumed(certificate: Certificate) -> list[str]:
    found = ["The promise holds if new rows are like these, and the model was not fitted or tuned on these."]
    if certificate.promise.confidence is None:
        found.append(
            "Coverage holds on average over samples like this one. "
            "To make it hold for this one, give --confidence."
        )
    if certificate.certified and certificate.by is not None and not certificate.by_class:
        other = "gets every class" if certificate.promise.coverage else "gets no answer"
        found.append(f"A row with any other value of {name(certificate.by)} {other}.")
    return [*certificate.notes, *found]


def outcome(certificate: Certificate, group: GroupCertificate) -> str:
    if group.threshold is not None:
        return cutoff(certificate, group.threshold)
    return "out of reach" if group.rows_needed is None else f"needs about {_rounded(group.rows_needed)} rows"


def failures_first(certificate: Certificate) -> list[GroupCertificate]:
    return sorted(certificate.groups, key=lambda group: group.threshold is not None)


def _rounded(rows: int) -> str:
    """Up, to two figures."""
    unit = 10 ** max(len(str(rows)) - 2, 0)
    return f"{-(-rows // unit) * unit:,}"


def _observed(observed: dict[str, float]) -> str:
    return ", ".join(f"{FIGURES[key].lower()} {figure(key, value)}" for key, value in observed.items())


@views.register(Certificate)
class CertificateView(views.View[Certificate]):
    def headline(self) -> str:
        return conclusion(self.result)

    def lines(self) -> list[tuple[str, str]]:
        certificate, found = self.result, []
        if certificate.certified:
            found.append(("Rule", rule(certificate)))
            found.append(("Chosen as", choice(certificate)))
            found.append(
                (
                    "Observed",
                    f"{_observed(certificate.observed)}, on the {certificate.rows:,} rows that chose it",
                )
            )
        groups = failures_first(certificate)
        for place, group in enumerate(groups[:MOST_LISTED]):
            figures = f"; {_observed(group.observed)}" * bool(group.observed)
            text = (
                f"{name(group.name)} ({counted(group.rows, 'row')}): {outcome(certificate, group)}{figures}"
            )
            found.append((f"By {name(certificate.by, 11)}" * (place == 0), text))
        if len(groups) > MOST_LISTED:
            found.append(("", f"and {len(groups) - MOST_LISTED:,} more, which --json and --report have"))
        notes = assumed(certificate) if certificate.certified else certificate.notes
        return found + [("Note", note) for note in notes]

    def to_dict(self) -> dict[str, Any]:
        certificate = self.result
        own = ("promise", "threshold", "rows_needed", "observed", "target", "classes", "rows", "by", "groups")
        return views.to_builtins(
            {"certified": certificate.certified, "summary": conclusion(certificate)}
            | {"rule": rule(certificate) if certificate.certified else None}
            | {key: getattr(certificate, key) for key in (*own, "higher_is_safer")}
            | {"notes": assumed(certificate)}
        )

    def page(self, command: str | None = None) -> str:
        certificate = self.result
        return report.render(
            "certify.html",
            certificate=certificate,
            command=command,
            assumed=assumed(certificate),
            choice=choice(certificate),
            conclusion=conclusion(certificate),
            groups=failures_first(certificate),
            rule=rule(certificate) if certificate.certified else None,
            trade_off=trade_off(certificate),
            FIGURES=FIGURES,
            MEANINGS=MEANINGS,
            figure=figure,
            outcome=outcome,
        )
