"""All the rows of a table that is streamed or on a cluster, fitted once a sample has made every choice."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from msgspec import structs

from oddsmith.arrays import Array, Floats, Ints
from oddsmith.data.features import Features
from oddsmith.data.labels import Labels
from oddsmith.design import ArrayDesign, Block, Design, Items, Stream, StreamedDesign
from oddsmith.design.devices import moved
from oddsmith.learners.choose import Options
from oddsmith.learners.component import Map
from oddsmith.learners.predictor import Predictor
from oddsmith.learners.refit import in_memory, refit
from oddsmith.progress import announce
from oddsmith.tables.columns.encoder import Encoder
from oddsmith.tables.columns.survey import Findings, LearnEncoder, Survey
from oddsmith.tables.sampling import Drawn
from oddsmith.tables.source import Source
from oddsmith.tables.table import Table
from oddsmith.threads import row_blocks
from oddsmith.workflow.cases import Cases
from oddsmith.workflow.policy import Policy
from oddsmith.workflow.roles import Roles
from oddsmith.workflow.training import Rows

PIECE_CELLS, FEWEST_PIECE_ROWS = 1 << 18, 1024  # of a matrix that stays in cache from its making to its use
DEVICE_PIECE_CELLS = 1 << 25


@dataclass(frozen=True, eq=False)
class Batch:
    features: Features
    labels: Ints
    weight: Floats | None

    def __len__(self) -> int:
        return len(self.labels)


@dataclass(frozen=True, eq=False)
class Population:
    source: Source
    sample: Drawn
    encoder: Encoder
    rows: Rows  # the sample, and after it the few rows that show the columns' extremes
    class_counts: Ints
    class_weights: Floats
    batch_of: Callable[[Table], Batch]

    @classmethod
    def surveyed(cls, cases: Cases, labels: Labels, policy: Policy, learn: LearnEncoder) -> "Population":
        """One pass reads every cell, completes the encoding and counts the classes."""
        assert cases.sample is not None
        survey, classes = Survey.of(cases.sample, learn), len(labels.classes)
        labelled = partial(_labelled, cases.roles, replace(labels, codes=np.arange(0)))

        def surveyed(table: Table) -> tuple[Findings, Ints, Array]:
            table, codes, weight = labelled(table)
            policy.costs_in(table)
            counts = np.bincount(codes, minlength=classes)
            return survey.of_batch(table), counts, np.bincount(codes, weight, classes)

        findings, counts, weights = cases.source.tables().total(surveyed)
        encoder, table = survey.completed(cases.sample, findings, learn)

        def batch_of(table: Table) -> Batch:
            table, codes, weight = labelled(table)
            return Batch(encoder.encode(table), codes, weight)

        return cls(
            cases.source, cases.sample, encoder, cases.rows(encoder, labels, table), counts, weights, batch_of
        )

    @property
    def drawn(self) -> Rows:
        """The rows that are a fair sample."""
        return self.rows[slice(len(self.sample.table))]  # type: ignore[index]

    def fitted(self, options: Options, device: str | None) -> Predictor:
        """The predictor that is chosen on the sample, with the coefficients that are best for all rows."""
        chosen = self.rows.fit(options)
        batches = self.source.tables().mapped(self.batch_of)
        if self._has_room(_bytes_per_row(self.rows.features)):
            announce("Encoding the table")
            batches = Stream([list(batches.each(lambda batch: batch)).__iter__], passes=self.source.passes)
        predictor = refit(chosen, partial(self._design, batches, device))
        if self.sample.whole:
            return predictor
        words = ", its words or sparse features" * (self.rows.features.sparse is not None)
        note = f"The model{words} and its penalty were chosen on {self.sample}. It was then fitted to all."
        return structs.replace(predictor, notes=[*predictor.notes, note])

    def _has_room(self, bytes_per_row: float) -> bool:
        return not self.source.on_cluster and bytes_per_row * self.sample.population <= self.source.memory / 3

    def _design(self, batches: Items, device: str | None, columns: Map) -> Design:
        rows = self.rows
        stands_for = self.class_weights / np.bincount(rows.labels, rows.weight)
        weight = stands_for[rows.labels] * (1 if rows.weight is None else rows.weight)
        held = in_memory(rows.features, rows.labels, weight, memory=0)(columns)
        design = StreamedDesign(batches, self.class_counts, held, partial(_pieces, columns, device))
        row_bytes = 8 * held.columns if held.cells_per_row is None else 12 * held.cells_per_row
        if not self._has_room(2 * row_bytes):  # gathering makes a second copy
            return design
        whole = design.gather(lambda block: block)
        return ArrayDesign(whole.x, whole.labels, whole.weight)


def _labelled(roles: Roles, labels: Labels, table: Table) -> tuple[Table, Ints, Floats | None]:
    """Those of a batch's rows that have any weight."""
    table = roles.counted(table)
    weight = None if roles.weight is None else table.sizes(roles.weight)
    return table, roles.outcomes_like(table, labels), weight


def _pieces(columns: Map, device: str | None, batch: Batch) -> Iterator[Block]:
    cells = PIECE_CELLS if device is None else DEVICE_PIECE_CELLS
    size = len(batch) if columns.sparse else max(FEWEST_PIECE_ROWS, cells // columns.width)
    for rows in row_blocks(len(batch), size):
        weight = None if batch.weight is None else batch.weight[rows]
        block = Block(columns(batch.features[rows]), batch.labels[rows], weight)
        yield block if device is None else moved(block, device)


def _bytes_per_row(features: Features) -> float:
    sparse = 0 if features.sparse is None else 12 * features.sparse.nnz
    return 16 + (features.numbers.nbytes + features.codes.nbytes + sparse) / len(features)
