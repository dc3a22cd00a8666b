"""What `audit` and `calibrate` hold of a table: all its rows, pooled counts of them, or a sample."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from oddsmith.arrays import Floats, logit, sigmoid
from oddsmith.decisions import error_costs
from oddsmith.errors import InputError
from oddsmith.tables import arrow
from oddsmith.tables.cells import label_key
from oddsmith.tables.pooling import COUNT, pooled
from oddsmith.tables.sampling import count_outcomes, draw, stacked
from oddsmith.tables.source import Source
from oddsmith.tables.table import Table, number_or_name
from oddsmith.workflow.columns import COLUMNS, COSTS, OUTPUTS, SUBGROUPS, NamedColumns, noted
from oddsmith.workflow.recorded import with_recorded_decisions

CELLS_A_UNIT = 512  # of log-odds, so that a cell is 0.2% wide in the odds
LARGEST_SAMPLE = 5_000_000

_WAITING = "(no outcome yet)"
_POOLED = (
    "Every row was counted, pooled in cells of odds 0.2% wide. Only thresholds between cells were tried."
)


def gathered(
    data: Any,
    given: dict[str, Any],
    reading: Any,
    memory: Any,
    *,
    remote: bool,
    takes: Collection[str],
    every_row: bool = False,
) -> dict[str, Any]:
    """`given`, with values in memory in place of columns' names and Dask collections.

    They are for a function that `takes` these keywords.
    """
    given = {key: value for key, value in given.items() if value is not None}
    given |= {key: number_or_name(given[key]) for key in COSTS if key in given}
    if "y" not in given or sum(kind in given for kind in OUTPUTS) != 1:
        raise InputError("Give y, and the predictions as one of prob, logits and scores.")
    wanted = [given["y"]] if isinstance(given["y"], str) else []
    source = data if isinstance(data, Source) else Source.of(data, reading, wanted, memory, remote)
    if data is None:
        source, given = _as_table(source, given)
    table = source.read() if (small := source.fits()) else source.head
    if data is not None and "decision" in takes:
        given = with_recorded_decisions(table, given)
    named = NamedColumns.of(table, given)
    if small or source.fits(named.all):
        return named.values(table if small else source.read(named.all))
    counts = count_outcomes(source, named.target, partial(_waiting_as_a_class, named))
    if counts.total() <= source.capacity(named.all):
        return named.values(stacked(list(source.tables(named.all).each(named.checked)), source.name))
    if every_row:
        raise InputError(
            f"A guarantee needs every row in memory, and {source.name} has {counts.total():,}. "
            "Raise --memory, or give a random sample of it."
        )
    if "capacity" in given:
        raise InputError(
            f"A capacity needs every row in memory, and {source.name} has {counts.total():,}. "
            "Raise --memory, or audit the file that predict --capacity writes."
        )
    if "count" in takes and _can_pool(named) and (values := _pooled(source, named)):
        return values
    return _sampled(source, named, counts)


def _waiting_as_a_class(named: NamedColumns, table: Table) -> Table:
    if not named.waiting(table).any():
        return table
    labels, codes = table.levels(named.target)
    outcomes = arrow.from_texts([label or _WAITING for label in labels]).take(arrow.from_numpy(codes))
    return replace(table, columns={**table.columns, named.target: outcomes})


def _can_pool(named: NamedColumns) -> bool:
    """One column of predictions that serves no other purpose, and no rows to keep together or in order."""
    name, *more = named.columns[named.kind]
    uses = sum(name in names for names in named.columns.values())
    return named.kind != "scores" and not more and uses == 1 and not {"groups", "time"} & named.columns.keys()


def _pooled(source: Source, named: NamedColumns) -> dict[str, Any] | None:
    """Exact counts of all rows, unless the other columns vary so much that those would not fit."""
    (name,) = named.columns[named.kind]
    costs = error_costs(*(named.others.get(cost) for cost in COSTS))
    threshold = named.others.get("threshold", costs.threshold)

    def into_cells(table: Table) -> tuple[Floats, Floats, Floats]:
        values = named.checked(table).matrix([name], allow_infinite=True)[:, 0]
        prob, log_odds = (values, logit(values)) if named.kind == "prob" else (sigmoid(values), values)
        cells = np.floor(log_odds * CELLS_A_UNIT) + (prob >= threshold) / 2  # none straddles the threshold
        counts = table.sizes(*named.columns["count"]) if "count" in named.columns else np.ones(len(table))
        return values, cells, counts

    others = [other for other in named.all if other != name]
    if (table := pooled(source, name, others, into_cells, source.capacity(named.all))) is None:
        return None
    return noted(replace(named, columns=named.columns | {"count": [COUNT]}).values(table), _POOLED)


def _sampled(source: Source, named: NamedColumns, counts: Counter[str]) -> dict[str, Any]:
    def with_outcomes(table: Table) -> Table:
        waiting = named.waiting(named.checked(table))
        return table.take(np.flatnonzero(~waiting)) if waiting.any() else table

    waiting, size = counts.pop(label_key(_WAITING), 0), min(source.capacity(named.all), LARGEST_SAMPLE)
    if not counts:
        raise InputError(f"No row has an outcome in {named.target} yet. Check again when some have.")
    sample = draw(source, named.target, counts, size, named.others.get("seed", 0), with_outcomes, named.all)
    values = named.values(sample.table)
    if waiting:
        values = noted(values, f"Left out: {waiting:,} rows with no outcome yet.")
    if sample.whole:
        return values
    # Drawing whole rows of counts is less certain than drawing so many cases, so counts become weights.
    parts = (values.get("weight"), values.pop("count", None), sample.factors)
    weights = [part for part in parts if part is not None]
    values["weight"] = np.prod(weights, axis=0) if weights else None
    return noted(values, f"The figures are of {sample}.")


def _as_table(source: Source, given: dict[str, Any]) -> tuple[Source, dict[str, Any]]:
    """Dask collections, and any arrays among them, as the columns of one table; and the keywords by name."""
    beside: dict[str, Any] = {}
    names: dict[str, Any] = {}
    for key in (key for key in COLUMNS if key in given and not np.isscalar(given[key])):
        own = _split(key, given[key])
        # Only the names of outcomes, outputs and subgroups mean anything, so the others may not collide.
        if key not in ("y", *SUBGROUPS, *OUTPUTS):
            own = {f"({key}) {name}": one for name, one in own.items()}
        beside |= own
        spread = [column for name, one in own.items() for column in Source.names_for(name, one)]
        names[key] = spread[0] if len(spread) == 1 else spread
    return replace(source, beside=beside), given | names


def _split(key: str, values: Any) -> dict[str, Any]:
    if isinstance(values, Mapping):
        return {str(name): one for name, one in values.items()}
    if hasattr(values, "columns") and getattr(values, "ndim", 2) == 2:
        return {str(name): values[name] for name in values.columns}
    own = (
        values.name
        if key in ("y", *SUBGROUPS) and hasattr(values, "index") and hasattr(values, "name")
        else None
    )
    return {str(own or ("group" if key in SUBGROUPS else key)): values}
