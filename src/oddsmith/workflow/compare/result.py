"""What a comparison of models found: frozen data that the terminal, the report and JSON only display."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from oddsmith.files import FilePath
from oddsmith.metrics.intervals import Figure
from oddsmith.views import Displayed, view
from oddsmith.workflow.audit import Audit


class Recommendation(StrEnum):
    SWITCH = "switch"
    STAY = "stay"
    TOO_FEW = "too_few"


@dataclass(frozen=True)
class Swap:
    """The cases to which the incumbent gives one action and a challenger another."""

    before: str
    after: str
    rows: int
    positives: int | None  # among them, where there are two classes
    better: int  # the new action cost less, given what happened
    worse: int
    cost: float  # what they add to the challenger's cost per row


@dataclass(frozen=True)
class SubgroupDifference:
    """A challenger less the incumbent in one subgroup, by the measure that decides the comparison."""

    column: str
    name: str
    rows: int
    difference: Figure
    flagged_before: float | None  # the shares that the incumbent and the challenger flag
    flagged_after: float | None

    @property
    def loses(self) -> bool:
        return self.difference.low > 0


@dataclass(frozen=True, repr=False)
class ModelComparison(Displayed):
    """What `oddsmith.compare` found. It prints as a summary, and shows its report in a notebook.

    Attributes
    ----------
    verdict : {"switch", "stay", "too_few"}
    winner : str or None
        The model to use, unless the rows are too few to tell.
    incumbent : str
        The first model, which the others are set against.
    decided_by : {"cost", "log_loss", "brier"}
        The one measure behind the verdict. It is chosen without a look at the outcomes.
    differences : dict of dict of Figure
        For each challenger and measure, its figure less the incumbent's. Those of one measure hold together
        with 95% confidence.
    swaps, subgroups : dict of tuple
        For each challenger, the decisions that change, and the difference in each subgroup and period.
    audits : dict of Audit
        Each model's own figures and curves.

    Examples
    --------
    >>> import oddsmith
    >>> models = {"old": [0.45] * 4, "new": [0.2, 0.2, 0.7, 0.7]}
    >>> oddsmith.compare(y=[0, 1, 0, 1], prob=models, count=[800, 200, 300, 700]).winner
    'new'
    """

    verdict: Recommendation
    winner: str | None
    incumbent: str
    decided_by: str
    differences: dict[str, dict[str, Figure]]
    swaps: dict[str, tuple[Swap, ...]]
    subgroups: dict[str, tuple[SubgroupDifference, ...]]
    audits: dict[str, Audit]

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
