"""`oddsmith predict`: a saved model or calibrator, applied to every row of a table."""

import shutil
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

from oddsmith.cli import options
from oddsmith.cli.options import Panel
from oddsmith.cli.output import labelled, print_json, showing_progress
from oddsmith.files import check_outputs, replacing
from oddsmith.tables.options import ReadOptions
from oddsmith.views import to_builtins

if TYPE_CHECKING:
    from oddsmith.workflow.predict import Job


@options.reads_tables
def command(
    model: options.SavedModel,
    data: options.Data,
    output: Annotated[
        Path | None,
        Panel.OUTPUT.option(
            "-o --output", "FILE", "CSV, TSV, JSON Lines, Parquet or xlsx. By default, standard output."
        ),
    ] = None,
    reasons: Annotated[
        int | None,
        Panel.OUTPUT.option("--reasons", "N", "Add the N cells that push hardest towards each decision."),
    ] = None,
    cost_miss: options.CostMiss = None,
    cost_false_alarm: options.CostFalseAlarm = None,
    costs: options.CostFile = None,
    threshold: options.Threshold = None,
    capacity: options.Capacity = None,
    per: options.Per = None,
    limited: options.Limited = None,
    base_rate: options.BaseRate = None,
    negatives_kept: options.NegativesKept = None,
    json: options.Json = False,
    memory: options.Memory = None,
    scheduler: options.Scheduler = None,
    *,
    reading: ReadOptions,
) -> None:
    """Add a probability, the cheapest decision and any warning to each row of a table.

    Example:
      oddsmith predict model.json applicants.csv --reasons 3 -o scored.csv
    """
    from oddsmith.decisions.capacity import Capacity
    from oddsmith.design.cluster import connected
    from oddsmith.display import predictions
    from oddsmith.tables import files_of
    from oddsmith.tables.cost_file import read_costs
    from oddsmith.tables.source import Source
    from oddsmith.workflow.predict import Job
    from oddsmith.workflow.saved import load

    served = load(model)
    check_outputs([output], [model, costs, *files_of(data)])
    matrix = read_costs(costs, reading)
    policy = served.policy.deciding_by(served.classes, threshold, cost_miss, cost_false_alarm, matrix)
    policy = policy.with_sampling(negatives_kept, options.shares(base_rate))
    source = Source.of(data, reading.for_scoring(), served.inputs, memory, remote=scheduler is not None)
    job = Job(served, source, policy, None if capacity is None else Capacity.of(capacity), per, limited)
    if reasons is not None:
        from oddsmith.workflow.reasons import Reasons

        job = replace(job, reasons=Reasons.of(served, policy, reasons))
    with connected(scheduler):
        if output is None:
            return _print_predictions(job) if json else _print_table(job)
        with showing_progress(), replacing(output) as scratch:
            summary = job.write(scratch)
    if json:
        return print_json(to_builtins(summary) | {"wrote": [output]})
    return print(
        labelled(
            [
                *predictions.lines(job, summary),
                ("Wrote", f"{output}, adding {predictions.some(summary.added)}"),
            ]
        )
    )


def _print_table(job: "Job") -> None:
    """By way of a file, so that a bad row late in the table leaves nothing half printed."""
    from oddsmith.display import predictions

    with TemporaryDirectory(prefix="oddsmith-") as folder:
        with showing_progress(), replacing(path := Path(folder, "table")) as scratch:
            summary = job.write(scratch)
        with path.open("rb") as table:
            shutil.copyfileobj(table, sys.stdout.buffer)
        sys.stdout.flush()
    print(labelled(predictions.lines(job, summary)), file=sys.stderr)


def _print_predictions(job: "Job") -> None:
    from oddsmith.workflow.predict import PredictionSummary

    summary = PredictionSummary()
    rows: list[dict[str, Any]] = []
    for _, added in job.scored(summary):
        cells = zip(*(column.to_pylist() for column in added.values()), strict=True)
        rows += [dict(zip(added, row, strict=True)) for row in cells]
    print_json(to_builtins(summary) | {"predictions": rows})
