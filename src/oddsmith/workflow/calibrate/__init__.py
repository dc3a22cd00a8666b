"""Repair any model's probabilities: choose a map fairly, show the evidence, save it and apply it."""

from oddsmith.workflow.calibrate.result import Calibration, restore
from oddsmith.workflow.calibrate.run import calibrate

__all__ = ["Calibration", "calibrate", "restore"]
