"""`oddsmith compare`: is another model better than the one in use?"""

from pathlib import Path
from typing import Annotated

from oddsmith.cli import options
from oddsmith.cli.options import Panel
from oddsmith.cli.output import command_line, labelled, print_json, showing_progress
from oddsmith.files import check_outputs
from oddsmith.tables.options import ReadOptions, listed

Several = list[str] | None


@options.reads_tables
def command(
    data: options.Data,
    target: options.Target,
    prob: Annotated[
        Several,
        Panel.PREDICTIONS.option(
            "--prob",
            "COLS",
            "A column for each model, the one to beat first: old,new. With more classes: 'a_*,b_*'.",
        ),
    ] = None,
    logits: Annotated[Several, Panel.PREDICTIONS.option("--logits", "COLS", "The same, as logits.")] = None,
    scores: Annotated[
        Several, Panel.PREDICTIONS.option("--scores", "COLS", "The same, on any scales.")
    ] = None,
    using: Annotated[
        Several, Panel.PREDICTIONS.option("--using", "FILES", "Saved models, which come after any in --prob.")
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
    threshold: options.Threshold = None,
    capacity: options.Capacity = None,
    per: options.Per = None,
    limited: options.Limited = None,
    weight: options.Weight = None,
    count: options.Count = None,
    negatives_kept: options.NegativesKept = None,
    base_rate: options.BaseRate = None,
    report: options.Report = None,
    table: options.FigureTable = None,
    seed: options.Seed = 0,
    json: options.Json = False,
    memory: options.Memory = None,
    scheduler: options.Scheduler = None,
    *,
    reading: ReadOptions,
) -> None:
    r"""Say whether another model is better than the first: switch, stay, or too few to tell.

    Example:
      oddsmith compare recent.csv --target risk --using model.json,repaired.json \
          --report compare.html
    """
    from oddsmith import tables
    from oddsmith.workflow.compare import compare

    files = [file for one in using or [] for file in ([one] if Path(one).is_file() else listed(one))]
    check_outputs([report, table], [*tables.files_of(data), costs, *map(Path, files)])
    with showing_progress():
        result = compare(
            data=data,
            using=files or None,
            y=target,
            prob=_models(prob),
            logits=_models(logits),
            scores=_models(scores),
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
            weight=weight,
            count=count,
            negatives_kept=negatives_kept,
            base_rate=options.shares(base_rate),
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
        return print_json(result.to_dict())
    wrote = ", ".join(str(path) for path in (report, table) if path is not None)
    print(labelled(result.lines() + [("Wrote", wrote)] * bool(wrote)))
    return print(result.headline)


def _models(given: Several) -> str | list[str] | None:
    """An option that is given once lists the models. Given again and again, it has one each time."""
    return given[0] if given and len(given) == 1 else given or None
