"""How good probabilities are. Every metric is called as `(y, prob, *, weight=, positive=, classes=)`.

These give the figure alone; `oddsmith.audit` gives them all with their intervals.
"""

from typing import TYPE_CHECKING

from oddsmith.lazy import exports

if TYPE_CHECKING:
    from oddsmith.metrics.calibration_error import ece, smooth_ece
    from oddsmith.metrics.decomposition import decompose
    from oddsmith.metrics.level import observed_expected
    from oddsmith.metrics.ranking import auc, roc
    from oddsmith.metrics.reliability_curve import reliability
    from oddsmith.metrics.scores import brier, log_loss
    from oddsmith.metrics.slope import calibration_line

__all__ = [
    "auc",
    "brier",
    "calibration_line",
    "decompose",
    "ece",
    "log_loss",
    "observed_expected",
    "reliability",
    "roc",
    "smooth_ece",
]

__getattr__ = exports(
    __name__,
    {
        "auc": "ranking",
        "brier": "scores",
        "calibration_line": "slope",
        "decompose": "decomposition",
        "ece": "calibration_error",
        "log_loss": "scores",
        "observed_expected": "level",
        "reliability": "reliability_curve",
        "roc": "ranking",
        "smooth_ece": "calibration_error",
    },
)
