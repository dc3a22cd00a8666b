"""How rows are to be held out."""

from dataclasses import dataclass
from typing import Any

from oddsmith.errors import InputError, checked_seed
from oddsmith.metrics.inputs import check_length
from oddsmith.metrics.labels import column, factorize, first_row


@dataclass(frozen=True, eq=False)
class Plan:
    """Keeping `groups` whole, forward in `time`, or by `folds` that already exist."""

    groups: Any = None
    time: Any = None
    folds: Any = None
    seed: int = 0

    @classmethod
    def of(cls, rows: int, groups: Any = None, time: Any = None, seed: Any = 0) -> "Plan":
        """From a user's columns."""
        if groups is not None and time is not None:
            raise InputError("Give either groups (--group) or time (--time), not both.")
        return cls(_sortable(groups, rows, "groups"), _sortable(time, rows, "time"), seed=checked_seed(seed))

    def take(self, index: Any) -> "Plan":
        groups, time, folds = (
            key if key is None else key[index] for key in (self.groups, self.time, self.folds)
        )
        return Plan(groups, time, folds, self.seed)


def _sortable(values: Any, rows: int, name: str) -> Any:
    """Numbers or dates that sort as the values do, which is all that matters of a group or a time."""
    if values is None:
        return None
    keys = column(values, name=name)
    check_length(keys, rows, name=name)
    if keys.dtype.kind in "biufmM":
        missing = keys != keys
    else:
        keys, seen = factorize(keys, name=name)
        missing = keys == (len(seen) - 1 if seen[-1] is None else -1)
    if missing.any():
        raise InputError(f"{name} is missing in row {first_row(missing)}. Fill it in or drop such rows.")
    return keys
