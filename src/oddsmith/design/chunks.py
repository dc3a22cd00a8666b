"""Dask arrays, frames and series side by side, as chunks that hold the same rows."""

from collections.abc import Callable, Iterator, Mapping
from itertools import combinations
from typing import Any

import numpy as np

from oddsmith.design.cluster import is_dask
from oddsmith.errors import InputError


def whole_rows(array: Any) -> Any:
    return array.rechunk({1: -1}) if array.ndim == 2 and array.numblocks[1] > 1 else array


def aligned(columns: Mapping[str, Any]) -> Iterator[tuple[Any, ...]]:
    """For each run of rows, a task for each of `columns`. Some of them may be in memory."""
    tasks = {name: _tasks(values) for name, values in columns.items()}
    leader = next(name for name, values in columns.items() if is_dask(values))
    _check_one_shuffle({name: own[0] for name, own in tasks.items() if is_dask(own[0])})
    if not all(_divided_alike(values, columns[leader]) for values in columns.values()):
        lengths = {name: _lengths(values, tasks[name]) for name, values in columns.items()}
        for name, own in lengths.items():
            if sum(own) != sum(lengths[leader]):
                raise InputError(
                    f"{leader} has {sum(lengths[leader]):,} rows but {name} has {sum(own):,}. Give one a row."
                )
            if own != lengths[leader]:
                tasks[name] = _recut(tasks[name], own, lengths[leader])
    return zip(*tasks.values(), strict=True)


def computed_together(columns: Mapping[str, Any]) -> dict[str, Any]:
    """`columns` in memory. Computed one by one, those of a shuffled frame would each have their own order."""
    if not (lazy := {name: values for name, values in columns.items() if is_dask(values)}):
        return dict(columns)
    from dask import compute

    chunks = zip(*compute(*aligned(lazy), optimize_graph=False), strict=True)
    return {**columns, **{name: _joined(*own) for name, own in zip(lazy, chunks, strict=True)}}


def by_chunks(method: Callable[[Any], Any], X: Any, example: Any) -> Any:
    """`method` of each chunk of rows, as a Dask array that is not computed yet. `example` is one answer."""

    def answer(x: Any) -> Any:
        return method(x) if x.shape[0] else example[:0]

    if hasattr(X, "map_partitions"):
        return X.map_partitions(answer, meta=example[:0], enforce_metadata=False)
    X = whole_rows(X)
    shape = (
        {"chunks": (X.chunks[0], example.shape[1:])} if example.ndim == 2 else {"drop_axis": range(1, X.ndim)}
    )
    return X.map_blocks(answer, meta=example[:0], dtype=example.dtype, **shape)


def _tasks(values: Any) -> list[Any]:
    """Unoptimised, since Dask may merge the partitions of a narrow frame and not those of a wide one."""
    if not is_dask(values):
        return [values if hasattr(values, "iloc") else np.asarray(values)]
    if hasattr(values, "chunks"):
        return list(whole_rows(values).to_delayed().ravel())
    return values.to_delayed(optimize_graph=False)


def _check_one_shuffle(tasks: Mapping[str, Any]) -> None:
    """Each `to_dask_array` of a merged frame plans a shuffle of its own, whose order is left to chance."""
    shuffles = {name: _shuffles(task) for name, task in tasks.items()} if len(tasks) > 1 else {}
    for (name, own), (other, theirs) in combinations(shuffles.items(), 2):
        if own - theirs and theirs - own:
            raise InputError(
                f"Dask would shuffle {name} and {other} apart, so their rows may not line up. Pass columns "
                "of one frame as they are, or call .persist() on the frame before you take arrays from it."
            )


def _shuffles(task: Any) -> set[str]:
    """The names of the steps that move rows between partitions, by way of disk or of other workers."""
    names = {str(key[0] if isinstance(key, tuple) else key) for key in task.__dask_graph__()}
    return {name for name in names if name.startswith(("diskshuffle-", "shuffle-barrier-"))}


def _divided_alike(values: Any, leader: Any) -> bool:
    return values is leader or (_known(values) is not None and _known(values) == _known(leader))


def _known(values: Any) -> tuple[int, ...] | None:
    if not is_dask(values):
        return (len(values),)
    return values.chunks[0] if hasattr(values, "chunks") and not np.isnan(values.shape[0]) else None


def _lengths(values: Any, tasks: list[Any]) -> tuple[int, ...]:
    """A frame does not know its partitions' lengths until it has counted them."""
    from dask import compute

    return _known(values) or compute(*(task.shape[0] for task in tasks))


def _recut(tasks: list[Any], lengths: tuple[int, ...], wanted: tuple[int, ...]) -> list[Any]:
    from dask import delayed

    edges, cuts = np.cumsum([0, *lengths]), np.cumsum([0, *wanted])

    def piece(place: int, start: int, stop: int) -> Any:
        rows = slice(max(start - edges[place], 0), stop - edges[place])
        return delayed(_rows)(tasks[place], rows) if is_dask(tasks[place]) else _rows(tasks[place], rows)

    def chunk(start: int, stop: int) -> Any:
        first = min(int(np.searchsorted(edges, start, "right")), len(tasks)) - 1
        places = range(first, max(int(np.searchsorted(edges, stop)), first + 1))
        return delayed(_joined)(*(piece(place, start, stop) for place in places))

    return list(map(chunk, cuts[:-1], cuts[1:]))


def _rows(chunk: Any, rows: slice) -> Any:
    return getattr(chunk, "iloc", chunk)[rows]


def _joined(*pieces: Any) -> Any:
    if not hasattr(pieces[0], "iloc"):
        return np.concatenate(pieces)
    import pandas

    return pandas.concat(pieces)
