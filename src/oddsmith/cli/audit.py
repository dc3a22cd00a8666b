"""`oddsmith audit`: judge any model's predictions."""

from typing import Annotated

import typer

from oddsmith.cli import options
from oddsmith.cli.options import Panel, Text
from oddsmith.cli.output import command_line, labelled, print_json, showing_progress
from oddsmith.errors import InputError
from oddsmith.files import check_outputs
from oddsmith.tables.options import ReadOptions


@options.reads_tables
def command(
    data: options.Data,
    target: options.Target,
    prob: options.Prob = None,
    logits: options.Logits = None,
    scores: options.Scores = None,
    using: options.Using = None,
    challenger: Annotated[
        Text, Panel.PREDICTIONS.option("--challenger", "COL", "Another model's probabilities.")
    ] = None,
    positive: options.Positive = None,
    classes: options.Classes = None,
    by: options.By = None,
    protected: options.Protected = None,
    group: options.Group = None,
    time: options.Periods = None,
    cost_miss: options.CostMiss = None,
    cost_false_alarm: options.CostFalseAlarm = None,
    costs: options.CostFile = None,
    threshold: Annotated[
        float | None,
        Panel.DECISIONS.option(
            "--threshold", "P", "Flag from this probability or, with --scores, this score."
        ),
    ] = None,
    capacity: options.Capacity = None,
    per: options.Per = None,
    limited: options.Limited = None,
    decision: Annotated[
        Text,
        Panel.DECISIONS.option(
            "--decision",
            "COL",
            "Judge these decisions. By default, those that predict wrote; 'none' ignores them.",
        ),
    ] = None,
    weight: options.Weight = None,
    count: options.Count = None,
    negatives_kept: options.NegativesKept = None,
    base_rate: options.BaseRate = None,
    report: options.Report = None,
    table: options.FigureTable = None,
    strict: Annotated[
        bool, Panel.OUTPUT.option("--strict", "", "Exit with 1 if the verdict is PROBLEM.")
    ] = False,
    seed: options.Seed = 0,
    json: options.Json = False,
    memory: options.Memory = None,
    scheduler: options.Scheduler = None,
    *,
    reading: ReadOptions,
) -> None:
    r"""Say whether predictions can be trusted, what acting on them saves, and what is left to gain.

    Example:
      oddsmith audit scored.csv --target risk --positive bad \
          --prob probability --cost-miss 5 --report audit.html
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
            result.to_html(report, command=command_line())
    if json:
        print_json(result.to_dict())
    else:
        wrote = ", ".join(str(path) for path in (report, table) if path is not None)
        print(result.headline)
        print(labelled(result.lines() + [("Wrote", wrote)] * bool(wrote)))
    if strict and result.verdict is Verdict.PROBLEM:
        raise typer.Exit(1)
