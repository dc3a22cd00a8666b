"""One sheet of a workbook, read by calamine."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from oddsmith.data.labels import listing
from oddsmith.errors import InputError
from oddsmith.tables.cells import name_key, spell
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.readers.body import data_rows
from oddsmith.tables.readers.file import File, check_archive
from oddsmith.tables.readers.frames import as_column
from oddsmith.tables.readers.header import Header, column_names, header_with, table_start
from oddsmith.tables.table import Table

Sheet = list[list[Any]]


def batches(file: File, options: ReadOptions, wanted: Sequence[str]) -> Iterator[Table]:
    rows = _choose(_sheets(file, options), file, wanted)
    rows = rows[table_start(_spelt(rows), options, wanted) :]
    header, body = column_names(_spelt(rows)[0], options, str(file)), rows[options.has_header :]
    whole = _table(body, header, file, options)
    options = replace(options, keep_empty_rows=options.keep_empty_rows and not _has_spacers(body, whole))
    for table in data_rows(lambda: iter([whole]), options):
        # Units or a total give a column of numbers a second type, which goes with them.
        yield whole if table.taken is None else _table([body[i] for i in table.taken], header, file, options)


def _has_spacers(body: Sheet, table: Table) -> bool:
    """Whether empty rows are there for the eye: chance does not empty many cells that are otherwise full."""
    empty = sum(all(cell == "" for cell in row) for row in body)
    return sum(column.null_count == empty for column in table.columns.values()) > 2


def _table(body: Sheet, header: Header, file: File, options: ReadOptions) -> Table:
    cells = {name: _values([row[i] for row in body]) for i, name in enumerate(header.names)}
    mixed = {name for name, column in cells.items() if len({*map(type, column)} - {type(None)}) > 1}
    notation = options.notation.settled_by({cell for row in body for cell in row if isinstance(cell, str)})
    columns = {
        name: as_column([_written(cell, notation.decimal) for cell in column] if name in mixed else column)
        for name, column in cells.items()
    }
    return Table(
        columns,
        len(body),
        str(file),
        named=options.header or bool(options.names),
        notation=notation,
        repeats=header.repeats,
        originals=columns | {name: cells[name] for name in mixed} if mixed else {},
    )


def _values(cells: list[Any]) -> list[Any]:
    """A workbook stores whole numbers as floats, which would come back as 1.2e+12."""
    whole = all(cell.is_integer() and abs(cell) < 2**53 for cell in cells if isinstance(cell, float))
    return [
        None if cell == "" else int(cell) if whole and isinstance(cell, float) else cell for cell in cells
    ]


def _written(cell: Any, decimal: str | None) -> str | None:
    """A cell as text, in the notation of the cells that were text already."""
    if cell is None:
        return None
    return spell(cell).replace(".", decimal) if decimal and isinstance(cell, float) else spell(cell)


def _spelt(rows: Sheet) -> list[list[str]]:
    return [[spell(cell) for cell in row] for row in rows[:50]]


def _sheets(file: File, options: ReadOptions) -> dict[str, Sheet]:
    """The one that was asked for, or else those that have cells and that a reader of the workbook sees."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        check_archive(file)
        with file.path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            names = [
                sheet.name
                for sheet in book.sheets_metadata
                if (
                    name_key(sheet.name) == name_key(options.sheet)
                    if options.sheet
                    else sheet.visible == SheetVisibleEnum.Visible
                )
            ]
            if options.sheet and not names:
                raise InputError(f"{file} has no sheet {options.sheet!r}, only {listing(book.sheet_names)}.")
            found = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
            sheets = {sheet.name: sheet.to_python(skip_empty_area=not options.skip) for sheet in found}
    except (CalamineError, OSError) as error:
        raise InputError(f"Cannot read {file}: {error}. Save it again as an xlsx workbook.") from error
    return {name: rows[options.skip :] for name, rows in sheets.items() if rows[options.skip :]}


def _choose(sheets: dict[str, Sheet], file: File, wanted: Sequence[str]) -> Sheet:
    if not sheets:
        raise InputError(f"{file} is empty. Export it again.")
    fitting = [name for name, rows in sheets.items() if header_with(_spelt(rows), wanted) is not None]
    fitting = fitting or list(sheets)
    if len(fitting) > 1:
        raise InputError(f"{file} has the sheets {listing(fitting)}. Name one with --sheet.")
    return sheets[fitting[0]]
