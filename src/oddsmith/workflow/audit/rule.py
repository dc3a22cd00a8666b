"""Which action each audited row gets: the cheapest, the cheapest within a capacity, or the one recorded."""

import math
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.data.inputs import check_length, check_probabilities
from oddsmith.data.labels import MISSING, column, encode, factorize, first_row, listing, places
from oddsmith.decisions import Costs, ErrorCosts, check_threshold, resolve_costs, within_capacity
from oddsmith.errors import InputError
from oddsmith.metrics.predictions import Predictions


class Pricing(StrEnum):
    """Where the costs came from."""

    GIVEN = "given"
    EQUAL = "equal"  # none were given
    IMPLIED = "implied"  # by a threshold
    PER_ROW = "per_row"
    MATRIX = "matrix"


class Decider(StrEnum):
    """What chose the actions."""

    RULE = "rule"  # the costs, or a threshold
    CAPACITY = "capacity"
    RECORDED = "recorded"
    CUTOFF = "cutoff"  # on the scale of the scores


@dataclass(frozen=True, eq=False)
class Rule:
    """The costs of the rows under audit, and the threshold if one serves them all."""

    costs: Costs
    threshold: float | None
    pricing: Pricing

    @classmethod
    def of(
        cls,
        classes: tuple[Any, ...],
        given: int,
        threshold: float | None,
        miss: Any,
        false_alarm: Any,
        matrix: Any,
    ) -> "Rule":
        """For `given` rows. A threshold alone implies its costs."""
        priced = any(cost is not None for cost in (miss, false_alarm, matrix))
        if threshold is not None and not (0 <= threshold <= 1 if priced else 0 < threshold < 1):
            raise InputError(
                f"threshold is {threshold}. Give a probability between 0 and 1, such as 0.1 for 10%."
            )
        if threshold is not None and not priced and len(classes) == 2:
            miss = (1 - threshold) / threshold
        costs = resolve_costs(classes, miss, false_alarm, matrix, rows=given)
        threshold = None if threshold is None else check_threshold(threshold, costs)
        if not isinstance(costs, ErrorCosts):
            return cls(costs, None, Pricing.MATRIX if priced else Pricing.EQUAL)
        if costs.per_row:
            return cls(costs, threshold, Pricing.PER_ROW)
        pricing = Pricing.GIVEN if priced else Pricing.EQUAL if threshold is None else Pricing.IMPLIED
        return cls(costs, float(costs.threshold if threshold is None else threshold), pricing)

    @property
    def flags(self) -> bool:
        """Whether the choice is between flagging and not."""
        return isinstance(self.costs, ErrorCosts)

    def take(self, rows: Any) -> "Rule":
        return replace(self, costs=self.costs.of_rows(rows))

    def choose(self, prob: Floats) -> Ints:
        return self.costs.choose(prob) if self.threshold is None else (prob >= self.threshold).view(np.int8)


@dataclass(frozen=True, eq=False)
class Actions:
    """The audited rows, their rule, and the actions `taken` if something other than the rule chose them."""

    rows: Predictions
    rule: Rule
    decider: Decider = Decider.RULE
    taken: Ints | None = None
    limit: Any = None  # the capacity or the cutoff
    queues: int | None = None  # how many values of `per` each have that capacity

    @cached_property
    def codes(self) -> Ints:
        return self.rule.choose(self.rows.prob) if self.taken is None else self.taken

    def take(self, rows: Any) -> "Actions":
        taken = None if self.taken is None else self.taken[rows]
        return replace(self, rows=self.rows.take(rows), rule=self.rule.take(rows), taken=taken)

    def within(self, capacity: Any, per: Ints | None, limited: Any) -> "Actions":
        """As `predict` would have decided, had these rows been its batch."""
        taken = within_capacity(self.codes, self.rows.prob, self.rule.costs, capacity, per, limited)
        queues = None if per is None else len(np.unique(per))
        return replace(self, decider=Decider.CAPACITY, taken=taken, limit=capacity, queues=queues)

    def at_cutoff(self, cutoff: float, *, higher_is_safer: bool) -> "Actions":
        if not self.rule.flags or self.rows.scores is None:
            raise InputError("A threshold on scores needs one column of them, and a choice of two actions.")
        if not math.isfinite(cutoff):
            raise InputError(f"threshold is {cutoff}. Give the score from which rows are flagged.")
        flagged = self.rows.scores >= (-cutoff if higher_is_safer else cutoff)
        return replace(self, decider=Decider.CUTOFF, taken=flagged.view(np.int8), limit=cutoff)

    def as_recorded(self, decision: Any, given: int, kept: Any) -> "Actions":
        """`decision` names an action for each of `given` rows. It may be empty where the outcome is."""
        codes = _action_codes(column(decision, name="decision"), self.rule, self.rows.rest)
        check_length(codes, given, name="decision")
        if (undecided := (codes[kept] == MISSING) & (self.rows.labels != MISSING)).any():
            row = np.arange(given)[kept][undecided][0] + 1
            raise InputError(f"decision is missing in row {row}. Fill it in or drop such rows.")
        if np.array_equal(codes[kept], self.codes):
            return self
        return replace(self, decider=Decider.RECORDED, taken=codes[kept])

    def challenged_by(self, challenger: Any, given: int, kept: Any) -> "Actions":
        """Another model's probabilities under the same rule; with many classes, it may give only choices."""
        rows = self.rows
        check_length(challenger, given, name="challenger")
        if not rows.binary and np.shape(challenger)[1:] in ((), (1,)):
            choices = encode(challenger, classes=self.rule.costs.actions, name="challenger").codes
            return Actions(rows, self.rule, Decider.RECORDED, choices[kept])
        prob = check_probabilities(challenger, name="challenger")[kept]
        if prob.shape != rows.prob.shape:
            wanted = (
                "one column, of P(positive)" if rows.binary else "a column for each class, in the same order"
            )
            raise InputError(f"challenger has {prob.shape[-1]} columns. Give it {wanted}.")
        return Actions(replace(rows, features=prob, logits=None, scores=None), self.rule)


def _action_codes(values: Any, rule: Rule, rest: tuple[Any, ...]) -> Ints:
    """Where the choice is whether to flag, True or 1 also flags, unless it is the name of a class."""
    codes, seen = factorize(values, name="decision")
    actions = rule.costs.actions
    found = places(seen, actions)
    if rule.flags and values.dtype.kind == "b" and not isinstance(actions[0], bool):
        found = [int(value) for value in seen]
    elif rule.flags and None in found and all(value in (0, 1, None) for value in seen):
        found = places(seen, (0, 1))
    pooled = places(seen, rest if rule.flags else ())
    found = [
        MISSING if value is None else 0 if own is not None else place
        for value, own, place in zip(seen, pooled, found, strict=True)
    ]
    if None in found:
        row = first_row(np.array([place is None for place in found])[codes])
        raise InputError(
            f"decision is {seen[codes[row - 1]]!r} in row {row}, which is not among the actions "
            f"({listing(actions)}). Price every action with a cost matrix (--costs)."
        )
    return np.array(found)[codes]
