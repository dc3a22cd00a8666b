"""A fitted model of a table: it reads new rows as it read the old, and gives probabilities and decisions."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from oddsmith import views
from oddsmith.arrays import Floats
from oddsmith.calibrators import AnyCalibrator
from oddsmith.data.dataset import Dataset
from oddsmith.data.features import Features
from oddsmith.design.chunks import by_chunks
from oddsmith.design.cluster import is_dask
from oddsmith.errors import InputError
from oddsmith.export import Exportable, Pipeline
from oddsmith.files import FilePath
from oddsmith.learners.predictor import Predictor, run_by_blocks
from oddsmith.monitoring.baseline import Baseline, Binning
from oddsmith.scoring import Calibrate, ClipProbabilities, Encode, Step
from oddsmith.tables.columns.encoder import Encoder
from oddsmith.tables.columns.kinds import RowWarning
from oddsmith.tables.cost_file import read_costs
from oddsmith.tables.options import SCORING
from oddsmith.tables.reading import batches, read
from oddsmith.tables.table import Table
from oddsmith.workflow import saved
from oddsmith.workflow.policy import Policy
from oddsmith.workflow.predict import warnings_of
from oddsmith.workflow.provenance import Provenance
from oddsmith.workflow.seen import RowsChecksum

if TYPE_CHECKING:
    from oddsmith.inspection.coefficients import CoefficientTable
    from oddsmith.inspection.drivers import Drivers
    from oddsmith.inspection.explanation import Explanation
    from oddsmith.workflow.audit import Audit

Label = bool | int | float | str


class ModelRecord(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Everything in a model's file."""

    target: str
    classes: list[Label]
    rows: int
    policy: Policy
    encoder: Encoder
    predictor: Predictor
    rest: list[Label]  # the labels that were pooled as the negative class
    notes: list[str] = []  # what the fit had to say
    recalibrations: list[AnyCalibrator] = []  # of the predictor's probabilities, in order
    rows_held: int = 0  # training rows among the centres, in a file that the first release wrote
    provenance: Provenance | None = None
    calibrated_on: list[RowsChecksum] = []  # the tables that `recalibrations` were fitted to
    baseline: Baseline | None = None  # of the inputs; the first release saved none


class Scoring(NamedTuple):
    """The steps at which a row's scoring reaches each of its stages."""

    table: Step
    features: Step
    log_odds: Step  # before any recalibration
    fitted: Step  # probabilities, for the base rate of the rows that were fitted


