"""The subgroups that a column makes of the rows."""

from dataclasses import dataclass

from oddsmith.arrays import Ints


@dataclass(frozen=True, eq=False)
class Grouping:
    column: str
    codes: Ints
    names: list[str]
