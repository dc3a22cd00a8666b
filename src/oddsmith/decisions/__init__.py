"""The cheapest action given probabilities and costs. Every cost is per row, in the user's own units."""

from typing import TYPE_CHECKING

from oddsmith.decisions.choice import (
    Decisions,
    check_threshold,
    decide,
    resolve_costs,
    threshold,
    within_capacity,
)
from oddsmith.decisions.costs import CostColumn, CostMatrix, Costs, ErrorCosts, error_costs
from oddsmith.decisions.matrix import cost_columns, cost_matrix, with_cost_columns
from oddsmith.decisions.prior import class_shares, sampling_weights, shift_prior
from oddsmith.lazy import exports

if TYPE_CHECKING:
    from oddsmith.decisions.curves import best_threshold, cost_curve, net_benefit

__all__ = [
    "CostColumn",
    "CostMatrix",
    "Costs",
    "Decisions",
    "ErrorCosts",
    "best_threshold",
    "check_threshold",
    "class_shares",
    "cost_columns",
    "cost_curve",
    "cost_matrix",
    "decide",
    "error_costs",
    "net_benefit",
    "resolve_costs",
    "sampling_weights",
    "shift_prior",
    "threshold",
    "with_cost_columns",
    "within_capacity",
]

# Deciding needs only NumPy. Looking back at outcomes needs more, and waits until it is asked for.
__getattr__ = exports(__name__, dict.fromkeys(["best_threshold", "cost_curve", "net_benefit"], "curves"))
