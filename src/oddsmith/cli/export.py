"""`oddsmith export`: a saved model or calibrator as a query, an ONNX graph or a scorecard."""

from pathlib import Path
from typing import Annotated

import typer

from oddsmith.cli.options import Text, option
from oddsmith.cli.output import labelled
from oddsmith.errors import InputError
from oddsmith.files import check_outputs, write_whole
from oddsmith.tables.options import listed

_SQL, _CARD = "SQL", "Scorecard"


def command(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file that fit or calibrate wrote.")],
    to: Annotated[str, option("--to", "TARGET", "sql, onnx or scorecard.")],
    output: Annotated[Path | None, option("-o --output", "FILE", "Otherwise standard output.")] = None,
    dialect: Annotated[
        Text, option("--dialect", "NAME", "duckdb (the default), sqlite or postgres.", _SQL)
    ] = None,
    from_table: Annotated[
        Text, option("--from-table", "NAME", "The table to score; by default, input.", _SQL)
    ] = None,
    keep: Annotated[
        Text, option("--keep", "COLS", "Its columns to give as well, such as a key.", _SQL)
    ] = None,
    points: Annotated[
        float | None, option("--points", "N", "The total at --odds; by default, 600.", _CARD)
    ] = None,
    odds: Annotated[
        float | None, option("--odds", "N", "Against the positive class; by default, 50.", _CARD)
    ] = None,
    pdo: Annotated[
        float | None, option("--pdo", "N", "Points to double the odds; by default, 20.", _CARD)
    ] = None,
    bands: Annotated[
        int | None, option("--bands", "N", "The most bands for a numeric column.", _CARD)
    ] = None,
) -> None:
    """Write a model as SQL, ONNX or a points scorecard, to score where Oddsmith is not installed."""
    from oddsmith.workflow.saved import load

    check_outputs([output], [model])
    options = {"dialect": dialect, "table": from_table, "keep": keep and listed(keep)}
    numbers = {"points": points, "odds": odds, "pdo": pdo, "bands": bands}
    made = load(model).export(to, **{key: one for key, one in (options | numbers).items() if one is not None})
    content = made if isinstance(made, bytes) else str(made)
    if output is not None:
        write_whole(output, content)
        print(labelled([*(("Note", note) for note in getattr(made, "notes", ())), ("Wrote", str(output))]))
    elif isinstance(content, bytes):
        raise InputError(f"An export to {to} is not text. Name a file for it with -o.")
    else:
        print(content, end="")
