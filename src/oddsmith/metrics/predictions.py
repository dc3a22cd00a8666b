"""Outcomes with their predicted probabilities, checked once, and what every metric reads from them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from oddsmith.arrays import Floats, Ints, log_softmax, sigmoid
from oddsmith.data.inputs import (
    as_numbers,
    check_alignment,
    check_logits,
    check_probabilities,
    check_weights,
    column_names,
    log_odds_of,
    match_columns,
)
from oddsmith.data.labels import Labels
from oddsmith.errors import InputError
from oddsmith.metrics.counts import Counts, pool, row_mass
from oddsmith.metrics.isotonic import Steps, isotonic

_NEARLY_CERTAIN = (np.finfo(float).tiny, 1 - np.finfo(float).epsneg)


@dataclass(frozen=True, eq=False)
class Predictions:
    """`prob` is P(positive) for two classes, and otherwise has a column for each class.

    A `weight` says how much a row matters, and a `count` how many rows were seen: only counts narrow an
    interval. `logits` are kept where given, because probabilities near 1 lose their digits.
    """

    labels: Labels
    prob: Floats
    weight: Floats | None = None
    count: Floats | None = None
    logits: Floats | None = None

    @property
    def outcome(self) -> Ints:
        return self.labels.codes

    @property
    def binary(self) -> bool:
        return self.labels.binary

    @cached_property
    def mass(self) -> Floats:
        """The total weight of each row."""
        mass = row_mass(self.weight, self.count)
        return np.ones(len(self.prob)) if mass is None else mass

    @property
    def squares(self) -> Floats:
        return self.mass if self.weight is None else self.mass * self.weight

    @cached_property
    def claims(self) -> tuple[Floats, Ints]:
        """One probability a row and whether it came true: that of the positive class, or of the top class."""
        if self.binary:
            return self.prob, self.outcome
        top = self.prob.argmax(axis=1)
        return self.prob[np.arange(len(top)), top], (top == self.outcome).view(np.int8)

    @cached_property
    def counts(self) -> Counts:
        return pool(*self.claims, self.weight, self.count)

    @cached_property
    def steps(self) -> Steps:
        return isotonic(self.counts)

    @cached_property
    def ranked(self) -> Counts:
        """The counts of two classes, kept apart even where large logits round to one probability."""
        if self.logits is None or (self.logits.max() < 20 and self.logits.min() > -700):
            return self.counts
        return pool(self.logits, self.outcome, self.weight, self.count)

    def rows_where(self, wanted: Any) -> int:
        """How many rows meet a condition, whatever their weight."""
        return int(np.count_nonzero(wanted) if self.count is None else self.count @ wanted)

    @property
    def rows(self) -> int:
        return len(self.prob) if self.count is None else int(self.count.sum())

    def of_rows(self, rows: Any) -> "Predictions":
        columns = (self.weight, self.count, self.logits)
        weight, count, logits = (None if values is None else values[rows] for values in columns)
        labels = replace(self.labels, codes=self.outcome[rows])
        return Predictions(labels, self.prob[rows], weight, count, logits)

    def needs_two_classes(self, what: str) -> "Predictions":
        if not self.binary:
            raise InputError(
                f"{what} is for two classes. Name one class as positive to set it against the rest."
            )
        return self


def predictions(
    y: Any,
    prob: Any = None,
    *,
    logits: Any = None,
    weight: Any = None,
    count: Any = None,
    positive: Any = None,
    classes: Iterable[Any] | None = None,
    target: str = "y",
) -> Predictions:
    """Check a user's columns, and drop the rows that have no weight."""
    return with_kept_rows(y, prob, logits, weight, count, positive, classes, target)[0]


def with_kept_rows(
    y: Any, prob: Any, logits: Any, weight: Any, count: Any, positive: Any, classes: Any, target: str
) -> tuple[Predictions, Any]:
    """The checked predictions, and the index that picks the same rows from any other column."""
    if (prob is None) == (logits is None):
        raise InputError("Give the predictions as one of prob (--prob) and logits (--logits).")
    values = check_probabilities(prob) if logits is None else check_logits(logits)
    check_alignment(y, prob if logits is None else logits)
    headers = column_names(prob if logits is None else logits)
    labels, columns = match_columns(
        y, values, positive=positive, classes=classes, headers=headers, name=target
    )
    own = columns[-1] if columns and labels.binary else None  # the positive class's column of a matrix
    if logits is not None:
        logits = values if own is None else log_odds_of(values, own)
        checked = _probabilities(logits)
    elif own is None:
        checked = values
    else:
        with np.errstate(divide="ignore"):
            checked, logits = values[:, own], log_odds_of(np.log(values), own)
    weight, count = check_weights(weight, count, len(checked))
    whole, mass = Predictions(labels, checked, weight, count, logits), row_mass(weight, count)
    return (whole, slice(None)) if mass is None or mass.all() else (whole.of_rows(mass > 0), mass > 0)


def scored(y: Any, score: Any, *, positive: Any = None, classes: Any = None) -> tuple[Ints, Floats]:
    """Outcomes as 0 and 1, with scores on any scale on which higher means more likely positive."""
    check_alignment(y, score)
    values = as_numbers(score, name="score", finite=False)
    labels, columns = match_columns(
        y, values, positive=positive, classes=classes, headers=column_names(score)
    )
    Predictions(labels, values).needs_two_classes("A ranking by one score")
    return labels.codes, values[:, columns[-1]] if columns else values


def _probabilities(logits: Floats) -> Floats:
    """A finite logit never claims certainty, however it rounds."""
    prob = sigmoid(logits) if logits.ndim == 1 else np.exp(log_softmax(logits))
    return np.clip(prob, *_NEARLY_CERTAIN, out=prob, where=np.isfinite(logits))
