"""What a decision rule is: a frozen struct that is its own file, and that states its scoring steps."""

from typing import ClassVar

import msgspec

from oddsmith.decisions import Costs
from oddsmith.scoring.step import Step


class DecisionRule(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag_field="kind"):
    """A subclass gives its name as `tag`, its numbers as fields, and `steps`.

    An export translates the steps' operations, so a rule that is made of known operations needs nothing more.
    """

    # Whether it promises something of these very probabilities. A new base rate, a recalibration or a
    # capacity would break the promise, so each of those refuses such a rule or drops it.
    is_certified: ClassVar[bool] = False

    def steps(self, prob: Step, table: Step, costs: Costs) -> Step:
        """The step that gives `Decisions`, from (rows, classes) probabilities and the table's raw cells.

        `costs` has the classes and actions. Raise `InputError` if the rule does not suit them.
        """
        raise NotImplementedError
