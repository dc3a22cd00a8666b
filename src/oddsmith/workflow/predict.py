"""Probabilities, decisions and warnings for a file of any length, batch by batch."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from oddsmith.arrays import Floats, Ints
from oddsmith.calibrators import AnyCalibrator
from oddsmith.decisions import Decisions
from oddsmith.decisions.capacity import Capacity, Queue, admitted
from oddsmith.errors import InputError
from oddsmith.files import FilePath
from oddsmith.monitoring.baseline import BinCounts
from oddsmith.monitoring.drift import ColumnChange
from oddsmith.progress import announce
from oddsmith.scoring import Step
from oddsmith.tables import arrow
from oddsmith.tables.cells import label_key, spell
from oddsmith.tables.columns.kinds import RowWarning
from oddsmith.tables.source import Source
from oddsmith.tables.table import Table
from oddsmith.tables.writers import Extended, write
from oddsmith.threads import run_ahead
from oddsmith.workflow.drift import DriftCounter, has_baseline, sampled_counts
from oddsmith.workflow.policy import Policy

_MOST_WARNINGS = 5  # spelt out for one row


class Servable(Protocol):
    """What `predict` needs of a saved model or calibrator."""

    @property
    def classes(self) -> Sequence[Any]: ...

    @property
    def record(self) -> Any:
        """The struct that is its file. Its `rest` has the labels that were pooled as the negative class."""

    @property
    def inputs(self) -> Sequence[str]:
        """The columns that it reads."""

    @property
    def policy(self) -> Policy: ...

    def with_policy(self, policy: Policy) -> "Servable": ...

    def recalibrated(self, calibrator: AnyCalibrator, policy: Policy) -> "Servable":
        """The same, followed by a map of its probabilities and under another policy."""

    def steps(self) -> tuple[Step, Step]:
        """The steps that end in the probabilities and in the decision."""

    def save(self, path: FilePath) -> None: ...

    def named(self, table: Table) -> Table:
        """`table`, with names for its columns if it has none and they are known."""

    def assess(self, table: Table) -> tuple[Floats, Iterable[RowWarning]]:
        """Probabilities (rows, classes) before the policy's change of base rate, and warnings about rows."""


@dataclass
class PredictionSummary:
    rows: int = 0
    added: list[str] = field(default_factory=list)
    decisions: Counter[str] = field(default_factory=Counter)
    warned: int = 0
    warnings: Counter[str] = field(default_factory=Counter)
    turned_away: int = 0  # for want of capacity
    drift: list[ColumnChange] = field(default_factory=list)  # of the table as a whole


