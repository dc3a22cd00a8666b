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
    groups: int | None  # how many, if the rows come in groups
    logits_within_0_and_1: bool  # as they would be if they were really probabilities
    without_outcome: int = 0  # further rows, which were left out
    negatives_kept: float | None = None  # this or `base_rate` says how the classes were down-sampled
    base_rate: Any = None
    higher_is_safer: bool | None = None  # of scores. None where probabilities or logits were given

    @property
    def binary(self) -> bool:
        return len(self.classes) == 2

    @property
    def down_sampled(self) -> bool:
        return self.negatives_kept not in (None, 1) or self.base_rate is not None

    @property
    def from_scores(self) -> bool:
        return self.higher_is_safer is not None

    @property
    def independent(self) -> bool:
        """Whether the rows are the independent draws, judging a fixed model, that a bound needs."""
        held = self.held_out
        dependent = self.weighted or self.down_sampled or held.grouped or held.time_ordered
        return not (dependent or held.refitted or self.from_scores)


def describe(rows: Predictions, target: str, held_out: HeldOut, *, weighted: bool, **known: Any) -> Sample:
    """`known` has the fields that the rows themselves do not show."""
    prob, happened = rows.claims.prob, rows.claims.labels.astype(bool)
    ones = Certain(rows.cases_where(prob == 1), rows.cases_where((prob == 1) & ~happened))
    if rows.binary:
        zeros = Certain(rows.cases_where(prob == 0), rows.cases_where((prob == 0) & happened))
    else:
        zeros = Certain(
            rows.cases_where((rows.prob == 0).any(axis=1)), rows.cases_where(rows.prob_of_outcome == 0)
        )
    logits = rows.logits
    return Sample(
        target=target,
        classes=rows.names,
        rest=rows.rest,
        rows=rows.cases,
        events=rows.cases_where(happened),
        zeros=zeros,
        ones=ones,
        held_out=held_out,
        weighted=weighted,
        groups=None if rows.group is None else int(np.count_nonzero(np.bincount(rows.group))),
        logits_within_0_and_1=bool(
            logits is not None and len(rows) >= 20 and 0 <= logits.min() <= logits.max() <= 1
        ),
        **known,
    )
