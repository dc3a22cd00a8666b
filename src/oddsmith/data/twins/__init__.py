"""Rows that must be held out together, found from the table alone.

A held-out row flatters a model if a *twin* of it was among the training rows: the same person, a near copy,
or a neighbour in time.
"""

from oddsmith.data.twins.result import Finding, Identifier, NearCopies, SharedValues, TimeOrder, Twins
from oddsmith.data.twins.search import find_twins

__all__ = ["Finding", "Identifier", "NearCopies", "SharedValues", "TimeOrder", "Twins", "find_twins"]
