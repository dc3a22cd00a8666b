"""For any margin loss: is it calibrated, and what regret does an excess risk guarantee?"""

from oddsmith.theory import logistic
from oddsmith.theory.analysis import Analysis, analyze
from oddsmith.theory.minimizers import Minimizers
from oddsmith.theory.verdict import require_calibrated, require_link

__all__ = ["Analysis", "Minimizers", "analyze", "logistic", "require_calibrated", "require_link"]
