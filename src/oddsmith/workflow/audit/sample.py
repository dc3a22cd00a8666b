"""What was checked: which rows, how they were held out, and whether bounds can rest on them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from oddsmith.metrics.predictions import Predictions


@dataclass(frozen=True)
class HeldOut:
    """How the rows were kept from the model, as far as the caller knows.

    `how` is a phrase such as "5-fold cross-validation". Each of the flags turns bounds into estimates.
    `notes` are further sentences to show, such as that the rows are a sample of a larger file.
    """

    how: str | None = None
    refitted: bool = False
    grouped: bool = False
    time_ordered: bool = False
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Certain:
    """The rows given a probability of exactly 0, or of exactly 1, and how many turned out otherwise."""

    rows: int
    wrong: int


@dataclass(frozen=True)
class Sample:
    """`events` counts the positives; with three or more classes, the rows whose top class is right."""

    target: str
    classes: tuple[Any, ...]
    rest: tuple[Any, ...]
    rows: int
    events: int
    zeros: Certain
    ones: Certain
    held_out: HeldOut
    weighted: bool
    sampling: str | None  # how the classes were down-sampled, if they were

    @property
    def binary(self) -> bool:
        return len(self.classes) == 2

    @property
    def caveats(self) -> list[str]:
        """Why the rows are not the independent draws that a bound needs. Empty if they are."""
        reasons = {
            "the rows are weighted": self.weighted,
            "the classes were down-sampled": self.sampling is not None,
            "the model was refitted afterwards": self.held_out.refitted,
            "the rows come in groups": self.held_out.grouped,
            "the rows are in time order": self.held_out.time_ordered,
        }
        return [reason for reason, applies in reasons.items() if applies]


def describe(rows: Predictions, target: str, held_out: HeldOut, sampling: str | None) -> Sample:
    """Of rows that have not yet been reweighted for `sampling`."""
    prob, happened = rows.claims
    happened = happened.astype(bool)
    ones = Certain(rows.rows_where(prob == 1), rows.rows_where((prob == 1) & ~happened))
    if rows.binary:
        zeros = Certain(rows.rows_where(prob == 0), rows.rows_where((prob == 0) & happened))
    else:
        own = rows.prob[np.arange(len(prob)), rows.outcome]
        zeros = Certain(rows.rows_where((rows.prob == 0).any(axis=1)), rows.rows_where(own == 0))
    return Sample(
        target,
        rows.labels.classes,
        rows.labels.rest,
        rows.rows,
        rows.rows_where(happened),
        zeros,
        ones,
        held_out,
        rows.weight is not None,
        sampling,
    )
