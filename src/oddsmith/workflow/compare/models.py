"""The models that a caller names, as columns of values or of a table, and as checked predictions."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from oddsmith.data.inputs import SUM_TOLERANCE, as_numbers, column_names
from oddsmith.data.labels import listing, places
from oddsmith.data.subgroups import named_columns
from oddsmith.errors import InputError
from oddsmith.metrics.predictions import Predictions
from oddsmith.tables.options import listed
from oddsmith.tables.table import Table
from oddsmith.workflow.predict import Servable
from oddsmith.workflow.using import open_model

MOST_MODELS = 100

_ONE_MODEL = "Each row of {} adds up to 1, so these look like one model's probabilities of each class. {}"


def named_values(given: Any, kind: str) -> dict[str, Any]:
    """From a mapping, a list, or a frame or matrix with a column for each model."""
    if isinstance(given, Mapping):
        return {str(name): values for name, values in given.items()}
    if isinstance(given, str) or (isinstance(given, list | tuple) and any(isinstance(x, str) for x in given)):
        raise InputError(f"{kind} names columns, so give their table as data.")
    if isinstance(given, list | tuple) and all(map(np.ndim, given)):
        return {f"model {number}": values for number, values in enumerate(given, start=1)}
    if len(getattr(given, "shape", ())) != 2:
        return {kind: given}
    if kind == "prob":
        refuse_one_model(as_numbers(given, name=kind), "prob", "Give a mapping from each name to its model.")
    return named_columns(given) if column_names(given) else named_values(list(given.T), kind)


def refuse_one_model(matrix: Any, name: str, remedy: str) -> None:
    if matrix.shape[1] > 1 and (np.abs(matrix.sum(axis=1) - 1) <= SUM_TOLERANCE).all():
        raise InputError(_ONE_MODEL.format(name, remedy))


def named_in_table(table: Table, given: Any, *, alone: bool) -> dict[str, list[str]]:
    """Each model's columns. Where there is one pattern `alone`, each column that it matches is a model."""
    if isinstance(given, Mapping):
        patterns = {str(name): columns for name, columns in given.items()}
    else:
        each = [given] if isinstance(given, str) and table.has(given) else given
        if not all(isinstance(one, str) for one in ([each] if isinstance(each, str) else each)):
            raise InputError(
                "With data, give the models by their columns' names. Put the values in the table."
            )
        each = listed(each)
        each = table.select(each[0]) if len(each) == 1 and alone else each
        patterns = dict(zip(distinct(each), each, strict=True))
    return {name: table.select(pattern) for name, pattern in patterns.items()}


def opened(using: Any) -> dict[str, Servable]:
    """Saved models by the names of their files, without the folders and endings that they can spare."""
    if isinstance(using, Mapping):
        return {str(name): open_model(one) for name, one in using.items()}
    if isinstance(using, str) and not Path(using).is_file():
        using = listed(using)
    each = using if isinstance(using, list | tuple) else [using]
    paths = [
        Path(one if isinstance(one, str | PathLike) else f"model {number}")
        for number, one in enumerate(each, start=1)
    ]
    stems = [path.stem for path in paths]
    names = stems if len(set(stems)) == len(stems) else [path.as_posix() for path in paths]
    return dict(zip(distinct(names), map(open_model, each), strict=True))


def distinct(names: Sequence[str]) -> Sequence[str]:
    if twice := [name for name, times in Counter(names).items() if times > 1]:
        raise InputError(f"Two of the models are called {twice[0]!r}. Give each once, or rename one.")
    return names


def check_how_many(names: Sequence[str]) -> None:
    if not 2 <= len(names) <= MOST_MODELS:
        raise InputError(
            f"compare needs from 2 to {MOST_MODELS} models, and was given {len(names):,}. Name the one to "
            "beat first, as in --prob old,new or prob={'old': p, 'new': q}. To judge one model, use audit."
        )


def with_classes_of(first: Predictions, rows: Predictions, name: str) -> Predictions:
    """Models whose columns are named may have them in different orders."""
    if rows.names == first.names:
        return rows
    order = places(first.names, rows.names)
    if first.binary or None in order or first.classes != rows.classes:
        raise InputError(
            f"{name!r} speaks of the classes {listing(rows.names)}, and the first model of "
            f"{listing(first.names)}. Name the classes with positive (--positive) or classes (--classes)."
        )
    columns = np.array(order)
    return replace(
        first, features=rows.prob[:, columns], logits=None if rows.logits is None else rows.logits[:, columns]
    )
