"""Options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from oddsmith.cli.pipes import rereadable
from oddsmith.tables.cells import Notation, parse_number
from oddsmith.tables.options import ReadOptions, listed


class Panel(StrEnum):
    """The groups of options, in the order in which every command's help shows them."""

    OUTCOMES = "Outcomes"
    PREDICTIONS = "Predictions"
    PROMISE = "What to promise"
    LOSS = "What to analyse"
    OUTPUT = "Output"
    SQL = "SQL"
    SCORECARD = "Scorecard"
    DECISIONS = "Costs and decisions"
    HISTORY = "History"
    MODEL = "Model"
    COLUMNS = "Columns"
    CHECKS = "What to check"
    SAMPLING = "How the rows were sampled"
    LARGE = "Large tables"
    READING = "Reading the table"
    OTHER = "Other"

    def option(self, name: str, metavar: str, text: str) -> Any:
        """`metavar` is empty for a flag."""
        return typer.Option(
            *name.split(), metavar=metavar, help=text, rich_help_panel=self, show_default=False
        )


Text = str | None
File = Path | None

Data = Annotated[
    str,
    typer.Argument(
        metavar="TABLE",
        help="CSV, Parquet, xlsx, JSON Lines or NumPy; a glob or folder; - for standard input.",
    ),
]
SavedModel = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A file that fit, calibrate or certify wrote.")
]

_outcomes = Panel.OUTCOMES.option
Target = Annotated[str, _outcomes("--target", "COL", "The column of outcomes.")]
Positive = Annotated[
    Text, _outcomes("--positive", "LABEL", "The outcome to flag. Not needed for 0/1 or booleans.")
]

_predictions = Panel.PREDICTIONS.option
Prob = Annotated[Text, _predictions("--prob", "COLS", "P(positive), or a column for each class: 'p_*'.")]
Logits = Annotated[Text, _predictions("--logits", "COLS", "Log odds, or a logit for each class.")]
Scores = Annotated[Text, _predictions("--scores", "COLS", "A score on any scale. Higher may be safer.")]
Using = Annotated[
    File,
    _predictions(
        "--using", "FILE", "A saved model or calibrator, which scores the table and brings its costs."
    ),
]
Classes = Annotated[
    Text, _predictions("--classes", "LABELS", "The class of each column, if their names do not say.")
]

_decisions = Panel.DECISIONS.option
CostMiss = Annotated[Text, _decisions("--cost-miss", "N|COL", "The cost of not flagging a positive.")]
CostFalseAlarm = Annotated[
    Text, _decisions("--cost-false-alarm", "N|COL", "The cost of flagging a negative.")
]
CostFile = Annotated[
    File, _decisions("--costs", "FILE", "Costs with a row for each true class and a column for each action.")
]
Threshold = Annotated[float | None, _decisions("--threshold", "P", "Flag at this probability and above.")]
Capacity = Annotated[Text, _decisions("--capacity", "N|SHARE", "The most rows to flag, such as 100 or 10%.")]
Per = Annotated[Text, _decisions("--per", "COL", "The capacity is for each value of this column.")]
Limited = Annotated[
    Text, _decisions("--limited", "ACTION", "The action of --costs that the capacity limits.")
]

_checks = Panel.CHECKS.option
By = Annotated[Text, _checks("--by", "COLS", "The subgroups that these columns make. A:B crosses two.")]
Protected = Annotated[
    Text, _checks("--protected", "COLS", "How the decisions fall on these columns' groups.")
]
Periods = Annotated[Text, _checks("--time", "COL", "Each period of this date or number.")]

_sampling = Panel.SAMPLING.option
Weight = Annotated[Text, _sampling("--weight", "COL", "How much each row matters.")]
History = Annotated[
    str,
    _sampling(
        "--history",
        "auto|recent|all",
        "Where outcomes drift, auto leaves out old rows that are dated, recent undated too, all none.",
    ),
]
Count = Annotated[Text, _sampling("--count", "COL", "How many times each row was seen.")]
Group = Annotated[
    Text,
    _sampling("--group", "COL", "Rows that share this value, such as one person's, are not independent."),
]
Time = Annotated[
    Text, _sampling("--time", "COL", "A date or number. Rows are then predicted only from earlier ones.")
]
NegativesKept = Annotated[
    float | None, _sampling("--negatives-kept", "R", "The share of negative rows that down-sampling kept.")
]
BaseRate = Annotated[
    Text, _sampling("--base-rate", "P", "The true share of positives or, with more classes, of each.")
]

