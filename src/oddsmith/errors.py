"""The one error that means "the input is at fault", which the command shows without a traceback."""

from numbers import Integral
from typing import Any


class InputError(ValueError):
    """Bad input. The message names the cause (file, column, row) and the remedy in a line or two."""


def checked_seed(seed: Any) -> int:
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"The seed is {seed!r}. Give a whole number, zero or more.")
    return int(seed)
