"""How the decisions fall on each protected group. These are figures for a reviewer, and set no verdict."""

from dataclasses import dataclass

import numpy as np

from oddsmith.data.subgroups import EMPTY, POOLED, Grouping
from oddsmith.metrics.intervals import Figure, rates_of, ratio_of
from oddsmith.metrics.variance import TAIL, merged
from oddsmith.workflow.audit.rule import Actions


@dataclass(frozen=True)
class ProtectedGroup:
    """With more than two actions, a row counts as flagged unless it got the commonest one.

    `impact_ratio` is the share that is not flagged, over that of the group `reference`, where it is highest:
    the ratio of the four-fifths rule, where a flag is a refusal. Where a flag is a benefit, read
    `flagged_ratio`, the share flagged over the highest such share. The error rates need two classes.
    """

    column: str
    name: str
    rows: int
    flagged: Figure
    impact_ratio: Figure
    reference: str
    flagged_ratio: Figure
    miss_rate: Figure | None
    false_alarm_rate: Figure | None


def protected_groups(actions: Actions, grouping: Grouping) -> list[ProtectedGroup]:
    rows, count = actions.rows, len(grouping.names)
    usual = 0 if actions.rule.flags else np.bincount(actions.codes, rows.mass).argmax()
    data = merged(rows, 2 * grouping.codes.astype(np.intp) + (actions.codes != usual), 2 * count)
    group, flagged = np.divmod(data.features, 2)
    # A ratio's reference is the best of many groups, partly by luck, so its limits allow for that choice.
    tail = TAIL / max(count - 1, 1)
    impact, reference = _against_the_highest(rates_of(data, 1 - flagged, group, count, tail), grouping.names)
    benefit, _ = _against_the_highest(rates_of(data, flagged, group, count, tail), grouping.names)
    errors = (
        rates_of(data, flagged != data.labels, 2 * group + data.labels, 2 * count) if rows.binary else None
    )
    sizes, shares = np.bincount(grouping.codes, rows.count, count), rates_of(data, flagged, group, count)
    return [
        ProtectedGroup(
            grouping.column,
            name,
            int(sizes[i]),
            shares[i],
            impact[i],
            reference,
            benefit[i],
            miss_rate=None if errors is None else errors[2 * i + 1],
            false_alarm_rate=None if errors is None else errors[2 * i],
        )
        for i, name in enumerate(grouping.names)
    ]


def _against_the_highest(rates: list[Figure], names: list[str]) -> tuple[list[Figure], str]:
    """Rows of no known group, or of many small ones, are nobody's standard."""
    best = max(range(len(rates)), key=lambda i: (names[i] not in (EMPTY, POOLED), rates[i].value))
    ratios = [ratio_of(rate, rates[best]) for rate in rates]
    ratios[best] = Figure(1.0, 1.0, 1.0) if rates[best].value else Figure()
    return ratios, names[best]
