"""A fitted calibration: it carries its evidence, and is saved and served as a model is."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
import numpy as np

from oddsmith.arrays import Array, Floats, is_tensor, to_device_of, to_numpy
from oddsmith.calibrators import AnyCalibrator, Calibrator
from oddsmith.calibrators.comparison import MethodComparison, compare_methods
from oddsmith.calibrators.venn_abers import VennAbers
from oddsmith.data.labels import listing
from oddsmith.decisions import shift_prior
from oddsmith.design.chunks import by_chunks
from oddsmith.design.cluster import is_dask
from oddsmith.errors import InputError
from oddsmith.export import Exportable, Pipeline
from oddsmith.files import FilePath
from oddsmith.scoring import Calibrate, Step
from oddsmith.scoring.outputs import Outputs, ReadOutputs
from oddsmith.views import Displayed
from oddsmith.workflow import saved
from oddsmith.workflow.calibrate.context import CalibrationContext, DecisionChanges
from oddsmith.workflow.calibrate.record import CalibratorRecord
from oddsmith.workflow.policy import Policy
from oddsmith.workflow.predict import Servable

if TYPE_CHECKING:
    from oddsmith.calibrators.evidence import Recalibration
    from oddsmith.calibrators.pytorch import CalibratorModule
    from oddsmith.tables.columns.kinds import RowWarning
    from oddsmith.tables.table import Table
    from oddsmith.workflow.audit import Audit


class CalibratorScoring(NamedTuple):
    """The steps at which a row's scoring reaches each of its stages."""

    table: Step
    outputs: Step
    fitted: Step  # probabilities, before the policy


