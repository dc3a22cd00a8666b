"""Solvers: each is a function from a Problem to a Solution, and `solve` picks among them."""

from oddsmith.solvers.criteria import Margin, Softmax
from oddsmith.solvers.newton import newton
from oddsmith.solvers.penalty import L1Bounds, Penalty
from oddsmith.solvers.problem import Objective, Point, Problem
from oddsmith.solvers.solution import Solution, Status
from oddsmith.solvers.solve import solve

__all__ = [
    "L1Bounds",
    "Margin",
    "Objective",
    "Penalty",
    "Point",
    "Problem",
    "Softmax",
    "Solution",
    "Status",
    "newton",
    "solve",
]
