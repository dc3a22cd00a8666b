"""Twins among the training rows: the search for them, and what a fit does with those that it finds."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from oddsmith.arrays import Ints
from oddsmith.data.dataset import Dataset
from oddsmith.data.features import Features
from oddsmith.data.twins import Twins, find_twins
from oddsmith.data.twins.names import Meaning, meaning_of
from oddsmith.errors import InputError
from oddsmith.tables import arrow, spellings
from oddsmith.tables.columns.encoder import Encoder
from oddsmith.tables.columns.reasons import Reason
from oddsmith.tables.table import Table


def twins_of(table: Table, rows: Dataset[Features], encoder: Encoder, inputs: Collection[str]) -> Twins:
    """The search also sees labels that the encoder pools or drops, and an id that the user dropped."""
    ids = [name for name, reason in encoder.dropped.items() if reason is Reason.ID]
    rare = [name for name, reason in encoder.dropped.items() if reason is Reason.RARE]
    pooled = [column.name for column in encoder.categories if column.rare]
    unwanted = set(encoder.offered).difference(encoder.inputs, encoder.dropped)
    people = [name for name in unwanted if meaning_of(name) in (Meaning.UNIT_ID, Meaning.PERSON)]
    names = [name for name in (*ids, *rare, *pooled, *people) if _repeats(table, name)]
    return find_twins(
        rows, inputs=inputs, identifiers=ids, labels={name: _codes(table, name) for name in names}
    )


def _repeats(table: Table, name: str) -> bool:
    return len(arrow.dictionary(table.columns[name])[0]) < len(table)


def _codes(table: Table, name: str) -> Ints:
    labels, codes = table.levels(name, spellings.of_categories)
    return np.where(codes == labels.index(""), -1, codes) if "" in labels else codes


def without_identifiers(encoder: Encoder, twins: Twins) -> Encoder:
    used = [name for name in twins.identifiers if name in encoder.inputs or name in encoder.dropped]
    encoder = encoder.without(dict.fromkeys(used, Reason.ID)) if used else encoder
    if not encoder.inputs and not encoder.sparse:
        raise InputError(
            f"Column {used[0]!r} only names a person or unit, and no other column can be learnt from. Add "
            "columns that describe the rows, or name it with --keep if new rows will have the same values."
        )
    return encoder


def held_together(rows: Dataset[Features], twins: Twins) -> Dataset[Features]:
    """The rows past those that were searched show a large table's extremes. Each is alone, and first."""
    further = np.arange(len(rows) - twins.rows)
    group, time = rows.group, rows.time
    if group is None and twins.group is not None:
        group = np.append(twins.group, twins.group.max() + 1 + further)
    if time is None and twins.time is not None:
        time = np.append(twins.time, np.full(len(further), twins.time.min()))
    return replace(rows, group=group, time=time)
