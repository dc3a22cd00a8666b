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


@options.reads_tables
def command(
    data: options.Data,
    target: options.Target,
    prob: Annotated[Text, option("--prob", "COLS", "P(positive), or a column for each class: 'p_*'.")] = None,
    logits: Annotated[Text, option("--logits", "COLS", "Log-odds, or a logit for each class.")] = None,
    using: options.Using = None,
    positive: options.Positive = None,
    classes: options.Classes = None,
    by: options.By = None,
    threshold: Annotated[
        float | None, option("--threshold", "P", "Flag at this probability and above.", "Costs")
    ] = None,
    cost_miss: options.CostMiss = None,
    cost_false_alarm: options.CostFalseAlarm = None,
    costs: options.CostFile = None,
    challenger: Annotated[Text, option("--challenger", "COL", "Another model's probabilities.")] = None,
    weight: options.Weight = None,
    count: Annotated[Text, option("--count", "COL", "How many times each row was seen.")] = None,
    negatives_kept: options.NegativesKept = None,
    base_rate: options.BaseRate = None,
    report: options.Report = None,
    strict: Annotated[bool, option("--strict", None, "Exit with 1 if the verdict is PROBLEM.")] = False,
    seed: options.Seed = 0,
    json: options.Json = False,
    memory: options.Memory = None,
    scheduler: options.Scheduler = None,
    *,
    reading: ReadOptions,
) -> None:
    """Can these predictions be trusted, does acting on them help, and what is left to gain?"""
    from oddsmith import tables
    from oddsmith.workflow.audit import Verdict, audit

    if using is None and (prob is None) == (logits is None):
        raise InputError(
            "Name the predictions with one of --prob and --logits, or give a model with --using."
        )
    check_outputs([report], [*tables.files_of(data), costs, using])
    with showing_progress():
        result = audit(
            data=data,
            using=using,
            y=target,
            prob=prob,
            logits=logits,
            positive=positive,
            classes=classes,
            by=by,
            threshold=threshold,
            cost_miss=cost_miss,
            cost_false_alarm=cost_false_alarm,
            costs=costs,
            challenger=challenger,
            weight=weight,
            count=count,
            negatives_kept=negatives_kept,
            base_rate=options.shares(base_rate),
            seed=seed,
            memory=memory,
            scheduler=scheduler,
            reading=reading,
        )
        if report is not None:
            result.to_html(report, command=shlex.join(["oddsmith", *sys.argv[1:]]))
    if json:
        print_json(result.to_dict())
    else:
        print(result.headline)
        print(labelled(result.lines() + [("Wrote", str(report))] * (report is not None)))
    if strict and result.verdict is Verdict.PROBLEM:
        raise typer.Exit(1)
