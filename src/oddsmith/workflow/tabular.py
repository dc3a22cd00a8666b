"""Let `audit` and `calibrate`, which take columns, also take a table of any size or Dask collections."""

import inspect
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, TypeVar, cast

from oddsmith.design.cluster import connected, is_dask
from oddsmith.errors import InputError, noting
from oddsmith.tables.cost_file import read_costs

Function = TypeVar("Function", bound=Callable[..., Any])

_MODEL = "model"
_SUPPLIED = ("stated_costs", "checksum")  # keywords that are filled in here, and never by a user


def takes_tables(function: Function) -> Function:
    """Read the columns that keywords name from `data`, and call `function` with their values.

    `function` takes `notes`. It declares `data`, `memory`, `scheduler` and `reading` for editors to see,
    and is never passed them. Its `using` is the opened model, and its `stated_costs`, if it takes those, are
    the costs as the caller gave them, with their columns' names. Its `checksum` is that of the table as
    the model reads it. Rows are pooled only if it takes `count`. Outcomes not known yet come masked.
    """
    return _reading_for(function, for_guarantee=False)


def takes_unseen_tables(function: Function) -> Function:
    """The same, for a guarantee. No row is pooled or sampled, or one that `using` learnt from."""
    return _reading_for(function, for_guarantee=True)


def _reading_for(function: Function, *, for_guarantee: bool) -> Function:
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
    ) -> Any:
        if "costs" in given:
            given["costs"] = read_costs(given["costs"], reading)
        if using is not None:
            data, given = _scored_with(using, data, given, signature.parameters, reading, memory, scheduler)
            given = data.with_declared_groups(given)
            if "decision" in signature.parameters:
                given = data.with_own_decisions(given)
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
        from oddsmith.workflow.gathering import gathered  # Arrow is slow to import

        signature.bind(**given)  # so that a misspelt keyword is refused before any reading
        left_out: list[str] = []
        named = given.get("y"), given.get("count")
        with connected(scheduler), noting(left_out.append):
            given = gathered(
                data,
                given,
                reading,
                memory,
                remote=scheduler is not None,
                takes=signature.parameters.keys(),
                every_row=for_guarantee,
            )
            if using is not None:
                from oddsmith.workflow import seen

                refuse = seen.refuse_seen_rows if for_guarantee else seen.refuse_training_rows
                refuse(given["using"], data.unscored, *named)
                if "checksum" in signature.parameters:
                    given["checksum"] = seen.checksum_of(given["using"], data.unscored, *named)
        given["notes"] = (*given.get("notes", ()), *left_out)
        if using is not None:
            from oddsmith.workflow.using import notes_on

            given["notes"] = (*given.get("notes", ()), *notes_on(data, _MODEL, given))
        return function(**given)

    public = [one for one in signature.parameters.values() if one.name not in _SUPPLIED]
    vars(with_tables)["__signature__"] = signature.replace(parameters=public)
    return cast(Function, with_tables)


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
    return source, keywords_from(model, given, accepted) | {"prob": source.columns_of(_MODEL), "using": model}


def _has_dask(value: Any) -> bool:
    return is_dask(value) or (isinstance(value, Mapping) and any(map(is_dask, value.values())))
