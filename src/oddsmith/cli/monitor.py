"""`oddsmith monitor`: watch a deployed model, price any damage, and say how to repair it."""

from pathlib import Path
from typing import Annotated

import typer

from oddsmith.cli import options
from oddsmith.cli.options import Panel, Text
from oddsmith.cli.output import command_line, labelled, print_json, showing_progress
from oddsmith.files import check_outputs
from oddsmith.tables.options import ReadOptions


@options.reads_tables
def command(
    data: options.Data,
    using: options.Using = None,
    prob: options.Prob = None,
    target: Annotated[
        Text, Panel.OUTCOMES.option("--target", "COL", "The outcomes, empty where not known yet.")
    ] = None,
    positive: options.Positive = None,
    classes: options.Classes = None,
    time: Annotated[
        Text, Panel.HISTORY.option("--time", "COL", "When each row was scored: a date or a number.")
    ] = None,
    by: options.By = None,
    group: options.Group = None,
    cost_miss: options.CostMiss = None,
    cost_false_alarm: options.CostFalseAlarm = None,
    costs: options.CostFile = None,
    threshold: options.Threshold = None,
    baseline: Annotated[
        Text,
        Panel.HISTORY.option(
            "--baseline", "TABLE", "Compare the inputs with these rows, not the model's own."
        ),
    ] = None,
    state: Annotated[
        Path | None,
        Panel.HISTORY.option("--state", "FILE", "Carry on from this file, and save this run in it."),
    ] = None,
    recent: Annotated[
        Path | None,
        Panel.OUTPUT.option("--recent", "FILE", "After an alarm, write here the rows to repair with."),
    ] = None,
    report: options.Report = None,
    strict: Annotated[
        bool, Panel.OUTPUT.option("--strict", "", "Exit with 1 on an alarm, or on drift.")
    ] = False,
    json: options.Json = False,
    memory: options.Memory = None,
    *,
    reading: ReadOptions,
) -> None:
    r"""Say whether a deployed model has gone stale, what that costs, and what repairs it.

    Example:
      oddsmith monitor recent.csv --using model.json --time applied \
          --state watch.json
    """
    from oddsmith.tables import files_of
    from oddsmith.workflow.monitor import monitor

    tables = [file for table in filter(None, [data, baseline]) for file in files_of(table)]
    check_outputs([state, recent, report], [*tables, costs, using])
    with showing_progress():
        watch = monitor(
            data=data,
            using=using,
            y=target,
            prob=prob,
            positive=positive,
            classes=classes,
            time=time,
            by=by,
            groups=group,
            cost_miss=cost_miss,
            cost_false_alarm=cost_false_alarm,
            costs=costs,
            threshold=threshold,
            baseline=baseline,
            state=state,
            recent=recent,
            memory=memory,
            reading=reading,
        )
        if report is not None:
            watch.to_html(report, command=command_line())
    has_recent = watch.repair is not None and watch.repair.recent_rows
    wrote = [str(path) for path in (state, recent if has_recent else None, report) if path is not None]
    if json:
        print_json(watch.to_dict() | {"wrote": wrote})
    else:
        print(watch.headline)
        print(labelled(watch.lines() + [("Wrote", ", ".join(wrote))] * bool(wrote)))
    if strict and watch.problem:
        raise typer.Exit(1)
