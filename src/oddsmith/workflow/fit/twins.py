"""Twins in a fit: found among the training rows, and kept from being test rows."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from oddsmith.arrays import Ints
from oddsmith.data.dataset import Dataset
from oddsmith.data.features import Features
from oddsmith.data.twins import NearCopies, SharedValues, Twins, find_twins
from oddsmith.data.twins.groups import joined
from oddsmith.data.twins.names import Meaning, meaning_of
from oddsmith.errors import InputError
from oddsmith.tables import arrow, spellings
from oddsmith.tables.cells import label_key
from oddsmith.tables.columns.encoder import Encoder
from oddsmith.tables.columns.reasons import Reason
from oddsmith.tables.table import Table
from oddsmith.workflow.fit.findings import Findings, SeenTestRows
from oddsmith.workflow.fit.training_table import TrainingTable

_ENOUGH_ROWS = 100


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


@dataclass(frozen=True, eq=False)
class Unseen:
    """The rows of a test table that have no twin among the training rows."""

    rows: Ints
    group: Ints | None  # of every test row
    enough: bool  # to judge a model by
    findings: Findings

    @classmethod
    def among(
        cls,
        test: Table,
        labels: Ints,
        training: TrainingTable,
        rows: Dataset[Features],
        encoder: Encoder,
        twins: Twins,
    ) -> "Unseen":
        seen, group = np.zeros(len(test), bool), None
        names = [name for name in (training.roles.group, *twins.identifiers) if name and test.has(name)]
        for name in names:
            cells, codes = test.levels(name)
            keys = list(map(label_key, cells))
            known = _among_training(training, name, set(keys) - {""})
            seen |= np.array([key in known for key in keys])[codes]
            alone = len(keys) + np.arange(len(test))
            group = joined(group, np.where(np.array(keys)[codes] == "", alone, codes))
        if any(isinstance(finding, SharedValues | NearCopies) for finding in twins.findings):
            both = find_twins(_stacked(rows, Dataset(encoder.encode(test), labels, rows.classes))).group
            if both is not None:
                seen |= np.isin(both[len(rows) :], both[: len(rows)])
                group = joined(group, both[len(rows) :])
        unseen = np.flatnonzero(~seen)
        enough = len(unseen) >= min(_ENOUGH_ROWS, len(test) / 2) and len(np.unique(labels[unseen])) > 1
        enough = enough or not seen.any()
        found = [SeenTestRows(int(seen.sum()), len(test), names, enough)] * bool(seen.any())
        return cls(unseen, group, enough, Findings([*found]))


def _among_training(training: TrainingTable, name: str, keys: set[str]) -> set[str]:
    roles = training.source_roles

    def found(table: Table) -> tuple[list[str]]:
        return (list(keys.intersection(map(label_key, roles.present(table).levels(name)[0]))),)

    if training.sample is None:
        return set(map(label_key, training.table.levels(name)[0])) & keys
    return set(training.source.tables([name, *roles.names]).total(found)[0])


def _stacked(first: Dataset[Features], second: Dataset[Features]) -> Dataset[Features]:
    from scipy.sparse import vstack

    one, two = first.features, second.features
    sparse = None if one.sparse is None else vstack([one.sparse, two.sparse], format="csr")
    features = Features(
        np.vstack([one.numbers, two.numbers]), np.vstack([one.codes, two.codes]), sparse, one.schema
    )
    return Dataset(features, np.append(first.labels, second.labels), first.classes)
