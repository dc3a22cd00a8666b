"""The whole search: identifiers first, then rows that are alike, then the order of the file."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import reduce

import numpy as np

from oddsmith.arrays import Ints
from oddsmith.data.dataset import Dataset
from oddsmith.data.features import Features
from oddsmith.data.twins.alike import confirmed, described, find_suspects
from oddsmith.data.twins.columns import Column, columns_of, outcome_codes, points_of, residuals_of, words_of
from oddsmith.data.twins.groups import Groups, joined
from oddsmith.data.twins.identifiers import Unit, find_units
from oddsmith.data.twins.keys import Key
from oddsmith.data.twins.names import Meaning
from oddsmith.data.twins.order import find_time, spells_of
from oddsmith.data.twins.result import Identifier, Twins

FEWEST_ROWS = 30


def find_twins(
    data: Dataset[Features],
    *,
    inputs: Collection[str] = (),
    identifiers: Collection[str] = (),
    labels: Mapping[str, Ints] | None = None,
) -> Twins:
    """Find the rows that must be held out together, and the columns that only name them.

    Parameters
    ----------
    data
        Rows in the order of their file, with no counts. Any groups or times that it has are handed back.
    inputs
        Columns that the user kept or declared categorical. They are never identifiers.
    identifiers
        Columns whose values are known to identify people, such as e-mail addresses.
    labels
        For columns that the features lack, or have with rare labels pooled, a code for each row's own label.
        That of an empty cell is -1.

    Returns
    -------
    Twins
        A group for each row, a time for each row, both or neither, and what was found.

    Examples
    --------
    >>> from oddsmith.data.features import Schema
    >>> random = np.random.default_rng(0)
    >>> patient = np.repeat(np.arange(100), 5)
    >>> numbers = np.column_stack([patient, random.normal(size=500)])
    >>> features = Features(numbers, np.empty((500, 0), int), None, Schema(["patient_id", "pulse"]))
    >>> find_twins(Dataset(features, random.integers(2, size=100)[patient], 2)).findings
    (Identifier(column='patient_id', groups=100, kept_whole=True),)
    """
    if len(data) < FEWEST_ROWS or not np.ptp(data.labels):
        return Twins(len(data), data.group, data.time)
    unpooled = {name: Column.of_categories(name, codes, -1) for name, codes in (labels or {}).items()}
    columns = [
        _declared(unpooled.pop(one.name, one), inputs, identifiers) for one in columns_of(data.features)
    ]
    others = [_declared(unpooled[name], inputs, identifiers) for name in sorted(unpooled)]
    candidates = [one for one in (*columns, *others) if one.name not in inputs]
    units = find_units(candidates, columns, data.labels, data.group)
    if data.group is None and (known := next((unit for unit in units if unit.is_label), None)):
        rest = [
            one for one in candidates if one.values is None and all(one is not unit.column for unit in units)
        ]
        units += find_units(rest, columns, data.labels, known.group)

    naming = {unit.column: unit for unit in units if unit.is_label}
    group = (
        reduce(joined, [unit.group for unit in naming.values()], None) if data.group is None else data.group
    )
    found = [
        Identifier(column.name, unit.count, _keeps_whole(group, unit)) for column, unit in naming.items()
    ]
    twins = Twins(len(data), group, data.time, tuple(found))
    columns, words = [column for column in columns if column not in naming], words_of(data.features)
    if not (columns or len(words)):
        return twins

    outcomes = outcome_codes(data.labels, data.classes)
    points, residuals = points_of(columns, words), residuals_of(outcomes, columns)
    # Where identifiers already group most rows, this would only find the same people again.
    if data.group is None and (group is None or group.max() > 0.9 * len(data)):
        suspects = [Key([unit.column], Groups.of(unit.group)) for unit in units if not unit.is_label]
        suspects += find_suspects(columns, words, points, residuals)
        if (alike := confirmed(suspects, data.labels, points, residuals)) is not None:
            twins = replace(twins, group=joined(group, alike), findings=(*found, described(alike, columns)))
    if data.time is None and (order := find_time(columns, points, outcomes, residuals, twins.group)):
        time, finding = order
        group = spells_of(time, outcomes) if twins.group is None else twins.group
        twins = Twins(len(data), group, time, (*twins.findings, finding))
    return twins


def _declared(column: Column, inputs: Collection[str], identifiers: Collection[str]) -> Column:
    if column.name in inputs and column.meaning is not Meaning.TIME and not column.is_date:
        return replace(column, declared=Meaning.CATEGORY)
    if column.name in identifiers and column.meaning is not Meaning.CATEGORY:
        return replace(column, declared=Meaning.UNIT_ID)
    return column


def _keeps_whole(group: Ints | None, unit: Unit) -> bool:
    return group is not None and bool((group == group[Groups.of(unit.group).numbered(len(group))]).all())
