"""From a table of past cases to a model, checked on rows that took no part in making it."""

from oddsmith.workflow.fit.run import fit

__all__ = ["fit"]
