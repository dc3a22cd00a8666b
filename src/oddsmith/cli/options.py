"""Options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer

from oddsmith.cli.pipes import rereadable
from oddsmith.tables.cells import Notation, parse_number
from oddsmith.tables.options import ReadOptions, listed


def option(name: str, metavar: str | None, text: str, panel: str | None = None) -> Any:
    return typer.Option(
        *name.split(), metavar=metavar or "", help=text, rich_help_panel=panel, show_default=False
    )


def _costs(name: str, metavar: str, text: str) -> Any:
    return option(name, metavar, text, "Costs")


def _reading(name: str, metavar: str | None, text: str) -> Any:
    return option(name, metavar, text, "Reading the table")


def _large(name: str, metavar: str, text: str) -> Any:
    return option(name, metavar, text, "Large tables")


Text = str | None

Data = Annotated[
    str,
    typer.Argument(
        metavar="TABLE",
        help="CSV, Parquet, xlsx, JSON Lines or NumPy; a glob or folder; - for standard input.",
    ),
]
Target = Annotated[str, option("--target", "COL", "The column of outcomes.")]
Positive = Annotated[
    Text, option("--positive", "LABEL", "The outcome to flag. Not needed for 0/1 or booleans.")
]
Classes = Annotated[Text, option("--classes", "LABELS", "The class of each column of scores, in order.")]
Count = Annotated[Text, option("--count", "COL", "How many times each row was seen.")]
Weight = Annotated[Text, option("--weight", "COL", "How much each row matters.")]
By = Annotated[Text, option("--by", "COLS", "Check the subgroups that these columns make. A:B crosses two.")]
Protected = Annotated[Text, option("--protected", "COLS", "Compare how the decisions fall on these groups.")]
Group = Annotated[
    Text, option("--group", "COL", "Hold out together the rows that share this column's value.")
]
DependentRows = Annotated[Text, option("--group", "COL", "Rows that share this value are not independent.")]
Time = Annotated[Text, option("--time", "COL", "Check on rows that are later than the ones fitted.")]
NegativesKept = Annotated[
    float | None, option("--negatives-kept", "R", "The share of negative rows that down-sampling kept.")
]
BaseRate = Annotated[
    Text, option("--base-rate", "P", "The true share of positives; for more classes, each one's share.")
]
Using = Annotated[
    Path | None,
    option("--using", "FILE", "A saved model or calibrator that scores the table, with its costs."),
]
CostMiss = Annotated[Text, _costs("--cost-miss", "NUMBER|COL", "The cost of not flagging a positive.")]
CostFalseAlarm = Annotated[
    Text, _costs("--cost-false-alarm", "NUMBER|COL", "The cost of flagging a negative.")
]
CostFile = Annotated[Path | None, _costs("--costs", "FILE", "A CSV of costs: true classes by actions.")]
Capacity = Annotated[Text, _costs("--capacity", "N|SHARE", "The most rows to flag, such as 100 or 10%.")]
Per = Annotated[Text, _costs("--per", "COL", "The capacity is for each value of this column.")]
Limited = Annotated[Text, _costs("--limited", "ACTION", "Which action of a cost matrix the capacity limits.")]
Report = Annotated[Path | None, option("--report", "FILE", "Where to write the HTML report.")]
FigureTable = Annotated[
    Path | None, option("--table", "FILE", "Where to write every figure with its interval.")
]
Seed = Annotated[int, option("--seed", "N", "The same seed gives the same result.")]
Json = Annotated[bool, option("--json", None, "Print the result as JSON.")]
Memory = Annotated[
    Text, _large("--memory", "SIZE", "Such as 2GB. A table past it is streamed. By default, half of all.")
]
Scheduler = Annotated[Text, _large("--scheduler", "ADDRESS", "A Dask cluster, whose workers read the table.")]
Device = Annotated[Text, _large("--device", "NAME", "Where PyTorch is to fit all the rows, such as cuda.")]


def _read_options(
    no_header: Annotated[
        bool, _reading("--no-header", None, "The columns are column1, column2, ...")
    ] = False,
    names: Annotated[Text, _reading("--names", "COLS", "Column names for a file with no header.")] = None,
    skip: Annotated[int, _reading("--skip", "N", "Lines above the table.")] = 0,
    separator: Annotated[Text, _reading("--separator", "CHAR", "What separates cells, or 'tab'.")] = None,
    no_quotes: Annotated[bool, _reading("--no-quotes", None, "Double quotes are only characters.")] = False,
    encoding: Annotated[str, _reading("--encoding", "NAME", "Such as cp1252, if not UTF-8.")] = "utf-8",
    sheet: Annotated[Text, _reading("--sheet", "NAME", "Which sheet of a workbook.")] = None,
    decimal: Annotated[Text, _reading("--decimal", ".|,", "The decimal mark, which settles 1,234.")] = None,
    day_first: Annotated[
        bool | None, _reading("--day-first/--month-first", None, "What comes first in 03/04/2026.")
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
