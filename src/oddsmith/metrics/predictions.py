"""A Dataset whose features are predicted probabilities, and the summaries that every metric reads from it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from oddsmith.arrays import Floats, Ints, at_labels, log_softmax, sigmoid
from oddsmith.data.dataset import Dataset
from oddsmith.data.inputs import (
    as_numbers,
    check_logits,
    check_probabilities,
    column_names,
    log_odds_of,
    match_columns,
    matched,
)
from oddsmith.errors import InputError
from oddsmith.metrics.counts import Counts, pool
from oddsmith.metrics.isotonic import Steps, isotonic
from oddsmith.metrics.variance import variance

_NEARLY_CERTAIN = (np.finfo(float).tiny, 1 - np.finfo(float).epsneg)


@dataclass(frozen=True, eq=False)
class Predictions(Dataset[Floats]):
    """The features are P(positive) for two classes, and otherwise have a column for each class."""

    names: tuple[Any, ...] = (0, 1)  # of the classes
    rest: tuple[Any, ...] = ()  # the labels pooled as class 0 when one of many was named positive
    logits: Floats | None = None  # kept where given, because probabilities near 1 lose their digits
    scores: Floats | None = None  # what ranks the rows, if the probabilities were only fitted to it

    @classmethod
    def of(cls, data: Dataset[Any], names: Sequence[Any] = (0, 1), **more: Any) -> Self:
        columns = (data.weight, data.count, data.group, data.time)
        return cls(data.features, data.labels, data.classes, *columns, tuple(names), **more)

    def take(self, rows: Any) -> Self:
        logits, scores = (None if values is None else values[rows] for values in (self.logits, self.scores))
        return replace(super().take(rows), logits=logits, scores=scores)

    @property
    def prob(self) -> Floats:
        return self.features

    @property
    def binary(self) -> bool:
        return self.classes == 2

    @cached_property
    def prob_of_outcome(self) -> Floats:
        """The probability that each row gave to what happened."""
        if self.binary:
            return np.where(self.labels, self.prob, 1 - self.prob)
        return at_labels(self.prob, self.labels)

    @cached_property
    def outcome_counts(self) -> Counts:
        """The distribution of `prob_of_outcome`."""
        return pool(self.prob_of_outcome, np.zeros(len(self), np.int8), self.weight, self.count)

    @property
    def claims(self) -> "Predictions":
        """One probability a row and whether it came true: that of the positive class, or of the top class."""
        return self if self.binary else self._top_class

    @cached_property
    def _top_class(self) -> "Predictions":
        top = self.prob.argmax(axis=1)
        confidence, right = at_labels(self.prob, top), (top == self.labels).view(np.int8)
        return Predictions.of(replace(self, features=confidence, labels=right, classes=2), ("wrong", "right"))

    @cached_property
    def counts(self) -> Counts:
        return pool(self.claims.prob, self.claims.labels, self.weight, self.count)

    @cached_property
    def steps(self) -> Steps:
        return isotonic(self.counts)

    @cached_property
    def ranking(self) -> Floats:
        """What puts the claims in order, even where large logits round to one probability."""
        if self.scores is not None:
            return self.scores
        if not self.binary or self.logits is None or -700 < self.logits.min() <= self.logits.max() < 20:
            return self.claims.prob
        return self.logits

    @cached_property
    def ranked(self) -> Counts:
        """The counts of `ranking`."""
        plain = self.ranking is self.claims.prob
        return self.counts if plain else pool(self.ranking, self.labels, self.weight, self.count)

    @property
    def cells(self) -> "Predictions":
        """The claims in as few rows as leave their sampling variance what it is. Groups allow no pooling."""
        return self._pooled if self.group is None and self.ranking is self.claims.prob else self.claims

    @cached_property
    def _pooled(self) -> "Predictions":
        return Predictions.of(self.counts.coarse.as_dataset())

    @cached_property
    def design_effect(self) -> float:
        """That of any gap between observed and predicted rates. A group may share its level or its slope."""
        if self.group is None:
            return 1.0
        prob, residual = self.claims.prob, self.claims.labels - self.claims.prob
        errors = (residual, residual * (prob - np.average(prob, weights=self.mass)))
        centred = (error - np.average(error, weights=self.mass) for error in errors if error.any())
        return max((float(variance(self, error).design_effect) for error in centred), default=1.0)

    def cases_where(self, wanted: Any) -> int:
        """How many cases meet a condition, whatever their weight."""
        return int(np.count_nonzero(wanted) if self.count is None else self.count @ wanted)

    def needs_two_classes(self, what: str) -> Self:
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
    groups: Any = None,
    positive: Any = None,
    classes: Iterable[Any] | None = None,
) -> Predictions:
    """Match and check a user's columns, and drop the rows that have no weight."""
    columns = matched(y=y, prob=prob, logits=logits, weight=weight, count=count, groups=groups)
    return checked_predictions(**columns, positive=positive, classes=classes)[0]


def checked_predictions(
    *,
    y: Any,
    prob: Any = None,
    logits: Any = None,
    scores: Any = None,
    weight: Any = None,
    count: Any = None,
    groups: Any = None,
    time: Any = None,
    positive: Any = None,
    classes: Iterable[Any] | None = None,
    target: str = "y",
    allow_missing: bool = False,
) -> tuple[Predictions, Any]:
    """From columns that are `matched`: the rows, and the index that picks the same from any other column.

    Where `allow_missing`, a row with no outcome has the label `MISSING`. With `scores`, the features are
    those scores, until the caller puts probabilities in their place.
    """
    given = [values for values in (prob, logits, scores) if values is not None]
    if len(given) != 1:
        raise InputError("Give the predictions as one of prob (--prob) and logits (--logits).")
    if scores is not None:
        values = as_numbers(scores, name="scores", finite=False)
    else:
        values = check_probabilities(prob) if logits is None else check_logits(logits)
    labels, columns = match_columns(
        y,
        values,
        positive=positive,
        classes=classes,
        headers=column_names(given[0]),
        name=target,
        allow_missing=allow_missing,
    )
    own = columns[-1] if columns and labels.binary else None  # the positive class's column of a matrix
    if logits is not None:
        logits = values if own is None else log_odds_of(values, own)
        values = _probabilities(logits)
    elif own is not None:
        with np.errstate(divide="ignore"):
            values, logits = values[:, own], None if prob is None else log_odds_of(np.log(values), own)
    data, kept = Dataset.checked(
        values, labels.codes, len(labels.classes), weight=weight, count=count, group=groups, time=time
    )
    logits = None if logits is None else logits[kept]
    return Predictions.of(data, labels.classes, rest=labels.rest, logits=logits), kept


def scored(y: Any, score: Any, *, positive: Any = None, classes: Any = None) -> tuple[Ints, Floats]:
    """Outcomes as 0 and 1, with scores on any scale on which higher means more likely positive."""
    rows, _ = checked_predictions(**matched(y=y, scores=score), positive=positive, classes=classes)
    return rows.needs_two_classes("A ranking by one score").labels, rows.features


def _probabilities(logits: Floats) -> Floats:
    """A finite logit never claims certainty, however it rounds."""
    prob = sigmoid(logits) if logits.ndim == 1 else np.exp(log_softmax(logits))
    return np.clip(prob, *_NEARLY_CERTAIN, out=prob, where=np.isfinite(logits))
