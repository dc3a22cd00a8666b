"""The audit of a fit, on a test table or on training rows that were held out."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.data.labels import Labels
from oddsmith.learners.choose import Options
from oddsmith.progress import announce
from oddsmith.tables.table import Table
from oddsmith.workflow.model import Model
from oddsmith.workflow.policy import Policy
from oddsmith.workflow.roles import Roles
from oddsmith.workflow.training import FOLDS, Rows, hold_out

if TYPE_CHECKING:
    from oddsmith.workflow.audit import Audit


@dataclass(frozen=True, eq=False)
class Check:
    """All that the audit needs but the predictions, read first so that bad input is refused at once."""

    table: Table
    roles: Roles
    labels: Labels
    codes: Ints
    by_row: dict[str, Any]  # keywords of `audit`, some of which have a value for each row
    by: dict[str, Any]

    @classmethod
    def of(cls, table: Table, roles: Roles, labels: Labels, policy: Policy, by: Any) -> "Check":
        table, weight = roles.weighed(table)
        subgroups = {name: table.groups(name) for name in table.select(by)}
        by_row = policy.costs_in(table) | {"weight": weight}
        return cls(table, roles, labels, roles.outcomes_like(table, labels), by_row, subgroups)

    def on_test(self, model: Model) -> "Audit":
        prob = model.predict_proba(self.table)
        name = "the test table" if self.table.source == "the table" else self.table.source
        return self._audit(model, np.arange(len(prob)), prob, how=f"the rows of {name}", refitted=False)

    def by_folds(self, model: Model, rows: Rows, options: Options) -> "Audit":
        held = hold_out(rows, options)
        if self.roles.time is not None:
            how = f"rows later in {self.roles.time} than those fitted"
        else:
            how = f"{held.folds}-fold cross-validation" if held.folds > 1 else f"one row in {FOLDS} set aside"
            how += f", each {self.roles.group} kept whole" if self.roles.group else ""
        keys = {"groups": self.roles.groups(self.table), "time": self.roles.times(self.table)}
        check = replace(self, by_row=self.by_row | keys | {"seed": options.seed})
        return check._audit(model, held.rows, model.policy.restate(held.prob), how=how, refitted=True)

    def _audit(self, model: Model, rows: Ints, prob: Floats, *, how: str, refitted: bool) -> "Audit":
        from oddsmith.workflow.audit import HeldOut, audit

        announce("Auditing the held-out predictions")
        grouped, ordered = self.roles.group is not None, self.roles.time is not None
        notes, shares = tuple(model.notes()), model.policy.base_rate
        by_row: dict[str, Any] = {
            name: one[rows] if np.ndim(one) else one for name, one in self.by_row.items()
        }
        return audit(
            y=np.array(self.labels.classes, dtype=object if self.labels.rest else None)[self.codes[rows]],
            prob=prob[:, 1] if self.labels.binary else prob,
            classes=self.labels.classes,
            positive=self.labels.positive if self.labels.binary else None,
            by={name: values[rows] for name, values in self.by.items()} or None,
            base_rate=shares[1] if shares and self.labels.binary else shares,
            target=self.roles.target,
            held_out=HeldOut(how=how, refitted=refitted, grouped=grouped, time_ordered=ordered, notes=notes),
            **by_row,
        )
