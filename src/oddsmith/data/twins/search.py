"""The whole search: identifiers first, then rows that are alike, then the order of the file."""

from collections.abc import Collection
from functools import reduce

import numpy as np

from oddsmith.data.dataset import Dataset
from oddsmith.data.features import Features
from oddsmith.data.twins.alike import confirmed, described, find_suspects
from oddsmith.data.twins.columns import columns_of, outcome_codes, points_of, residuals_of, words_of
from oddsmith.data.twins.groups import Groups, joined
from oddsmith.data.twins.identifiers import find_units
from oddsmith.data.twins.keys import Key
from oddsmith.data.twins.order import find_time
from oddsmith.data.twins.result import Finding, Identifier, Twins

FEWEST_ROWS = 30


def find_twins(data: Dataset[Features], *, inputs: Collection[str] = ()) -> Twins:
    """Find the rows that must be held out together, and the columns that only name them.

    Parameters
    ----------
    data
        Rows in the order of their file, with no counts. If it has groups or times, they are handed back, and
        only identifiers are looked for.
    inputs
        Columns that the user kept or declared categorical. They are never identifiers.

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
    (Identifier(column='patient_id', groups=100),)
    """
    if len(data) < FEWEST_ROWS or not np.ptp(data.labels):
        return Twins(data.group, data.time)
    columns = columns_of(data.features)
    units = find_units([column for column in columns if column.name not in inputs], columns, data.labels)
    naming = {unit.column: unit for unit in units if unit.is_label}
    findings: list[Finding] = [Identifier(column.name, unit.count) for column, unit in naming.items()]
    group = reduce(joined, [unit.group for unit in naming.values()], None)
    columns, words = [column for column in columns if column not in naming], words_of(data.features)
    if not data.independent or not (columns or len(words)):
        return Twins(group if data.group is None else data.group, data.time, tuple(findings))

    outcomes = outcome_codes(data.labels, data.classes)
    points, residuals = points_of(columns, words), residuals_of(outcomes, columns)
    # Where identifiers already group most rows, this would only find the same people again.
    if group is None or group.max() > 0.9 * len(data):
        suspects = [Key([unit.column], Groups.of(unit.group)) for unit in units if not unit.is_label]
        suspects += find_suspects(columns, words, points, residuals)
        if (alike := confirmed(suspects, data.labels, points, residuals)) is not None:
            group = joined(group, alike)
            findings.append(described(alike, columns))
    if (order := find_time(columns, points, outcomes, residuals, group)) is None:
        return Twins(group, None, tuple(findings))
    return Twins(group, order[0], (*findings, order[1]))
