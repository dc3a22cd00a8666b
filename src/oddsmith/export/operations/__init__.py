"""What each scoring operation means, in a backend's primitives. It is written once, for all targets."""

from oddsmith.export.operations import calibrators, columns, decisions, learners, links, selective
from oddsmith.export.operations.lowering import Scored, lower, lowered

__all__ = [
    "Scored",
    "calibrators",
    "columns",
    "decisions",
    "learners",
    "links",
    "lower",
    "lowered",
    "selective",
]
