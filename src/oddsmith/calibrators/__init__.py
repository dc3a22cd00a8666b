"""Maps from a model's outputs to probabilities that can be trusted, and a fair choice among them."""

from oddsmith.calibrators.base import Calibrator
from oddsmith.calibrators.choice import fit_map
from oddsmith.calibrators.registry import METHODS, AnyCalibrator, methods_for

__all__ = ["METHODS", "AnyCalibrator", "Calibrator", "fit_map", "methods_for"]
