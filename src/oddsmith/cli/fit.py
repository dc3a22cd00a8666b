"""`oddsmith fit`: a model from a table of past cases, with its report."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from oddsmith import views
from oddsmith.cli import options
from oddsmith.cli.options import Panel, Text
from oddsmith.cli.output import command_line, labelled, print_json, showing_progress
from oddsmith.errors import InputError
from oddsmith.files import check_outputs, replacing
from oddsmith.tables.options import ReadOptions

if TYPE_CHECKING:
    from oddsmith.workflow.model import Model

Output = Annotated[
    Path, Panel.OUTPUT.option("-o --output", "FILE", "Where to write the model. Its report goes beside it.")
]


@options.reads_tables
def command(
    data: options.Data,
    target: Annotated[
        Text, Panel.OUTCOMES.option("--target", "COL", "The column of outcomes. Not needed for svmlight.")
    ] = None,
    positive: options.Positive = None,
    output: Output = Path("model.json"),
    cost_miss: options.CostMiss = None,
    cost_false_alarm: options.CostFalseAlarm = None,
    costs: options.CostFile = None,
    model: Annotated[
        str, Panel.MODEL.option("--model", "KIND", "auto (the default), linear, additive, trees or kernel.")
    ] = "auto",
    loss: Annotated[
        str, Panel.MODEL.option("--loss", "LOSS", "A name or a formula. By default, logistic.")
    ] = "logistic",
    penalty: Annotated[
        str,
        Panel.MODEL.option(
            "--penalty", "auto|none", "With none, fit the linear model by maximum likelihood."
        ),
    ] = "auto",
    coefficients: Annotated[
        Path | None,
        Panel.MODEL.option("--coefficients", "FILE", "Fit the linear model, and write its equation."),
    ] = None,
    drop: Annotated[Text, Panel.COLUMNS.option("--drop", "COLS", "Leave these out.")] = None,
    keep: Annotated[
        Text, Panel.COLUMNS.option("--keep", "COLS", "Use these though they look like ids.")
    ] = None,
    categorical: Annotated[
        Text, Panel.COLUMNS.option("--categorical", "COLS", "These numbers are codes, not amounts.")
    ] = None,
    text: Annotated[
        Text, Panel.COLUMNS.option("--text", "COLS", "These are free text: count their words.")
    ] = None,
    rising: Annotated[
        Text, Panel.COLUMNS.option("--rising", "COLS", "The risk may only rise with these.")
    ] = None,
    falling: Annotated[
        Text, Panel.COLUMNS.option("--falling", "COLS", "The risk may only fall with these.")
    ] = None,
    weight: options.Weight = None,
    count: options.Count = None,
    negatives_kept: options.NegativesKept = None,
    base_rate: options.BaseRate = None,
    test: Annotated[
        Text, Panel.CHECKS.option("--test", "TABLE", "These rows, in place of held-out training rows.")
    ] = None,
    group: options.Group = None,
    time: options.Time = None,
    history: options.History = "auto",
    by: options.By = None,
    protected: Annotated[
        Text,
        Panel.CHECKS.option(
            "--protected", "COLS", "How the decisions fall on these columns' groups. They are never inputs."
        ),
    ] = None,
    report: options.Report = None,
    no_report: Annotated[
        bool, Panel.OUTPUT.option("--no-report", "", "Fit only: no check and no report.")
    ] = False,
    seed: options.Seed = 0,
    json: options.Json = False,
    memory: options.Memory = None,
    scheduler: options.Scheduler = None,
    device: options.Device = None,
    *,
    reading: ReadOptions,
) -> None:
    r"""Fit a model to a table, check it on held-out rows, and write it with its report.

    Example:
      oddsmith fit loans.csv --target risk --positive bad --cost-miss 5 \
          -o model.json
    """
    from oddsmith.tables import files_of
    from oddsmith.workflow.fit import fit

    if no_report and report is not None:
        raise InputError("--report and --no-report contradict each other. Give one.")
    report = None if no_report else report or report_beside(output)
    check_outputs([output, report, coefficients], [costs, *files_of(data), *(files_of(test) if test else [])])
    with showing_progress():
        fitted = fit(
            data,
            target,
            positive=positive,
            cost_miss=cost_miss,
            cost_false_alarm=cost_false_alarm,
            costs=costs,
            weight=weight,
            count=count,
            negatives_kept=negatives_kept,
            base_rate=options.shares(base_rate),
            model=model,
            loss=loss,
            penalty=penalty,
            coefficients=coefficients is not None,
            drop=drop,
            keep=keep,
            categorical=categorical,
            text=text,
            rising=rising,
            falling=falling,
            test=test,
            group=group,
            time=time,
            history=history,
            by=by,
            protected=protected,
            report=not no_report,
            seed=seed,
            memory=memory,
            scheduler=scheduler,
            device=device,
            reading=reading,
        )
        write(fitted, output, report, coefficients)
    summarise(fitted, [output, report, coefficients], json)


def report_beside(output: Path) -> Path:
    return output.parent / f"{output.stem}.html"


def write(model: "Model", output: Path, report: Path | None, coefficients: Path | None = None) -> None:
    """The model is written only if the other files are."""
    with replacing(output) as scratch:
        model.save(scratch)
        if model.coefficients is not None:
            model.coefficients.to_table(coefficients)
        if model.audit is not None and report is not None:
            model.audit.to_html(report, command=command_line())


def summarise(model: "Model", paths: list[Path | None], json: bool) -> None:
    from msgspec import to_builtins

    from oddsmith.display import policy
    from oddsmith.display.model import ModelView

    wrote, comparison = [str(path) for path in paths if path is not None], model.record.predictor.comparison
    if json:
        described = {
            "description": model.description,
            "rows": model.record.rows,
            "classes": model.classes,
            "columns": model.inputs,
            "dropped": model.dropped,
            "comparison": to_builtins(comparison),
            "provenance": to_builtins(model.record.provenance),
            "training_rows_held": model.record.rows_held,
        }
        print_json((model.audit.to_dict() if model.audit else {}) | {"model": described, "wrote": wrote})
        return
    if model.audit is not None:
        print(model.audit.headline)
        lines = model.audit.lines()
    else:
        lines = [
            ("Decision", policy.decision(model.policy, model.classes)),
            *(("Note", note) for note in model.notes()),
        ]
        lines += policy.base_rate(model.policy)
    if comparison is not None:
        lines.append(("Compared", views.view(comparison).headline()))
    lines += [("Model", model.description), ("Inputs", ModelView(model).inputs())]
    if model.coefficients is not None:
        lines += [("Coefficients", note) for note in model.coefficients.notes]
    print(labelled([*lines, ("Wrote", ", ".join(wrote))]))
