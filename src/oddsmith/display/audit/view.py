"""An audit as text, as JSON and as a page."""

from typing import Any

import numpy as np

from oddsmith import views
from oddsmith.display import report
from oddsmith.display.audit import figures, sentences, summary
from oddsmith.display.audit.page import audit_page
from oddsmith.files import FilePath
from oddsmith.views import to_builtins
from oddsmith.workflow.audit import Audit, Section
from oddsmith.workflow.audit.subgroups import Subgroup
from oddsmith.workflow.audit.verdict import Check


@views.register(Audit)
class AuditView(views.View[Audit]):
    def headline(self) -> str:
        return sentences.saving(self.result)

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
            "estimates_because": sentences.caveats(audit.sample),
            "sampling": sentences.sampling(audit.sample),
            "notes": summary.notes(audit),
            "predicted": audit.predicted,
            "observed": audit.checks["level"].figure.value,
            "checks": {name: _check(check) for name, check in audit.checks.items()},
            "metrics": audit.metrics,
            "decompositions": {name: parts.intervals for name, parts in audit.decompositions.items()},
            "decision": decision,
            "challenger": audit.challenger,
            "regret": audit.regret,
            "subgroups": list(map(_subgroup, audit.subgroups)),
            "periods": list(map(_subgroup, audit.periods)),
            "protected": audit.protected,
            "thresholds": audit.thresholds,
            "deciles": audit.deciles,
            "per_class": list(map(_subgroup, audit.per_class)),
        }
        return to_builtins(found | {part.name: part.content for part in map(report.layout, audit.sections)})

    def to_table(self, path: FilePath | None = None) -> list[dict[str, Any]]:
        rows = figures.table_of(self.result)
        if path is not None:
            figures.write_table(rows, path)
        return rows

    def page(self, command: str | None = None) -> str:
        return audit_page("audit.html", self.result, command)


@report.layout.register
def _own_section(section: Section) -> report.Layout:
    return report.Layout(section.name, section.title, section.lead, section.content)


def _check(check: Check) -> dict[str, Any]:
    local = {} if check.where is None else {"where": check.where, "predicted": check.predicted}
    return to_builtins(check.figure) | {"tolerated": check.tolerated, "verdict": check.verdict} | local


def _subgroup(group: Subgroup) -> dict[str, Any]:
    named, check = to_builtins(group), _check(group.check)
    del named["check"]
    return named | {"observed": check.pop("value")} | check
