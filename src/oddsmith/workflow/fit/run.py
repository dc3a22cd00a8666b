"""Run a fit: read the table, choose a model, and check it."""

import math
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from oddsmith.data.alignment import align
from oddsmith.data.dataset import Dataset
from oddsmith.data.features import Features
from oddsmith.design.cluster import connected
from oddsmith.design.devices import check_device
from oddsmith.errors import InputError, checked_seed, noting
from oddsmith.files import FilePath
from oddsmith.inspection.coefficients import CoefficientTable
from oddsmith.inspection.drivers import find_drivers
from oddsmith.inspection.equation import Equation, equation_of
from oddsmith.inspection.stand_ins import find_stand_ins
from oddsmith.learners.linear import LinearLearner
from oddsmith.learners.selection import AUTO, Options
from oddsmith.monitoring.baseline import Baseline, learn_baseline
from oddsmith.progress import announce, stage
from oddsmith.tables.columns.encoder import Encoder
from oddsmith.tables.cost_file import read_costs
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.source import Source
from oddsmith.workflow.columns import columns_named
from oddsmith.workflow.fit import findings
from oddsmith.workflow.fit.checking import MANY_ROWS, Checker
from oddsmith.workflow.fit.directions import directions_of
from oddsmith.workflow.fit.encoding import Columns, EncodedTable
from oddsmith.workflow.fit.learning import Learnt
from oddsmith.workflow.fit.noticing import also_inputs, findings_of
from oddsmith.workflow.fit.training_table import TrainingTable
from oddsmith.workflow.model import Model, ModelRecord
from oddsmith.workflow.policy import Policy
from oddsmith.workflow.provenance import provenance_of

_LEAST_MEMORY = 200_000_000  # bytes for a kernel's centres, which a smaller budget for rows does not cut


