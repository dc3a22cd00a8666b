"""Let `audit` and `calibrate`, which take columns, also take a table of any size or Dask collections."""

import inspect
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, TypeVar

from oddsmith.design.cluster import connected, is_dask
from oddsmith.errors import InputError
from oddsmith.tables.cost_file import read_costs

Result = TypeVar("Result")

_DOC = """
    data: A file, a glob, a Parquet folder or a frame. Every column above is then given by its name.
    memory, scheduler, reading: A budget such as "2GB", past which `data` is pooled or sampled, as the
        result's notes then say; the address of a Dask scheduler; and how to read a file.
    """


def takes_tables(function: Callable[..., Result]) -> Callable[..., Result]:
    """`function` must take `notes`. It is given pooled rows only if it takes `count`."""
    signature = inspect.signature(function)

    @wraps(function)
    def with_tables(
        *,
        data: Any = None,
        memory: Any = None,
        scheduler: str | None = None,
        reading: Any = None,
        **given: Any,
    ) -> Result:
        if "costs" in given:
            given["costs"] = read_costs(given["costs"], reading)
        if data is None and not any(map(_has_dask, given.values())):
            if scheduler is not None:
                raise InputError(
                    "A scheduler needs files as data, or Dask arrays. Leave it out for rows in memory."
                )
            return function(**given)
        from oddsmith.workflow.gathering import gathered

        signature.bind(**given)  # so that a misspelt keyword is refused before any reading
        pool = "count" in signature.parameters
        with connected(scheduler):
            given = gathered(data, given, reading, memory, remote=scheduler is not None, pool=pool)
        return function(**given)

    added = list(inspect.signature(with_tables, follow_wrapped=False).parameters.values())[:-1]
    with_tables.__signature__ = signature.replace(parameters=[*signature.parameters.values(), *added])  # type: ignore[attr-defined]
    with_tables.__doc__ = (function.__doc__ or "").rstrip() + _DOC
    return with_tables


def _has_dask(value: Any) -> bool:
    return is_dask(value) or (isinstance(value, Mapping) and any(map(is_dask, value.values())))
