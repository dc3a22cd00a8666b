"""Columns that come with a pandas index are matched by it, and never by their positions."""

from collections.abc import Mapping
from typing import Any

from oddsmith.arrays import is_sparse
from oddsmith.errors import InputError


def align(**columns: Any) -> dict[str, Any]:
    """The same columns, each in the row order of the first one that has an index.

    A column may be a mapping of further columns. Whatever has no index stays as it is, and so does a
    column of another length, since the check of lengths has the clearer message.
    """
    flat = [
        (name, one)
        for name, values in columns.items()
        for one in (values.values() if _has_columns(values) else [values])
    ]
    indexed = [(name, one.index) for name, one in flat if _has_index(one)]

    def matched(name: str, values: Any) -> Any:
        if _has_columns(values):
            return {key: matched(name, one) for key, one in values.items()}
        if not _has_index(values):
            return values
        leader, index = indexed[0]
        if len(values) != len(index) or values.index.equals(index):
            return values
        if (
            index.is_unique
            and values.index.is_unique
            and (places := values.index.get_indexer(index)).min() >= 0
        ):
            return values.iloc[places]
        raise InputError(
            f"{leader} and {name} have different indexes, so their rows cannot be matched. Take them from "
            "one frame, or pass .to_numpy() if their positions are what match."
        )

    return {name: matched(name, values) for name, values in columns.items()}


def _has_columns(values: Any) -> bool:
    return isinstance(values, Mapping) and not is_sparse(values)  # SciPy's DOK format is a dict


def _has_index(values: Any) -> bool:
    return hasattr(getattr(values, "index", None), "get_indexer")
