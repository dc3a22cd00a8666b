"""The cheapest action given probabilities and costs. Every cost is per row, in the user's own units."""

from oddsmith.decisions.choice import decide, resolve_costs, threshold
from oddsmith.decisions.costs import CostMatrix, Costs, ErrorCosts, error_costs
from oddsmith.decisions.matrix import cost_matrix
from oddsmith.decisions.prior import class_shares, sampling_weights, shift_prior

__all__ = [
    "CostMatrix",
    "Costs",
    "ErrorCosts",
    "class_shares",
    "cost_matrix",
    "decide",
    "error_costs",
    "resolve_costs",
    "sampling_weights",
    "shift_prior",
    "threshold",
]
