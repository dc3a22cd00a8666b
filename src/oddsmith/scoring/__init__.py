"""Scoring as declared steps, from raw cells to the decision. `predict`, reasons and exports all read them."""

from oddsmith.scoring.operations import (
    Calibrate,
    ClipProbabilities,
    Encode,
    Link,
    LogOdds,
    Probabilities,
    WeightedSum,
)
from oddsmith.scoring.step import Step

__all__ = [
    "Calibrate",
    "ClipProbabilities",
    "Encode",
    "Link",
    "LogOdds",
    "Probabilities",
    "Step",
    "WeightedSum",
]
