"""The cheapest action given probabilities and costs. Every cost is per row, in the user's own units."""

from typing import TYPE_CHECKING

from oddsmith.decisions.choice import decide, resolve_costs, threshold
from oddsmith.decisions.costs import CostMatrix, Costs, ErrorCosts, error_costs
from oddsmith.decisions.matrix import cost_matrix
from oddsmith.decisions.prior import class_shares, sampling_weights, shift_prior
from oddsmith.lazy import exports

if TYPE_CHECKING:
    from oddsmith.decisions.curves import best_threshold, cost_curve, net_benefit

__all__ = [
    "CostMatrix",
    "Costs",
    "ErrorCosts",
    "best_threshold",
    "class_shares",
    "cost_curve",
    "cost_matrix",
    "decide",
    "error_costs",
    "net_benefit",
    "resolve_costs",
    "sampling_weights",
    "shift_prior",
    "threshold",
]

# Deciding needs only NumPy. Looking back at outcomes needs more, and waits until it is asked for.
__getattr__ = exports(__name__, dict.fromkeys(["best_threshold", "cost_curve", "net_benefit"], "curves"))
