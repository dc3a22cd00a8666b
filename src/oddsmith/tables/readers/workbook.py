"""One sheet of a workbook, read by calamine."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from oddsmith.data.labels import listing
from oddsmith.errors import InputError
from oddsmith.tables.cells import name_key, spell
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.readers.frames import as_column
from oddsmith.tables.readers.header import column_names, header_with, table_start
from oddsmith.tables.table import Table

Sheet = list[list[Any]]


def batches(path: Path, options: ReadOptions, wanted: Sequence[str]) -> Iterator[Table]:
    rows = _choose(_sheets(path, options), path, wanted)
    rows = rows[table_start(_spelt(rows), options, wanted) :]
    names = column_names(_spelt(rows)[0], options, str(path))
    body = [row for row in rows[options.has_header :] if any(cell != "" for cell in row)]
    cells = {name: _values([row[i] for row in body]) for i, name in enumerate(names)}
    mixed = {name: column for name, column in cells.items() if len({*map(type, column)} - {type(None)}) > 1}
    notation = options.notation.settled_by({cell for row in body for cell in row if isinstance(cell, str)})
    columns = {
        name: as_column([_written(cell, notation.decimal) for cell in column] if name in mixed else column)
        for name, column in cells.items()
    }
    table = Table(columns, len(body), str(path), notation=notation, originals=mixed)
    yield replace(table, named=options.header or bool(options.names))


def _values(cells: list[Any]) -> list[Any]:
    """A workbook stores whole numbers as floats, which would come back as 1.2e+12."""
    whole = all(cell.is_integer() and abs(cell) < 2**53 for cell in cells if isinstance(cell, float))
    return [
        None if cell == "" else int(cell) if whole and isinstance(cell, float) else cell for cell in cells
    ]


def _written(cell: Any, decimal: str | None) -> str:
    """A cell as text, in the notation of the cells that were text already."""
    return spell(cell).replace(".", decimal) if decimal and isinstance(cell, float) else spell(cell)


def _spelt(rows: Sheet) -> list[list[str]]:
    return [[spell(cell) for cell in row] for row in rows[:50]]


def _sheets(path: Path, options: ReadOptions) -> dict[str, Sheet]:
    """Those that have cells, or only the one that was asked for."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            names = [name for name in book.sheet_names if name_key(options.sheet or name) == name_key(name)]
            if not names:
                raise InputError(f"{path} has no sheet {options.sheet!r}, only {listing(book.sheet_names)}.")
            found = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
            sheets = {sheet.name: sheet.to_python(skip_empty_area=not options.skip) for sheet in found}
    except (CalamineError, OSError) as error:
        raise InputError(f"Cannot read {path}: {error}. Save it again as an xlsx workbook.") from error
    return {name: rows[options.skip :] for name, rows in sheets.items() if rows[options.skip :]}


def _choose(sheets: dict[str, Sheet], path: Path, wanted: Sequence[str]) -> Sheet:
    if not sheets:
        raise InputError(f"{path} is empty. Export it again.")
    fitting = [name for name, rows in sheets.items() if header_with(_spelt(rows), wanted) is not None]
    fitting = fitting or list(sheets)
    if len(fitting) > 1:
        raise InputError(f"{path} has the sheets {listing(fitting)}. Name one with --sheet.")
    return sheets[fitting[0]]
