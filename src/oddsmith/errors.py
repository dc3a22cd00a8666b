"""How the input is faulted: an error, which the command shows without a traceback, or a note."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any


class InputError(ValueError):
    """Bad input. The message names the cause (file, column, row) and the remedy in a line or two."""


class InputWarning(Warning):
    """Part of the input was left out, such as a row of totals. The work goes on without it."""


def note(message: str) -> None:
    warnings.warn(message, InputWarning, stacklevel=2)


@contextmanager
def noting(listener: Callable[[str], object]) -> Iterator[None]:
    """Give each note to `listener` in place of a warning: once, however often the input is read."""
    heard: set[str] = set()
    show_other = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *place: Any, **more: Any) -> None:
        if not issubclass(category, InputWarning):
            show_other(message, category, *place, **more)
        elif str(message) not in heard:
            heard.add(str(message))
            listener(str(message))

    with warnings.catch_warnings(action="always", category=InputWarning):
        warnings.showwarning = show  # type: ignore[assignment]
        yield


def checked_seed(seed: Any) -> int:
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"The seed is {seed!r}. Give a whole number, zero or more.")
    return int(seed)
