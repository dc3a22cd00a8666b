"""An audit's findings: frozen data that the terminal, the report and JSON only display."""

from dataclasses import dataclass, replace
from typing import Any

from oddsmith.calibrators.evidence import Recalibration
from oddsmith.decisions.curves import CostCurve, NetBenefit
from oddsmith.metrics.decomposition import Decomposition
from oddsmith.metrics.intervals import Figure
from oddsmith.metrics.ranking import Roc
from oddsmith.metrics.reliability_curve import Reliability
from oddsmith.regret.result import Regret
from oddsmith.views import Displayed
from oddsmith.workflow.audit.acting import Decision
from oddsmith.workflow.audit.sample import Sample
from oddsmith.workflow.audit.subgroups import Subgroup
from oddsmith.workflow.audit.verdict import Check, Verdict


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
class Audit(Displayed):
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
    recalibration: Recalibration | None
    sections: tuple[Any, ...] = ()  # data of any type for which a report section is registered

    @property
    def rows(self) -> int:
        return self.sample.rows

    def with_sections(self, *sections: Any) -> "Audit":
        return replace(self, sections=self.sections + sections)

    def with_notes(self, *notes: str) -> "Audit":
        held_out = replace(self.sample.held_out, notes=(*self.sample.held_out.notes, *notes))
        return replace(self, sample=replace(self.sample, held_out=held_out))
