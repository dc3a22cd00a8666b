"""The rows that a guarantee can rest on: independent cases that weigh alike, and the groups among them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from oddsmith.arrays import Ints, rows_by_code, to_numpy
from oddsmith.data.dataset import Dataset
from oddsmith.data.inputs import check_length
from oddsmith.data.subgroups import MAX_GROUPS, SMALLEST, named_columns
from oddsmith.errors import InputError
from oddsmith.metrics.predictions import Predictions
from oddsmith.scoring.selective import groups_in
from oddsmith.tables.cells import spell
from oddsmith.workflow.certify.result import table_of
from oddsmith.workflow.notes import CertificationNotes
from oddsmith.workflow.outputs import LabelledOutputs


def independent_cases(
    given: LabelledOutputs, seed: int, **columns: Any
) -> tuple[Predictions, Any, CertificationNotes]:
    """The rows to certify on, their index among those that were given, and notes on any left out."""
    labels, values = given.labels, to_numpy(given.values).astype(np.float64, copy=False)
    checked = Dataset.checked(values, labels.codes, len(labels.classes), **columns)
    rows, kept, waiting = given.with_outcomes(*checked)
    notes = CertificationNotes(waiting, groups_drawn_from=0)
    if not len(rows):
        raise InputError("No row has both an outcome and any weight. Check again when some have.")
    if rows.weight is not None and np.ptp(rows.weight):
        raise InputError(
            "A guarantee needs rows that weigh alike. If the weights count repeated rows, give them as count "
            "(--count); if they undo down-sampling, give negatives_kept (--negatives-kept). "
            "Otherwise, audit gives an estimate."
        )
    if rows.group is not None:
        # Each case runs an exponential race, so a row wins its group's in proportion to its count.
        speed = 1 if rows.count is None else rows.count
        race = np.random.default_rng(seed).exponential(size=len(rows)) / speed
        order = np.lexsort((race, rows.group))
        drawn = np.sort(order[np.unique(rows.group[order], return_index=True)[1]])
        if len(drawn) < rows.cases:
            notes = replace(notes, groups_drawn_from=len(drawn))
        rows, kept = replace(rows, count=None).take(drawn), np.arange(len(given))[kept][drawn]
    return Predictions.of(replace(rows, weight=None, group=None), labels.classes), kept, notes


@dataclass(frozen=True, eq=False)
class Strata:
    """The rows of each group that gets a threshold of its own. `left_out` cases are in groups too small."""

    column: str
    members: dict[str, Ints]
    are_classes: bool = False
    left_out: int = 0

    @classmethod
    def of(cls, by: Any, given: int, kept: Any, rows: Predictions, target: str) -> "Strata":
        (column, values), *more = named_columns(by).items() or [("", None)]
        if more or values is None or len(getattr(values, "shape", ())) > 1:
            raise InputError(
                "A rule can differ by one column. Put the groups that you want in a column of their own."
            )
        check_length(values, given, name=column)
        names, codes = groups_in(table_of({column: values}), column)
        codes = codes[kept]
        if len(names) > MAX_GROUPS:
            raise InputError(
                f"{column} has {len(names):,} values, and the limit is {MAX_GROUPS:,}. Use bands."
            )
        pairs = len(np.unique(codes.astype(np.int64) * rows.classes + rows.labels))
        if column == target or 1 < pairs == len(np.unique(codes)) == np.count_nonzero(rows.class_cases):
            return cls(
                column,
                dict(zip(map(spell, rows.names), rows_by_code(rows.labels, rows.classes), strict=True)),
                True,
            )
        sizes = np.bincount(codes, rows.count, len(names))
        each = zip(names, rows_by_code(codes, len(names)), sizes, strict=True)
        if not (members := {name: own for name, own, size in each if size >= SMALLEST}):
            raise InputError(
                f"No value of {column} has {SMALLEST} rows. Cut it into bands, in a column of their own."
            )
        return cls(column, members, left_out=int(sizes[sizes < SMALLEST].sum()))
