"""The whole search: identifiers first, then rows that are alike, then the order of the file."""

from collections.abc import Collection

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.data.dataset import Dataset
from oddsmith.data.features import Features
from oddsmith.data.twins.agreement import MATERIAL, Groups, beats_strangers
from oddsmith.data.twins.columns import Column, columns_of, outcome_codes, points_of, residuals_of, words_of
from oddsmith.data.twins.identifiers import Unit, find_units
from oddsmith.data.twins.keys import BEYOND_CHANCE, Key, find_keys, hashed, lift, loosened
from oddsmith.data.twins.near import components, near_copies
from oddsmith.data.twins.order import find_time
from oddsmith.data.twins.result import Finding, Identifier, NearCopies, SharedValues, Twins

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
    findings: list[Finding] = [Identifier(unit.column.name, unit.count) for unit in units if unit.is_label]
    group = joined([unit.group for unit in units if unit.is_label])
    columns = [
        column for column in columns if all(unit.column is not column for unit in units if unit.is_label)
    ]
    if not data.independent:
        return Twins(group if data.group is None else data.group, data.time, tuple(findings))
    words = words_of(data.features)
    if not columns and not len(words):
        return Twins(group, None, tuple(findings))

    outcomes = outcome_codes(data.labels, data.classes)
    points, residuals = points_of(columns, words), residuals_of(outcomes, columns)
    if group is None:
        suspects = _suspects(columns, units, words, points, residuals)
        if alike := _most_telling(suspects, data, points, residuals):
            group = joined([alike[0].numbered(len(data))])
            findings.append(alike[1])
    if (order := find_time(columns, points, outcomes, residuals, group)) is None:
        return Twins(group, None, tuple(findings))
    return Twins(group, order[0], (*findings, order[1]))


def joined(groupings: list[Ints]) -> Ints | None:
    """Groups, numbered from 0, that keep those of each grouping whole.

    A grouping is passed over if it would chain over a fifth of the rows into one group, as patients and their
    doctors do, since no fold could then hold it.
    """
    if not groupings:
        return None
    group = np.unique(groupings[0], return_inverse=True)[1]
    for other in groupings[1:]:
        first = group.max() + 1
        merged = components(first + other.max() + 1, group, first + other)[group]
        if np.bincount(merged).max() <= len(merged) / 5:
            group = np.unique(merged, return_inverse=True)[1]
    return group


Suspects = list[tuple[Groups, list[Column]]]  # each with the columns in which its rows are equal, if any


def _suspects(
    columns: list[Column], units: list[Unit], words: Floats, points: Floats, residuals: Floats
) -> Suspects:
    """The groupings that chance does not explain."""
    suspects: Suspects = [(Groups.of(unit.group), [unit.column]) for unit in units]
    if keys := find_keys(columns, residuals):
        key = loosened(keys[0], residuals)
        suspects.append((key.groups, key.columns))
    if len(words):
        texts = [Column.of_numbers("", axis) for axis in words[:4]]
        if lift(key := Key(texts, Groups.of(hashed(texts)))) >= BEYOND_CHANCE:
            suspects.append((key.groups, []))
    if near := near_copies(points):
        suspects.append((near, []))
    return suspects


def _most_telling(
    suspects: Suspects, data: Dataset[Features], points: Floats, residuals: Floats
) -> tuple[Groups, Finding] | None:
    """Of those that pass the test of agreement, the one whose twins say most about each other."""
    for suspect, shared in sorted(suspects, key=lambda one: -one[0].gain(residuals)):
        groups = suspect.without_commonplace(len(data))
        # A cluster that is much of its class is what the class looks like.
        groups = groups.only(groups.sizes <= data.class_cases[data.labels[groups.rows[groups.starts]]] / 3)
        if groups.gain(residuals) <= MATERIAL or not beats_strangers(groups, points, residuals):
            continue
        # The shared values must not merely be a smooth input either, as a day's interest rate is.
        if not shared or beats_strangers(groups, points_of(shared, np.empty((0, len(data)))), residuals):
            counts = len(groups.rows), len(groups.sizes)
            names = tuple(sorted(column.name for column in shared))
            return groups, SharedValues(names, *counts) if shared else NearCopies(*counts)
    return None
