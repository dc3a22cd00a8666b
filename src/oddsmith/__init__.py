"""Probabilities you can trust, the cheapest decision, and how much is left to gain."""

from typing import TYPE_CHECKING

from oddsmith import views
from oddsmith.lazy import exports

if TYPE_CHECKING:
    from oddsmith import calibrators, decisions, kernels, losses, metrics, plots, regret, theory
    from oddsmith.errors import InputError, InputWarning
    from oddsmith.estimators.boosted import BoostedClassifier
    from oddsmith.estimators.calibrated import CalibratedClassifier
    from oddsmith.estimators.decision import DecisionClassifier
    from oddsmith.estimators.kernel import KernelClassifier
    from oddsmith.estimators.linear import LinearClassifier
    from oddsmith.estimators.table import TableClassifier
    from oddsmith.workflow.audit import audit
    from oddsmith.workflow.calibrate import calibrate
    from oddsmith.workflow.certify import certify
    from oddsmith.workflow.compare import compare
    from oddsmith.workflow.fit import fit
    from oddsmith.workflow.model import Model
    from oddsmith.workflow.monitor import monitor
    from oddsmith.workflow.saved import load

__version__ = "0.2.0"

views.connect("oddsmith.display.registry")
# These spare a monitor, a calibration and a certificate the import of every other command and of SciPy.
views.connect("oddsmith.display.notes", results_in="oddsmith.workflow.notes")
views.connect("oddsmith.display.monitor", results_in="oddsmith.workflow.monitor")

__all__ = [
    "BoostedClassifier",
    "CalibratedClassifier",
    "DecisionClassifier",
    "InputError",
    "InputWarning",
    "KernelClassifier",
    "LinearClassifier",
    "Model",
    "TableClassifier",
    "audit",
    "calibrate",
    "calibrators",
    "certify",
    "compare",
    "decisions",
    "fit",
    "kernels",
    "load",
    "losses",
    "metrics",
    "monitor",
    "plots",
    "regret",
    "theory",
]

__getattr__ = exports(
    __name__,
    {
        "BoostedClassifier": "estimators.boosted",
        "CalibratedClassifier": "estimators.calibrated",
        "DecisionClassifier": "estimators.decision",
        "InputError": "errors",
        "InputWarning": "errors",
        "KernelClassifier": "estimators.kernel",
        "LinearClassifier": "estimators.linear",
        "Model": "workflow.model",
        "TableClassifier": "estimators.table",
        "audit": "workflow.audit",
        "calibrate": "workflow.calibrate",
        "certify": "workflow.certify",
        "compare": "workflow.compare",
        "fit": "workflow.fit",
        "load": "workflow.saved",
        "monitor": "workflow.monitor",
    },
)
