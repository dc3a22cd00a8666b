"""`oddsmith audit`: judge any model's predictions."""

import shlex
import sys
from typing import Annotated

import typer

from oddsmith.cli import options
from oddsmith.cli.options import Text, option
from oddsmith.cli.output import labelled, print_json, showing_progress
from oddsmith.errors import InputError
from oddsmith.files import check_outputs
from oddsmith.tables.options import ReadOptions

_PREDICTIONS, _DECISIONS = "Predictions", "What was done"


@options.reads_tables
def command(
    data: options.Data,
    target: options.Target,
    prob: Annotated[
        Text, option("--prob", "COLS", "P(positive), or a column for each class: 'p_*'.", _PREDICTIONS)
    ] = None,
    logits: Annotated[
        Text, option("--logits", "COLS", "Log-odds, or a logit for each class.", _PREDICTIONS)
    ] = None,
    scores: Annotated[
        Text, option("--scores", "COLS", "A score on any scale. Higher may be safer.", _PREDICTIONS)
    ] = None,
    using: options.Using = None,
    challenger: Annotated[
        Text, option("--challenger", "COL", "Another model's probabilities.", _PREDICTIONS)
    ] = None,
    positive: options.Positive = None,
    classes: options.Classes = None,
    by: options.By = None,
    protected: options.Protected = None,
    group: options.DependentRows = None,
    time: Annotated[Text, option("--time", "COL", "Check each period of this date or number.")] = None,
    cost_miss: options.CostMiss = None,
    cost_false_alarm: options.CostFalseAlarm = None,
    costs: options.CostFile = None,
    threshold: Annotated[
        float | None, option("--threshold", "P", "Flag from this probability, or this score.", _DECISIONS)
    ] = None,
    capacity: options.Capacity = None,
    per: options.Per = None,
    limited: options.Limited = None,
    decision: Annotated[
        Text,
        option(
            "--decision",
            "COL",
            "Judge these decisions. By default those that predict wrote, unless 'none'.",
            _DECISIONS,
        ),
    ] = None,
    weight: options.Weight = None,
    count: options.Count = None,
    negatives_kept: options.NegativesKept = None,
    base_rate: options.BaseRate = None,
    report: options.Report = None,
    table: options.FigureTable = None,
    strict: Annotated[bool, option("--strict", None, "Exit with 1 if the verdict is PROBLEM.")] = False,
    seed: options.Seed = 0,
    json: options.Json = False,
    memory: options.Memory = None,
    scheduler: options.Scheduler = None,
    *,
    reading: ReadOptions,
) -> None:
    """Can these predictions be trusted, does acting on them help, and what is left to gain?

    Example: oddsmith audit scored.csv --target risk --positive bad --prob p --cost-miss 5 --report audit.html
    """
    from oddsmith import tables
    from oddsmith.workflow.audit import Verdict, audit

    if sum(names is not None for names in (prob, logits, scores)) != 1 and using is None:
        raise InputError("Name the predictions with one of --prob, --logits and --scores, or give --using.")
    check_outputs([report, table], [*tables.files_of(data), costs, using])
    with showing_progress():
        result = audit(
            data=data,
            using=using,
            y=target,
            prob=prob,
            logits=logits,
            scores=scores,
            positive=positive,
            classes=classes,
            by=by,
            protected=protected,
            groups=group,
            time=time,
            threshold=threshold,
            cost_miss=cost_miss,
            cost_false_alarm=cost_false_alarm,
            costs=costs,
            capacity=capacity,
            per=per,
            limited=limited,
            decision=decision,
            challenger=challenger,
            weight=weight,
            count=count,
            negatives_kept=negatives_kept,
            base_rate=options.shares(base_rate),
            recalibration=None if report is None else "auto",  # only the page shows it
            seed=seed,
            memory=memory,
            scheduler=scheduler,
            reading=reading,
        )
        if table is not None:
            result.to_table(table)
        if report is not None:
            result.to_html(report, command=shlex.join(["oddsmith", *sys.argv[1:]]))
    if json:
        print_json(result.to_dict())
    else:
        wrote = ", ".join(str(path) for path in (report, table) if path is not None)
        print(result.headline)
        print(labelled(result.lines() + [("Wrote", wrote)] * bool(wrote)))
    if strict and result.verdict is Verdict.PROBLEM:
        raise typer.Exit(1)
