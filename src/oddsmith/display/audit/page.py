"""What the sections of an audit's page need, whether it stands alone or follows a calibration."""

from oddsmith.display import recalibration, report
from oddsmith.display.audit import figures, sentences, summary
from oddsmith.workflow.audit import Audit, verdict
from oddsmith.workflow.audit.subgroups import MOST_RANKED, most_urgent
from oddsmith.workflow.audit.verdict import Check


def audit_page(template: str, audit: Audit, command: str | None) -> str:
    """`template` is `audit.html`, or one that extends it."""
    return report.render(
        template,
        audit=audit,
        command=command,
        METRICS=figures.METRICS,
        MOST_RANKED=MOST_RANKED,
        gauge=_gauge,
        most_urgent=most_urgent,
        recalibration=recalibration,
        sentences=sentences,
        summary=summary,
        tolerances=verdict,
    )


def _gauge(check: Check) -> list[float]:
    """Where the tolerance's ends, then the interval's and the value, lie along a bar, in per cent of it."""
    marks = [*check.tolerated, check.figure.low, check.figure.high, check.figure.value]
    start, stop = min(marks), max(marks)
    return [round(5 + 90 * (mark - start) / (stop - start or 1), 1) for mark in marks]