def fit(
    data: Any,
    target: Any = None,
    *,
    positive: Any = None,
    cost_miss: float | str | None = None,
    cost_false_alarm: float | str | None = None,
    costs: Any = None,
    weight: Any = None,
    count: Any = None,
    negatives_kept: float | None = None,
    base_rate: Any = None,
    model: str = "auto",
    loss: Any = "logistic",
    C: float | str = "auto",
    penalty: str | None = "auto",
    coefficients: bool | FilePath = False,
    drop: Columns = None,
    keep: Columns = None,
    categorical: Columns = None,
    text: Columns = None,
    rising: Columns = None,
    falling: Columns = None,
    test: Any = None,
    group: Any = None,
    time: Any = None,
    history: str = "auto",
    by: Columns = None,
    protected: Columns = None,
    report: bool = True,
    seed: int = 0,
    memory: str | int | None = None,
    scheduler: str | None = None,
    device: str | None = None,
    reading: ReadOptions | None = None,
) -> Model:
    """Fit a model of one column of a table from the others, and check it on rows that it did not see.

    Parameters
    ----------
    data : path, frame, array or dict
        The past cases. A path may be a pattern or a Parquet folder, and a frame may be Dask's.
    target : str or array
        The column of outcomes, or a value for each row. It is not needed for an svmlight file.
    positive : label, optional
        The outcome to flag. It is needed unless the labels are 0 and 1, -1 and +1, or booleans.
    cost_miss, cost_false_alarm : float or str, optional
        The costs of the two errors, as numbers or columns. They are saved, and play no part in fitting.
    costs : path, frame or mapping, optional
        In their place, a matrix of true classes by actions.
    weight : str or array, optional
        How much each row matters. Its unit changes nothing, and a row is held out whole.
    count : str or array, optional
        How many times each row was seen. The result is that of so many repeated rows.
    negatives_kept, base_rate : float, optional
        How the rows were down-sampled: the share of negatives that was kept, or the true base rate.
    model : str, default "auto"
        "linear", "additive", "trees" or "kernel"; or "auto" to compare them and blend those that help.
    loss : str or Loss, default "logistic"
        A name from the catalogue, or a formula in the margin `u`.
    C : float or "auto", default "auto"
        The inverse of the penalty, and `inf` for none. Given a number, `model="auto"` is linear.
    penalty : {"auto", "none"}, default "auto"
        "none" fits the linear model by maximum likelihood, as `C=inf` does.
    coefficients : bool or path, default False
        Whether to fit the linear model and give its equation as `Model.coefficients`, or a file for that too.
    drop, keep, categorical, text : str or list of str, optional
        Columns to leave out, to use though they look like ids, to treat as codes, and to count the words of.
    rising, falling : str or list of str, optional
        Numeric columns along which the probability may only rise, or only fall, whatever the other columns.
    test : path, frame, array or dict, optional
        Rows to check the model on, in place of training rows that are held out.
    group : str or array, optional
        What a row belongs to, such as a person. A group is held out whole. By default, a column that names
        people is looked for, and so are copies of rows.
    time : str or array, optional
        When each row happened. A row is then predicted only from earlier ones. By default, so it is where the
        outcomes change down the table or along a column of dates.
    history : {"auto", "recent", "all"}, default "auto"
        Where a column says when each row happened, "auto" learns from only the latest rows if that clearly
        predicts better. "recent" does so without one too, taking the table to be oldest first.
    by : str or list of str, optional
        Columns whose values make subgroups to check. They stay inputs. "sex:region" crosses two.
    protected : str or list of str, optional
        Columns that are never inputs. The report compares their groups, and names inputs that stand in.
    report : bool, default True
        Whether to check the model. The model itself is the same either way.
    seed : int, default 0
        The same seed gives the same model.
    memory : str or int, optional
        A budget such as "2GB", past which files are streamed. By default it is half of the machine's.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then read the files.
    device : str, optional
        A PyTorch device on which to fit the coefficients to every row.
    reading : ReadOptions, optional
        How to read a file, where that cannot be told from the file.

    Returns
    -------
    Model
        Fitted to every row. With `report`, its `audit` judges predictions for rows that were held out.

    Examples
    --------
    >>> import oddsmith
    >>> table = {"branch": ["a", "a", "b", "b"], "late": [0, 1, 0, 1], "loans": [900, 100, 600, 400]}
    >>> model = oddsmith.fit(table, "late", count="loans", report=False)
    >>> model.predict_proba({"branch": ["a", "b"]})[:, 1].round(2)
    array([0.1, 0.4])
    """
    given = align(data=data, target=target, weight=weight, count=count, group=group, time=time)
    wanted = [target] if isinstance(target, str) else []
    source = Source.of(given.pop("data"), reading, wanted, memory, remote=scheduler is not None)
    budget = min(Options.memory, max(source.memory // 4, _LEAST_MEMORY))
    model, C = _model_and_penalty(model, C, penalty, bool(coefficients))
    options = Options(model, loss, C, checked_seed(seed), budget)
    _check_options(test, report, history, (cost_miss, cost_false_alarm))
    check_device(device)
    left_out: list[str] = []  # for the report, and not for the saved model
    with connected(scheduler), noting(left_out.append) if report else nullcontext():
        announce("Reading the table")
        training = TrainingTable.read(
            source, given, seed, options.most_rows, always_sample=device is not None
        )
        table, roles = training.table, training.roles
        labels = roles.outcomes(table, positive)
        directions = directions_of(table, labels, rising, falling)
        options = replace(options, disclosed=frozenset(table.select(keep)), directions=directions)
        policy = Policy.of(labels.codes, len(labels.classes), roles.weights(table))
        policy = policy.with_sampling(negatives_kept, base_rate)
        policy = policy.with_costs(labels.classes, cost_miss, cost_false_alarm, read_costs(costs, reading))
        policy.costs_in(table)  # a bad cost column is found now, and not at the first decision
        named = {"by": by, "protected": protected}
        subgroups, hidden = (columns_named(table, patterns) for patterns in named.values())
        described: dict[str, Columns] = {"drop": [*table.select(drop), *hidden], "ordered": list(directions)}
        described |= {"keep": keep, "categorical": categorical, "text": text}
        encoded = EncodedTable.of(training, labels, policy, described, device)
        whole_history = history == "all" or (history == AUTO and encoded.twins.time_is_guess)
        options = replace(options, whole_history=whole_history)
        judged = training if test is None else training.like(test, encoded.encoder, seed, options.most_rows)
        checker = Checker.of(judged, labels, policy, named) if report else None
        # Of the progress bar. The check repeats the fit five times on a small table, and once on a large.
        share = 1.0 if not report else 0.8 if test is not None else 0.2 if len(table) < MANY_ROWS else 0.5
        with stage(0.0, share):
            learnt = Learnt.of(encoded, options)

    if learnt.totals is not None:
        policy = policy.with_totals(learnt.totals).with_sampling(negatives_kept, base_rate)
    if learnt.recent:
        policy = policy.for_part(learnt.rows.class_mass)
    encoder, predictor, classes = learnt.encoder, learnt.predictor, list(labels.classes)
    stand_ins = find_stand_ins(encoded.table_rows.features, table, hidden) if hidden else None
    found = [*encoded.twins.findings, *findings_of(training, learnt, directions)]
    found += [*also_inputs(table, encoder, policy, subgroups), *filter(None, [stand_ins])]
    used = {"model": model, "loss": predictor.loss, "C": str(C), "seed": options.seed, "protected": hidden}
    used |= {"rising": table.select(rising), "falling": table.select(falling)}
    used["identifiers"] = list(encoded.twins.identifiers)
    used |= vars(training.source_roles) | {name: table.select(one) for name, one in described.items()}
    record = ModelRecord(
        roles.target,
        classes,
        learnt.cases,
        policy,
        encoder,
        predictor,
        list(labels.rest),
        findings.Findings(found).sentences(),
        provenance=provenance_of(encoded.table_rows, encoder.inputs, used | {"history": history}),
        baseline=_baseline(encoder, learnt.rows, policy, sampled=training.sample is not None),
    )
    equation = equation_of(predictor, learnt.rows, learnt.cases) if report or coefficients else None
    terms = _coefficients(equation, record, coefficients) if coefficients else None
    if checker is None:
        return Model(record, coefficients=terms)
    with stage(share, 0.95):
        audit = checker.audit(Model(record), encoded, options, learnt.recent).with_notes(*left_out)
    announce("Finding what drives the model", 0.95)
    drivers = find_drivers(predictor, encoder, learnt.rows, classes, equation)
    return Model(
        record, audit.with_sections(*filter(None, [stand_ins, drivers, predictor.comparison])), terms
    )


def _baseline(encoder: Encoder, rows: Dataset[Features], policy: Policy, *, sampled: bool) -> Baseline | None:
    """Of the population's rows, so the weights that count are those that undo some sampling."""
    weight = rows.weight if sampled else None
    if (factors := policy.prior_factors) is not None:
        weight = factors[rows.labels] * (1 if weight is None else weight)
    return learn_baseline(encoder, rows.features, weight, rows.count)


def _model_and_penalty(
    model: str, C: Any, penalty: str | None, coefficients: bool
) -> tuple[str, float | str]:
    """An equation, or a fit with no penalty, is the linear model's."""
    if penalty not in (AUTO, "none", None):
        raise InputError(f"penalty (--penalty) is 'auto' or 'none', not {penalty!r}.")
    if penalty != AUTO and C not in (AUTO, math.inf):
        raise InputError("C is the inverse of a penalty, and penalty is 'none'. Give one of them.")
    if penalty != AUTO or coefficients:
        if model not in (AUTO, LinearLearner.name):
            raise InputError(
                f"--penalty none and --coefficients are for the linear model. Leave out --model {model}."
            )
        model, C = LinearLearner.name, C if penalty == AUTO else math.inf
    return model, float(C) if isinstance(C, Real) else C


def _coefficients(equation: Equation | None, record: ModelRecord, path: bool | FilePath) -> CoefficientTable:
    if equation is None:
        raise InputError(
            f"The scores of {record.predictor.loss} are not log odds, so they have no odds ratios. "
            "Leave out --loss, or --coefficients."
        )
    terms = equation.table(record.classes, record.policy.prior_factors)
    if not isinstance(path, bool):
        terms.to_table(path)
    return terms


def _check_options(test: Any, report: bool, history: str, costs: Iterable[Any]) -> None:
    if history not in (AUTO, "recent", "all"):
        raise InputError(f"history (--history) is 'auto', 'recent' or 'all', not {history!r}.")
    if not isinstance(report, bool):
        raise InputError("report is True or False. Write the report with model.audit.to_html(path).")
    if test is not None and not report:
        raise InputError("test (--test) is only for the report. Leave it out, or leave out --no-report.")
    if any(np.ndim(cost) for cost in costs):
        raise InputError(
            "A cost for each row must be a column of the table, so that new rows can have it. Name it."
        )
