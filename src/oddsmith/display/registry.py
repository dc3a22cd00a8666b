"""Every module that registers a view or a report section. None imports Jinja or matplotlib until it draws."""

from oddsmith.display import calibration, certify, compare, drivers, explanation, model, monitor, twins
from oddsmith.display.audit import view

__all__ = ["calibration", "certify", "compare", "drivers", "explanation", "model", "monitor", "twins", "view"]
