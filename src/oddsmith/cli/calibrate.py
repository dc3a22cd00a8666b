"""`oddsmith calibrate`: repair a model's probabilities, or leave them alone if they are good."""

import warnings
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

from oddsmith.cli import options
from oddsmith.cli.options import Panel
from oddsmith.cli.output import command_line, labelled, print_json, showing_progress
from oddsmith.errors import InputError
from oddsmith.files import check_outputs, replacing, write_whole
from oddsmith.tables.options import ReadOptions

_METHODS = "auto, or one such as temperature, platt, isotonic or vector. A wrong name lists them all."


@options.reads_tables
def command(
    data: options.Data,
    target: options.Target,
    prob: options.Prob = None,
    logits: options.Logits = None,
    scores: options.Scores = None,
    using: options.Using = None,
    output: Annotated[
        Path | None, Panel.OUTPUT.option("-o --output", "FILE", "Where to save the result.")
    ] = None,
    method: Annotated[str, Panel.MODEL.option("--method", "NAME", _METHODS)] = "auto",
    positive: options.Positive = None,
    classes: options.Classes = None,
    weight: options.Weight = None,
    count: options.Count = None,
    group: options.Group = None,
    time: options.Time = None,
    by: options.By = None,
    cost_miss: options.CostMiss = None,
    cost_false_alarm: options.CostFalseAlarm = None,
    costs: options.CostFile = None,
    negatives_kept: options.NegativesKept = None,
    base_rate: options.BaseRate = None,
    report: options.Report = None,
    seed: options.Seed = 0,
    json: options.Json = False,
    memory: options.Memory = None,
    scheduler: options.Scheduler = None,
    *,
    reading: ReadOptions,
) -> None:
    r"""Repair a model's probabilities with the simplest map that helps, or leave them alone.

    Example:
      oddsmith calibrate recent.csv --target risk --using model.json \
          -o repaired.json
    """
    from oddsmith import tables
    from oddsmith.workflow.calibrate import calibrate

    given: dict[str, Any] = {
        kind: names for kind, names in (("prob", prob), ("logits", logits), ("scores", scores)) if names
    }
    if using is None and len(given) != 1:
        raise InputError(
            "Name the model's outputs with one of --prob, --logits and --scores, or give it with --using."
        )
    check_outputs([output, report], [*tables.files_of(data), using, costs])
    with showing_progress(), warnings.catch_warnings(action="ignore", category=UserWarning):  # notes say it
        fix = calibrate(
            data=data,
            using=using,
            y=target,
            **given,
            method=method,
            positive=positive,
            classes=classes,
            weight=weight,
            count=count,
            groups=group,
            time=time,
            by=by,
            negatives_kept=negatives_kept,
            base_rate=options.shares(base_rate),
            cost_miss=cost_miss,
            cost_false_alarm=cost_false_alarm,
            costs=costs,
            seed=seed,
            memory=memory,
            scheduler=scheduler,
            reading=reading,
        )
        findings = fix.to_dict()
        page = report and fix.to_html(command=command_line())
    with ExitStack() as written:  # both files or neither
        if output:
            fix.save(written.enter_context(replacing(output)))
        if report and page:
            write_whole(report, page)
    wrote = [str(path) for path in (output, report) if path]
    if json:
        return print_json(findings | {"wrote": wrote})
    print(fix.headline)
    saved = ("Wrote", ", ".join(wrote)) if wrote else ("Saved", "nothing; add -o FILE to keep it")
    return print(labelled([*fix.lines(), saved]))
