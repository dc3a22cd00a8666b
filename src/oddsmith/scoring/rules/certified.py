"""Rules that `certify` found, each with the promise that it carries."""

from typing import Annotated, Any, ClassVar

import msgspec

from oddsmith.decisions import Costs, ErrorCosts, check_threshold
from oddsmith.errors import InputError
from oddsmith.scoring.decisions import Constant
from oddsmith.scoring.rules.base import DecisionRule
from oddsmith.scoring.rules.threshold import Threshold
from oddsmith.scoring.selective import (
    OUT_OF_REACH,
    FlagOrAbstain,
    GroupThreshold,
    LikeliestOrAbstain,
    PredictionSet,
)
from oddsmith.scoring.step import Step

Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


class Promise(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """What a rule does on new rows. Without a confidence, it holds on average over samples to certify on."""

    precision: Share | None = None
    recall: Share | None = None
    false_alarm_rate: Share | None = None
    max_error: Share | None = None
    coverage: Share | None = None
    confidence: Share | None = None

    @property
    def targets(self) -> dict[str, float]:
        stated = msgspec.structs.asdict(self)
        return {name: rate for name, rate in stated.items() if rate is not None and name != "confidence"}


class CertifiedThreshold(Threshold, frozen=True, tag="certified_threshold"):
    is_certified: ClassVar[bool] = True

    promise: Promise


class CertifiedRule(DecisionRule, frozen=True):
    """Has one threshold, or a list with one a class, or one for each value of the column `by`."""

    is_certified: ClassVar[bool] = True

    threshold: Share | list[Share] | dict[str, Share]
    promise: Promise
    by: str | None = None

    def _threshold(self, table: Step, otherwise: float, classes: int = 0) -> Step:
        """A group that was not certified gets `otherwise`, which must break no promise."""
        if isinstance(self.threshold, dict) and self.by is not None:
            return table.then(GroupThreshold(self.by, self.threshold, otherwise))
        if isinstance(self.threshold, dict) or self.by is not None:
            raise InputError("a rule by group needs both its column and a threshold for each group")
        if isinstance(self.threshold, list) and not 0 < len(self.threshold) == classes:
            raise InputError("the rule's thresholds do not match its classes")
        return Step(Constant(self.threshold))


class CertifiedByGroup(CertifiedRule, frozen=True, tag="certified_by_group"):
    """Flags from each group's own threshold."""

    def steps(self, prob: Step, table: Step, costs: Costs) -> Step:
        check_threshold(0, costs)
        return Step(FlagOrAbstain(_or_abstain(costs.actions)), prob, self._threshold(table, OUT_OF_REACH))


class CertifiedAbstention(CertifiedRule, frozen=True, tag="certified_abstention"):
    """Answers with the likeliest class where its probability reaches the threshold."""

    def steps(self, prob: Step, table: Step, costs: Costs) -> Step:
        operation = LikeliestOrAbstain(_or_abstain(_classes(costs)))
        return Step(operation, prob, self._threshold(table, OUT_OF_REACH))


class CertifiedSets(CertifiedRule, frozen=True, tag="certified_sets"):
    """Keeps each class whose probability reaches the threshold."""

    def steps(self, prob: Step, table: Step, costs: Costs) -> Step:
        classes = _classes(costs)
        return Step(PredictionSet(classes), prob, self._threshold(table, 0.0, len(classes)))


def _classes(costs: Costs) -> tuple[Any, ...]:
    return costs.actions if isinstance(costs, ErrorCosts) else costs.classes


def _or_abstain(actions: tuple[Any, ...]) -> tuple[Any, ...]:
    word = "abstain"
    while word in actions:
        word = f"({word})"
    return *actions, word
