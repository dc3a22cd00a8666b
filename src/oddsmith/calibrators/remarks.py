"""What a person should know about the rows that a map was fitted to."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from oddsmith.arrays import namespace, to_numpy
from oddsmith.calibrators.base import Calibrator
from oddsmith.calibrators.rows import Rows, at_labels
from oddsmith.data.labels import listing

BACKWARDS = (
    "The scores point the wrong way (a negative slope): higher ones go with {} less often. "
    "No map reverses a ranking, so check which label is positive and the columns' order."
)
_MOST_CELLS = 50_000


def remarks(rows: Rows, fitted: Calibrator, classes: Sequence[Any]) -> list[str]:
    absent = [label for label, total in zip(classes, rows.class_totals, strict=True) if not total]
    found = [
        backwards(rows, classes),
        "Every row has the same score, so only the base rate can be learnt." * _is_constant(rows),
        _certain(rows),
        fitted.remark,
        f"No row has the class {listing(absent)}, so its probability is a guess." * bool(absent),
    ]
    return [remark for remark in found if remark]


def backwards(rows: Rows, classes: Sequence[Any]) -> str:
    """A warning if the likeliest slope would be negative, and otherwise nothing."""
    sample = rows.thinned(max(_MOST_CELLS // rows.classes, 200))
    xp, weight = namespace(sample.values), np.ones(len(sample)) if sample.weight is None else sample.weight
    log_odds = sample.source.log_odds(sample.values)
    if rows.classes == 2:
        rate = np.average(sample.labels, weights=weight)
        lead = (log_odds - log_odds[0]) * (sample.labels - rate)
    else:
        lead = to_numpy(at_labels(log_odds, sample.labels) - xp.mean(log_odds, axis=1))
    is_backwards = weight @ lead < -1e-9 * (weight @ np.abs(lead))
    return BACKWARDS.format(repr(classes[1]) if rows.classes == 2 else "their class") * bool(is_backwards)


def _certain(rows: Rows) -> str:
    ends = rows.source.certainties
    if not set(ends) & set(rows.extremes):
        return ""
    certain = rows.values == ends[0]
    count = int((certain.any(1) if rows.classes > 2 else certain | (rows.values == ends[1])).sum())
    wrong = np.count_nonzero(rows.certain_and_wrong())
    return f"{count:,} of the rows came with a probability of exactly 0 or 1, {wrong:,} wrongly." * (
        count > 0
    )


def _is_constant(rows: Rows) -> bool:
    return all(bool((some.values == rows.values[0]).all()) for some in (rows.thinned(100), rows))
