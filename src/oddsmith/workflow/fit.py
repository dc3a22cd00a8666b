"""From a table of past cases to a model, checked on rows that took no part in making it."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from oddsmith.design.cluster import connected
from oddsmith.design.devices import check_device
from oddsmith.errors import InputError, checked_seed
from oddsmith.learners.choose import Options
from oddsmith.progress import announce
from oddsmith.tables.columns.encoder import Encoder, learn_encoder
from oddsmith.tables.cost_file import read_costs
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.source import Source
from oddsmith.tables.table import Table
from oddsmith.workflow.cases import Cases
from oddsmith.workflow.checking import Check
from oddsmith.workflow.model import Model, Record
from oddsmith.workflow.policy import Policy
from oddsmith.workflow.population import Population
from oddsmith.workflow.roles import Roles

Columns = str | Iterable[str] | None

_LEAST_MEMORY = 200_000_000  # bytes for a kernel's centres, which a smaller budget for rows does not cut
_SAMPLED = "The check fitted and judged a sample of the rows. Fitted to every row, the model may do better."


def fit(
    data: Any,
    target: Any = None,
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
    memory: str | int | None = None,
    scheduler: str | None = None,
    device: str | None = None,
    reading: ReadOptions | None = None,
) -> Model:
    """A model of the column `target` from the other columns of `data`: a file, a frame, an array or a dict.

    Costs are numbers or columns, or the matrix `costs`. They are saved for decisions and play no part in
    fitting. `target`, `weight`, `group` and `time` are columns or a value for each row, and are not features.

    With `report`, `Model.audit` judges predictions for `test`, or else for training rows that were held out,
    by `group` or forward in `time` if one is given. The model that is returned is fitted on every row.

    Files past `memory`, such as "2GB", are streamed. A Dask frame, or files with the address of a Dask
    `scheduler`, stay on the workers. With a PyTorch `device`, the fit to every row runs there. In each of
    these cases a sample makes the choices, as the model's notes say.
    """
    wanted = [target] if isinstance(target, str) else []
    source = Source.of(data, reading, wanted, memory, remote=scheduler is not None)
    budget = min(Options.memory, max(source.memory // 4, _LEAST_MEMORY))
    options = Options(model, loss, C, checked_seed(seed), budget)
    _check_options(group, time, test, report, (cost_miss, cost_false_alarm))
    check_device(device)
    with connected(scheduler):
        announce("Reading the table")
        given = {"target": target, "weight": weight, "group": group, "time": time}
        cases = Cases.read(source, given, seed, always_sample=device is not None)
        table, roles = cases.table, cases.roles
        labels = roles.outcomes(table, positive)
        policy = Policy.of(labels.codes, len(labels.classes), roles.weighed(table)[1])
        policy = policy.with_sampling(negatives_kept, base_rate)
        policy = policy.with_costs(labels.classes, cost_miss, cost_false_alarm, read_costs(costs, reading))
        policy.costs_in(table)  # a bad cost column is found now, and not at the first decision
        learn = partial(
            _encoder, roles, {"drop": drop, "keep": keep, "categorical": categorical, "text": text}
        )
        population = None if cases.sample is None else Population.surveyed(cases, labels, policy, learn)
        if population is not None:
            policy = policy.with_totals(population.class_weights).with_sampling(negatives_kept, base_rate)
        encoder = learn(table, {}) if population is None else population.encoder
        judged = cases if test is None else cases.like(test, encoder, seed)
        check = Check.of(*judged.weighed_back(), labels, policy, by) if report else None

        announce("Fitting")
        rows = cases.rows(encoder, labels) if population is None else population.drawn
        predictor = rows.fit(options) if population is None else population.fitted(options, device)

    classes, rest = list(labels.classes), list(labels.rest)
    fitted = Model(Record(roles.target, classes, cases.population, policy, encoder, predictor, rest))
    if check is None:
        return fitted
    audit = check.by_folds(fitted, rows, options) if test is None else check.on_test(fitted)
    if judged.sample is not None and not judged.sample.whole:
        audit = audit.with_notes(_SAMPLED if test is None else f"The test rows are {judged.sample}.")
    from oddsmith.workflow.explain import sections

    return Model(fitted.record, audit.with_sections(*sections(fitted.record, rows)))


def _check_options(group: Any, time: Any, test: Any, report: bool, costs: Iterable[Any]) -> None:
    if group is not None and time is not None:
        raise InputError("Give either group (--group) or time (--time), not both.")
    if not isinstance(report, bool):
        raise InputError("report is True or False. Write the report with model.audit.to_html(path).")
    if test is not None and not report:
        raise InputError("test (--test) is only for the report. Leave it out, or leave out --no-report.")
    if any(np.ndim(cost) for cost in costs):
        raise InputError(
            "A cost for each row must be a column of the table, so that new rows can have it. Name it."
        )


def _encoder(roles: Roles, described: dict[str, Columns], table: Table, tallies: Any) -> Encoder:
    chosen = {option: set(table.select(patterns)) for option, patterns in described.items()}
    names = [name for name in table.names if name not in roles.names]
    return learn_encoder(table, names, target=roles.target, count=None, tallies=tallies, **chosen)
