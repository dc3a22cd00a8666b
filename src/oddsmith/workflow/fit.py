"""From a table of past cases to a model, checked on rows that took no part in making it."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from oddsmith.errors import InputError
from oddsmith.learners.choose import Options
from oddsmith.progress import announce
from oddsmith.tables.encoder import Encoder, learn_encoder
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.reading import read
from oddsmith.tables.table import Table
from oddsmith.workflow.checking import Check
from oddsmith.workflow.model import Model, Record
from oddsmith.workflow.policy import Policy
from oddsmith.workflow.roles import Roles, with_roles
from oddsmith.workflow.training import Rows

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
    table = read(data, reading, wanted=wanted)
    table, roles = with_roles(table, target=target, weight=weight, group=group, time=time)
    table, weights = roles.weighed(table)
    labels = roles.outcomes(table, positive)
    policy = Policy.of(labels.codes, len(labels.classes), weights).with_sampling(negatives_kept, base_rate)
    policy = policy.with_costs(labels.classes, cost_miss, cost_false_alarm, costs)
    encoder = _encoder(table, roles, drop=drop, keep=keep, categorical=categorical, text=text)
    features, groups, times = encoder.encode(table), roles.groups(table), roles.times(table)
    rows = Rows(features, labels.codes, len(labels.classes), weights, groups, times)
    judged = table if test is None else encoder.named(read(test, reading, wanted=wanted))
    check = Check.of(judged, roles, labels, policy, by) if report else None
    policy.costs_in(table)  # a bad cost column is found now, and not at the first decision

    announce("Fitting")
    classes, rest = list(labels.classes), list(labels.rest)
    fitted = Model(Record(roles.target, classes, len(table), policy, encoder, rows.fit(options), rest))
    if check is None:
        return fitted
    return Model(
        fitted.record, check.by_folds(fitted, rows, options) if test is None else check.on_test(fitted)
    )


def _check_options(group: Any, time: Any, test: Any, report: bool, seed: int, costs: Iterable[Any]) -> None:
    if group is not None and time is not None:
        raise InputError("Give either group (--group) or time (--time), not both.")
    if not isinstance(report, bool):
        raise InputError("report is True or False. Write the report with model.audit.to_html(path).")
    if test is not None and not report:
        raise InputError("test (--test) is only for the report. Leave it out, or leave out --no-report.")
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"The seed is {seed!r}. Give a whole number, zero or more.")
    if any(np.ndim(cost) for cost in costs):
        raise InputError(
            "A cost for each row must be a column of the table, so that new rows can have it. Name it."
        )


def _encoder(table: Table, roles: Roles, **described: Columns) -> Encoder:
    chosen = {option: set(table.select(patterns)) for option, patterns in described.items()}
    return learn_encoder(table, [name for name in table.names if name not in roles.names], **chosen)
