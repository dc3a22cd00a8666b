"""The losses with parameters, such as focal(2). Each is a formula together with its declared facts."""

import inspect
import re
from functools import lru_cache
from typing import Any

from oddsmith.arrays import Array, sigmoid
from oddsmith.errors import InputError
from oddsmith.losses.formula import FormulaLoss


class FamilyLoss(FormulaLoss):
    """The tests check what a family declares against what a search finds in its formula."""

    family: str
    convex = True
    decreasing = True
    kinks: tuple[float, ...] = ()
    jumps: tuple[float, ...] = ()
    lower_bound = 0.0
    has_link = True

    def __init__(self, formula: str, *parameters: float) -> None:
        super().__init__(formula)
        self.parameters = parameters
        self.name = f"{self.family}({', '.join(map(_written, parameters))})"

    def __reduce__(self) -> tuple:
        return family_member, (self.name,)

    def _require(self, holds: bool, condition: str) -> None:
        if not holds:
            raise InputError(f"{self.family} needs {condition}.")


class FocalLoss(FamilyLoss):
    """Lin, Goyal, Girshick, He and Dollár (2017). The sigmoid of its best score is too close to 1/2."""

    family = "focal"

    def __init__(self, gamma: float = 2) -> None:
        self._require(0 <= gamma <= 100, "a gamma from 0 to 100, as in focal(2)")
        super().__init__(f"sigmoid(-u)**{_written(gamma)} * softplus(-u)", gamma)
        self.convex = gamma == 0


class GeneralizedCrossEntropyLoss(FamilyLoss):
    """Zhang and Sabuncu (2018). It runs from the logistic loss, as q vanishes, to the sigmoid loss at 1."""

    family = "gce"
    convex = False

    def __init__(self, q: float = 0.7) -> None:
        self._require(0 < q <= 1, "a q above 0 and at most 1, as in gce(0.7)")
        super().__init__(f"(1 - sigmoid(u)**{_written(q)})/{_written(q)}", q)
        self.has_link = q < 1

    def _probability(self, xp: Any, score: Array) -> Array:
        return sigmoid((1 - self.parameters[0]) * score)


class LabelSmoothingLoss(FamilyLoss):
    """Szegedy et al. (2016): the logistic loss when a share of the labels is drawn at random."""

    family = "label_smoothing"

    def __init__(self, share: float = 0.1) -> None:
        self._require(0 <= share < 1, "a share of at least 0 and below 1, as in label_smoothing(0.1)")
        flipped = _written(share / 2)
        super().__init__(f"(1 - {flipped})*softplus(-u) + {flipped}*softplus(u)", share)
        self.decreasing = share == 0

    def _probability(self, xp: Any, score: Array) -> Array:
        (share,) = self.parameters
        return xp.clip((sigmoid(score) - share / 2) / (1 - share), 0.0, 1.0)


class LargeMarginUnifiedLoss(FamilyLoss):
    """Liu, Zhang and Wu (2011): straight up to c/(1 + c), then a tail of power -a. A large c is the hinge."""

    family = "lum"

    def __init__(self, a: float = 1, c: float = 0) -> None:
        self._require(0 < a <= 100 and 0 <= c <= 1e6, "an a in (0, 100] and a c in [0, 1e6], as in lum(1, 0)")
        super().__init__(_lum_formula(a, c), a, c)


class DistanceWeightedLoss(FamilyLoss):
    """Distance-weighted discrimination (Marron, Todd and Ahn 2007) with a tail of power -q: lum(q, q)."""

    family = "dwd"

    def __init__(self, q: float = 1) -> None:
        self._require(0 < q <= 100, "a q above 0 and at most 100, as in dwd(1)")
        super().__init__(_lum_formula(q, q), q)


def _lum_formula(a: float, c: float) -> str:
    joint, power, total = _written(c / (1 + c)), _written(a), _written(1 + c)
    return f"1 - u if u < {joint} else (1 + {total}*max(0, u - {joint})/{power})**-{power}/{total}"


def _written(number: float) -> str:
    return repr(float(number)).removesuffix(".0")


FAMILIES: dict[str, type[FamilyLoss]] = {
    kind.family: kind
    for kind in (
        FocalLoss,
        GeneralizedCrossEntropyLoss,
        LabelSmoothingLoss,
        LargeMarginUnifiedLoss,
        DistanceWeightedLoss,
    )
}
_SPELLINGS = FAMILIES | {f"generali{z}ed_cross_entropy": GeneralizedCrossEntropyLoss for z in "sz"}


@lru_cache(maxsize=256)
def family_member(text: str) -> FamilyLoss | None:
    """The loss that text such as "focal(2)", "lum(a=1, c=3)" or "dwd" names, if it names a family."""
    call = re.fullmatch(r"([\w -]+?) ?(?:\(([^()]*)\))?", text.lower())
    kind = _SPELLINGS.get(re.sub("[ -]", "_", call[1])) if call else None
    if call is None or kind is None:
        return None
    arguments = [part.rpartition("=") for part in call[2].split(",")] if call[2] else []
    try:
        numbers = inspect.signature(kind).bind(
            *(float(number) for name, _, number in arguments if not name),
            **{name.strip(): float(number) for name, _, number in arguments if name},
        )
    except (TypeError, ValueError):
        names = ", ".join(inspect.signature(kind).parameters)
        raise InputError(
            f"Cannot use the loss {text[:60]!r}. Write {kind.family}({names}), with numbers."
        ) from None
    return kind(*numbers.args, **numbers.kwargs)