@dataclass(frozen=True, eq=False, repr=False)
class Calibration(Displayed, Exportable):
    """A map from a model's outputs to probabilities, as `oddsmith.calibrate` or `oddsmith.load` gives it.

    Cross-validating a named method costs many times more than fitting it. So `comparison`, `evidence` and
    `audit`, each of which is finished data, are worked out when first read. They are not saved.

    Attributes
    ----------
    method, equation : str
        The map's name, and what it does.
    comparison : MethodComparison
        Each method's held-out scores, and the `gain` from the chosen one.
    notes : list of str
        Anything unusual about the rows.
    model : Model, Calibration or None
        What `using` named, with this map added.

    Examples
    --------
    >>> import oddsmith
    >>> y, prob = [1, 0, 0, 0, 1, 1, 1, 0], [0.1] * 4 + [0.9] * 4
    >>> fix = oddsmith.calibrate(y=y, prob=prob, method="logistic")
    >>> fix.method
    'logistic'
    """

    record: CalibratorRecord
    context: CalibrationContext | None = None
    model: Servable | None = None  # what `using` named, with this calibration added

    @property
    def map(self) -> Calibrator:
        """The fitted map, whose fields are its numbers."""
        return self.record.map

    @property
    def method(self) -> str:
        return self.map.method

    @property
    def equation(self) -> str:
        return "; then, of that probability, ".join(map(str, [self.map, *self.record.recalibrations]))

    @property
    def classes(self) -> list[Any]:
        """Of two, the second is the positive one."""
        return list(self.record.classes)

    @property
    def notes(self) -> list[str]:
        """Anything unusual about the rows or the fit, such as scores that point the wrong way."""
        return list(self.record.notes)

    @cached_property
    def comparison(self) -> MethodComparison | None:
        """Each method's held-out scores, and the gain."""
        return None if self.context is None else compare_methods(self.context.search)

    @cached_property
    def evidence(self) -> "Recalibration | None":
        """The comparison, with the reliability curves and each subgroup's gain."""
        from oddsmith.calibrators.evidence import evidence_for

        if self.context is None or self.comparison is None:
            return None
        return evidence_for(self.context.search, self.comparison, self.classes, self.context.groupings)

    @cached_property
    def decision_changes(self) -> DecisionChanges | None:
        """How many of the rows get another action under the costs."""
        return None if self.context is None else self.context.decision_changes()

    @cached_property
    def audit(self) -> "Audit":
        """The audit of the outputs as they came, which the report shows."""
        from oddsmith.workflow.calibrate.audits import audit_of

        if self.context is None or self.evidence is None:
            raise InputError("A calibrator's file holds no rows to report on. Calibrate again for a report.")
        return audit_of(self.context, self.record, self.evidence)

    def predict(
        self, *, prob: Any = None, logits: Any = None, scores: Any = None, base_rate: Any = None
    ) -> Array:
        """The calibrated probabilities.

        Parameters
        ----------
        prob, logits, scores : column or matrix
            The model's outputs for new rows. Give one, of the kind that the map was fitted on.
        base_rate : float or list, optional
            The share of positives, or of each class, in a new population.

        Returns
        -------
        array
            P(positive) for one column, or a matrix for a matrix. A tensor gets a tensor.

        Examples
        --------
        >>> import oddsmith
        >>> y, prob = [1, 0, 0, 0, 1, 1, 1, 0], [0.1] * 4 + [0.9] * 4
        >>> fix = oddsmith.calibrate(y=y, prob=prob, method="logistic")
        >>> fix.predict(prob=[0.1, 0.9]).round(2).tolist()
        [0.25, 0.75]
        """
        given = {"prob": prob, "logits": logits, "scores": scores}
        if lazy := next((kind for kind, values in given.items() if is_dask(values)), None):
            single = given[lazy].ndim == 1 or given[lazy].shape[1] == 1
            answer = np.empty(0 if single else (0, len(self.classes)))
            applied = partial(Calibration(self.record).predict, base_rate=base_rate)  # without the rows
            return by_chunks(lambda x: applied(**given | {lazy: x}), given.pop(lazy), answer)
        outputs = Outputs.one_of(prob, logits, scores)
        values = self.record.readable(outputs)
        found = self.map.predict(values)
        for later in self.record.recalibrations:
            found = later.predict(found)
        if base_rate is not None:
            new = self.policy.with_sampling(base_rate=base_rate).base_rate
            found = to_device_of(found, shift_prior(to_numpy(found), old=self.policy.shares, new=new))
        if outputs.values.ndim == 2 and found.ndim == 1:
            positive_first = self.record.width == 2 and self.record.positive_column == 0
            found = np.stack([found, 1 - found] if positive_first else [1 - found, found], axis=1)
        return to_device_of(outputs.values, found) if is_tensor(outputs.values) else found

    def to_torch(self) -> "CalibratorModule":
        """This calibration as a PyTorch module, which keeps gradients and the tensor's type.

        Returns
        -------
        A module from outputs of the kind and width that were fitted to probabilities.

        Examples
        --------
        >>> import oddsmith, torch
        >>> fix = oddsmith.calibrate(y=[0, 1, 0, 1] * 9, logits=[-1, -1, 1, 1] * 9, method="temperature")
        >>> fix.to_torch()(torch.tensor([3.0]))
        tensor([0.5000])
        """
        from oddsmith.calibrators.pytorch import CalibratorModule  # PyTorch is optional

        record = self.record
        return CalibratorModule(self.map, record.width, record.positive_column, record.recalibrations)

    def interval(self, *, prob: Any = None, logits: Any = None, scores: Any = None) -> tuple[Floats, Floats]:
        """The two probabilities of the positive class that the method "venn_abers" gives.

        Parameters
        ----------
        prob, logits, scores : column or matrix
            The model's outputs for new rows. Give one, of the kind that the map was fitted on.

        Returns
        -------
        p0, p1 : ndarray
            What the map would say if the new row were a negative, and if it were a positive.
        """
        if not isinstance(self.map, VennAbers) or self.record.recalibrations:
            raise InputError(f"{self.method} gives no interval. Calibrate with method='venn_abers'.")
        values = self.record.readable(Outputs.one_of(prob, logits, scores))
        return self.map.interval(to_numpy(values).astype(np.float64))

    def save(self, path: FilePath) -> None:
        """Write the map or, if it was made with `using`, that whole model with the map added.

        Parameters
        ----------
        path : str or Path
        """
        if self.model is None:
            saved.save(path, "calibrator", self.record)
        else:
            self.model.save(path)

    def with_policy(self, policy: Policy) -> "Calibration":
        """This calibration under other costs, another base rate or another rule."""
        return Calibration(msgspec.structs.replace(self.record, policy=policy))

    def recalibrated(self, calibrator: AnyCalibrator, policy: Policy) -> "Calibration":
        """This calibration followed by a map of its probabilities, and under another policy."""
        recalibrations = [*self.record.recalibrations, calibrator]
        return Calibration(msgspec.structs.replace(self.record, recalibrations=recalibrations, policy=policy))

    @property
    def inputs(self) -> list[str]:
        """The columns that `oddsmith predict` reads. Outputs that had no names go by their kind."""
        record, kind = self.record, self.map.source.kind
        return record.columns or (
            [kind] if record.width == 1 else [f"{kind}_{i}" for i in range(record.width)]
        )

    @property
    def policy(self) -> Policy:
        return self.record.policy

    def named(self, table: "Table") -> "Table":
        return table

    @cached_property
    def scoring(self) -> CalibratorScoring:
        read = ReadOutputs(self.inputs, self.map.source.kind, self.record.positive_column)
        prob = outputs = (table := Step()).then(read)
        for calibrator in (self.map, *self.record.recalibrations):
            prob = prob.then(Calibrate(calibrator))
        return CalibratorScoring(table, outputs, prob)

    def steps(self) -> tuple[Step, Step]:
        """The steps that end in the probabilities and in the decision. Each starts from `scoring.table`."""
        return self.policy.steps(self.scoring.fitted, self.scoring.table, self.classes)

    def pipeline(self) -> Pipeline:
        """What an export reads. If this was made with `using`, that is the whole model, as `save` writes."""
        if isinstance(self.model, Exportable):
            return self.model.pipeline()
        return Pipeline(self.scoring.table, *self.steps(), self.classes)

    def assess(self, table: "Table") -> tuple[Floats, Iterable["RowWarning"]]:
        known = {self.scoring.table: table}
        prob, values = self.scoring.fitted.run(known), self.scoring.outputs.run(known)
        far_out = self.record.far_out(values[:, 0] if values.shape[1] == 1 else values)
        return prob, [(far_out, f"{listing(self.inputs, 3)} is far outside the calibrated range")]


def restore(content: msgspec.Raw) -> Calibration:
    record = msgspec.json.decode(content, type=CalibratorRecord)
    record.check()
    return Calibration(record)
