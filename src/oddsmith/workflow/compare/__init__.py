"""Is another model better than the one in use? Paired differences on the same rows."""

from oddsmith.workflow.compare.result import ModelComparison, Recommendation
from oddsmith.workflow.compare.run import compare

__all__ = ["ModelComparison", "Recommendation", "compare"]
