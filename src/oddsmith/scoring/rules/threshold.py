"""Flag at a stated probability."""

from oddsmith.decisions import Costs, check_threshold
from oddsmith.scoring.decisions import Constant, Flag
from oddsmith.scoring.rules.base import DecisionRule
from oddsmith.scoring.step import Step


class Threshold(DecisionRule, frozen=True, tag="threshold"):
    threshold: float

    def steps(self, prob: Step, table: Step, costs: Costs) -> Step:
        return Step(Flag(costs.actions), prob, Step(Constant(check_threshold(self.threshold, costs))))
