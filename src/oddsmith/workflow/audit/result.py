"""An audit's findings: frozen data that the terminal, the report and JSON only display."""

import math
from dataclasses import dataclass, fields, is_dataclass, replace
from html import escape
from typing import Any

import numpy as np

from oddsmith.decisions.curves import CostCurve, NetBenefit
from oddsmith.files import FilePath, write_whole
from oddsmith.metrics.decomposition import Decomposition
from oddsmith.metrics.intervals import Figure
from oddsmith.metrics.ranking import Roc
from oddsmith.metrics.reliability_curve import Reliability
from oddsmith.regret.result import Regret
from oddsmith.workflow.audit import sentences, summary
from oddsmith.workflow.audit.acting import Decision
from oddsmith.workflow.audit.sample import Sample
from oddsmith.workflow.audit.subgroups import Subgroup
from oddsmith.workflow.audit.verdict import Check, Verdict
from oddsmith.workflow.calibrate.evidence import Evidence


@dataclass(frozen=True)
class Curves:
    """What the pictures draw. Those that need two classes are None for more."""

    reliability: Reliability
    roc: Roc | None
    cost: CostCurve | None
    net_benefit: NetBenefit | None


@dataclass(frozen=True)
class Section:
    """A further section of the report, which opens with the plain sentence `lead`.

    The report's template `sections/<name>.html` lays out `content`, which `to_dict` gives as `name`.
    """

    name: str
    title: str
    lead: str
    content: Any = None


@dataclass(frozen=True, repr=False)
class Audit:
    """With three or more classes, `predicted`, `checks` and the calibration metrics are of the top class."""

    verdict: Verdict
    sample: Sample
    predicted: float  # the mean probability
    checks: dict[str, Check]
    metrics: dict[str, Figure]
    decompositions: dict[str, Decomposition]
    decision: Decision
    regret: dict[str, Regret]
    subgroups: tuple[Subgroup, ...]
    per_class: tuple[Subgroup, ...]
    curves: Curves
    recalibration: Evidence | None  # run only when it is looked at, as the report does
    sections: tuple[Section, ...] = ()

    @property
    def rows(self) -> int:
        return self.sample.rows

    @property
    def headline(self) -> str:
        return sentences.saving(self.decision)

    def lines(self) -> list[tuple[str, str]]:
        """The summary below the headline, as pairs of a label and its text."""
        return summary.lines(self)

    def with_sections(self, *sections: Section) -> "Audit":
        return replace(self, sections=self.sections + sections)

    def with_notes(self, *notes: str) -> "Audit":
        held_out = replace(self.sample.held_out, notes=(*self.sample.held_out.notes, *notes))
        return replace(self, sample=replace(self.sample, held_out=held_out))

    def to_dict(self) -> dict[str, Any]:
        """Every figure in plain Python types. What the rows cannot determine is None."""
        decision, curve = _plain(self.decision), self.curves.cost
        if curve is not None:
            similar = np.clip(curve.similar, 0, 1)
            decision |= {"best_threshold": curve.best, "similar_thresholds": similar}
        found = {
            "verdict": self.verdict.value,
            "summary": sentences.verdict(self),
            **_plain(self.sample),
            "estimates_because": self.sample.caveats,
            "notes": summary.notes(self),
            "predicted": self.predicted,
            "observed": self.checks["level"].figure.value,
            "checks": self.checks,
            "metrics": self.metrics,
            "decompositions": {name: parts.intervals for name, parts in self.decompositions.items()},
            "decision": decision,
            "regret": self.regret,
            "subgroups": self.subgroups,
            "per_class": self.per_class,
        }
        return _plain(found | {section.name: section.content for section in self.sections})

    def to_html(self, path: FilePath | None = None, *, command: str | None = None) -> str:
        """The report as one offline page, written to `path` if there is one. It quotes `command` if given."""
        from oddsmith.display.report import render

        page = render(self, command)
        if path is not None:
            write_whole(path, page)
        return page

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and the notebook's apart.
        style = "width:100%;height:44rem;border:0"
        return f'<iframe title="Audit" sandbox style="{style}" srcdoc="{escape(self.to_html())}"></iframe>'

    def __repr__(self) -> str:
        return "\n".join([self.headline, *(f"{label:<14} {text}" for label, text in self.lines())])


def _plain(value: Any) -> Any:
    if isinstance(value, Check):
        return _plain(value.figure) | {"tolerated": list(value.tolerated), "verdict": value.verdict.value}
    if isinstance(value, Subgroup):
        check = _plain(value.check)
        named = {field.name: getattr(value, field.name) for field in fields(value) if field.name != "check"}
        return named | {"observed": check.pop("value")} | check
    if is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and math.isnan(value) else value
