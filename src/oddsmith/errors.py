"""How the input is faulted: an error, which the command shows without a traceback, or a note."""

import warnings
from numbers import Integral
from typing import Any


class InputError(ValueError):
    """Bad input. The message names the cause (file, column, row) and the remedy in a line or two."""


class InputWarning(Warning):
    """Part of the input was left out, such as a row of totals. The work goes on without it."""


def note(message: str) -> None:
    warnings.warn(message, InputWarning, stacklevel=2)


def checked_seed(seed: Any) -> int:
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"The seed is {seed!r}. Give a whole number, zero or more.")
    return int(seed)
