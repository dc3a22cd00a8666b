"""The audit of a fit, on a test table or on training rows that were held out."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from oddsmith.arrays import Bools, Floats, Folds, Ints
from oddsmith.data.dataset import FOLDS, Dataset
from oddsmith.data.features import Features
from oddsmith.data.folds import periods_of
from oddsmith.data.labels import Labels
from oddsmith.data.twins import TimeOrder, Twins
from oddsmith.decisions import with_cost_columns
from oddsmith.errors import InputError
from oddsmith.learners.recency import recent_rows
from oddsmith.learners.regression import SeparationError
from oddsmith.learners.selection import Options, select
from oddsmith.progress import announce, stage
from oddsmith.scoring import ClipProbabilities
from oddsmith.tables.table import Table
from oddsmith.workflow.audit import Audit, HeldOut, audit
from oddsmith.workflow.columns import subgroup_columns, times_of
from oddsmith.workflow.fit import findings
from oddsmith.workflow.fit.encoding import EncodedTable
from oddsmith.workflow.fit.roles import Roles
from oddsmith.workflow.fit.training_table import TrainingTable
from oddsmith.workflow.fit.unseen import Unseen
from oddsmith.workflow.model import Model
from oddsmith.workflow.policy import Policy

# From this many rows on, the check costs no more than the fit. It holds out one fifth if that has enough
# events to judge a calibration curve by (200 at least; Van Calster and others 2016), and else each half.
MANY_ROWS, ENOUGH_EVENTS = 10_000, 400
FAINT_PENALTY = 100.0  # a C that leaves a well-fixed coefficient as it is, and the others within about 10


@dataclass(frozen=True, eq=False)
class Checker:
    """All that the audit needs but the predictions, read first so that bad input is refused at once."""

    source: TrainingTable  # the test table, or else the training table
    table: Table
    labels: Labels
    codes: Ints
    by_row: dict[str, Any]  # keywords of `audit`, some of which have a value for each row
    named: dict[str, Any]  # `by` and `protected`, as they were given
    subgroups: dict[str, dict[str, Any]]  # their columns

    @classmethod
    def of(cls, source: TrainingTable, labels: Labels, policy: Policy, named: dict[str, Any]) -> "Checker":
        table, roles = source.weighed_back()
        table = roles.present(table)
        subgroups = {keyword: subgroup_columns(table, patterns) for keyword, patterns in named.items()}
        by_row = policy.costs_in(table) | {"weight": roles.weights(table), "count": roles.counts(table)}
        return cls(source, table, labels, roles.outcomes_like(table, labels), by_row, named, subgroups)

    @property
    def roles(self) -> Roles:
        return self.source.roles

    def audit(self, model: Model, encoded: EncodedTable, options: Options, drifts: bool) -> Audit:
        """On a test table's unseen rows if it has enough, and otherwise on held-out training rows."""
        training, sample = encoded.training, self.source.sample
        sampled = sample is not None and not sample.whole
        if self.source is training:
            found: list[object] = [findings.CheckedOnSample(None)] * sampled
            audit = self._by_folds(model, encoded.table_rows, options, encoded.twins, drifts)
            return audit.with_notes(*findings.Findings(found).sentences())
        unseen = Unseen.among(self.table, self.codes, encoded)
        if unseen.enough:
            found = [findings.CheckedOnSample(str(sample))] * sampled
            audit = self._on_test(model, unseen).with_notes(*findings.Findings(found).sentences())
        else:
            audit = Checker.of(training, self.labels, model.policy, self.named).audit(
                model, encoded, options, drifts
            )
        return audit.with_notes(*unseen.findings.sentences())

    def _on_test(self, model: Model, unseen: Unseen) -> Audit:
        prob = model.predict_proba(self.table)[unseen.rows]
        keys = {"groups": unseen.group, "time": self._times(self.roles.time, otherwise=None)}
        how = findings.TestTable(self.table.source, without_twins=len(prob) < len(self.table))
        return replace(self, by_row=self.by_row | keys)._audit(model, unseen.rows, prob, how, refitted=False)

    def _by_folds(
        self, model: Model, data: Dataset[Features], options: Options, twins: Twins, drifts: bool
    ) -> Audit:
        """The model is chosen and fitted again without each fold. Columns and twins stay as found."""
        options, clock = replace(options, loss_accepted=True), self.roles.time or twins.clock
        drifts = drifts or any(isinstance(finding, TimeOrder) for finding in twins.findings)
        folds, parts = _folds(data, options.seed, drifts), []
        for number, (train, test) in enumerate(folds, start=1):
            with stage((number - 1) / len(folds), number / len(folds), f"Check {number} of {len(folds)}"):
                parts.append(_predict(data.take(train), data.features[test], options))
        order = np.argsort(tested := np.concatenate([test for _, test in folds]))
        units = twins.kept_whole if self.roles.group is None else (self.roles.group,)
        how = findings.TrainingFolds(len(folds), data.time is not None, clock, data.group is not None, units)
        keys = {"groups": data.group, "time": self._times(clock, otherwise=data.time), "seed": options.seed}
        prob = model.policy.restate(np.concatenate(parts)[order])
        totals = data.numbered().take(tested).class_mass
        if totals.all():  # the last periods have a base rate of their own
            model = model.with_policy(model.policy.for_part(totals))
        return replace(self, by_row=self.by_row | keys)._audit(model, tested[order], prob, how, refitted=True)

    def _times(self, name: str | None, otherwise: Floats | None) -> Any:
        """The named column, with dates as dates, so that the audit's periods follow the calendar."""
        if name is not None and self.table.has(name):
            with suppress(InputError):  # a column that was found may be numbers only once it is encoded
                return times_of(self.table, name)
        return otherwise

    def _audit(self, model: Model, rows: Ints, prob: Floats, how: object, *, refitted: bool) -> Audit:
        announce("Auditing the held-out predictions", 1.0)
        grouped, ordered = self.roles.group is not None, self.roles.time is not None
        (phrase,) = findings.Findings([how]).sentences()
        notes, shares = tuple(model.notes()), model.policy.base_rate
        by_row: dict[str, Any] = {
            name: one[rows] if np.ndim(one) else one for name, one in self.by_row.items()
        }
        by_row["costs"] = with_cost_columns(model.policy.costs, lambda name: self.table.sizes(name)[rows])
        for keyword, columns in self.subgroups.items():
            by_row[keyword] = {name: values[rows] for name, values in columns.items()} or None
        return audit(
            y=np.array(self.labels.classes, dtype=object if self.labels.rest else None)[self.codes[rows]],
            prob=prob[:, 1] if self.labels.binary else prob,
            classes=self.labels.classes,
            positive=self.labels.positive if self.labels.binary else None,
            base_rate=shares[1] if shares and self.labels.binary else shares,
            recalibration="auto",
            target=self.roles.target,
            held_out=HeldOut(phrase, refitted=refitted, grouped=grouped, time_ordered=ordered, notes=notes),
            **by_row,
        )


