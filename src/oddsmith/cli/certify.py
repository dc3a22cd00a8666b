"""`oddsmith certify`: a rule that meets a target on new rows, with a stated confidence."""

from pathlib import Path
from typing import Annotated, Any

import typer

from oddsmith.cli import options
from oddsmith.cli.options import Panel, Text
from oddsmith.cli.output import command_line, labelled, print_json, showing_progress
from oddsmith.errors import InputError
from oddsmith.files import check_outputs
from oddsmith.tables.cells import Notation, parse_number
from oddsmith.tables.options import ReadOptions


def _promise(name: str, text: str) -> Any:
    return Panel.PROMISE.option(name, "SHARE", text)


@options.reads_tables
def command(
    data: options.Data,
    target: options.Target,
    prob: options.Prob = None,
    logits: options.Logits = None,
    scores: options.Scores = None,
    using: options.Using = None,
    precision: Annotated[Text, _promise("--precision", "At least this share of flags are right.")] = None,
    recall: Annotated[Text, _promise("--recall", "At least this share of positives are flagged.")] = None,
    false_alarm_rate: Annotated[
        Text, _promise("--false-alarm-rate", "At most this share of negatives are flagged.")
    ] = None,
    max_error: Annotated[
        Text, _promise("--max-error", "Or: abstain, so that at most this share of answers are wrong.")
    ] = None,
    coverage: Annotated[
        Text, _promise("--coverage", "Or: give sets of classes that hold the true one this often.")
    ] = None,
    confidence: Annotated[
        Text, _promise("--confidence", "By default 95%, except that a coverage holds on average.")
    ] = None,
    by: Annotated[
        Text,
        Panel.PROMISE.option(
            "--by",
            "COL",
            "Keep the promise in each group. With --coverage, name the target to cover each class.",
        ),
    ] = None,
    positive: options.Positive = None,
    classes: options.Classes = None,
    cost_miss: options.CostMiss = None,
    cost_false_alarm: options.CostFalseAlarm = None,
    costs: options.CostFile = None,
    group: options.Group = None,
    weight: Annotated[
        Text, Panel.SAMPLING.option("--weight", "COL", "Refused unless all are equal or zero.")
    ] = None,
    count: options.Count = None,
    negatives_kept: options.NegativesKept = None,
    base_rate: options.BaseRate = None,
    output: Annotated[
        Path | None,
        Panel.OUTPUT.option("-o --output", "FILE", "Where to write the model with its rule, for predict."),
    ] = None,
    report: options.Report = None,
    seed: options.Seed = 0,
    json: options.Json = False,
    memory: options.Memory = None,
    scheduler: options.Scheduler = None,
    *,
    reading: ReadOptions,
) -> None:
    r"""Find a rule that meets a target on new rows, or say how many rows that would take.

    Example:
      oddsmith certify recent.csv --target risk --using model.json --recall 0.9 \
          -o certified.json
    """
    from oddsmith import tables
    from oddsmith.workflow.certify import certify

    if sum(names is not None for names in (prob, logits, scores)) != 1 and using is None:
        raise InputError("Name the predictions with one of --prob, --logits and --scores, or give --using.")
    check_outputs([output, report], [*tables.files_of(data), costs, using])
    with showing_progress():
        result = certify(
            data=data,
            using=using,
            y=target,
            prob=prob,
            logits=logits,
            scores=scores,
            precision=_share(precision),
            recall=_share(recall),
            false_alarm_rate=_share(false_alarm_rate),
            max_error=_share(max_error),
            coverage=_share(coverage),
            confidence=_share(confidence),
            by=by,
            positive=positive,
            classes=classes,
            cost_miss=cost_miss,
            cost_false_alarm=cost_false_alarm,
            costs=costs,
            groups=group,
            weight=weight,
            count=count,
            negatives_kept=negatives_kept,
            base_rate=options.shares(base_rate),
            seed=seed,
            memory=memory,
            scheduler=scheduler,
            reading=reading,
        )
        saved = output if result.certified else None
        if saved is not None:
            result.save(saved)
        if report is not None:
            result.to_html(report, command=command_line())
    wrote = [str(path) for path in (saved, report) if path is not None]
    if json:
        print_json(result.to_dict() | {"wrote": wrote})
    else:
        lines = result.lines() + [("Wrote", ", ".join(wrote))] * bool(wrote)
        lines += [("Not written", f"{output}, since there is no rule to save")] * (output != saved)
        print("\n".join(filter(None, [result.headline, labelled(lines)])))
    if output != saved:
        raise typer.Exit(1)  # so that a script does not go on with an older file of that name


def _share(text: str | None) -> Any:
    """From 0.9 or 90%. Other text is passed on, to be refused under its option's name."""
    number = None if text is None else parse_number(text, Notation("."))
    return text if number is None else number
