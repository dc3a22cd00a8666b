"""`oddsmith certify`: a rule that meets a target on new rows, with a stated confidence."""

import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from oddsmith.cli import options
from oddsmith.cli.options import Text, option
from oddsmith.cli.output import labelled, print_json, showing_progress
from oddsmith.errors import InputError
from oddsmith.files import check_outputs
from oddsmith.tables.cells import Notation, parse_number
from oddsmith.tables.options import ReadOptions

_PREDICTIONS = "Predictions"


def _promise(name: str, text: str) -> Any:
    return option(name, "SHARE", text, "What to promise")


@options.reads_tables
def command(
    data: options.Data,
    target: options.Target,
    prob: Annotated[
        Text, option("--prob", "COLS", "P(positive), or a column for each class: 'p_*'.", _PREDICTIONS)
    ] = None,
    logits: Annotated[Text, option("--logits", "COLS", "The same, as logits.", _PREDICTIONS)] = None,
    scores: Annotated[
        Text, option("--scores", "COL", "A score on any scale, either way up.", _PREDICTIONS)
    ] = None,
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
        Text, option("--by", "COL", "Keep the promise in each group. For sets, the target gives each class.")
    ] = None,
    positive: options.Positive = None,
    classes: options.Classes = None,
    cost_miss: options.CostMiss = None,
    cost_false_alarm: options.CostFalseAlarm = None,
    costs: options.CostFile = None,
    group: options.DependentRows = None,
    weight: Annotated[Text, option("--weight", "COL", "Refused unless all are equal or zero.")] = None,
    count: options.Count = None,
    negatives_kept: options.NegativesKept = None,
    base_rate: options.BaseRate = None,
    output: Annotated[
        Path | None, option("-o --output", "FILE", "Where to write the model with its rule, for predict.")
    ] = None,
    report: options.Report = None,
    seed: options.Seed = 0,
    json: options.Json = False,
    memory: options.Memory = None,
    scheduler: options.Scheduler = None,
    *,
    reading: ReadOptions,
) -> None:
    """Find a rule that meets a target on new rows, or say how many more rows that would take.

    Example: oddsmith certify recent.csv --target risk --using model.json --precision 0.9 -o certified.json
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
            result.to_html(report, command=shlex.join(["oddsmith", *sys.argv[1:]]))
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
