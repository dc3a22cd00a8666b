"""What `predict` did to a table, in words."""

from oddsmith.display import policy
from oddsmith.display.drift import drift_lines
from oddsmith.display.wording import counted, name, quoted, threshold
from oddsmith.workflow.predict import Job, PredictionSummary

_MOST_LISTED = 8


def lines(job: Job, summary: PredictionSummary) -> list[tuple[str, str]]:
    decisions = [f"{count:,} {quoted(action)}" for action, count in summary.decisions.most_common() if count]
    found = [
        ("Scored", f"{counted(summary.rows, 'row')}: {some(decisions)}"),
        ("Decision", policy.decision(job.policy, job.served.classes)),
    ]
    if (capacity := job.capacity) is not None:
        amount = (
            f"{threshold(float(capacity.amount))} of rows"
            if capacity.is_share
            else f"{int(capacity.amount):,}"
        )
        each = f" for each {name(job.per)}" if job.per else ""
        found.append(("Capacity", f"{amount}{each}, which left out {counted(summary.turned_away, 'row')}"))
    found += policy.base_rate(job.policy)
    unlike = f"{counted(summary.warned, 'row')} unlike the training rows"
    found.append(("Warnings", unlike if summary.warned else "none"))
    found += [("", f"{count:,} {text}") for text, count in summary.warnings.most_common(_MOST_LISTED)]
    if getattr(job.served.record, "provenance", True) is None:
        found.append(("Drift", "not checked, as this older file has no baseline; fit again to save one"))
    return found + drift_lines(summary.drift)


def some(items: list[str]) -> str:
    more = f" and {len(items) - _MOST_LISTED:,} more" if len(items) > _MOST_LISTED else ""
    return ", ".join(items[:_MOST_LISTED]) + more
