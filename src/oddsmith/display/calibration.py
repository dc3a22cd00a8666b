"""A calibration as text, as JSON and as a page."""

from typing import Any

from oddsmith import views
from oddsmith.data.labels import listing
from oddsmith.display import policy, recalibration
from oddsmith.display.audit.page import audit_page
from oddsmith.display.wording import counted, quoted
from oddsmith.workflow.calibrate import Calibration
from oddsmith.workflow.calibrate.context import DecisionChanges


@views.register(Calibration)
class CalibrationView(views.View[Calibration]):
    def headline(self) -> str:
        evidence = self.result.evidence
        return self.text() if evidence is None else recalibration.headline(evidence)

    def lines(self) -> list[tuple[str, str]]:
        fix, record = self.result, self.result.record
        found = [*(recalibration.lines(fix.evidence) if fix.evidence else []), ("Equation", fix.equation)]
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
                "held_out": {"rows": comparison.rows, "how": recalibration.held_out(comparison.scheme)},
                "subgroups": fix.evidence.subgroups,
                "decisions": fix.decision_changes,
            }
        return views.to_builtins(found)

    def page(self, command: str | None = None) -> str:
        return audit_page("calibration.html", self.result.audit, command)

    def notebook(self) -> None:
        return None


def changed(changes: DecisionChanges) -> str:
    if not changes.changed:
        return f"none of {counted(changes.rows, 'decision')}"
    moves = [f"{move.rows:,} from {quoted(move.before)} to {quoted(move.after)}" for move in changes.moves]
    shown = ", ".join(moves[:3]) + ", and others" * (len(moves) > 3)
    return f"{changes.changed:,} of {counted(changes.rows, 'decision')}: {shown}"
