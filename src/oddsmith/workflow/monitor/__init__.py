"""Watch a deployed model: its inputs at once, and its calibration as outcomes arrive."""

from oddsmith.workflow.monitor.result import Monitoring
from oddsmith.workflow.monitor.run import monitor

__all__ = ["Monitoring", "monitor"]
