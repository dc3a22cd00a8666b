"""A regret figure, which always says what kind of statement it is."""

from dataclasses import dataclass
from typing import Literal

from oddsmith.errors import InputError

Guarantee = Literal["exact", "bound", "estimate"]


@dataclass(frozen=True)
class Regret:
    """Cost per row, in the user's units, that something better would have saved.

    Attributes
    ----------
    value : float
    kind : {"exact", "bound", "estimate"}
    meaning : str
        What the value says, in words.
    confidence, assumes : optional
        A bound holds with probability `confidence`, given what it `assumes`.

    Examples
    --------
    >>> from oddsmith import regret
    >>> regret.exact([0.75], [0]).kind
    'exact'
    """

    value: float
    kind: Guarantee
    meaning: str
    confidence: float | None = None
    assumes: str | None = None

    def __float__(self) -> float:
        return self.value


INDEPENDENT = "independent rows, drawn like those to come, with the model and threshold fixed beforehand"


def failure_chance(confidence: float) -> float:
    if not 0 < confidence < 1:
        raise InputError(f"confidence is {confidence}. Give a probability between 0 and 1, such as 0.95.")
    return 1 - confidence
