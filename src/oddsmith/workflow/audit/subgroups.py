"""For whom do the probabilities fail? Observed against expected in each subgroup, and in each class."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.data.subgroups import Grouping
from oddsmith.metrics.calibration_error import classwise_ece
from oddsmith.metrics.intervals import Figure
from oddsmith.metrics.level import class_levels, levels_of
from oddsmith.metrics.predictions import Predictions
from oddsmith.metrics.ranking import auc_of
from oddsmith.metrics.slope import line_of
from oddsmith.workflow.audit.rule import Actions
from oddsmith.workflow.audit.verdict import Check, Verdict, level_check

MOST_RANKED = 30  # subgroups of one column that get an AUC and a slope, each of which takes a sort and a fit


@dataclass(frozen=True)
class Subgroup:
    """`check` holds the observed rate, in an interval that allows for the number of groups tested."""

    column: str
    name: str
    rows: int
    events: int
    predicted: float
    check: Check
    flagged: float | None = None
    caught: float | None = None
    cost: float | None = None
    ece: float | None = None
    auc: Figure | None = None
    slope: Figure | None = None


def subgroups(actions: Actions, grouping: Grouping, tested: int) -> list[Subgroup]:
    rows, codes, count = actions.rows, grouping.codes, len(grouping.names)
    happened, mass = rows.claims.labels, rows.evidence

    def mean(values: Any, weight: Floats) -> list[float | None]:
        totals = zip(
            np.bincount(codes, weight * values, count), np.bincount(codes, weight, count), strict=True
        )
        return [float(total / size) if size else None for total, size in totals]

    levels = levels_of(rows.claims, codes, count, tested=tested)
    sizes = np.bincount(codes, rows.count, count)
    events = np.bincount(codes, happened if rows.count is None else happened * rows.count, count)
    cost = mean(actions.rule.costs.incurred(rows.labels, actions.codes), mass)
    flagged: list[float | None] = [None] * count
    caught = flagged
    if actions.rule.flags:
        flagged, caught = mean(actions.codes, mass), mean(actions.codes, mass * happened)
    return [
        Subgroup(
            grouping.column,
            name,
            int(sizes[i]),
            int(events[i]),
            float(levels.predicted[i]),
            level_check(levels, i),
            flagged[i],
            caught[i],
            cost[i],
        )
        for i, name in enumerate(grouping.names)
    ]


def with_auc_and_slope(groups: list[Subgroup], rows: Predictions, grouping: Grouping) -> list[Subgroup]:
    """The same subgroups, of which the `MOST_RANKED` largest have gained those figures."""
    found = list(groups)
    for place in np.argsort([-group.rows for group in groups], kind="stable")[:MOST_RANKED]:
        own = rows.claims.take(np.flatnonzero(grouping.codes == place))
        found[place] = replace(
            groups[place], auc=auc_of(own) if rows.binary else None, slope=line_of(own).slope
        )
    return found


def per_class(rows: Predictions, target: str, tested: int) -> list[Subgroup]:
    """Each of three or more classes against the rest."""
    levels, errors = class_levels(rows, tested=tested), classwise_ece(rows)
    return [
        Subgroup(
            target,
            str(label),
            rows.cases,
            int(rows.class_cases[i]),
            float(levels.predicted[i]),
            level_check(levels, i),
            ece=float(errors[i]),
        )
        for i, label in enumerate(rows.names)
    ]


def failing(groups: Sequence[Subgroup]) -> list[Subgroup]:
    """Those with a PROBLEM, the clearest first."""
    failed = (group for group in groups if group.check.verdict is Verdict.PROBLEM)
    return sorted(failed, key=lambda group: group.check.urgency)


def most_urgent(groups: Sequence[Subgroup], most: int) -> list[Subgroup]:
    """At most `most` of the groups, in their own order."""
    by_urgency = sorted(range(len(groups)), key=lambda i: groups[i].check.urgency)
    return [groups[i] for i in sorted(by_urgency[:most])]
