"""An audit as text, as JSON and as a page."""

from typing import Any

import numpy as np

from oddsmith import views
from oddsmith.display import calibration, report
from oddsmith.display.audit import sentences, summary
from oddsmith.metrics.catalogue import METRICS
from oddsmith.views import to_builtins
from oddsmith.workflow.audit import Audit, Section, verdict
from oddsmith.workflow.audit.subgroups import Subgroup, most_urgent
from oddsmith.workflow.audit.verdict import Check


@views.register(Audit)
class AuditView(views.View[Audit]):
    def headline(self) -> str:
        return sentences.saving(self.result.decision)

    def lines(self) -> list[tuple[str, str]]:
        return summary.lines(self.result)

    def to_dict(self) -> dict[str, Any]:
        audit = self.result
        decision, curve = to_builtins(audit.decision), audit.curves.cost
        if curve is not None:
            decision |= {"best_threshold": curve.best, "similar_thresholds": np.clip(curve.similar, 0, 1)}
        found = {
            "verdict": audit.verdict,
            "summary": sentences.verdict(audit),
            **to_builtins(audit.sample),
            "estimates_because": audit.sample.caveats,
            "notes": summary.notes(audit),
            "predicted": audit.predicted,
            "observed": audit.checks["level"].figure.value,
            "checks": {name: _check(check) for name, check in audit.checks.items()},
            "metrics": audit.metrics,
            "decompositions": {name: parts.intervals for name, parts in audit.decompositions.items()},
            "decision": decision,
            "regret": audit.regret,
            "subgroups": list(map(_subgroup, audit.subgroups)),
            "per_class": list(map(_subgroup, audit.per_class)),
        }
        return to_builtins(found | {part.name: part.content for part in map(report.layout, audit.sections)})

    def page(self, command: str | None = None) -> str:
        return report.render(
            "audit.html",
            audit=self.result,
            command=command,
            METRICS=METRICS,
            calibration=calibration,
            gauge=_gauge,
            most_urgent=most_urgent,
            sentences=sentences,
            summary=summary,
            tolerances=verdict,
        )


@report.layout.register
def _own_section(section: Section) -> report.Layout:
    return report.Layout(section.name, section.title, section.lead, section.content)


def _check(check: Check) -> dict[str, Any]:
    return to_builtins(check.figure) | {"tolerated": check.tolerated, "verdict": check.verdict}


def _subgroup(group: Subgroup) -> dict[str, Any]:
    named, check = to_builtins(group), _check(group.check)
    del named["check"]
    return named | {"observed": check.pop("value")} | check


def _gauge(check: Check) -> list[float]:
    """Where the tolerance's ends, then the interval's and the value, lie along a bar, in per cent of it."""
    marks = [*check.tolerated, check.figure.low, check.figure.high, check.figure.value]
    start, stop = min(marks), max(marks)
    return [round(5 + 90 * (mark - start) / (stop - start or 1), 1) for mark in marks]
