"""How rows are to be held out."""

from dataclasses import dataclass
from typing import Any

from oddsmith.data.inputs import check_keys
from oddsmith.errors import InputError, checked_seed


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
        return cls(
            check_keys(groups, rows, name="groups"),
            check_keys(time, rows, name="time"),
            seed=checked_seed(seed),
        )

    def take(self, index: Any) -> "Plan":
        groups, time, folds = (
            key if key is None else key[index] for key in (self.groups, self.time, self.folds)
        )
        return Plan(groups, time, folds, self.seed)