@dataclass(frozen=True, eq=False, repr=False)
class Model(Exportable):
    """A fitted model with its costs, as `oddsmith.fit` or `oddsmith.load` gives it.

    Attributes
    ----------
    classes : list
        In the order of `predict_proba`'s columns. Of two, the second is positive.
    inputs : list of str
        The columns that it reads.
    description : str
        What kind of model it is.
    audit : Audit or None
        Its figures on held-out rows. They are not saved with it.
    coefficients : CoefficientTable or None
        Its equation, if `fit` was asked for that. It is not saved either.

    Examples
    --------
    >>> import oddsmith
    >>> table = {"home": ["own", "own", "rent", "rent"], "bad": [0, 1, 0, 1], "n": [900, 100, 400, 600]}
    >>> model = oddsmith.fit(table, "bad", count="n", model="linear", report=False)
    >>> model.classes, model.inputs
    ([0, 1], ['home'])
    """

    record: ModelRecord
    audit: "Audit | None" = field(default=None)  # of held-out rows; it is not saved with the model
    coefficients: "CoefficientTable | None" = field(
        default=None
    )  # if `fit` was asked for them; nor are these

    @property
    def classes(self) -> list[Any]:
        """Of two, the second is the positive one."""
        return list(self.record.classes)

    @property
    def inputs(self) -> list[str]:
        """The columns that new rows need."""
        return self.record.encoder.inputs

    @property
    def dropped(self) -> dict[str, str]:
        """Columns that could not be learnt from, each with the reason."""
        return {name: reason.text for name, reason in self.record.encoder.dropped.items()}

    @property
    def description(self) -> str:
        """Its kind, loss and penalty, in a line."""
        return views.view(self).headline()

    @property
    def policy(self) -> Policy:
        return self.record.policy

    def predict_proba(self, data: Any, *, base_rate: Any = None) -> Floats:
        """Each row's probability of each of `classes`.

        Parameters
        ----------
        data : table
            New rows, in any form that `fit` takes. Columns are matched by name.
        base_rate : float or list, optional
            The share of positives, or of each class, in a new population.

        Returns
        -------
        ndarray of shape (rows, classes)
            Dask's rows get a Dask array.

        Examples
        --------
        >>> import oddsmith
        >>> table = {"home": ["own", "own", "rent", "rent"], "bad": [0, 1, 0, 1], "n": [900, 100, 400, 600]}
        >>> model = oddsmith.fit(table, "bad", count="n", model="linear", report=False)
        >>> model.predict_proba({"home": ["rent"]}).round(1).tolist()
        [[0.4, 0.6]]
        """
        if is_dask(data):
            return by_chunks(
                partial(self.predict_proba, base_rate=base_rate), data, np.empty((0, len(self.classes)))
            )
        policy = self.policy if base_rate is None else self.policy.with_sampling(base_rate=base_rate)
        parts = [self.assess(part)[0] for part in batches(data, SCORING, wanted=self.inputs)]
        return policy.restate(parts[0] if len(parts) == 1 else np.concatenate(parts))

    def predict(self, data: Any) -> NDArray[Any]:
        """The cheapest action for each row under the saved costs, as `decide` gives it with no options.

        Parameters
        ----------
        data : table
            New rows, in any form that `fit` takes. Columns are matched by name.

        Returns
        -------
        ndarray
            A class for each row, or an action of the cost matrix. With no costs, it is the likeliest class.

        Examples
        --------
        >>> import oddsmith
        >>> table = {"home": ["own", "own", "rent", "rent"], "bad": [0, 1, 0, 1], "n": [900, 100, 400, 600]}
        >>> model = oddsmith.fit(table, "bad", count="n", model="linear", report=False)
        >>> model.predict({"home": ["own", "rent"]}).tolist()
        [0, 1]
        """
        return self.decide(data)

    def decide(
        self,
        data: Any,
        *,
        cost_miss: Any = None,
        cost_false_alarm: Any = None,
        costs: Any = None,
        threshold: float | None = None,
        capacity: float | str | None = None,
        per: Any = None,
        limited: Any = None,
        base_rate: Any = None,
    ) -> NDArray[Any]:
        """The cheapest action for each row.

        Parameters
        ----------
        data : table
            New rows, in any form that `fit` takes. Columns are matched by name.
        cost_miss, cost_false_alarm : float, str or column, optional
            A number, a column's name or a value for each row. One that is not given is as in `fit`.
        costs : path, frame or mapping, optional
            Instead, the cost of each action under each true class.
        threshold : float, optional
            Flag at this probability and above. It, or any cost given here, replaces a saved rule.
        capacity, per : optional
            The most rows to flag, such as 40 or "10%", in all or for each value of the column `per`.
        limited : label, optional
            The action of a cost matrix that the capacity limits.
        base_rate : float or list, optional
            The share of positives, or of each class, in a new population.

        Returns
        -------
        ndarray
            A class for each row, or an action of the cost matrix.

        Examples
        --------
        >>> import oddsmith
        >>> table = {"home": ["own", "own", "rent", "rent"], "bad": [0, 1, 0, 1], "n": [900, 100, 400, 600]}
        >>> model = oddsmith.fit(table, "bad", count="n", model="linear", report=False)
        >>> model.decide({"home": ["own", "rent"]}, cost_miss=5).tolist()
        [0, 1]
        """
        table = self.named(self._read(data))
        given = cost_miss, cost_false_alarm, read_costs(costs)
        policy = self.policy.deciding_by(self.classes, threshold, *given).with_sampling(base_rate=base_rate)
        prob, groups = (
            policy.restate(self.assess(table)[0]),
            table.groups(per) if isinstance(per, str) else per,
        )
        return policy.decide(prob, table, self.classes, capacity, groups, limited).to_numpy()

    def explain(self, data: Any, *, base_rate: Any = None) -> "Explanation":
        """What each input column adds to each row's log odds, from those of a typical training row.

        Parameters
        ----------
        data : path, frame, array or dict
            The rows, as for `predict_proba`.
        base_rate : float, optional
            In place of the saved one.

        Returns
        -------
        Explanation
            Its `base` and a row's `contributions` add up to the log odds of `predict_proba`.

        Examples
        --------
        >>> import oddsmith
        >>> table = {"branch": ["a", "a", "b", "b"], "late": [0, 1, 0, 1], "loans": [900, 100, 600, 400]}
        >>> why = oddsmith.fit(table, "late", count="loans", report=False).explain({"branch": ["a", "b"]})
        >>> why.contributions.round(1)
        array([[-0.9],
               [ 0.9]])
        >>> why.reasons()
        [[], ['branch = b']]
        """
        from oddsmith.inspection.explanation import explain

        table, scoring = self.named(self._read(data)), self.scoring
        policy = self.policy.with_sampling(base_rate=base_rate)

        def finish(log_odds: Floats) -> Floats:
            return policy.restate(scoring.fitted.run({scoring.log_odds: log_odds}))

        return explain(self.record.predictor, self.record.encoder.encode(table), finish, self.classes, table)

    def warnings(self, data: Any) -> list[str]:
        """For each row, the ways in which it is unlike the training rows.

        Parameters
        ----------
        data : table
            New rows, in any form that `fit` takes. Columns are matched by name.

        Returns
        -------
        list of str
            It is "" for a row that is like them.

        Examples
        --------
        >>> import oddsmith
        >>> table = {"home": ["own", "own", "rent", "rent"], "bad": [0, 1, 0, 1], "n": [900, 100, 400, 600]}
        >>> model = oddsmith.fit(table, "bad", count="n", model="linear", report=False)
        >>> [bool(text) for text in model.warnings({"home": ["own", "houseboat"]})]
        [False, True]
        """
        table = self._read(data)
        texts, index, _ = warnings_of(self.assess(table)[1], len(table))
        return [texts[place] for place in index]

    def notes(self) -> list[str]:
        """What a reader of its figures should know about how the model was made.

        Returns
        -------
        list of str
            Such as which columns were dropped, and which rows were held out together.
        """
        return [text for _, text in views.view(self).lines()]

    def summary(self, data: Any = None, *, columns: str | Iterable[str] | None = None) -> "Drivers":
        """Every input by its importance, with odds ratios or curves.

        Parameters
        ----------
        data : path, frame, array or dict, optional
            The training rows, or others like them. Without them, the summary is the report's.
        columns : str or list of str, optional
            Those of `data` whose effects are wanted, in a model too wide for all to be worked out.

        Returns
        -------
        Drivers

        Examples
        --------
        >>> import oddsmith
        >>> table = {"branch": ["a", "a", "b", "b"], "late": [0, 1, 0, 1], "loans": [900, 100, 500, 400]}
        >>> model = oddsmith.fit(table, "late", count="loans", penalty="none")
        >>> effect = model.summary().columns[0].effects[0]
        >>> effect.term, round(effect.odds_ratio, 2)
        ('b against a', 7.2)
        """
        from oddsmith.inspection.drivers import Drivers, find_drivers
        from oddsmith.inspection.equation import equation_of

        if data is not None:
            predictor, encoder, table = (
                self.record.predictor,
                self.record.encoder,
                self.named(self._read(data)),
            )
            if not len(table):
                raise InputError(f"There are no rows in {table.source}. Give rows like the training rows.")
            rows = Dataset(encoder.encode(table), np.zeros(len(table), int), len(self.classes))
            equation, wanted = equation_of(predictor, rows, self.record.rows), table.select(columns)
            return find_drivers(
                predictor, encoder, rows, self.classes, equation, labelled=False, wanted=wanted
            )
        if columns is not None:
            raise InputError("Effects are worked out from rows. Give summary the training rows with columns.")
        if self.audit is None:
            raise InputError("This model has no report to summarise. Give summary the training rows.")
        return next(section for section in self.audit.sections if isinstance(section, Drivers))

    def recalibrated(self, calibrator: AnyCalibrator, policy: Policy) -> "Model":
        """This model followed by a map of its probabilities, and under another policy."""
        recalibrations = [*self.record.recalibrations, calibrator]
        return Model(msgspec.structs.replace(self.record, recalibrations=recalibrations, policy=policy))

    def with_policy(self, policy: Policy) -> "Model":
        """This model under other costs, another base rate or another rule."""
        return Model(msgspec.structs.replace(self.record, policy=policy))

    def save(self, path: FilePath) -> None:
        """Write the model as JSON, for `oddsmith.load` and the commands. See `load` for an example.

        Parameters
        ----------
        path : str or Path
        """
        saved.save(path, "model", self.record)

    def named(self, table: Table) -> Table:
        return self.record.encoder.named(table)

    @cached_property
    def scoring(self) -> Scoring:
        features = (table := Step()).then(Encode(self.record.encoder))
        log_odds, prob = self.record.predictor.steps(features)
        for calibrator in self.record.recalibrations:
            prob = prob.then(ClipProbabilities()).then(Calibrate(calibrator))
        return Scoring(table, features, log_odds, prob.then(ClipProbabilities()))

    @cached_property
    def binning(self) -> Binning | None:
        """How new rows are counted, to compare them with the training rows."""
        return None if self.record.baseline is None else Binning(self.record.baseline, self.record.encoder)

    def steps(self) -> tuple[Step, Step]:
        """The steps that end in the probabilities and in the decision. Each starts from `scoring.table`."""
        return self.policy.steps(self.scoring.fitted, self.scoring.table, self.classes)

    def pipeline(self) -> Pipeline:
        return Pipeline(self.scoring.table, *self.steps(), self.classes)

    def assess(self, table: Table) -> tuple[Floats, Iterable[RowWarning]]:
        return self.assess_features(self.scoring.features.run({self.scoring.table: table}))

    def assess_features(self, features: Features) -> tuple[Floats, Iterable[RowWarning]]:
        scoring = self.scoring
        return run_by_blocks(scoring.fitted, scoring.features, features), self.record.encoder.doubts(features)

    def _read(self, data: Any) -> Table:
        return read(data, SCORING, wanted=self.inputs)

    def __repr__(self) -> str:
        return f"<Model of {self.record.target!r}: {self.description}>"


def restore(content: msgspec.Raw) -> Model:
    record = msgspec.json.decode(content, type=ModelRecord)
    classes, indices = record.classes, record.encoder.sparse
    if len(set(classes)) < max(len(classes), 2) or np.any(np.diff(indices) <= 0):
        raise InputError("its classes or features repeat")
    record.policy.check(classes)
    record.predictor.check(record.encoder.schema, len(classes))
    if record.baseline is not None:
        record.baseline.check(record.encoder)
    if not all(one.suits(len(classes)) for one in record.recalibrations):
        raise InputError("its calibrator does not match its classes")
    return Model(record)