_output = Panel.OUTPUT.option
Report = Annotated[File, _output("--report", "FILE", "Where to write the HTML report.")]
FigureTable = Annotated[File, _output("--table", "FILE", "Where to write every figure with its interval.")]
Json = Annotated[bool, _output("--json", "", "Print the result as JSON.")]

_large = Panel.LARGE.option
Memory = Annotated[
    Text, _large("--memory", "SIZE", "A budget such as 2GB. By default, half of the machine's memory.")
]
Scheduler = Annotated[Text, _large("--scheduler", "ADDRESS", "A Dask cluster, whose workers read the table.")]
Device = Annotated[Text, _large("--device", "NAME", "Where PyTorch is to fit all the rows, such as cuda.")]

Seed = Annotated[int, Panel.OTHER.option("--seed", "N", "The same seed gives the same result.")]

_reading = Panel.READING.option


def _read_options(
    no_header: Annotated[bool, _reading("--no-header", "", "The columns are column1, column2, ...")] = False,
    names: Annotated[Text, _reading("--names", "COLS", "Column names for a file with no header.")] = None,
    skip: Annotated[int, _reading("--skip", "N", "How many lines to skip above the header.")] = 0,
    separator: Annotated[Text, _reading("--separator", "CHAR", "What separates cells, or 'tab'.")] = None,
    no_quotes: Annotated[bool, _reading("--no-quotes", "", "Double quotes are only characters.")] = False,
    encoding: Annotated[
        str, _reading("--encoding", "NAME", "The encoding, such as cp1252, if it is not UTF-8.")
    ] = "utf-8",
    sheet: Annotated[Text, _reading("--sheet", "NAME", "Which sheet of a workbook.")] = None,
    decimal: Annotated[Text, _reading("--decimal", ".|,", "The decimal mark, which settles 1,234.")] = None,
    day_first: Annotated[
        bool | None, _reading("--day-first/--month-first", "", "What comes first in 03/04/2026.")
    ] = None,
    missing: Annotated[Text, _reading("--missing", "WORDS", "Further words for an empty cell.")] = None,
    first_index: Annotated[
        int | None, _reading("--first-index", "0|1", "Where an svmlight file's indices start.")
    ] = None,
    zone: Annotated[Text, _reading("--zone", "NAME", "Whose clock counts, such as Europe/Paris.")] = None,
    first_year: Annotated[
        int | None, _reading("--first-year", "YEAR", "Two-digit years are in the century from this one.")
    ] = None,
) -> ReadOptions:
    return ReadOptions(
        header=not no_header,
        names=listed(names),
        skip=skip,
        separator="\t" if separator in ("tab", r"\t") else separator,
        quotes=not no_quotes,
        encoding=encoding,
        sheet=sheet,
        decimal=decimal,
        day_first=day_first,
        missing=listed(missing),
        first_index=first_index,
        zone=zone,
        first_year=first_year,
    )


def reads_tables(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options for reading tables. It receives them as its keyword `reading`."""
    shared = inspect.signature(_read_options).parameters
    own = [value for name, value in inspect.signature(command).parameters.items() if name != "reading"]

    @functools.wraps(command)
    def with_reading(**arguments: Any) -> None:
        reading = _read_options(**{name: arguments.pop(name) for name in shared})
        with ExitStack() as copies:
            for name in arguments.keys() & {"data", "test"}:
                arguments[name] = copies.enter_context(rereadable(arguments[name]))
            command(**arguments, reading=reading)

    parameters = [value.replace(kind=value.KEYWORD_ONLY) for value in (*own, *shared.values())]
    with_reading.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_reading.__annotations__ = {value.name: value.annotation for value in parameters}
    return with_reading


def shares(base_rate: str | None) -> float | list[float] | None:
    """The number or numbers given as --base-rate."""
    values: list[Any] = [parse_number(share, Notation(".")) for share in listed(base_rate)]
    if None in values:
        raise typer.BadParameter("give a share such as 0.05 or 5%", param_hint="--base-rate")
    return values[0] if len(values) == 1 else values or None
