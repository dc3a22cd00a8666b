"""Sums, differences, products and ratios of two numbers, which a tree could only follow as a staircase."""

from enum import Enum
from typing import Annotated, Any

import msgspec

from oddsmith.arrays import Floats
from oddsmith.learners.base import LARGEST
from oddsmith.learners.basis import Basis, Count

Bounded = Annotated[float, msgspec.Meta(ge=-LARGEST, le=LARGEST)]


class Term(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A number, held within its training range and multiplied by `factor`."""

    number: Count
    low: Bounded
    high: Bounded
    factor: Annotated[float, msgspec.Meta(ge=-1e50, le=1e50)]

    def of(self, values: Any) -> Any:
        return values.clip(self.low, self.high) * self.factor


class Arithmetic(Enum):
    SUM = "sum"
    PRODUCT = "product"
    SHARE = "share"  # of the first term in the sum, which orders rows as their ratio does


class NumberPair(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    arithmetic: Arithmetic
    terms: tuple[Term, Term]

    def of(self, first: Any, second: Any) -> Any:
        """From the two numbers, as arrays or as the values of an export."""
        one, other = self.terms[0].of(first), self.terms[1].of(second)
        if self.arithmetic is Arithmetic.SUM:
            return one + other
        return one * other if self.arithmetic is Arithmetic.PRODUCT else one / (one + other + 1e-12)

    def __call__(self, numbers: Floats) -> Floats:
        return self.of(numbers[:, self.terms[0].number], numbers[:, self.terms[1].number])

    def suits(self, basis: Basis) -> bool:
        least = min(min(term.low, term.factor) for term in self.terms)
        known = all(term.number < len(basis.scalings) and term.low <= term.high for term in self.terms)
        return known and (least >= 0 or self.arithmetic is not Arithmetic.SHARE)
