"""`oddsmith export`: a saved model or calibrator as a query, an ONNX graph or a scorecard."""

from pathlib import Path
from typing import Annotated

from oddsmith.cli.options import Panel, SavedModel, Text
from oddsmith.cli.output import labelled
from oddsmith.errors import InputError
from oddsmith.files import check_outputs, write_whole
from oddsmith.tables.options import listed


def command(
    model: SavedModel,
    to: Annotated[str, Panel.OUTPUT.option("--to", "TARGET", "sql, onnx or scorecard.")],
    output: Annotated[
        Path | None,
        Panel.OUTPUT.option("-o --output", "FILE", "Where to write it. By default, standard output."),
    ] = None,
    dialect: Annotated[
        Text, Panel.SQL.option("--dialect", "NAME", "duckdb (the default), sqlite or postgres.")
    ] = None,
    from_table: Annotated[
        Text, Panel.SQL.option("--from-table", "NAME", "The table that the query reads. By default, input.")
    ] = None,
    keep: Annotated[
        Text, Panel.SQL.option("--keep", "COLS", "Columns to pass through, such as the table's key.")
    ] = None,
    points: Annotated[
        float | None, Panel.SCORECARD.option("--points", "N", "The total at --odds; by default, 600.")
    ] = None,
    odds: Annotated[
        float | None,
        Panel.SCORECARD.option("--odds", "N", "The odds against the positive class; by default, 50."),
    ] = None,
    pdo: Annotated[
        float | None, Panel.SCORECARD.option("--pdo", "N", "Points to double the odds; by default, 20.")
    ] = None,
    bands: Annotated[
        int | None, Panel.SCORECARD.option("--bands", "N", "The most bands for a numeric column.")
    ] = None,
) -> None:
    r"""Write a model as SQL, ONNX or a points scorecard, to score where Oddsmith is not installed.

    Example:
      oddsmith export model.json --to sql --dialect postgres \
          --from-table applicants --keep id -o score.sql
    """
    from oddsmith.workflow.saved import load

    check_outputs([output], [model])
    options = {"dialect": dialect, "table": from_table, "keep": keep and listed(keep)}
    numbers = {"points": points, "odds": odds, "pdo": pdo, "bands": bands}
    made = load(model).export(to, **{key: one for key, one in (options | numbers).items() if one is not None})
    content = made if isinstance(made, bytes) else str(made)
    if output is not None:
        write_whole(output, content)
        notes = _query_notes(from_table, keep) if to == "sql" else getattr(made, "notes", ())
        print(labelled([*(("Note", note) for note in notes), ("Wrote", str(output))]))
    elif isinstance(content, bytes):
        raise InputError(f"An export to {to} is not text. Name a file for it with -o.")
    else:
        print(content, end="")


def _query_notes(table: str | None, keep: str | None) -> list[str]:
    notes = [
        f'The query reads the table "{table or "input"}".'
        + " To name another, use --from-table." * (not table)
    ]
    if not keep:
        notes.append("A database returns rows in any order. To tell them apart, name their key with --keep.")
    return notes
