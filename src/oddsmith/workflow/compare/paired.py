"""Two models' differences on the same rows. What is hard or easy for both cancels, so intervals are narrow.

Every difference is the challenger's figure less the incumbent's.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from oddsmith.arrays import Floats, Ints, rows_by_code
from oddsmith.data.dataset import Dataset
from oddsmith.data.subgroups import Grouping
from oddsmith.decisions import ErrorCosts
from oddsmith.metrics.intervals import Figure, signed_mean_of, unseen_amount
from oddsmith.metrics.predictions import Predictions
from oddsmith.metrics.ranking import auc_contributions
from oddsmith.metrics.scores import brier_losses, log_losses
from oddsmith.metrics.variance import variance
from oddsmith.workflow.audit.acting import EVERY_OUTCOME
from oddsmith.workflow.audit.rule import Actions
from oddsmith.workflow.compare.result import SubgroupDifference, Swap

RowLoss = Callable[[Actions, Ints], Floats]  # each row's loss, were these its outcomes


def _cost(model: Actions, outcome: Ints) -> Floats:
    return model.rule.costs.incurred(outcome, model.codes)


def _log_loss(model: Actions, outcome: Ints) -> Floats:
    return log_losses(model.rows, outcome)


def _brier(model: Actions, outcome: Ints) -> Floats:
    return brier_losses(model.rows, outcome)


def _net_benefit(odds: float, model: Actions, outcome: Ints) -> Floats:
    return np.where(outcome, 1.0, -odds) * (model.codes == 1)


@dataclass(frozen=True, eq=False)
class RowDifferences:
    """In one loss: what happened in each row, and what could have, (outcomes, rows)."""

    data: Dataset[Floats]
    possible: Floats
    at_stake: float  # the size of a difference that these rows happened not to show, if they show none

    @classmethod
    def of(cls, loss: RowLoss, old: Actions, new: Actions) -> "RowDifferences":
        rows = old.rows
        # Of many classes, each row's own outcome and both models' first choices will do.
        outcomes = (
            [np.broadcast_to(label, len(rows)) for label in range(rows.classes)]
            if rows.classes <= EVERY_OUTCOME
            else [rows.labels, rows.prob.argmax(axis=1), new.rows.prob.argmax(axis=1)]
        )
        before, after = (np.array([loss(model, one) for one in outcomes]) for model in (old, new))
        # An outcome that was ruled out counts as one too rare to have been seen, unless it happened.
        rare = math.log(rows.cases + 1)
        possible = np.nan_to_num(after, posinf=rare) - np.nan_to_num(before, posinf=rare)
        with np.errstate(invalid="ignore"):
            happened: Floats = loss(new, rows.labels) - loss(old, rows.labels)
        data = Dataset(happened, rows.labels, rows.classes, rows.weight, rows.count, rows.group)
        at_stake = 0.0 if are_the_same(old, new) else unseen_amount(data, np.nan_to_num(before, posinf=rare))
        return cls(data, possible, at_stake)

    def take(self, rows: Ints) -> "RowDifferences":
        return replace(self, data=self.data.take(rows), possible=self.possible[:, rows])

    def mean(self, tail: float) -> Figure:
        """Rare outcomes skew such a mean, and may be missing altogether. The interval allows for both."""
        data = self.data
        if not np.isfinite(data.features).all():
            with np.errstate(invalid="ignore"):
                return Figure(float(data.features.sum()))
        unseen = self.at_stake, self.at_stake
        if self.possible.any():
            unseen = unseen_amount(data, -self.possible), unseen_amount(data, self.possible)
        return signed_mean_of(data, data.features, unseen=unseen, tail=tail)


def are_the_same(old: Actions, new: Actions) -> bool:
    return np.array_equal(old.rows.prob, new.rows.prob) and np.array_equal(old.codes, new.codes)


def row_differences(old: Actions, new: Actions, threshold: float | None) -> dict[str, RowDifferences]:
    """Net benefit (Vickers and Elkin 2006) needs one `threshold`, at whose odds it prices a false alarm."""
    losses: dict[str, RowLoss] = {"cost": _cost, "log_loss": _log_loss, "brier": _brier}
    if threshold is not None and threshold < 1:
        losses["net_benefit"] = partial(_net_benefit, threshold / (1 - threshold))
    return {name: RowDifferences.of(loss, old, new) for name, loss in losses.items()}


def auc_difference(old: Predictions, new: Predictions, value: float, tail: float) -> Figure:
    """The interval round `value` of DeLong and others (1988), here allowing for weights and groups."""
    sizes = np.bincount(old.labels, old.evidence, 2)
    if math.isnan(value) or sizes.min() <= 1:
        return Figure(value)
    # Each class spends a degree of freedom on its own mean, where the jackknife allows one for all rows.
    unbiased = np.sqrt(sizes / (sizes - 1) * (1 - 1 / sizes.sum()))[old.labels]
    spread = variance(old, (auc_contributions(new) - auc_contributions(old)) * unbiased, tail=tail)
    # Even if all the cases seen agree, this share of new ones might not.
    otherwise = 1 - tail ** (spread.design_effect / sizes.min())
    margin = max(float(spread.margin(tail)), abs(value) * float(otherwise))
    return Figure(value, value - margin, value + margin).within(-1, 1)


def swaps(old: Actions, new: Actions, costs: RowDifferences) -> tuple[Swap, ...]:
    """Each change from one action to another, the commonest first."""
    changed = np.flatnonzero(old.codes != new.codes)
    data, actions = costs.data.take(changed), old.rule.costs.actions
    pairs, kind = np.unique(
        old.codes[changed].astype(np.int64) * len(actions) + new.codes[changed], return_inverse=True
    )

    def cases(wanted: Any) -> list[int]:
        counted = wanted * (np.ones(len(data)) if data.count is None else data.count)
        return np.bincount(kind, counted, len(pairs)).astype(np.int64).tolist()

    added = data.features * costs.data.evidence[changed] / costs.data.effective_size
    columns = (
        [str(actions[code]) for code in pairs // len(actions)],
        [str(actions[code]) for code in pairs % len(actions)],
        cases(1),
        cases(data.labels) if old.rows.binary else [None] * len(pairs),
        cases(data.features < 0),
        cases(data.features > 0),
        np.bincount(kind, added, len(pairs)).tolist(),
    )
    return tuple(sorted(map(Swap, *columns), key=lambda swap: -swap.rows))


def by_subgroup(
    old: Actions, new: Actions, differences: RowDifferences, grouping: Grouping, tail: float
) -> list[SubgroupDifference]:
    members = rows_by_code(grouping.codes, len(grouping.names))
    found = []
    for name, rows in zip(grouping.names, members, strict=True):
        own = differences.take(rows)
        before, after = (
            float(np.average(model.codes[rows], weights=own.data.mass))
            if isinstance(old.rule.costs, ErrorCosts)
            else None
            for model in (old, new)
        )
        found.append(SubgroupDifference(grouping.column, name, own.data.cases, own.mean(tail), before, after))
    return found