def _folds(data: Dataset[Features], seed: int, drifts: bool) -> Folds:
    """Under drift, only the last periods count: earlier ones had less stale history than the saved model."""
    folds = data.folds(FOLDS, seed)
    if len(data) >= MANY_ROWS:
        events = len(data) - data.class_cases.max()
        folds = folds[-1:] if events >= FOLDS * ENOUGH_EVENTS else data.folds(2, seed)
    if data.time is None:
        return folds
    if data.time[folds[0][0]].max() > data.time[folds[0][1]].min():  # the same groups are in all periods
        later = _later_rows(data, np.concatenate([test for _, test in folds]))
        folds = [(train[~later[train]], test[later[test]]) for train, test in folds]
    elif drifts:
        folds = folds[-_periods_needed(data, [test for _, test in folds]) :]
    folds = [
        (train, test) for train, test in folds if len(test) and len(train) and np.ptp(data.labels[train])
    ]
    if not folds:
        raise InputError(
            "All the earlier rows have one outcome, so nothing can be learnt before the last ones."
        )
    return folds


def _later_rows(data: Dataset[Features], tested: Ints) -> Bools:
    """Those of the last periods, which are at most half of the time."""
    period = periods_of(data.time, FOLDS + 1)
    starts = np.unique(period)[1:][-(FOLDS + 1) // 2 :]
    return period >= starts[-_periods_needed(data, [tested[period[tested] == one] for one in starts])]


def _periods_needed(data: Dataset[Features], periods: list[Ints]) -> int:
    """How many of the last have enough events between them."""
    common = data.class_cases.argmax()
    events = np.cumsum([np.count_nonzero(data.labels[rows] != common) for rows in reversed(periods)])
    return 1 + int(np.count_nonzero(events[:-1] < ENOUGH_EVENTS / 2))


def _predict(train: Dataset[Features], test: Features, options: Options) -> Floats:
    """A class that these training rows lack gets the share that one more row would give it."""
    present = train.class_cases > 0
    prob = np.full((len(test), train.classes), 1 / (len(train) + train.classes))
    known: Floats = np.ones(1)
    if present.sum() > 1:
        own = replace(train, labels=(np.cumsum(present) - 1)[train.labels], classes=int(present.sum()))
        own = recent_rows(own, options)
        try:
            selection = select(own, options)
        except SeparationError:  # of these rows alone, since the whole table was fitted
            selection = select(own, replace(options, C=FAINT_PENALTY))
        known = selection.predictor.probabilities(test)
    prob[:, present] = known * (1 - prob[:, ~present].sum(axis=1, keepdims=True))
    return ClipProbabilities()(prob)
