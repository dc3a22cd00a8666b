"""How long work says what it is doing. It is silent unless someone, such as the command, listens."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple


class _Audience(NamedTuple):
    listener: Callable[[str], object]
    bar: Callable[[float], object] | None
    start: float = 0.0  # the shares of all the work between which the present stage lies
    end: float = 1.0
    prefix: str = ""


_audience: ContextVar[_Audience | None] = ContextVar("audience", default=None)


def announce(activity: str, done: float | None = None) -> None:
    """`done` is the share of the present stage that lies behind, where that is known."""
    if audience := _audience.get():
        audience.listener(audience.prefix + activity)
        if done is not None and audience.bar:
            audience.bar(audience.start + done * (audience.end - audience.start))


@contextmanager
def stage(start: float, end: float, name: str = "") -> Iterator[None]:
    """Work that lies between these shares of the stage round it. Its announcements follow its `name`."""
    if outer := _audience.get():
        start, end = (outer.start + share * (outer.end - outer.start) for share in (start, end))
        outer = outer._replace(start=start, end=end, prefix=f"{name}. " if name else outer.prefix)
    with _heard_by(outer):
        yield


@contextmanager
def listening(
    listener: Callable[[str], object], bar: Callable[[float], object] | None = None
) -> Iterator[None]:
    """`listener` hears of each activity, and `bar` of the share of all the work that is done."""
    with _heard_by(_Audience(listener, bar)):
        yield


@contextmanager
def _heard_by(audience: _Audience | None) -> Iterator[None]:
    token = _audience.set(audience)
    try:
        yield
    finally:
        _audience.reset(token)
