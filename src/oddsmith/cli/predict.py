"""`oddsmith predict`: a saved model or calibrator, applied to every row of a table."""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

import typer

from oddsmith.cli import options
from oddsmith.cli.options import Text, option
from oddsmith.cli.output import labelled, print_json, showing_progress
from oddsmith.files import check_outputs, replacing
from oddsmith.tables.options import ReadOptions

if TYPE_CHECKING:
    from oddsmith.workflow.predict import Job, Tally

_MOST_LISTED = 8


@options.reads_tables
def command(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file that fit or calibrate wrote.")],
    data: options.Data,
    output: Annotated[
        Path | None, option("-o --output", "FILE", "CSV, TSV, Parquet or xlsx. Otherwise standard output.")
    ] = None,
    cost_miss: options.CostMiss = None,
    cost_false_alarm: options.CostFalseAlarm = None,
    costs: options.CostFile = None,
    capacity: Annotated[
        int | None, option("--capacity", "N", "Flag at most this many rows.", "Costs")
    ] = None,
    per: Annotated[Text, option("--per", "COL", "A capacity for each value of this column.", "Costs")] = None,
    limited: Annotated[
        Text, option("--limited", "ACTION", "The action of a cost matrix that has the capacity.", "Costs")
    ] = None,
    base_rate: options.BaseRate = None,
    negatives_kept: options.NegativesKept = None,
    json: options.Json = False,
    memory: options.Memory = None,
    scheduler: options.Scheduler = None,
    *,
    reading: ReadOptions,
) -> None:
    """Add a probability, the cheapest decision and any warning to each row of a table."""
    from oddsmith.design.cluster import connected
    from oddsmith.tables import files_of
    from oddsmith.tables.cost_file import read_costs
    from oddsmith.tables.source import Source
    from oddsmith.workflow.predict import Capacity, Job
    from oddsmith.workflow.saved import load

    served = load(model)
    check_outputs([output], [model, costs, *files_of(data)])
    policy = served.policy.with_sampling(negatives_kept, options.shares(base_rate))
    policy = policy.with_costs(served.classes, cost_miss, cost_false_alarm, read_costs(costs, reading))
    source = Source.of(data, reading.for_scoring(), served.inputs, memory, remote=scheduler is not None)
    job = Job(served, source, policy, Capacity(capacity, per, limited))
    with connected(scheduler):
        if output is None:
            return _print_predictions(job) if json else _print_table(job)
        with showing_progress(), replacing(output) as scratch:
            tally = job.write(scratch)
    if json:
        return print_json(vars(tally) | {"wrote": [output]})
    return print(labelled([*_lines(job, tally), ("Wrote", f"{output}, adding {_some(tally.added)}")]))


def _print_table(job: "Job") -> None:
    """By way of a file, so that a bad row late in the table leaves nothing half printed."""
    with TemporaryDirectory(prefix="oddsmith-") as folder:
        with showing_progress(), replacing(path := Path(folder, "table")) as scratch:
            tally = job.write(scratch)
        with path.open("rb") as table:
            shutil.copyfileobj(table, sys.stdout.buffer)
        sys.stdout.flush()
    print(labelled(_lines(job, tally)), file=sys.stderr)


def _print_predictions(job: "Job") -> None:
    from oddsmith.workflow.predict import Tally

    tally = Tally()
    rows: list[dict[str, Any]] = []
    for _, added in job.scored(tally):
        cells = zip(*(column.to_pylist() for column in added.values()), strict=True)
        rows += [dict(zip(added, row, strict=True)) for row in cells]
    print_json(vars(tally) | {"predictions": rows})


def _lines(job: "Job", tally: "Tally") -> list[tuple[str, str]]:
    decisions = [f'{count:,} "{action}"' for action, count in tally.decisions.most_common() if count]
    lines = [
        ("Scored", f"{tally.rows:,} row{'s' * (tally.rows != 1)}: {_some(decisions)}"),
        ("Decision", job.policy.rule(job.served.classes)),
    ]
    if job.capacity.rows is not None:
        each = f" for each {job.capacity.per}" if job.capacity.per else ""
        lines.append(("Capacity", f"{job.capacity.rows:,}{each}, which left out {tally.turned_away:,} rows"))
    if sampling := job.policy.sampling():
        lines.append(("Base rate", sampling))
    lines.append(("Warnings", f"{tally.warned:,} unlike the training rows" if tally.warned else "none"))
    lines += [("", f"{count:,} {message}") for message, count in tally.warnings.most_common(_MOST_LISTED)]
    return lines


def _some(items: list[str]) -> str:
    more = f" and {len(items) - _MOST_LISTED:,} more" if len(items) > _MOST_LISTED else ""
    return ", ".join(items[:_MOST_LISTED]) + more
