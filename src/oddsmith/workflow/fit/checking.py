"""The audit of a fit, on a test table or on training rows that were held out."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from oddsmith.arrays import Floats, Folds, Ints
from oddsmith.data.dataset import FOLDS, Dataset
from oddsmith.data.features import Features
from oddsmith.data.labels import Labels
from oddsmith.data.twins import TimeOrder, Twins
from oddsmith.decisions import with_cost_columns
from oddsmith.errors import InputError
from oddsmith.learners.regression import SeparationError
from oddsmith.learners.selection import Options, select
from oddsmith.progress import announce, stage
from oddsmith.scoring import ClipProbabilities
from oddsmith.tables.table import Table
from oddsmith.workflow.audit import Audit, HeldOut, audit
from oddsmith.workflow.columns import subgroup_columns, times_of
from oddsmith.workflow.fit.roles import Roles
from oddsmith.workflow.fit.twins import Unseen
from oddsmith.workflow.model import Model
from oddsmith.workflow.policy import Policy

# From this many rows on, the check costs no more than the fit. It holds out one fifth if that has enough
# events to judge a calibration curve by (200 at least; Van Calster and others 2016), and else each half.
MANY_ROWS, ENOUGH_EVENTS = 10_000, 400
FAINT_PENALTY = 100.0  # a C that leaves a well-fixed coefficient as it is, and the others within about 10


@dataclass(frozen=True, eq=False)
class Checker:
    """All that the audit needs but the predictions, read first so that bad input is refused at once."""

    table: Table
    roles: Roles
    labels: Labels
    codes: Ints
    by_row: dict[str, Any]  # keywords of `audit`, some of which have a value for each row
    subgroups: dict[str, dict[str, Any]]  # the columns of `by` and of `protected`

    @classmethod
    def of(
        cls, table: Table, roles: Roles, labels: Labels, policy: Policy, named: dict[str, Any]
    ) -> "Checker":
        table = roles.present(table)
        subgroups = {keyword: subgroup_columns(table, patterns) for keyword, patterns in named.items()}
        by_row = policy.costs_in(table) | {"weight": roles.weights(table), "count": roles.counts(table)}
        return cls(table, roles, labels, roles.outcomes_like(table, labels), by_row, subgroups)

    def on_test(self, model: Model, unseen: Unseen) -> Audit:
        prob = model.predict_proba(self.table)[unseen.rows]
        name = "the test table" if self.table.source == "the table" else self.table.source
        how = f"the rows of {name}" + " that have no twin in training" * (len(prob) < len(self.table))
        keys = {"groups": unseen.group, "time": self._times(otherwise=None)}
        return replace(self, by_row=self.by_row | keys)._audit(
            model, unseen.rows, prob, how=how, refitted=False
        )

    def by_folds(self, model: Model, data: Dataset[Features], options: Options, twins: Twins) -> Audit:
        """The model is chosen and fitted again without each fold. Columns and twins stay as found."""
        options = replace(options, loss_accepted=True)
        folds, parts = _folds(data, options.seed), []
        if any(isinstance(finding, TimeOrder) for finding in twins.findings):
            folds = _latest(folds, data)
        for number, (train, test) in enumerate(folds, start=1):
            with stage((number - 1) / len(folds), number / len(folds), f"Check {number} of {len(folds)}"):
                parts.append(_predict(data.take(train), data.features[test], options))
        order = np.argsort(tested := np.concatenate([test for _, test in folds]))
        if data.time is not None and data.time[folds[0][0]].max() <= data.time[folds[0][1]].min():
            how = f"rows later in {self.roles.time or twins.clock or 'the file'} than those fitted"
        else:
            how = f"{len(folds)}-fold cross-validation" if len(folds) > 1 else f"one row in {FOLDS} set aside"
        if data.group is not None:
            how += (
                f", each {self.roles.group or ' and '.join(twins.kept_whole) or 'group of twins'} kept whole"
            )
        keys = {"groups": data.group, "time": self._times(otherwise=data.time), "seed": options.seed}
        prob = model.policy.restate(np.concatenate(parts)[order])
        return replace(self, by_row=self.by_row | keys)._audit(
            model, tested[order], prob, how=how, refitted=True
        )

    def _times(self, otherwise: Floats | None) -> Any:
        """The named column, with dates as dates, so that the audit's periods follow the calendar."""
        name = self.roles.time
        return times_of(self.table, name) if name is not None and self.table.has(name) else otherwise

    def _audit(self, model: Model, rows: Ints, prob: Floats, *, how: str, refitted: bool) -> Audit:
        announce("Auditing the held-out predictions", 1.0)
        grouped, ordered = self.roles.group is not None, self.roles.time is not None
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
            held_out=HeldOut(how=how, refitted=refitted, grouped=grouped, time_ordered=ordered, notes=notes),
            **by_row,
        )


def _folds(data: Dataset[Features], seed: int) -> Folds:
    folds = data.folds(FOLDS, seed)
    if len(data) >= MANY_ROWS:
        events = len(data) - data.class_cases.max()
        folds = folds[-1:] if events >= FOLDS * ENOUGH_EVENTS else data.folds(2, seed)
    if data.time is not None and not (folds := [fold for fold in folds if np.ptp(data.labels[fold[0]])]):
        raise InputError(
            "All the earlier rows have one outcome, so nothing can be learnt before the last ones."
        )
    return folds


def _latest(folds: Folds, data: Dataset[Features]) -> Folds:
    """As few of the last periods as have enough events.

    Under drift, the earlier folds flatter: their models have less stale history than the one that is saved.
    """
    common = data.class_cases.argmax()
    events = np.cumsum([np.count_nonzero(data.labels[test] != common) for _, test in folds[::-1]])
    return folds[-1 - np.count_nonzero(events[:-1] < ENOUGH_EVENTS / 2) :]


def _predict(train: Dataset[Features], test: Features, options: Options) -> Floats:
    """A class that these training rows lack gets the share that one more row would give it."""
    present = train.class_cases > 0
    prob = np.full((len(test), train.classes), 1 / (len(train) + train.classes))
    known: Floats = np.ones(1)
    if present.sum() > 1:
        own = replace(train, labels=(np.cumsum(present) - 1)[train.labels], classes=int(present.sum()))
        try:
            selection = select(own, options)
        except SeparationError:  # of these rows alone, since the whole table was fitted
            selection = select(own, replace(options, C=FAINT_PENALTY))
        known = selection.predictor.probabilities(test)
    prob[:, present] = known * (1 - prob[:, ~present].sum(axis=1, keepdims=True))
    return ClipProbabilities()(prob)
