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
from oddsmith.tables.options import ReadOptions, listed


@options.reads_tables
def command(
    data: options.Data,
    target: options.Target,
    prob: Annotated[Text, option("--prob", "COLS", "P(positive), or a column for each class: 'p_*'.")] = None,
    logits: Annotated[Text, option("--logits", "COLS", "Log-odds, or a logit for each class.")] = None,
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
    *,
    reading: ReadOptions,
) -> None:
    """Can these predictions be trusted, does acting on them help, and what is left to gain?"""
    from oddsmith import tables
    from oddsmith.cli import columns
    from oddsmith.workflow.audit import Verdict, audit

    if (prob is None) == (logits is None):
        raise InputError("Name the predictions with one of --prob and --logits.")
    check_outputs([report], [*tables.files_of(data), costs])
    with showing_progress():
        table = tables.read(data, reading, wanted=[target])
        kind = "logits" if prob is None else "prob"
        result = audit(
            y=table.labels(target),
            **{kind: columns.outputs(table, prob or logits or "", kind)},
            positive=positive and columns.spelt_as_in(table, target, [positive])[0],
            classes=columns.spelt_as_in(table, target, list(listed(classes))) or None,
            by=columns.subgroups(table, by),
            threshold=threshold,
            cost_miss=table.amounts(cost_miss),
            cost_false_alarm=table.amounts(cost_false_alarm),
            costs=costs,
            challenger=challenger and table.matrix(challenger),
            weight=weight and table.sizes(weight),
            count=count and table.sizes(count),
            negatives_kept=negatives_kept,
            base_rate=options.shares(base_rate),
            seed=seed,
            target=table.find(target),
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
