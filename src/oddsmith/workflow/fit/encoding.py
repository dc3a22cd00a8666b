"""From a training table to the rows that learners get: which columns are inputs, and which rows are twins."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from oddsmith.data.dataset import Dataset
from oddsmith.data.features import Features
from oddsmith.data.labels import Labels
from oddsmith.data.streamed import StreamedDataset
from oddsmith.data.twins import Twins
from oddsmith.tables.columns.encoder import Encoder, learn_encoder
from oddsmith.tables.table import Table
from oddsmith.workflow.fit.directions import check_ordered
from oddsmith.workflow.fit.roles import Roles
from oddsmith.workflow.fit.streaming import Population
from oddsmith.workflow.fit.training_table import TrainingTable
from oddsmith.workflow.fit.twins import held_together, twins_of, without_identifiers
from oddsmith.workflow.policy import Policy

Columns = str | Iterable[str] | None


@dataclass(frozen=True, eq=False)
class EncodedTable:
    training: TrainingTable
    labels: Labels
    encoder: Encoder
    twins: Twins
    rows: Dataset[Features]  # those in memory. A sample ends with a few that show the columns' extremes
    population: StreamedDataset[Features] | None = None  # all the rows, where those are a sample

    @classmethod
    def of(
        cls,
        training: TrainingTable,
        labels: Labels,
        policy: Policy,
        described: Mapping[str, Columns],
        device: str | None,
    ) -> "EncodedTable":
        """`described` has the columns that each keyword of `learn_encoder` names."""
        table, learn = training.table, partial(_encoder, training.source_roles, described)
        encoder = learn(table, {})
        rows = training.dataset(encoder, labels)
        inputs = {name for key in ("keep", "categorical", "ordered") for name in table.select(described[key])}
        twins = twins_of(table, rows, encoder, inputs)
        encoder, population = without_identifiers(encoder, twins), None
        if training.sample is None:
            rows = held_together(training.dataset(encoder, labels) if twins.identifiers else rows, twins)
        else:
            whole = Population.surveyed(training, labels, policy, partial(learn, twins=twins), twins, device)
            encoder, rows, population = whole.encoder, whole.rows.sample, whole.rows
        check_ordered(table.select(described["ordered"]), encoder)
        return cls(training, labels, encoder, twins, rows, population)

    @property
    def table_rows(self) -> Dataset[Features]:
        """One for each row of the table in memory."""
        return self.rows.take(slice(len(self.training.table)))


def _encoder(
    roles: Roles, described: Mapping[str, Columns], table: Table, tallies: Any, twins: Twins | None = None
) -> Encoder:
    chosen: dict[str, Any] = {option: set(table.select(patterns)) for option, patterns in described.items()}
    names = [name for name in table.names if name not in roles.names]
    encoder = learn_encoder(table, names, target=roles.target, tallies=tallies, **chosen)
    return encoder if twins is None else without_identifiers(encoder, twins)
