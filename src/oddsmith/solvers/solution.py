"""What a solver gives back."""

from dataclasses import dataclass, field
from enum import StrEnum

from oddsmith.arrays import Floats


class Status(StrEnum):
    CONVERGED = "converged"
    LOCAL = "local_optimum"
    SEPARATED = "separated"
    STALLED = "stalled"
    ITERATION_LIMIT = "iteration_limit"


ADVICE = {
    Status.CONVERGED: "The optimum was reached.",
    Status.LOCAL: "The loss is not convex, so this optimum, found from a convex fit, is local.",
    Status.SEPARATED: "The classes are separated, so no finite estimate exists. Add a penalty: a finite C.",
    Status.STALLED: "Rounding stopped progress short of the optimum. Use a stronger penalty.",
    Status.ITERATION_LIMIT: "The optimum was not reached within the limit on steps. Use a stronger penalty.",
}


@dataclass(frozen=True)
class Solution:
    """`gap` is how far `objective` lies above the optimum: a duality gap, or half the Newton decrement."""

    coef: Floats
    objective: float
    gap: float
    status: Status
    steps: int = 0
    hessian: Floats | None = field(default=None, repr=False)  # the last one computed, perhaps on a sample
    drift: float = field(default=0.0, repr=False)  # how far the objective has fallen since then, relatively

    @property
    def converged(self) -> bool:
        return self.status in (Status.CONVERGED, Status.LOCAL)

    @property
    def advice(self) -> str:
        return ADVICE[self.status]
