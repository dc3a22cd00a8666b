"""The rows of data beneath a header, without the units, totals and empty rows that people put among them."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oddsmith.arrays import Bools, Floats
from oddsmith.errors import InputError, note
from oddsmith.tables import arrow
from oddsmith.tables.cells import NO_VALUE, label_key, spell
from oddsmith.tables.dates import is_date
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.readers.header import is_number, number_in
from oddsmith.tables.table import Table

_NEAR = 50  # rows at either end of the table, that a row there is compared with
_FEWEST = 3  # rows of data, without which units or a total cannot be told from another row
_ROUNDING = 0.005  # by which a total may differ from the true one, as a share and in itself
_SUMMARY = re.compile(
    r"(?:grand |sub-? ?)?(?:totals?|totaal|totale|sum|summe|somme|suma|gesamt\w*|average|avg|mean|count|all"
    r"|overall|итого|合计|总计|合計)(?:\W.*)?"
)

Read = Callable[[], Iterator[Table]]
Row = dict[str, str]  # its cells that have a value, by column


def data_rows(read: Read, options: ReadOptions) -> Iterator[Table]:
    """The batches that `read` gives, less what is not data. It is called again only to check a total."""

    def body() -> Iterator[Table]:
        if not options.has_header:
            return filter(len, read())
        return map(_without_subtotals, _without_units(filter(len, map(_without_headers, read()))))

    empty = 0
    for table, is_last in _with_a_long_end(body()):
        filled = _filled(table)
        kept = np.ones_like(filled) if options.keep_empty_rows or len(table.columns) == 1 else filled.copy()
        # A spreadsheet pads its table with empty rows. Just one at the end may as well be a row of data.
        if is_last and (end := _end_of_data(table, filled, body)) + (not filled[-1]) < len(table):
            kept[end:] = False
        empty += int(np.count_nonzero(~kept & ~filled))
        if is_last and empty:
            note(f"Left out {empty:,} empty row{'s' * (empty > 1)} of {table.source}.")
        yield _kept(table, kept)


def _with_a_long_end(tables: Iterable[Table]) -> Iterator[tuple[Table, bool]]:
    """Each batch and whether it is the last. Short ones are joined, so that a footer has rows above it."""
    held: list[Table] = []
    short: list[Table] = []
    rows = 0
    for table in tables:
        short.append(table)
        if (rows := rows + int(_filled(table).sum())) >= _NEAR:
            yield from ((previous, False) for previous in held)
            held, short, rows = [_stacked(short)], [], 0
    if held or short:
        yield _stacked(held + short), True


# Beneath the header


def _without_headers(table: Table) -> Table:
    """Files that were joined end to end have the header again among the rows."""
    if len(table.columns) < 2 or not all(map(arrow.is_text, table.columns.values())):
        return table
    again = np.ones(len(table), bool)
    for name, column in table.columns.items():
        again &= arrow.to_bools(pc.equal(column, arrow.from_texts([table.repeats.get(name, name)])[0]))
        if not again.any():
            return table
    note(f"Left out the rows of {table.source} that repeat its header.")
    return _kept(table, ~again)


def _without_units(tables: Iterator[Table]) -> Iterator[Table]:
    if (table := next(tables, None)) is None:
        return
    if len(table) > _FEWEST and _is_units(table):
        note(f"Left out the row of units beneath the header of {table.source}: {_shown(table, 0)}.")
        table = _kept(table, np.arange(len(table)) > 0)
    yield table
    yield from tables


def _is_units(table: Table) -> bool:
    """Whether the first row has words above columns of numbers, and nothing in common with the others."""
    (row,) = _rows(table, [0])
    if any(is_number(cell) or is_date(cell) for cell in row.values()):
        return False
    below = _rows(table, range(1, min(len(table), _NEAR)))
    if any(other.get(name) == cell for other in below for name, cell in row.items()):
        return False
    above_numbers = [name for name in row if _holds_numbers(below, name)]
    # One such word beside an id may be a slip in a row of data, which is for its column to report.
    others = [name for name, cell in row.items() if name not in above_numbers and cell[0] not in "(["]
    return len(above_numbers) > bool(others)


# Among the rows


def _without_subtotals(table: Table) -> Table:
    """Rows with a label such as "North Total", if most of them do add up the rows above or below them."""
    labelled = np.zeros(len(table), bool)
    for column in filter(arrow.is_text, islice(table.columns.values(), 2)):
        for ending in ("otal", "OTAL"):  # to ignore letter case would take several times as long
            labelled |= arrow.to_bools(pc.ends_with(column, ending))
    places = np.flatnonzero(labelled)
    if not len(places) or places[0] >= len(table) - _FEWEST or len(places) > len(table) / _FEWEST:
        return table
    matches = []
    for name in table.columns:
        if len(_numbers(own := table.cells_at(name, places), name)) == len(places):
            others = table.cells_at(name, np.flatnonzero(~labelled))
            if len(_numbers(others, name)):
                sums = np.nancumsum([0, *others.numbers(name, allow_empty=True)])
                runs, stated = np.diff(sums[[0, *(places - np.arange(len(places))), -1]]), own.numbers(name)
                adds_up = np.isclose(stated, [runs[:-1], runs[1:]], _ROUNDING).any(axis=0)
                matches.append(np.mean(adds_up & (stated != 0)) >= 0.5)
    if not matches or np.mean(matches) < 0.5:
        return table
    note(f"Left out the totals among the rows of {table.source}, such as {_shown(table, places[0])}.")
    return _kept(table, ~labelled)


# At the end


def _end_of_data(table: Table, filled: Bools, read: Read) -> int:
    """The place in the last batch from which on there are only totals, footnotes and empty rows."""
    places = np.flatnonzero(filled)[-_NEAR:].tolist()
    rows = _rows(table, places)
    data = len(rows)
    while data > _FEWEST and len(table.columns) > 1 and _may_be_footer(rows[data - 1], rows[: data - 1]):
        data -= 1
    # The suspects are cleared from the top, since the sums that a total should equal take in those cleared.
    while data < len(rows) and not _starts_footer(table, places[data - 1 :], rows[: data + 1], read):
        data += 1
    for place in places[data:]:
        note(f"Left out a total or a footnote at the end of {table.source}: {_shown(table, place)}.")
    return places[data - 1] + 1 if data else 0


def _may_be_footer(row: Row, above: list[Row]) -> bool:
    words = {name: cell for name, cell in row.items() if not is_number(cell)}
    if any(other.get(name) == cell for other in above for name, cell in words.items()):
        return False
    if words or not row:
        return len(row) == 1 or (
            bool(row) and all(_SUMMARY.fullmatch(label_key(cell)) for cell in words.values())
        )
    return all(
        abs(number_in(cell) or 0) > abs(number_in(other.get(name, "")) or 0)
        for name, cell in row.items()
        for other in above
    )


def _starts_footer(table: Table, places: list[int], rows: list[Row], read: Read) -> bool:
    """Whether the last of `rows` does. `places` has those of the row above it, of itself and of the rest."""
    *above, row = rows
    numbers = [name for name, cell in row.items() if is_number(cell)]
    words = [name for name in row if name not in numbers]
    labelled = any(_SUMMARY.fullmatch(label_key(row[name])) for name in words)
    if words and not numbers:
        sentence = " " in row[words[0]] and _holds_numbers(above, words[0])
        return places[1] > places[0] + 1 or sentence or (labelled and all(len(one) > 1 for one in above))
    if any(_holds_numbers(above, name) for name in words):
        return True
    summed = _summaries(table, places[1:], numbers, read, labelled=labelled)
    return bool(numbers) and (2 * summed >= len(numbers) if labelled else summed == len(numbers))


def _summaries(table: Table, footer: list[int], names: list[str], read: Read, *, labelled: bool) -> int:
    """How many of these cells in the first row of `footer` are the sum of the column above it.

    Beside a label such as Total, its mean or count will do as well, or a number beyond a long column's own.
    """
    found = 0
    sums, counts, largest = np.zeros(len(names)), np.zeros(len(names)), np.full(len(names), -np.inf)
    for batch, is_last in _with_a_long_end(read()):
        for i, name in enumerate(names):
            values = _numbers(batch.cells_at(name, np.arange(footer[0] if is_last else len(batch))), name)
            sums[i], counts[i] = sums[i] + values.sum(), counts[i] + len(values)
            largest[i] = values.max(initial=largest[i])
    for name, total, count, most in zip(names, sums, counts, largest, strict=True):
        (value,) = _numbers(table.cells_at(name, np.array(footer[:1])), name).tolist() or [np.nan]
        expected = [total, total / max(count, 1), count] if labelled else [total]
        beyond = labelled and count >= _NEAR and value > most
        found += bool(count and (beyond or np.isclose(value, expected, _ROUNDING, _ROUNDING).any()))
    return found


def _numbers(table: Table, name: str) -> Floats:
    """Those that the column has, or none if it is not a column of numbers."""
    try:
        values = table.numbers(name, allow_empty=True)
    except InputError:
        return np.empty(0)
    return values[~np.isnan(values)]


# Rows


def _rows(table: Table, places: Sequence[int]) -> list[Row]:
    columns = table.take(np.array(places, np.intp)).columns
    return [
        {name: text for name, cell in zip(columns, cells, strict=True) if (text := _value(cell))}
        for cells in zip(*(column.to_pylist() for column in columns.values()), strict=True)
    ]


def _value(cell: object) -> str:
    return "" if label_key(text := spell(cell).strip()) in NO_VALUE else text


def _holds_numbers(rows: list[Row], name: str) -> bool:
    cells = [row[name] for row in rows if name in row]
    return bool(cells) and all(map(is_number, cells))


def _shown(table: Table, place: int) -> str:
    return repr(", ".join(_rows(table, [place])[0].values())[:60])


def _filled(table: Table) -> Bools:
    """Which rows have a cell that is not empty."""
    if not all(column.null_count for column in table.columns.values()):
        return np.ones(len(table), bool)
    return np.any([arrow.to_bools(pc.is_valid(column)) for column in table.columns.values()], axis=0)


def _kept(table: Table, rows: Bools) -> Table:
    return table if rows.all() else table.take(np.flatnonzero(rows))


def _stacked(parts: list[Table]) -> Table:
    if len(parts) == 1:
        return parts[0]
    columns = {name: pa.concat_arrays([part.columns[name] for part in parts]) for name in parts[0].columns}
    return replace(parts[0], columns=columns, rows=sum(map(len, parts)), taken=None)