@dataclass(frozen=True)
class Job:
    """`capacity` bounds the action `limited`, in all or for each value of the column `per`."""

    served: Servable
    source: Source
    policy: Policy
    capacity: Capacity | None = None
    per: str | None = None
    limited: str | None = None
    reasons: Callable[[Table, Decisions], dict[str, pa.Array]] | None = None  # further columns

    def write(self, path: Path) -> PredictionSummary:
        summary = PredictionSummary()
        write(path, self.scored(summary))
        return summary

    def scored(self, summary: PredictionSummary) -> Iterator[Extended]:
        """Each batch with the columns to add to it, which are counted in `summary` as they go by."""
        granted, drift = self._granted(), DriftCounter(self.served, self.policy)
        for table, prob, (_, warnings, bins), (actions, chosen) in self._decided():
            drift.add(table, bins)
            if granted is not None:
                queue = self._queue(table, prob, chosen)
                refused = ~np.isin(summary.rows + queue.rows, granted)
                chosen[queue.rows[refused]] = queue.fallback[refused]
                summary.turned_away += int(refused.sum())
            texts, index, counts = warnings_of(warnings, len(table))
            summary.rows += len(table)
            summary.decisions.update(
                dict(zip(map(spell, actions), np.bincount(chosen).tolist(), strict=False))
            )
            summary.warned += int(np.count_nonzero(index))
            summary.warnings += counts
            columns = probability_columns(prob, self.served.classes) | {
                "decision": _looked_up(list(actions), chosen),
                "warning": _looked_up(texts, index),
            }
            columns |= self.reasons(table, Decisions(actions, chosen)) if self.reasons else {}
            summary.added = summary.added or _free_names(list(columns), table)
            announce(f"Scored {summary.rows:,} rows")
            yield table, dict(zip(summary.added, columns.values(), strict=True))
        summary.drift = drift.drifted()

    def _decided(self) -> Iterator[tuple[Table, Floats, "Assessed", Decisions]]:
        steps = self.policy.steps(fitted := Step(), cells := Step(), self.served.classes)
        for table, found in assessed(self.served, self.source):
            known = {fitted: found.prob, cells: self.served.named(table)}
            yield table, steps[0].run(known), found, steps[1].run(known)

    def _queue(self, table: Table, prob: Floats, chosen: Ints) -> Queue:
        costs = self.policy.ranking_costs(self.served.named(table), self.served.classes)
        return Queue.of(chosen, prob, costs, self.limited)

    def _granted(self) -> Ints | None:
        """The rows that fit within the capacity, from a first pass over the table."""
        if (capacity := self.capacity) is None:
            if self.per or self.limited:
                raise InputError("--per and --limited describe a capacity. Give --capacity too.")
            return None
        numbers: dict[str, int] = {}
        sizes = np.zeros(1, np.int64)
        queues: list[tuple[Any, ...]] = []

        def leaders() -> tuple[Any, ...]:
            rows, saving, groups = map(np.concatenate, zip(*queues, strict=True))
            kept = admitted(saving, groups, capacity.places(sizes))
            return rows[kept], saving[kept], groups[kept]

        for table, prob, _, decisions in self._decided():
            queue, group = self._queue(table, prob, decisions.codes), self._groups(table, numbers)
            queues.append((sizes.sum() + queue.rows, queue.saving, group[queue.rows]))
            sizes = np.pad(sizes, (0, max(len(numbers) - len(sizes), 0)))
            sizes += np.bincount(group, minlength=len(sizes))
            if not capacity.is_share:  # a share's places grow with every batch, so no row is out yet
                queues = [leaders()]
            announce(f"Ranked {sizes.sum():,} rows")
        return leaders()[0]

    def _groups(self, table: Table, numbers: dict[str, int]) -> Ints:
        """Each row's value of `per` as a number. New values are added to `numbers`."""
        if self.per is None:
            return np.zeros(len(table), np.int8)
        labels, codes = self.served.named(table).levels(self.per)
        return np.array([numbers.setdefault(label_key(label), len(numbers)) for label in labels], int)[codes]


class Assessed(NamedTuple):
    prob: Floats
    warnings: Iterable[RowWarning]
    counts: BinCounts | None  # to compare with a model's baseline


def assessed(served: Servable, source: Source) -> Iterator[tuple[Table, Assessed]]:
    """Each batch with what is made of it. A cluster's workers send back only that."""

    def assess(table: Table) -> Assessed:
        if not has_baseline(served):
            return Assessed(*served.assess(table), None)
        features = served.record.encoder.encode(table)
        return Assessed(*served.assess_features(features), sampled_counts(served, table, features))

    def assess_remotely(table: Table) -> Assessed:
        found = assess(table)
        return found._replace(warnings=[(rows, message) for rows, message in found.warnings if rows.any()])

    if not source.remote:
        return ((table, assess(table)) for table in run_ahead(source.batches()))
    return zip(source.batches(), source.tables().each(assess_remotely), strict=True)


def warnings_of(warnings: Iterable[RowWarning], rows: int) -> tuple[list[str], Ints, Counter[str]]:
    """The different warnings ("" first), each row's place among them, and how many rows each has."""
    texts, counts = [""], Counter[str]()
    index, earlier = np.zeros(rows, np.int32), np.zeros(rows, np.int32)
    for warned, message in warnings:
        if warned.any():
            counts[message] = int(warned.sum())
            shown = warned & (earlier < _MOST_WARNINGS)
            earlier += warned
            before, places = np.unique(index[shown], return_inverse=True)
            index[shown] = len(texts) + places
            texts += [f"{texts[place]}; {message}" if place else message for place in before]
    return texts, index, counts


def probability_columns(prob: Floats, classes: Sequence[Any]) -> dict[str, pa.Array]:
    if len(classes) == 2:
        return {"probability": arrow.from_numpy(prob[:, 1])}
    return {f"probability_{spell(label)}": arrow.from_numpy(prob[:, i]) for i, label in enumerate(classes)}


def _looked_up(values: list[Any], index: Ints) -> pa.Array:
    if len(set(map(type, values))) == 1 and not isinstance(values[0], str):
        return arrow.from_numpy(np.array(values)[index])
    codes = arrow.from_numpy(index.astype(np.int32, copy=False))
    return pa.DictionaryArray.from_arrays(codes, arrow.from_texts(list(map(spell, values))))


def _free_names(names: list[str], table: Table) -> list[str]:
    """A table that was scored before keeps its columns, and ours get a prefix."""
    while any(map(table.has, names)):
        names = [f"new_{name}" for name in names]
    return names
