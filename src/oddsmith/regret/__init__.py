"""What is left to gain, per row in the user's cost units. Each figure is exact, a bound or an estimate.

No sample can rule out that a perfect model exists, so nothing here limits what the best possible model
would save unless the caller asserts a floor on its loss.
"""

from typing import TYPE_CHECKING

from oddsmith.lazy import exports

if TYPE_CHECKING:
    from oddsmith.regret.compared import challenger_lower, expected_cost
    from oddsmith.regret.cost_matrix import cost_matrix_upper
    from oddsmith.regret.known import exact, exact_excess
    from oddsmith.regret.result import Regret
    from oddsmith.regret.surrogate import floor_upper, miscalibration_upper
    from oddsmith.regret.threshold import threshold_upper

__all__ = [
    "Regret",
    "challenger_lower",
    "cost_matrix_upper",
    "exact",
    "exact_excess",
    "expected_cost",
    "floor_upper",
    "miscalibration_upper",
    "threshold_upper",
]

__getattr__ = exports(
    __name__,
    {
        "Regret": "result",
        "challenger_lower": "compared",
        "cost_matrix_upper": "cost_matrix",
        "exact": "known",
        "exact_excess": "known",
        "expected_cost": "compared",
        "floor_upper": "surrogate",
        "miscalibration_upper": "surrogate",
        "threshold_upper": "threshold",
    },
)
