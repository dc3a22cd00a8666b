"""What is saved beside a fit and can change without refitting: the costs, and the base rate."""

from collections.abc import Sequence
from numbers import Real
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec.structs import replace

from oddsmith.arrays import Floats, Ints
from oddsmith.decisions import (
    class_shares,
    cost_matrix,
    error_costs,
    resolve_costs,
    sampling_weights,
    shift_prior,
)
from oddsmith.errors import InputError
from oddsmith.tables.table import Table, number_or_name

FLOOR = 1e-12  # no finite sample justifies a probability nearer to 0 or 1

Shares = list[Annotated[float, msgspec.Meta(gt=0, le=1)]]


class Policy(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    shares: Shares  # of the classes among the rows that were fitted
    base_rate: Shares | None = None  # their shares in the population, where those differ
    cost_miss: float | str | None = None  # a number or a column
    cost_false_alarm: float | str | None = None
    costs: dict[str, dict[str, float]] | None = None

    @classmethod
    def of(cls, codes: Ints, classes: int, weight: Floats | None) -> "Policy":
        totals = np.bincount(codes, weight, classes)
        return cls((totals / totals.sum()).tolist())

    def with_totals(self, totals: Floats) -> "Policy":
        """For rows whose classes have these total weights, before any change of base rate."""
        return replace(self, shares=(totals / totals.sum()).tolist(), base_rate=None)

    def check(self, classes: Sequence[Any]) -> None:
        for shares in filter(None, (self.shares or [0.0], self.base_rate)):
            class_shares(shares, len(classes))
        self.with_costs(classes, self.cost_miss, self.cost_false_alarm, self.costs)

    def with_sampling(self, negatives_kept: float | None = None, base_rate: Any = None) -> "Policy":
        """A base rate replaces the saved one. A share of negatives kept can be stated only once."""
        if negatives_kept is not None and self.base_rate is not None:
            raise InputError(
                "The model already corrects for down-sampling, which must not be done twice. "
                "Leave out negatives_kept (--negatives-kept), or state a new base_rate (--base-rate)."
            )
        shares = np.array(self.shares)
        factors = sampling_weights(
            np.arange(len(shares)),
            len(shares),
            weight=shares,
            negatives_kept=negatives_kept,
            base_rate=base_rate,
        )
        return (
            self
            if factors is None
            else replace(self, base_rate=(shares * factors / (shares @ factors)).tolist())
        )

    def with_costs(
        self, classes: Sequence[Any], cost_miss: Any = None, cost_false_alarm: Any = None, costs: Any = None
    ) -> "Policy":
        """Of a miss and a false alarm, the one that is not given keeps its saved cost."""
        if costs is None and cost_miss is None and cost_false_alarm is None:
            return self
        given = [_cost(cost_miss), _cost(cost_false_alarm)]
        if costs is None:
            saved = (self.cost_miss, self.cost_false_alarm)
            given = [old if new is None else new for new, old in zip(given, saved, strict=True)]
        matrix = None if costs is None else cost_matrix(costs, classes).to_dict()
        numbers = [cost if cost is None or isinstance(cost, float) else 1.0 for cost in given]
        resolve_costs(classes, numbers[0], numbers[1], matrix)
        return replace(self, cost_miss=given[0], cost_false_alarm=given[1], costs=matrix)

    def costs_in(self, table: Table) -> dict[str, Any]:
        """The keywords of `decide` and `audit`, with the values of any cost columns."""
        return {
            "cost_miss": table.amounts(self.cost_miss),
            "cost_false_alarm": table.amounts(self.cost_false_alarm),
            "costs": self.costs,
        }

    def restate(self, prob: Floats) -> Floats:
        """Probabilities for the population, from those for the rows that were fitted."""
        if self.base_rate is None:
            return prob
        return clip_probabilities(shift_prior(prob, old=self.shares, new=self.base_rate))

    def rule(self, classes: Sequence[Any]) -> str:
        """How decisions are made, in words."""
        if self.costs is not None:
            return "the cheapest action under the cost matrix"
        if len(classes) > 2:
            return "the likeliest class (no costs given, so they are equal)"
        if self.cost_miss is None and self.cost_false_alarm is None:
            return f"{classes[1]} at risk >= 50% (no costs given, so they are equal)"
        costs = [1.0 if cost is None else cost for cost in (self.cost_miss, self.cost_false_alarm)]
        miss, alarm = (cost if isinstance(cost, str) else f"{cost:,.10g}" for cost in costs)
        per_row = any(isinstance(cost, str) for cost in costs)
        limit = "its own threshold" if per_row else f"{100 * error_costs(costs[0], costs[1]).threshold:.3g}%"
        return f"{classes[1]} at risk >= {limit} (miss {miss}, false alarm {alarm})"

    def sampling(self) -> str | None:
        """The change of base rate, in words."""
        if self.base_rate is None:
            return None
        fitted, true = (
            ", ".join(f"{100 * share:.3g}%" for share in shares[len(shares) == 2 :])
            for shares in (self.shares, self.base_rate)
        )
        if self.shares == self.base_rate:
            return f"probabilities are for a base rate of {true}, with the down-sampling allowed for"
        return f"probabilities are for a base rate of {true}; the fitted rows had {fitted}"


def clip_probabilities(prob: Floats) -> Floats:
    return np.minimum(np.maximum(prob, FLOOR), 1 - FLOOR)


def _cost(given: Any) -> Any:
    return float(given) if isinstance(given, Real) else number_or_name(given)
