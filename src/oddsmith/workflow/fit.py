"""From a table of past cases to a model, checked on rows that took no part in making it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.errors import InputError
from oddsmith.learners.choose import Options
from oddsmith.metrics.labels import Labels
from oddsmith.progress import announce
from oddsmith.tables.encoder import Encoder, learn_encoder
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.reading import read
from oddsmith.tables.table import Table
from oddsmith.workflow.model import Model, Record
from oddsmith.workflow.policy import Policy
from oddsmith.workflow.roles import Roles, with_roles
from oddsmith.workflow.training import FOLDS, Rows, hold_out

if TYPE_CHECKING:
    from oddsmith.workflow.audit import Audit

Columns = str | Iterable[str] | None


def fit(
    data: Any,
    target: Any,
    *,
    positive: Any = None,
    cost_miss: float | str | None = None,
    cost_false_alarm: float | str | None = None,
    costs: Any = None,
    weight: Any = None,
    negatives_kept: float | None = None,
    base_rate: Any = None,
    model: str = "auto",
    loss: Any = "logistic",
    C: float | str = "auto",
    drop: Columns = None,
    keep: Columns = None,
    categorical: Columns = None,
    text: Columns = None,
    test: Any = None,
    group: Any = None,
    time: Any = None,
    by: Columns = None,
    report: bool = True,
    seed: int = 0,
    reading: ReadOptions | None = None,
) -> Model:
    """A model of the column `target` from the other columns of `data`: a file, a frame, an array or a dict.

    Costs are numbers or columns, or the matrix `costs`. They are saved for decisions and play no part in
    fitting. `target`, `weight`, `group` and `time` are columns or a value for each row, and are not features.

    With `report`, `Model.audit` judges predictions for `test`, or else for training rows that were held out,
    by `group` or forward in `time` if one is given. The model that is returned is fitted on every row.
    """
    options = Options(model, loss, C, seed)
    _check_options(group, time, test, report, seed, (cost_miss, cost_false_alarm))
    announce("Reading the table")
    wanted = [target] if isinstance(target, str) else []
    table, roles = with_roles(
        read(data, reading, wanted=wanted), target=target, weight=weight, group=group, time=time
    )
    table, weights = roles.weighed(table)
    labels = roles.outcomes(table, positive)
    policy = Policy.of(labels.codes, len(labels.classes), weights).with_sampling(negatives_kept, base_rate)
    policy = policy.with_costs(labels.classes, cost_miss, cost_false_alarm, costs)
    encoder = _encoder(table, roles, drop=drop, keep=keep, categorical=categorical, text=text)
    rows = Rows(
        encoder.encode(table),
        labels.codes,
        len(labels.classes),
        weights,
        roles.groups(table),
        roles.times(table),
    )
    judged = table if test is None else encoder.named(read(test, reading, wanted=wanted))
    check = _Check.of(judged, roles, labels, policy, by) if report else None
    if check is None:
        policy.costs_in(
            table
        )  # a cost column that is misspelt or negative is found now, not at the first decision

    announce("Fitting")
    record = Record(
        roles.target, list(labels.classes), len(table), policy, encoder, rows.fit(options), list(labels.rest)
    )
    if check is None:
        return Model(record)
    if test is not None:
        return Model(record, check.on_test(Model(record)))
    return Model(record, check.by_folds(Model(record), rows, options))


def _check_options(group: Any, time: Any, test: Any, report: bool, seed: int, costs: Iterable[Any]) -> None:
    if group is not None and time is not None:
        raise InputError("Give either group (--group) or time (--time), not both.")
    if not isinstance(report, bool):
        raise InputError("report is True or False. Write the report with model.audit.to_html(path).")
    if test is not None and not report:
        raise InputError("test (--test) is only for the report. Leave out one of it and --no-report.")
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"The seed is {seed!r}. Give a whole number, zero or more.")
    if any(np.ndim(cost) for cost in costs):
        raise InputError(
            "A cost for each row must be a column of the table, so that new rows can have it. Name it."
        )


def _encoder(table: Table, roles: Roles, **described: Columns) -> Encoder:
    chosen = {option: set(table.select(patterns)) for option, patterns in described.items()}
    return learn_encoder(table, [name for name in table.names if name not in roles.names], **chosen)


@dataclass(frozen=True, eq=False)
class _Check:
    """All that the audit needs but the predictions, read first so that bad input is refused at once."""

    table: Table
    roles: Roles
    labels: Labels
    codes: Ints
    by_row: dict[str, Any]  # keywords of `audit`, some of which have a value for each row
    by: dict[str, Any]

    @classmethod
    def of(cls, table: Table, roles: Roles, labels: Labels, policy: Policy, by: Columns) -> "_Check":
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
        return self._audit(model, held.rows, model.policy.restate(held.prob), how=how, refitted=True)

    def _audit(self, model: Model, rows: Ints, prob: Floats, *, how: str, refitted: bool) -> "Audit":
        from oddsmith.workflow.audit import HeldOut, audit

        announce("Auditing the held-out predictions")
        grouped, ordered = self.roles.group is not None, self.roles.time is not None
        notes = tuple(model.notes())
        by_row: dict[str, Any] = {
            name: one[rows] if np.ndim(one) else one for name, one in self.by_row.items()
        }
        return audit(
            y=np.array(self.labels.classes, dtype=object if self.labels.rest else None)[self.codes[rows]],
            prob=prob[:, 1] if self.labels.binary else prob,
            classes=self.labels.classes,
            by={name: values[rows] for name, values in self.by.items()} or None,
            base_rate=model.policy.base_rate,
            target=self.roles.target,
            held_out=HeldOut(how=how, refitted=refitted, grouped=grouped, time_ordered=ordered, notes=notes),
            **by_row,
        )
