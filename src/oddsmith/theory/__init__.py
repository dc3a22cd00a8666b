"""For any margin loss: is it calibrated, and what regret does an excess risk guarantee?"""

from oddsmith.theory.verdict import require_calibrated

__all__ = ["require_calibrated"]
