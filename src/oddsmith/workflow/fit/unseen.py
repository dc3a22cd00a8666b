"""The rows of a test table that have no twin in training."""

from dataclasses import dataclass

import numpy as np

from oddsmith.arrays import Ints
from oddsmith.data.dataset import Dataset
from oddsmith.data.features import Features
from oddsmith.data.twins import NearCopies, SharedValues, find_twins
from oddsmith.data.twins.groups import joined
from oddsmith.tables.cells import label_key
from oddsmith.tables.table import Table
from oddsmith.workflow.fit.encoding import EncodedTable
from oddsmith.workflow.fit.findings import Findings, SeenTestRows
from oddsmith.workflow.fit.training_table import TrainingTable

_ENOUGH_ROWS = 100


@dataclass(frozen=True, eq=False)
class Unseen:
    rows: Ints
    group: Ints | None  # of every test row
    enough: bool  # to judge a model by
    findings: Findings

    @classmethod
    def among(cls, test: Table, labels: Ints, encoded: EncodedTable) -> "Unseen":
        training, rows, encoder, twins = encoded.training, encoded.table_rows, encoded.encoder, encoded.twins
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
