"""What is saved beside a fit and can change without refitting: the base rate, the costs, and any rule."""

from collections.abc import Sequence
from numbers import Real
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec.structs import replace

from oddsmith.arrays import Floats, Ints
from oddsmith.decisions import (
    CostColumn,
    Costs,
    Decisions,
    ErrorCosts,
    class_shares,
    cost_matrix,
    resolve_costs,
    sampling_weights,
    with_cost_columns,
    within_capacity,
)
from oddsmith.errors import InputError
from oddsmith.scoring import ClipProbabilities, Step
from oddsmith.scoring.decisions import (
    Constant,
    CostThreshold,
    Flag,
    LeastExpectedCost,
    ReadAmount,
    ShiftPrior,
)
from oddsmith.scoring.rules import AnyRule, Threshold
from oddsmith.tables.table import Table, number_or_name

Shares = list[Annotated[float, msgspec.Meta(gt=0, le=1)]]


class Policy(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Each cost is a number or a column's name. The costs decide, unless there is a `rule`."""

    shares: Shares  # of the classes, as the model's own probabilities have them
    base_rate: Shares | None = None  # their shares in the population, where down-sampling was stated
    cost_miss: float | str | None = None
    cost_false_alarm: float | str | None = None
    costs: dict[str, dict[str, float | str]] | None = None
    rule: AnyRule | None = None

    @classmethod
    def of(cls, codes: Ints, classes: int, weight: Floats | None) -> "Policy":
        totals = np.bincount(codes, weight, classes)
        return cls((totals / totals.sum()).tolist())

    def with_totals(self, totals: Floats) -> "Policy":
        """For rows whose classes have these total weights, before any change of base rate."""
        return replace(self, shares=(totals / totals.sum()).tolist(), base_rate=None)

    def for_part(self, totals: Floats) -> "Policy":
        """For some of the rows, down-sampled like the rest, whose classes have these total weights."""
        part = self.with_totals(totals)
        if (factors := self.prior_factors) is None:
            return part
        return replace(part, base_rate=(totals * factors / (totals @ factors)).tolist())

    def check(self, classes: Sequence[Any]) -> None:
        for shares in filter(None, (self.shares or [0.0], self.base_rate)):
            class_shares(shares, len(classes))
        self.steps(Step(), Step(), classes)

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
        if factors is None:
            return self
        self.refuse_if_certified("Another base rate")
        return replace(self, base_rate=(shares * factors / (shares @ factors)).tolist())

    def with_costs(
        self, classes: Sequence[Any], cost_miss: Any = None, cost_false_alarm: Any = None, costs: Any = None
    ) -> "Policy":
        """Of a miss and a false alarm, the one that is not given keeps its saved cost. Any rule stays."""
        if costs is None and cost_miss is None and cost_false_alarm is None:
            return self
        given = [_cost(cost_miss), _cost(cost_false_alarm)]
        if costs is None:
            saved = (self.cost_miss, self.cost_false_alarm)
            given = [old if new is None else new for new, old in zip(given, saved, strict=True)]
        matrix = (
            None if costs is None else cost_matrix(with_cost_columns(costs, CostColumn), classes).to_dict()
        )
        policy = replace(self, cost_miss=given[0], cost_false_alarm=given[1], costs=matrix)
        policy.stated_costs(classes)
        return policy

    def with_rule(self, classes: Sequence[Any], rule: AnyRule | None) -> "Policy":
        (policy := replace(self, rule=rule)).check(classes)
        return policy

    def deciding_by(self, classes: Sequence[Any], threshold: float | None, *costs: Any) -> "Policy":
        """With a threshold, or the costs of `with_costs`. Given when deciding, they replace any rule."""
        policy = self.with_costs(classes, *costs)
        if threshold is None and policy is self:
            return self
        return policy.with_rule(classes, None if threshold is None else Threshold(threshold))

    @property
    def threshold(self) -> float | None:
        """The probability at which to flag, if the rule is only that."""
        return self.rule.threshold if isinstance(self.rule, Threshold) else None

    @property
    def prior_factors(self) -> Floats | None:
        """Each class's share in the population over its share in the model, where those differ."""
        return None if self.base_rate in (None, self.shares) else np.divide(self.base_rate or 1, self.shares)

    def refuse_if_certified(self, change: str) -> None:
        if self.rule is not None and self.rule.is_certified:
            raise InputError(
                f"{change} would void the rule that this file certifies. "
                "Leave it out, or use the file from before it was certified."
            )

    def stated_costs(self, classes: Sequence[Any]) -> Costs:
        """The costs, in which each column is still a `CostColumn`."""
        return resolve_costs(classes, **self._costs_with(CostColumn))

    def costs_in(self, table: Table) -> dict[str, Any]:
        """The keywords of `decide` and `audit`, with the values of any cost columns."""
        return self._costs_with(lambda name: ReadAmount(name)(table))

    def _costs_with(self, read: Any) -> dict[str, Any]:
        pair = {"cost_miss": self.cost_miss, "cost_false_alarm": self.cost_false_alarm}
        found = {key: read(cost) if isinstance(cost, str) else cost for key, cost in pair.items()}
        return found | {"costs": with_cost_columns(self.costs, read)}

    def steps(self, fitted: Step, table: Step, classes: Sequence[Any]) -> tuple[Step, Step]:
        """From the model's own probabilities and the raw cells, to the population's and to `Decisions`."""
        prob = self._restated(fitted)
        costs = self.stated_costs(classes)
        if self.rule is not None:
            return prob, self.rule.steps(prob, table, costs)

        def amount(cost: Any) -> Step:
            return table.then(ReadAmount(cost.name)) if isinstance(cost, CostColumn) else Step(Constant(cost))

        if isinstance(costs, ErrorCosts):
            threshold = Step(CostThreshold(), amount(costs.miss), amount(costs.false_alarm))
            return prob, Step(Flag(costs.actions), prob, threshold)
        return prob, Step(LeastExpectedCost(costs), prob, *map(amount, costs.by_row.values()))

    def _restated(self, fitted: Step) -> Step:
        factors = self.prior_factors
        return (
            fitted if factors is None else fitted.then(ShiftPrior(factors.tolist())).then(ClipProbabilities())
        )

    def restate(self, prob: Floats) -> Floats:
        """The population's probabilities, (rows, classes), from the model's own."""
        return self._restated(fitted := Step()).run({fitted: prob})

    def decide(
        self,
        prob: Floats,
        table: Table,
        classes: Sequence[Any],
        capacity: Any = None,
        per: Any = None,
        limited: Any = None,
    ) -> Decisions:
        """For the population's probabilities of the table's rows. The limit is as in `decisions.decide`."""
        restated, decision = self.steps(Step(), cells := Step(), classes)
        decisions = decision.run({restated: prob, cells: table})
        if capacity is None and per is None:
            return decisions
        costs = self.ranking_costs(table, classes)
        return decisions._replace(codes=within_capacity(decisions.codes, prob, costs, capacity, per, limited))

    def ranking_costs(self, table: Table, classes: Sequence[Any]) -> Costs:
        """The costs by which rows compete for a capacity."""
        self.refuse_if_certified("A capacity")
        return resolve_costs(classes, **self.costs_in(table), rows=len(table))


def _cost(given: Any) -> Any:
    return float(given) if isinstance(given, Real) else number_or_name(given)
