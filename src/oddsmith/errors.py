"""How the input is faulted: an error, which the command shows without a traceback, or a note."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from numbers import Integral
from typing import Any


class InputError(ValueError):
    """Bad input. The message names the cause (file, column, row) and the remedy in a line or two."""


class InputWarning(Warning):
    """Part of the input was left out, such as a row of totals. The work goes on without it."""


_listener: ContextVar[Callable[[str], object] | None] = ContextVar("listener", default=None)


def note(message: str) -> None:
    """Tell of something that was left out: to whoever is `noting`, or else by a warning."""
    if listener := _listener.get():
        listener(message)
    else:
        warnings.warn(message, InputWarning, stacklevel=2)


@contextmanager
def noting(listener: Callable[[str], object]) -> Iterator[None]:
    """Give each note to `listener`: once, however often the input is read."""
    token = _listener.set(cache(listener))
    try:
        yield
    finally:
        _listener.reset(token)


def checked_seed(seed: Any) -> int:
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"The seed is {seed!r}. Give a whole number, zero or more.")
    return int(seed)
