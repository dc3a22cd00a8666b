"""The theory engine. No other library has one, so the targets are absolute."""

import sys
from functools import partial
from itertools import count

import numpy as np

from benchmarks.harness import limit, process
from oddsmith import theory

CONVEX = [
    "max(0, 1 - u)",
    "log(1 + exp(-u))",
    "-4*u if u < -1 else max(0, 1 - u)**2",
    "log(exp(-3*u) + exp(-u) + 2) + max(0, 1 - u)**1.5",
]
NOT_CONVEX = [
    "1/(1 + exp(2*u))**2",
    "4 if u < -1 else 3 if u <= 0 else 2 if u <= 1 else 0",
    "2 - exp(-(u - 1)**2) - 1.5*exp(-9*(u - 3)**2) - 0.8*exp(-4*(u + 5)**2)",
]


def psi():
    """From the text to the answer. A new constant factor in each call keeps every cache out of it."""
    theta, factors = np.linspace(0, 1, 1000), count(2)
    for formulas, seconds in ((CONVEX, 0.05), (NOT_CONVEX, 1)):
        for formula in formulas:
            limit(
                f"psi at 1,000 points: {formula}",
                lambda formula=formula: theory.analyze(f"{next(factors)} * ({formula})").psi(theta),
                seconds=seconds,
            )


def command():
    limit("oddsmith loss hinge", process(sys.executable, "-m", "oddsmith", "loss", "hinge"), seconds=1)


def three_classes():
    """The verdict, a gap and the regret bound, from the text."""
    factors = count(2)

    def analysed(formula, form):
        analysis = theory.analyze(f"{next(factors)} * ({formula})", classes=3, form=form)
        return (
            analysis.calibrated,
            analysis.witness,
            analysis.gap((0.4, 0.35, 0.25)),
            analysis.regret_bound(0.01),
        )

    for formula in (*CONVEX[:2], NOT_CONVEX[0], "sigmoid(-u)**2 * softplus(-u)"):
        for form in ("one_vs_rest", "pairwise", "max", "constrained"):
            limit(f"three classes, {form}: {formula}", partial(analysed, formula, form), seconds=2)
