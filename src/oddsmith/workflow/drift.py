"""A model's test for drift, which `monitor` runs on each period and `predict` on its whole table."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeGuard

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.data.features import Features
from oddsmith.monitoring.baseline import BinCounts, Binning
from oddsmith.monitoring.drift import ColumnChange, DriftTest
from oddsmith.tables.table import Table
from oddsmith.workflow.policy import Policy

if TYPE_CHECKING:
    from oddsmith.workflow.model import Model

_WHOLE_BATCH = 10_000  # rows, up to which `predict` counts every one; of more it counts a tenth


def drift_test(model: "Model", binning: Binning, policy: Policy, table: Table) -> DriftTest:
    """The rows of `table` lend their cells to decisions that need some, such as a column of costs."""

    def score(features: Features) -> tuple[Floats, Ints]:
        prob = policy.restate(model.assess_features(features)[0])
        cells = model.named(table).take(np.arange(len(prob)) % min(len(table), DriftTest.TRIAL_ROWS))
        return prob, policy.decide(prob, cells, model.classes).codes

    return DriftTest(binning, score)


def has_baseline(served: object) -> TypeGuard["Model"]:
    return getattr(served, "binning", None) is not None


def sampled_counts(model: "Model", table: Table, features: Features) -> BinCounts | None:
    if table.first_row > 1 or len(table) > _WHOLE_BATCH:
        features = features[np.random.default_rng(table.first_row).random(len(table)) < 0.1]
    return None if model.binning is None else model.binning.count(model.binning.binned(features))


@dataclass
class DriftCounter:
    """Adds up the counts of a table's batches."""

    served: object
    policy: Policy
    test: DriftTest | None = None
    counts: BinCounts | None = None

    def add(self, table: Table, counts: BinCounts | None) -> None:
        if counts is None or not counts.rows:
            return
        if self.test is None and has_baseline(model := self.served) and model.binning is not None:
            self.test = drift_test(model, model.binning, self.policy, table)
        self.counts = counts if self.counts is None else self.counts + counts

    def drifted(self) -> list[ColumnChange]:
        if self.test is None or self.counts is None:
            return []
        return [change for change in self.test.changes(self.counts) if change.matters]
