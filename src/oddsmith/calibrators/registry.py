"""Every calibrator. To add one, write its file and name it in `AnyCalibrator`."""

from typing import TypeAlias, get_args

from oddsmith.calibrators.base import Calibrator
from oddsmith.calibrators.beta import Beta
from oddsmith.calibrators.bias_temperature import BiasTemperature
from oddsmith.calibrators.data import CalibrationData
from oddsmith.calibrators.identity import Identity
from oddsmith.calibrators.isotonic import CenteredIsotonic, Isotonic
from oddsmith.calibrators.logistic import Intercept, Logistic, Platt
from oddsmith.calibrators.spline import Quadratic, Spline
from oddsmith.calibrators.structured import Matrix, Vector
from oddsmith.calibrators.temperature import Temperature
from oddsmith.calibrators.venn_abers import VennAbers
from oddsmith.errors import InputError

# From the simplest to the richest, which is the order in which `auto` settles ties.
AnyCalibrator: TypeAlias = (
    Identity
    | Temperature
    | Intercept
    | Platt
    | Logistic
    | Beta
    | Quadratic
    | Spline
    | VennAbers
    | CenteredIsotonic
    | Isotonic
    | BiasTemperature
    | Vector
    | Matrix
)

METHODS: dict[str, type[Calibrator]] = {kind.__struct_config__.tag: kind for kind in get_args(AnyCalibrator)}


def methods_for(classes: int, kind: str = "logits") -> list[str]:
    """The methods that take this many classes and this kind of input."""
    return [
        name
        for name, method in METHODS.items()
        if (method.two_classes if classes == 2 else method.more_classes)
        and not (method.needs_log_odds and kind == "scores")
    ]


def method_for(name: str, data: CalibrationData) -> type[Calibrator]:
    usable = methods_for(data.classes, data.source.kind)
    if name == "bias_temperature" and data.classes == 2:
        return Logistic  # the same map
    if name in usable:
        return METHODS[name]
    if name not in METHODS:
        fault = f"No method is called {str(name)[:40]!r}"
    elif name in methods_for(data.classes):
        fault = f"{name} needs probabilities or logits, and these are scores"
    else:
        fault = f"{name} does not take {data.classes} classes"
    raise InputError(f"{fault}. Use auto, {', '.join(usable)}.")
