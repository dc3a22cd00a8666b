"""The pictures, which users reach as `oddsmith.plots`."""

from oddsmith.lazy import exports

# Each picture, and the module that draws it. A module with a picture's name would hide it once imported.
_PICTURES = {
    "binned_reliability": "probabilities",
    "boundary": "regions",
    "conditional_risks": "loss",
    "cost_curve": "acting",
    "differences": "models",
    "drift": "monitoring",
    "effect_curve": "effects",
    "evidence": "monitoring",
    "importance": "explanation",
    "loss_curve": "loss",
    "net_benefit": "acting",
    "overlay": "models",
    "psi_curve": "loss",
    "reasons": "explanation",
    "recalibration": "calibration",
    "reliability": "probabilities",
    "risk_coverage": "certified",
    "roc": "probabilities",
    "simplex": "loss",
    "subgroups": "groups",
    "timeline": "monitoring",
}

__all__ = list(_PICTURES)
__getattr__ = exports(__name__, _PICTURES)
