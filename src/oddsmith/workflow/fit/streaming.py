"""All the rows of a table that is too large to hold, on a cluster, or counted too many times to spell out."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from oddsmith.data.dataset import Dataset
from oddsmith.data.features import Features
from oddsmith.data.labels import Labels
from oddsmith.data.ranges import FEWEST_ROWS
from oddsmith.data.streamed import StreamedDataset, Totals
from oddsmith.data.twins import Twins
from oddsmith.design import Stream
from oddsmith.progress import announce
from oddsmith.tables.budget import spare
from oddsmith.tables.columns.encoder import Encoder
from oddsmith.tables.columns.survey import LearnEncoder, Survey
from oddsmith.tables.table import Table
from oddsmith.workflow.fit.roles import Roles
from oddsmith.workflow.fit.training_table import TrainingTable
from oddsmith.workflow.fit.twins import held_together
from oddsmith.workflow.policy import Policy


@dataclass(frozen=True, eq=False)
class Population:
    encoder: Encoder
    rows: StreamedDataset[Features]  # its sample ends with the few rows that show the columns' extremes

    @classmethod
    def surveyed(
        cls,
        training: TrainingTable,
        labels: Labels,
        policy: Policy,
        learn: LearnEncoder,
        twins: Twins,
        device: str | None,
    ) -> "Population":
        """One pass reads every cell, completes the encoding and counts the classes."""
        source, sample = training.source, training.sample
        assert sample is not None
        survey = Survey.of(sample, learn)
        labelled = partial(_labelled, training.source_roles, replace(labels, codes=np.arange(0)))

        def surveyed(table: Table) -> tuple[object, ...]:
            table, rows = labelled(table)
            policy.costs_in(table)
            if rows.count is not None:  # no rule of the encoding tells more cases than these apart
                table = table.take(
                    np.repeat(np.arange(len(rows)), np.minimum(rows.count, FEWEST_ROWS).astype(int))
                )
            return survey.of_batch(table), *Totals.of(rows)

        sightings, *totals = source.tables().total(surveyed)
        encoder, table = survey.completed(sample, sightings, learn)

        def encoded(table: Table) -> Dataset[Features]:
            table, rows = labelled(table)
            return rows.with_features(encoder.encode(table))

        with_extremes = held_together(training.dataset(encoder, labels, table), twins)
        batches = source.tables().mapped(encoded)
        memory = (
            0 if source.on_cluster else spare(source.memory) // 4
        )  # the rest is the sample's and learners'
        if _bytes_per_row(with_extremes.features) * totals[0].sum() <= memory:
            announce("Encoding the table")
            batches = Stream([list(batches.each(lambda batch: batch)).__iter__], passes=source.passes)
        return cls(encoder, StreamedDataset(batches, with_extremes, Totals(*totals), memory, device))


def _labelled(roles: Roles, labels: Labels, table: Table) -> tuple[Table, Dataset[None]]:
    """Those of a batch's rows that have any weight."""
    table = roles.present(table)
    codes = roles.outcomes_like(table, labels)
    return table, Dataset(None, codes, len(labels.classes), roles.weights(table), roles.counts(table))


def _bytes_per_row(features: Features) -> float:
    sparse = 0 if features.sparse is None else 12 * features.sparse.nnz
    return 16 + (features.numbers.nbytes + features.codes.nbytes + sparse) / len(features)
