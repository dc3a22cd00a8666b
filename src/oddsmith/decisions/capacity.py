"""A limit on how many rows get one action. Those with the most to save keep it."""

import math
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from oddsmith.arrays import Bools, Floats, Ints
from oddsmith.data.labels import listing, places
from oddsmith.decisions.costs import CostMatrix, Costs, ErrorCosts
from oddsmith.errors import InputError


@dataclass(frozen=True)
class Capacity:
    """A number of rows or, if `is_share`, a share of them. It holds in all, or in each group."""

    amount: Fraction
    is_share: bool

    @classmethod
    def of(cls, given: Any) -> "Capacity":
        """From a whole number, a number between 0 and 1, or a text such as "10%"."""
        text = str(given).strip()
        with suppress(ValueError, OverflowError):
            # As the decimal that was typed, since 29% of 100 rows is 28.999... in floating point.
            number = Fraction(str(float(text.removesuffix("%"))))
            if text.endswith("%") and 0 <= number <= 100:
                return cls(number / 100, True)
            if not text.endswith("%") and number >= 0 and (number < 1 or number.denominator == 1):
                return cls(number, number.denominator > 1)
        raise InputError(f"capacity is {given!r}. Give a whole number of rows, or a share such as '10%'.")

    def places(self, sizes: Ints) -> Ints:
        """How many rows may have the action in groups of these sizes. A share is rounded down."""
        if not self.is_share:
            return np.minimum(sizes, min(int(self.amount), 2**62))
        return np.array([math.floor(self.amount * size) for size in sizes.tolist()], np.int64)


class Queue(NamedTuple):
    """The rows that were given the limited action, what each saves by it, and its next cheapest action."""

    rows: Ints
    saving: Floats
    fallback: Ints

    @classmethod
    def of(cls, chosen: Ints, prob: Floats, costs: Costs, limited: Any) -> "Queue":
        action = _limited_action(costs, limited)
        rows = np.flatnonzero(chosen == action)
        others = costs.of_rows(rows).expected(prob[rows])
        own = others[:, action].copy()
        others[:, action] = np.inf
        return cls(rows, others.min(axis=1) - own, others.argmin(axis=1))


def admitted(saving: Floats, group: Ints, places: Ints) -> Bools:
    """Which rows are within their group's `places`: those that save the most, and of equals the earlier."""
    order = np.lexsort((-saving, group))
    queued_in = group[order]
    found = np.empty(len(order), bool)
    found[order] = np.arange(len(order)) - np.searchsorted(queued_in, queued_in) < places[queued_in]
    return found


def _limited_action(costs: Costs, limited: Any) -> int:
    if limited is None and isinstance(costs, ErrorCosts):
        return 1
    if limited is None and isinstance(costs, CostMatrix):
        extra = [action for action in costs.actions if action not in costs.classes]
        limited = extra[0] if len(extra) == 1 else None
    (place,) = places([limited], costs.actions)
    if place is None:
        raise InputError(
            f"Which action does the capacity limit? Name one of {listing(costs.actions)} as limited."
        )
    return place
