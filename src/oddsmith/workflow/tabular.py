"""Let `audit` and `calibrate`, which take columns, also take a table of any size or Dask collections."""

import inspect
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, TypeVar

from oddsmith.design.cluster import connected, is_dask
from oddsmith.errors import InputError
from oddsmith.tables.cost_file import read_costs

Result = TypeVar("Result")

_MODEL = "model"
_DOC = """
    data: A file, a glob, a Parquet folder or a frame. Every column above is then given by its name.
    using: A model, a calibration or its file, which scores `data` in place of prob. It brings its positive
        class, costs and base rate.
    memory, scheduler, reading: A budget such as "2GB", past which `data` is pooled or sampled, as the
        result's notes then say; the address of a Dask scheduler; and how to read a file.
    """


def takes_tables(function: Callable[..., Result]) -> Callable[..., Result]:
    """`function` must take `notes`. It is given pooled rows only if it takes `count`.

    If it takes `using`, that is the opened model. If it takes `stated_costs`, those are the costs as the
    caller gave them, with their columns' names.
    """
    signature = inspect.signature(function)

    @wraps(function)
    def with_tables(
        *,
        data: Any = None,
        using: Any = None,
        memory: Any = None,
        scheduler: str | None = None,
        reading: Any = None,
        **given: Any,
    ) -> Result:
        if "costs" in given:
            given["costs"] = read_costs(given["costs"], reading)
        if using is not None:
            data, given = _scored_with(using, data, given, signature.parameters, reading, memory, scheduler)
        if "stated_costs" in signature.parameters:
            given["stated_costs"] = {
                key: given.get(key) for key in ("cost_miss", "cost_false_alarm", "costs")
            }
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
        if using is not None:
            from oddsmith.workflow.using import notes_on

            given["notes"] = (*given.get("notes", ()), *notes_on(data, _MODEL, given))
        return function(**given)

    added = list(inspect.signature(with_tables, follow_wrapped=False).parameters.values())[:-1]
    own = [one for one in signature.parameters.values() if one.name not in ("using", "stated_costs")]
    with_tables.__signature__ = signature.replace(parameters=[*own, *added])  # type: ignore[attr-defined]
    with_tables.__doc__ = (function.__doc__ or "").rstrip() + _DOC
    return with_tables


def _scored_with(
    using: Any, data: Any, given: dict[str, Any], accepted: Any, reading: Any, memory: Any, scheduler: Any
) -> tuple[Any, dict[str, Any]]:
    """The table with the model's probabilities as further columns, and the keywords that name them."""
    from oddsmith.tables.source import Source
    from oddsmith.workflow.using import ScoredSource, keywords_from, open_model

    if data is None:
        raise InputError("using needs rows to score. Give them as data, and name their outcomes with y.")
    model = open_model(using)
    plain = Source.of(data, reading, model.inputs, memory, remote=scheduler is not None)
    source = ScoredSource.scoring(plain, {_MODEL: model})
    given = keywords_from(model, given, accepted) | {"prob": source.columns_of(_MODEL)}
    return source, given | ({"using": model} if "using" in accepted else {})


def _has_dask(value: Any) -> bool:
    return is_dask(value) or (isinstance(value, Mapping) and any(map(is_dask, value.values())))
