"""An audit's findings: frozen data that the terminal, the report and JSON only display."""

from dataclasses import dataclass, replace
from typing import Any

from oddsmith.calibrators.evidence import Recalibration
from oddsmith.decisions.curves import CostCurve, NetBenefit
from oddsmith.files import FilePath
from oddsmith.metrics.decomposition import Decomposition
from oddsmith.metrics.intervals import Figure
from oddsmith.metrics.ranking import Roc
from oddsmith.metrics.reliability_curve import Reliability
from oddsmith.metrics.tables import Confusion, Decile
from oddsmith.regret.result import Regret
from oddsmith.views import Displayed, view
from oddsmith.workflow.audit.acting import Challenger, Decision
from oddsmith.workflow.audit.protected import ProtectedGroup
from oddsmith.workflow.audit.sample import Sample
from oddsmith.workflow.audit.subgroups import Subgroup
from oddsmith.workflow.audit.verdict import Check, Verdict


@dataclass(frozen=True)
class AuditCurves:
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
    """What `oddsmith.audit` found. It prints as a summary, and shows its report in a notebook.

    With three or more classes, `predicted`, `checks` and the calibration metrics are of the top class.

    Attributes
    ----------
    verdict : {"ok", "problem", "too_few"}
        Whether the probabilities can be taken at face value. `checks` has the reasons.
    metrics : dict of Figure
        Each has a `value`, and the limits `low` and `high` of its 95% interval.
    decision, challenger, regret
        What acting cost and saved per row, a second model's own figures, and what is left to gain.
    subgroups, periods, per_class, protected : tuple
        The same questions asked of parts of the rows.
    thresholds, deciles : tuple
        Rates at round thresholds, and the rows in tenths from the highest risk down.

    Examples
    --------
    >>> import oddsmith
    >>> audit = oddsmith.audit(y=[0, 1, 0, 1], prob=[0.2, 0.2, 0.7, 0.7], count=[800, 200, 300, 700])
    >>> print(audit.verdict, round(audit.metrics["auc"].value, 2))
    ok 0.75
    """

    verdict: Verdict
    sample: Sample
    predicted: float  # the mean probability
    checks: dict[str, Check]
    metrics: dict[str, Figure]
    decompositions: dict[str, Decomposition]
    decision: Decision
    challenger: Challenger | None
    regret: dict[str, Regret]
    subgroups: tuple[Subgroup, ...]
    periods: tuple[Subgroup, ...]
    per_class: tuple[Subgroup, ...]
    protected: tuple[ProtectedGroup, ...]
    thresholds: tuple[Confusion, ...]
    deciles: tuple[Decile, ...]
    curves: AuditCurves
    recalibration: Recalibration | None = None
    tried_recalibration: bool = False  # if so and there is none, the rows were too few
    sections: tuple[Any, ...] = ()  # data of any type for which a report section is registered

    @property
    def rows(self) -> int:
        return self.sample.rows

    def to_table(self, path: FilePath | None = None) -> list[dict[str, Any]]:
        """Every figure with its interval, as the rows of one table.

        Parameters
        ----------
        path : str or Path, optional
            Where to write it too, as CSV, Parquet or xlsx.

        Returns
        -------
        list of dict
            Each has a `section`, `column`, `group`, `figure`, `value`, `low`, `high` and `kind`.
        """
        return view(self).to_table(path)

    def with_sections(self, *sections: Any) -> "Audit":
        """A copy whose report and JSON have further sections.

        Parameters
        ----------
        *sections : Section
            Or data of any type for which a report section is registered.

        Returns
        -------
        Audit
        """
        return replace(self, sections=self.sections + sections)

    def with_notes(self, *notes: str) -> "Audit":
        held_out = replace(self.sample.held_out, notes=(*self.sample.held_out.notes, *notes))
        return replace(self, sample=replace(self.sample, held_out=held_out))
